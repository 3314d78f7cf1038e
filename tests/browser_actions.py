"""Drive the `browser` fixture as a keyboard user would."""

from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

DOWNLOAD_TIMEOUT_SECONDS = 30


def get_texts(browser, selector):
    """Return the rendered text of each element that matches `selector`."""
    script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.innerText)"
    return browser.execute_script(script, selector)


def press_keys(browser, *keys, focus=None):
    """Press `keys`, after focusing the element that the selector `focus` matches, if any."""
    if focus:
        browser.execute_script("document.querySelector(arguments[0]).focus()", focus)
    ActionChains(browser, duration=0).send_keys(*keys).perform()


def assert_offline_without_errors(browser):
    """Assert that the page logged nothing, requested nothing, and decoded all its images."""
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.execute_script("return [...document.images].every((img) => img.naturalWidth)")


def open_page(browser, path):
    """Open the file `path` with a new view state, and return its text."""
    browser.get("about:blank")
    browser.get(path.as_uri())
    assert_offline_without_errors(browser)
    return get_texts(browser, "body")[0]


def download_file(browser, path, key, focus=None):
    """Press `key`, and wait until the download that it starts has been saved as `path`."""
    behavior = {"behavior": "allow", "downloadPath": str(path.parent)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", behavior)
    press_keys(browser, key, focus=focus)
    wait = WebDriverWait(browser, DOWNLOAD_TIMEOUT_SECONDS, poll_frequency=0.05)
    wait.until(lambda _: path.exists() and path.stat().st_size)
