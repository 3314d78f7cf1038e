"""The labelling page in headless Chromium, and in Firefox if it is installed."""

import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from browser_actions import (
    assert_offline_without_errors,
    get_texts,
    open_page,
    press_keys,
)
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

import botsift
from botsift.cli.main import main
from botsift.labelling.labels_file import expand_label_paths, read_labels
from botsift.labelling.sample import build_sample
from botsift.report.sample import write_sample

TIMEOUT_SECONDS = 30
MARKUP = "=</script><img src=x onerror=\"document.title='run'\"><!-- {{ 7 * 7 }}"


@pytest.fixture(scope="module")
def dataset():
    """30 accounts with two posts each, and MARKUP in every text."""
    ids = [f"-{index}" for index in range(30)]
    accounts = pl.DataFrame({"id": ids}).with_columns(
        **dict.fromkeys(("name", "bio", "url"), pl.lit(MARKUP)), followers_count=1234
    )
    posts = pl.DataFrame({"account_id": ids * 2, "kind": ["repost"] * 30 + ["original"] * 30})
    posts = posts.with_columns(
        text=MARKUP + pl.col("kind"), created_at=pl.datetime(2024, 5, 1, pl.int_range(60) // 15)
    )
    return botsift.read(accounts, posts=posts)


@pytest.fixture(autouse=True)
def _enter_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def chromium(browser, tmp_path):
    """The browser, which downloads to `tmp_path`, and whose storage is cleared afterwards."""
    behavior = {"behavior": "allow", "downloadPath": str(tmp_path)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", behavior)
    yield browser
    browser.execute_script("localStorage.clear()")


@pytest.fixture
def sample(chromium, dataset):
    """A sample of four, open as sample.html for the coder "first"."""
    sample = write_page(dataset, "sample.html", 4)
    start_coding(chromium, "sample.html", "First")
    return sample


def write_page(dataset, name, size, labels=None):
    sample = build_sample(dataset.tables, size, labels)
    write_sample(sample, Path(name), inputs=())
    return sample


def start_coding(browser, name, coder):
    open_page(browser, Path(name).absolute())
    press_keys(browser, coder, Keys.ENTER)


def get_page_text(browser):
    return get_texts(browser, "body")[0]


def click_element(browser, selector):
    browser.find_element("css selector", selector).click()


def wait_until(browser, condition):
    WebDriverWait(browser, TIMEOUT_SECONDS, poll_frequency=0.05).until(lambda _: condition())


def wait_for_download(browser, path):
    wait_until(browser, lambda: path.exists() and path.stat().st_size)
    return path


def save_labels(browser):
    """Press S, and return the downloaded file that the page's command names."""
    press_keys(browser, "s")
    command = browser.execute_script("return document.getElementById('command').textContent")
    return wait_for_download(browser, Path(shlex.split(command)[-3]))


def read_files(dataset, *patterns):
    return read_labels(expand_label_paths(map(Path, patterns)), dataset.tables)


def list_sample_labels(dataset, *patterns):
    return read_files(dataset, *patterns).select_completed_sample()["label"].to_list()


def load_file(browser, path):
    browser.find_element("id", "load-input").send_keys(str(path.absolute()))
    wait_until(browser, lambda: "Labels loaded" in get_page_text(browser))


def test_page_shows_first_account_with_markup_as_text(browser, sample):
    press_keys(browser, Keys.ARROW_RIGHT)  # has no effect on an unlabelled account
    text = get_page_text(browser)
    first_id = sample.accounts["id"][0]
    for expected in ("Account 1 of 4", f"id {first_id}\n", "1,234", "repost", "2 posts in 2 hours"):
        assert expected in text
    assert text.count(MARKUP) == 5
    assert get_texts(browser, "img, a:not([hidden])") == []


def test_attachments_are_shown_as_marks(chromium, dataset):
    posts = dataset.tables.posts.with_columns(attachments=pl.lit(["quote", "image", "card"]))
    write_sample(build_sample(replace(dataset.tables, posts=posts), 1), Path("a.html"), inputs=())
    start_coding(chromium, "a.html", "first")
    assert get_texts(chromium, "#posts .original b") == ["quote", "image", "link card"]


def test_labels_survive_reload_and_second_save_replaces_first(browser, dataset, sample):
    press_keys(browser, "b", "b")
    first_path = save_labels(browser)
    press_keys(browser, Keys.ARROW_LEFT, "H")
    browser.refresh()
    assert "Account 3 of 4 · 2 labelled · first" in get_page_text(browser)
    press_keys(browser, "c", "1", "b")
    assert "2 bot, 1 human, 1 cannot tell" in get_page_text(browser)
    last_path = save_labels(browser)
    for patterns in ([last_path], [last_path, first_path], ["sample-labels*.csv"]):
        assert list_sample_labels(dataset, *patterns) == [1, 0, None, 1]
    assert_offline_without_errors(browser)


def test_coders_in_one_browser_are_independent_and_settle_conflict(browser, dataset, sample):
    press_keys(browser, *"bbhh")
    save_labels(browser)
    start_coding(browser, "sample.html", "second")
    assert "Account 1 of 4 · 0 labelled" in get_page_text(browser)
    press_keys(browser, *"bhhh")
    save_labels(browser)

    write_page(dataset, "more.html", 1, read_files(dataset, "sample-labels*"))
    start_coding(browser, "more.html", "first")
    assert "disagree (first: bot; second: human)" in get_page_text(browser)
    press_keys(browser, *"hb")
    settled_path = save_labels(browser)
    start_coding(browser, "sample.html", "first")
    assert "2 bot, 2 human" in get_page_text(browser)
    for patterns in ([settled_path], ["*-labels*"]):
        assert list_sample_labels(dataset, *patterns) == [1, 0, 0, 0, 1]
        expected = {"double_coded": 4, "conflicts": 0, "settled": 1, "kappa": 0.5}
        assert vars(read_files(dataset, *patterns).agreement) == expected


def test_correction_after_further_batch_is_saved_by_newer_page(browser, dataset, sample):
    press_keys(browser, *"bbbb")
    write_page(dataset, "more.html", 1, read_files(dataset, save_labels(browser)))
    press_keys(browser, "l")
    click_element(browser, "#account-list li:nth-child(2) button")
    press_keys(browser, "h")
    start_coding(browser, "more.html", "first")
    press_keys(browser, "b")
    assert list_sample_labels(dataset, save_labels(browser)) == [1, 0, 1, 1, 1]


def test_label_blanked_in_file_is_not_refilled(browser, dataset, sample):
    press_keys(browser, *"bhbb")
    path = save_labels(browser)
    path.write_text(path.read_text().replace('"human"', '""'))
    write_page(dataset, "more.html", 1, read_files(dataset, path))
    start_coding(browser, "more.html", "first")
    assert "0 labelled" in get_page_text(browser)
    assert f"id {sample.accounts['id'][1]}\n" in get_page_text(browser)
    assert read_files(dataset, save_labels(browser)).answers.height == 3


def test_double_click_labels_one_account(browser, sample):
    button = browser.find_element("css selector", "[data-label=bot]")
    ActionChains(browser, duration=0).double_click(button).perform()
    assert "Account 2 of 4 · 1 labelled" in get_page_text(browser)


def test_second_tab_does_not_overwrite_label(browser, dataset, sample):
    first_tab = browser.current_window_handle
    browser.switch_to.new_window("tab")
    start_coding(browser, "sample.html", "first")
    press_keys(browser, "b")
    browser.close()
    browser.switch_to.window(first_tab)
    wait_until(browser, lambda: browser.execute_script("return localStorage.length"))
    press_keys(browser, "h")
    assert "labelled in another tab" in get_page_text(browser)
    assert list_sample_labels(dataset, save_labels(browser)) == [1]


def test_start_afresh_and_load_saved_file(browser, dataset, sample):
    press_keys(browser, *"bhc")
    path = save_labels(browser)
    press_keys(browser, "l")
    click_element(browser, "#clear")
    browser.switch_to.alert.accept()
    press_keys(browser, "h")
    save_labels(browser)
    assert list_sample_labels(dataset, "sample-labels*") == [0]
    load_file(browser, path)
    assert "Labels loaded: 2. Newer labels kept: 1." in get_page_text(browser)
    save_labels(browser)
    assert list_sample_labels(dataset, "sample-labels*") == [0, 0, None]
    start_coding(browser, "sample.html", "second")
    load_file(browser, path)
    assert "Labels loaded: 0. Skipped: 3" in get_page_text(browser)


def test_keys_work_on_cyrillic_layout_and_are_named_in_narrow_window(browser, sample):
    metrics = {"width": 360, "height": 640, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    key_names = [key.text for key in browser.find_elements("css selector", "footer kbd")]
    page_width = browser.execute_script("return document.documentElement.scrollWidth")
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert (key_names, page_width) == (["B", "H", "C"], 360)
    event = {"type": "keyDown", "key": "и", "code": "KeyB"}
    browser.execute_cdp_cmd("Input.dispatchKeyEvent", event)
    assert "1 labelled" in get_page_text(browser)


def test_labels_of_release_0_3_in_storage_are_kept_and_recoverable(browser, dataset, sample):
    key = f"botsift d1_0_0001_5_1.0_0.02_{sample.collection_hash}"
    browser.execute_script("localStorage.setItem(arguments[0], 'bot')", key)
    press_keys(browser, "h")
    open_page(browser, Path("sample.html").absolute())
    click_element(browser, "#save-legacy")
    path = wait_for_download(browser, Path("recovered-labels.csv"))
    assert read_files(dataset, path).answers.rows() == [(5, 1)]
    assert browser.execute_script("return localStorage.getItem(arguments[0])", key) == "bot"


def test_page_shows_links_and_group_and_printed_command_runs(chromium, capsys):
    ids = [f"a{index:03d}" for index in range(60)]
    rows = [
        (account_id, f"Item {item} https://example.org/{item}", item * 86_400 + delay)
        for index, account_id in enumerate(ids)
        for item in range(6)
        for delay in [index if index < 6 else index * 1_000]
    ]
    posts = pl.DataFrame(rows, ["account_id", "text", "created_at"], orient="row")
    posts.with_columns(pl.from_epoch(pl.col("created_at") + 1_700_000_000)).write_csv("in.csv")
    main(["label", "in.csv", "-o", "all.html"])
    command = shlex.split(capsys.readouterr().out.splitlines()[-1])
    start_coding(chromium, "all.html", "first")
    chromium.execute_script("showAccount(accounts.findIndex((account) => account.id === 'a000'))")
    assert "Link: https://example.org/5" in get_page_text(chromium)
    assert "6 accounts" in get_texts(chromium, "#group-facts")[0]
    press_keys(chromium, "b")
    save_labels(chromium)
    main(command[1:])
    assert pl.read_csv("scores.csv").drop_nulls("label")["id", "label"].rows() == [("a000", "bot")]


def test_firefox_keeps_labels_on_reload_and_saves(dataset, tmp_path):
    binary = shutil.which("firefox") or shutil.which("firefox-esr")
    if not (binary and (driver := shutil.which("geckodriver"))):
        pytest.skip("needs Firefox and geckodriver on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = binary
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    write_page(dataset, "sample.html", 4)
    service = webdriver.FirefoxService(driver)
    # geckodriver has no shutdown endpoint, and Selenium leaks the error response.
    service.send_remote_shutdown_command = lambda: None
    with webdriver.Firefox(options, service) as firefox:
        firefox.get((tmp_path / "sample.html").as_uri())
        press_keys(firefox, "first", Keys.ENTER, "b", "h")
        firefox.refresh()
        assert "Account 3 of 4 · 2 labelled · first" in get_page_text(firefox)
        button = firefox.find_element("css selector", "[data-label=bot]")
        ActionChains(firefox, duration=0).double_click(button).perform()
        assert list_sample_labels(dataset, save_labels(firefox)) == [1, 0, 1]
