"""Download the openly published data sets."""

import hashlib
import logging
from pathlib import Path

from botsift.cli.project.catalog import (
    APPLICATION_PAGES,
    ARCHIVE_AUTHORS,
    BOT_REPOSITORY_PAGE,
    BOT_REPOSITORY_URL,
    DOWNLOADS,
)
from botsift.core.errors import BotsiftError, get_first_line
from botsift.core.files import write_atomically
from botsift.ingest.dataset import inspect_dataset

logger = logging.getLogger(__name__)

ALL_ARCHIVES = "bot-repository"
TIMEOUT_SECONDS = 60
MAX_ERROR_LENGTH = 200


def fetch_dataset(name: str, parent_directory: Path, mirror_url: str | None = None) -> Path:
    """Download the data set `name` to `parent_directory`/`name`, and return that directory.

    Existing files are kept. `name` may be `ALL_ARCHIVES`. A `mirror_url` serves NAME/FILE.
    """
    name = name.lower()
    directory = parent_directory / name
    if name in APPLICATION_PAGES:
        raise BotsiftError(
            f"{name} is given out on application only, for research. Its authors say how to apply "
            f"at {APPLICATION_PAGES[name]}. Then put its files in {directory}."
        )
    if name == ALL_ARCHIVES:
        dataset_names, page = list(ARCHIVE_AUTHORS), BOT_REPOSITORY_PAGE
    elif name in DOWNLOADS:
        dataset_names, page = [name], DOWNLOADS[name].page
    else:
        choices = ", ".join([ALL_ARCHIVES, *DOWNLOADS, *APPLICATION_PAGES])
        raise BotsiftError(f"{name!r} is none of {choices}.")
    logger.info(
        "Terms: these are real people's accounts, for research use only. Cite each set's authors, "
        "do not pass the data on, and read its own terms at %s.",
        page,
    )
    for dataset_name in dataset_names:
        download = DOWNLOADS[dataset_name]
        url, path = _build_url(dataset_name, mirror_url), directory / download.file_name
        try:
            _download_file(url, path, download.md5)
        except (OSError, ValueError, BotsiftError) as error:
            raise BotsiftError(
                f"Cannot fetch {url}: {get_first_line(error)[:MAX_ERROR_LENGTH]}\n"
                f"Download {path.name} by hand from {page}, and save it as {path}."
            ) from error
        logger.info("%s, by %s: %s", dataset_name, download.authors, path)
    return directory


def _build_url(name: str, mirror_url: str | None) -> str:
    download = DOWNLOADS[name]
    if mirror_url:
        return f"{mirror_url.rstrip('/')}/{name}/{download.file_name}"
    if download.zenodo_page:
        return f"{download.zenodo_page}/files/{download.file_name}"
    return f"{BOT_REPOSITORY_URL}/datasets/{name}/{download.file_name}"


def _download_file(url: str, path: Path, expected_md5: str | None) -> None:
    from pooch import HTTPDownloader

    if path.exists():
        if expected_md5 and _compute_md5(path) != expected_md5:
            raise BotsiftError(f"{path} exists, but its MD5 hash is not {expected_md5}. Remove it.")
        return
    # `pooch.retrieve` would write its own log to the terminal.
    downloader = HTTPDownloader(progressbar=True, timeout=TIMEOUT_SECONDS)
    with write_atomically(path) as temporary_path:
        downloader(url, str(temporary_path), None)
        if not expected_md5:
            inspect_dataset(temporary_path)  # raises for an error page or a truncated file
        elif (actual_md5 := _compute_md5(temporary_path)) != expected_md5:
            raise BotsiftError(f"The download's MD5 hash is {actual_md5}, not {expected_md5}.")


def _compute_md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "md5").hexdigest()
