"""The files that users ask for: the check that protects their inputs, and the table formats."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from botsift.core.errors import BotsiftError
from botsift.core.files import write_atomically

# What an output must not replace: the files and directories that were read to compute it.
type InputPaths = Iterable[Path | None]


def _write_csv(table: pl.DataFrame, path: Path) -> None:
    # A spreadsheet would evaluate a cell such as "=1+1" as a formula.
    table.with_columns(pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'${1}")).write_csv(path)


TABLE_WRITERS: dict[str, Callable[[pl.DataFrame, Path], None]] = {
    ".csv": _write_csv,
    ".parquet": pl.DataFrame.write_parquet,
    ".jsonl": pl.DataFrame.write_ndjson,
    ".ndjson": pl.DataFrame.write_ndjson,
}
TABLE_SUFFIXES = tuple(TABLE_WRITERS)
HTML_SUFFIXES = (".html", ".htm")


def check_output(path: Path, suffixes: Collection[str], inputs: InputPaths) -> None:
    """Raise BotsiftError unless a file can be written to `path` without destroying data.

    Args:
        path: The output file.
        suffixes: The lower-case suffixes that match the output's format.
        inputs: Files and directories that `path` must neither replace nor lie in, directly or
            through a link. None entries are ignored.
    """
    if path.suffix.lower() not in suffixes:
        raise BotsiftError(f"{path}: the file name must end in one of {', '.join(suffixes)}.")
    if path.is_dir():
        raise BotsiftError(f"{path} is a directory. Choose a file name.")
    directory = path.parent.resolve()
    identities = set(map(_get_identity, [directory / path.name, directory, *directory.parents]))
    for input_path in filter(None, inputs):
        if not identities.isdisjoint(_collect_identities(input_path)):
            raise BotsiftError(
                f"{path} would overwrite or become part of the input {input_path}. "
                "Choose another output path."
            )


def check_distinct_outputs(*paths: Path | None) -> None:
    """Raise BotsiftError if two of the output `paths` are the same file."""
    resolved_paths = set()
    for path in filter(None, paths):
        if path.resolve() in resolved_paths:
            raise BotsiftError(f"{path} is named for two outputs. Give each its own file.")
        resolved_paths.add(path.resolve())


@contextmanager
def write_output(path: Path, suffixes: Collection[str], inputs: InputPaths) -> Iterator[Path]:
    """Apply `check_output`, then yield a temporary path that replaces `path` on success."""
    check_output(path, suffixes, inputs)
    with write_atomically(path, cleanup_on_kill=True) as temporary_path:
        yield temporary_path


def write_frame(table: pl.DataFrame, path: Path, inputs: InputPaths) -> None:
    """Write `table` in the format that the suffix of `path` names, after `check_output`."""
    with write_output(path, TABLE_SUFFIXES, inputs) as temporary_path:
        TABLE_WRITERS[path.suffix.lower()](table, temporary_path)


def _get_identity(path: Path) -> tuple[int, int] | None:
    """Return the device and inode of `path`, which links and letter case do not change."""
    if not path.exists():
        return None
    status = path.stat()
    return status.st_dev, status.st_ino


def _collect_identities(root: Path) -> set[tuple[int, int]]:
    """Return the identity of `root` and of every path below it, following links."""
    identities, pending = set(), [root]
    while pending:
        path = pending.pop()
        identity = _get_identity(path)
        if identity and identity not in identities:
            identities.add(identity)
            if path.is_dir():
                pending.extend(path.iterdir())
    return identities
