"""List the files under a path, including those inside archives and compressed files.

No member is ever written under a name that its archive supplies, which rules out path traversal.
"""

import bz2
import gzip
import io
import lzma
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from compression import zstd
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from botsift.core.errors import BotsiftError
from botsift.io.files import InputFile

MAX_NESTING_DEPTH = 5  # layers of archives and compression
MAX_MEMBER_BYTES = 20 * 2**30  # of a member that must be copied out of its archive
ZIP_MAGIC = b"PK\x03\x04"
XLS_MAGIC = b"\xd0\xcf\x11\xe0"
TAR_MAGIC, TAR_MAGIC_OFFSET = b"ustar", 257
ZIP_ENCRYPTED_FLAG = 1
DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    # Reddit's dumps are compressed with a window of 2 GB.
    b"\x28\xb5\x2f\xfd": partial(
        zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}
    ),
}
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
HIDDEN_PREFIXES = (".", "~$", "__MACOSX")  # dotfiles, Office lock files, macOS resource forks


def list_files(path: Path, temporary_directory: Path) -> list[InputFile]:
    """Return every file under `path`, sorted by name.

    Members that cannot be read in their archive are copied to `temporary_directory`.
    """
    if not path.exists():
        raise BotsiftError(f"{path} does not exist.")
    root = PurePosixPath(path.absolute().name)
    files: list[InputFile] = []
    for file_path in _walk_directory(path, ()) if path.is_dir() else [path]:
        name = root.joinpath(*file_path.relative_to(path).parts)
        file = InputFile(name, partial(_open_path, file_path))
        files += _unpack_file(file, temporary_directory, depth=0)
    return sorted(files, key=lambda file: file.name)


def is_workbook(file: InputFile) -> bool:
    """Return whether `file` is an .xls workbook, or a zip archive that is an .xlsx workbook."""
    head = file.read_head()
    if not head.startswith(ZIP_MAGIC):
        return head.startswith(XLS_MAGIC)
    with file.open() as stream:
        return "xl/workbook.xml" in zipfile.ZipFile(stream).namelist()


def _walk_directory(directory: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
    """Follow symbolic links, except those that lead back to one of `ancestors`."""
    if directory.resolve() in ancestors:
        return
    for entry in directory.iterdir():
        if _is_hidden(entry.name):
            continue
        if entry.is_dir():
            yield from _walk_directory(entry, (*ancestors, directory.resolve()))
        elif entry.is_file():
            yield entry
        elif not entry.exists():
            raise BotsiftError(f"{entry} links to {entry.readlink()}, which does not exist.")


def _open_path(path: Path) -> IO[bytes]:
    return path.open("rb")


def _is_hidden(name: str) -> bool:
    return name != ".." and name.startswith(HIDDEN_PREFIXES)


def _unpack_file(file: InputFile, temporary_directory: Path, depth: int) -> Iterator[InputFile]:
    if depth > MAX_NESTING_DEPTH:
        raise BotsiftError(f"{file.name}: archives are nested more than {MAX_NESTING_DEPTH} deep.")
    head = file.read_head()
    if magic := next(filter(head.startswith, DECOMPRESSORS), None):
        if file.decompressor:
            raise BotsiftError(f"{file.name} is compressed twice. Unpack it once.")
        has_suffix = file.name.suffix.lower() in COMPRESSION_SUFFIXES
        name = file.name.with_suffix("") if has_suffix else file.name
        members = [InputFile(name, file.opener, DECOMPRESSORS[magic])]
    elif head.startswith(ZIP_MAGIC) and not is_workbook(file):
        members = list(_iter_zip_members(file, temporary_directory))
    elif head.startswith(TAR_MAGIC, TAR_MAGIC_OFFSET):
        members = list(_iter_tar_members(file, temporary_directory))
    else:
        yield file
        return
    for member in members:
        yield from _unpack_file(member, temporary_directory, depth + 1)


def _get_member_name(archive: InputFile, member_path: str) -> PurePosixPath | None:
    """Return `member_path` below the name of `archive`, or None if the member is hidden."""
    parts = PurePosixPath(member_path.replace("\\", "/").lstrip("/")).parts
    return None if any(map(_is_hidden, parts)) else archive.name.joinpath(*parts)


def _iter_zip_members(file: InputFile, temporary_directory: Path) -> Iterator[InputFile]:
    with file.open() as stream:
        # zipfile seeks, which is slow in a decompressed stream.
        if isinstance(stream, io.BufferedReader):
            path = Path(stream.name)
        else:
            path = _copy_stream(file.name, stream, temporary_directory)
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    for member in members:
        if not member.is_dir() and (name := _get_member_name(file, member.filename)):
            if member.flag_bits & ZIP_ENCRYPTED_FLAG:
                raise BotsiftError(f"{name} needs a password. Unpack the archive first.")
            yield InputFile(name, partial(_open_zip_member, path, member))


def _open_zip_member(path: Path, member: zipfile.ZipInfo) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        return archive.open(member)  # the member's stream keeps the file open


def _iter_tar_members(file: InputFile, temporary_directory: Path) -> Iterator[InputFile]:
    with file.open() as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            name = _get_member_name(file, member.name)
            if name and member.isfile() and (content := archive.extractfile(member)):
                _check_member_size(name, member.size)
                path = _copy_stream(name, content, temporary_directory)
                yield InputFile(name, partial(_open_path, path))


def _check_member_size(name: PurePosixPath, byte_count: int) -> None:
    if byte_count > MAX_MEMBER_BYTES:
        raise BotsiftError(
            f"{name} unpacks to over {MAX_MEMBER_BYTES >> 30} GB. Unpack the archive yourself."
        )


def _copy_stream(name: PurePosixPath, stream: IO[bytes], directory: Path) -> Path:
    with tempfile.NamedTemporaryFile(dir=directory, delete=False) as copy:
        while block := stream.read(2**20):
            copy.write(block)
            _check_member_size(name, copy.tell())
    return Path(copy.name)
