"""Files that survive a killed process: outputs are complete or absent, and nothing is left over."""

import errno
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from botsift.core.errors import BotsiftError

# Blocks until its stdin closes, which happens when the parent process ends for any reason.
CLEANUP_SCRIPT = "import os; os.read(0, 1); import shutil, sys; shutil.rmtree(sys.argv[1], True)"
NO_SPACE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
CONTENT_NAME, LOCK_NAME = "botsift-content", "botsift.lock"


@contextmanager
def write_atomically(path: Path, *, cleanup_on_kill: bool = False) -> Iterator[Path]:
    """Yield a temporary path for a file or directory, which replaces `path` on success.

    If the process is killed, the next write to the same directory removes the temporary path. With
    `cleanup_on_kill`, a helper process removes it at once.
    """
    with _report_no_space(path), ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            directory = stack.enter_context(
                _create_locked_directory(path.parent, ".partial-", cleanup_on_kill)
            )
        except OSError as error:
            raise BotsiftError(
                f"Cannot write {path}: {error.strerror}. "
                "Its directory must be writable and have free space."
            ) from error
        temporary_path = directory / path.name
        yield temporary_path
        if temporary_path.is_dir() and path.is_dir():
            _replace_directory(temporary_path, path, backup=directory.with_name("previous"))
        else:
            temporary_path.replace(path)


def write_json(value: object, path: Path) -> None:
    """Write `value` to `path` as indented JSON, atomically."""
    with write_atomically(path) as temporary_path:
        text = json.dumps(value, indent=2, allow_nan=False)
        temporary_path.write_text(text + "\n", encoding="utf-8")


@contextmanager
def create_private_directory() -> Iterator[Path]:
    """Yield an empty directory for personal data, removed even if this process is killed."""
    root = Path(tempfile.gettempdir())
    with _report_no_space(root), _create_locked_directory(root, "botsift-", True) as directory:
        yield directory


def create_owned_directory(owner: object) -> Path:
    """Return a private directory that exists until `owner` is garbage-collected."""
    stack = ExitStack()
    directory = stack.enter_context(create_private_directory())
    # Registered last, so that at exit it runs before TemporaryDirectory's own finalizer.
    weakref.finalize(owner, stack.close)
    return directory


@contextmanager
def _create_locked_directory(parent: Path, prefix: str, cleanup_on_kill: bool) -> Iterator[Path]:
    """Yield a temporary directory under `parent`, whose lock marks it as in use."""
    _remove_abandoned_directories(parent, prefix)
    with ExitStack() as stack:
        container = stack.enter_context(
            tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True)
        )
        stack.enter_context(FileLock(Path(container, LOCK_NAME), thread_local=False))
        if cleanup_on_kill:
            command = [sys.executable, "-I", "-S", "-c", CLEANUP_SCRIPT, container]
            cleanup_process = subprocess.Popen(
                command, stdin=subprocess.PIPE, start_new_session=True
            )
            stack.enter_context(cleanup_process)
            stack.callback(cleanup_process.kill)
        # Created after the lock is held, so that no other process can take it for abandoned.
        directory = Path(container, CONTENT_NAME)
        directory.mkdir()
        yield directory


def _remove_abandoned_directories(parent: Path, prefix: str) -> None:
    for directory in parent.glob(f"{prefix}*/{CONTENT_NAME}"):
        with suppress(OSError), FileLock(directory.with_name(LOCK_NAME), blocking=False):
            shutil.rmtree(directory.parent)


def _replace_directory(source: Path, target: Path, backup: Path) -> None:
    """A rename cannot replace a directory that has files, so move `target` to `backup` first."""
    target.rename(backup)
    try:
        source.rename(target)
    except BaseException:
        if not target.exists():
            backup.rename(target)
        raise


@contextmanager
def _report_no_space(path: Path) -> Iterator[None]:
    try:
        yield
    except BotsiftError:
        raise
    except Exception as error:
        code = _get_errno(error)
        if code is None or code not in NO_SPACE_ERRNOS:
            raise
        hint = ", or set TMPDIR" if path.is_relative_to(tempfile.gettempdir()) else ""
        raise BotsiftError(
            f"Cannot write {path}: {os.strerror(code)}. Free some space{hint}."
        ) from error


def _get_errno(error: Exception) -> int | None:
    if isinstance(error, OSError) and error.errno:
        return error.errno
    # Polars and safetensors expose the errno only in Rust's suffix to the message.
    match = re.search(r"\(os error (\d+)\)", str(error))
    return int(match[1]) if match else None
