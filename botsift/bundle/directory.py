"""Replace a bundle in a directory that may also contain the user's files.

The directory itself is never moved, so it can be a link, a mount point or the working directory.
Several files cannot be replaced atomically, so a save writes the complete new bundle to
PENDING_BUNDLE first. While that copy exists, loading reads it, and the next save installs it.
A killed process therefore leaves either the old or the new bundle.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from botsift.core.errors import BotsiftError
from botsift.core.files import write_atomically

MANIFEST = "bundle.json"
CARD = "model_card.md"
LOCK_FILE = ".botsift-save.lock"
STAGING_DIRECTORY = ".botsift-save"
PENDING_BUNDLE = Path(STAGING_DIRECTORY, "bundle")


def locate_bundle_files(directory: Path) -> Path:
    """Return `directory`, or the pending bundle in it if a save was interrupted."""
    pending_directory = directory / PENDING_BUNDLE
    return pending_directory if (pending_directory / MANIFEST).is_file() else directory


@contextmanager
def replace_bundle(directory: Path) -> Iterator[Path]:
    """Yield an empty directory whose files replace the bundle in `directory` on success.

    `directory` must be absent, be empty or contain a bundle. Files that this bundle's manifest
    does not list are kept.
    """
    if not directory.exists():
        with write_atomically(directory.resolve()) as new_directory:
            new_directory.mkdir()
            yield new_directory
        return
    _check_replaceable(directory)
    with _lock_directory(directory):
        _install_pending_bundle(directory)
        try:
            with write_atomically(directory / PENDING_BUNDLE) as new_directory:
                new_directory.mkdir()
                yield new_directory
                _check_name_conflicts(directory, new_directory)
        finally:
            _install_pending_bundle(directory)


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    with FileLock(directory / LOCK_FILE):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows cannot delete an open file
                (directory / LOCK_FILE).unlink()


def _list_bundle_files(directory: Path) -> set[str]:
    """Return the names of the files of the bundle in `directory`; none without a manifest."""
    path = directory / MANIFEST
    if not path.exists():
        return set()
    content = None
    with suppress(ValueError, IsADirectoryError):
        content = json.loads(path.read_bytes())
    match content:
        case {"format_version": int(), "detector": str(), "sha256": dict(checksums)}:
            return {MANIFEST, CARD, *(Path(name).name for name in checksums)}
    raise BotsiftError(
        f"{path} is not the manifest of a botsift model, so it is not replaced. "
        "Choose another directory."
    )


def _check_replaceable(directory: Path) -> None:
    if directory.is_dir():
        names = {path.name for path in directory.iterdir()} - {LOCK_FILE, STAGING_DIRECTORY}
        if not names or _list_bundle_files(locate_bundle_files(directory)):
            return
    raise BotsiftError(f"{directory} exists and is not a model bundle. Choose a new directory.")


def _check_name_conflicts(directory: Path, new_directory: Path) -> None:
    other_names = {path.name for path in directory.iterdir()} - _list_bundle_files(directory)
    if conflicts := sorted(other_names & _list_bundle_files(new_directory)):
        raise BotsiftError(
            f"{directory / conflicts[0]} is not part of the existing bundle, and the new one has "
            "a file of that name. Move it, or choose another directory."
        )


def _install_pending_bundle(directory: Path) -> None:
    """Replace the bundle in `directory` by any pending one. Repeating this is harmless."""
    pending_directory = directory / PENDING_BUNDLE
    if new_names := _list_bundle_files(pending_directory):
        for name in _list_bundle_files(directory) - new_names:
            if not (directory / name).is_dir():
                (directory / name).unlink(missing_ok=True)
        # The old manifest is replaced last, because a repeated call needs its list of files.
        for name in [*sorted(new_names - {MANIFEST}), MANIFEST]:
            temporary_path = directory / STAGING_DIRECTORY / "copy"
            shutil.copyfile(pending_directory / name, temporary_path)
            temporary_path.replace(directory / name)
        (pending_directory / MANIFEST).unlink()
    shutil.rmtree(directory / STAGING_DIRECTORY, ignore_errors=True)
