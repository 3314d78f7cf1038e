"""An input file, on disk or inside an archive, as a stream of bytes or of text."""

import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import IO

import chardet

from botsift.core.errors import BotsiftError

MAX_RECORD_LENGTH = 16_000_000  # characters in one line, row or JSON record
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")
ENCODING_SAMPLE_BYTES = 2**24
READ_ERRORS = (
    OSError,
    EOFError,
    NotImplementedError,  # zipfile, for an unsupported compression method
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


@dataclass(frozen=True)
class InputFile:
    """A file that can be opened any number of times."""

    name: PurePosixPath  # for messages and format detection; archives count as directories
    opener: Callable[[], IO[bytes]]
    decompressor: Callable[[IO[bytes]], IO[bytes]] | None = None

    @cached_property
    def encoding(self) -> str:
        """The one of ENCODINGS that chardet detects, with ASCII named as its superset UTF-8."""
        sample = self.read_head(ENCODING_SAMPLE_BYTES)
        result = chardet.detect(
            sample, max_bytes=ENCODING_SAMPLE_BYTES, include_encodings=ENCODINGS
        )
        return (result["encoding"] or "ascii").replace("ascii", "utf-8")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Yield the decompressed bytes. An I/O error in the block becomes a BotsiftError."""
        try:
            with self.opener() as stream:
                yield self.decompressor(stream) if self.decompressor else stream
        except READ_ERRORS as error:
            raise BotsiftError(f"{self.name} is truncated or cannot be read: {error}") from error

    @contextmanager
    def open_text(self, encoding: str, errors: str = "strict") -> Iterator[IO[str]]:
        """Yield the text, decoded with `encoding` and `errors`, with line endings untranslated."""
        with self.open() as stream, io.TextIOWrapper(stream, encoding, errors, newline="") as text:
            try:
                yield text
            except UnicodeDecodeError as error:
                context = error.object[max(0, error.start - 20) : error.end]
                raise BotsiftError(
                    f"{self.name} is not {encoding} text throughout: see {context!r}. "
                    "Save it as UTF-8."
                ) from error

    def read_head(self, size: int = 512) -> bytes:
        """Return the first `size` decompressed bytes."""
        with self.open() as stream:
            return stream.read(size)

    def iter_lines(self, encoding: str, errors: str = "strict") -> Iterator[str]:
        """Yield each line with its line ending. A line of MAX_RECORD_LENGTH is an error."""
        with self.open_text(encoding, errors) as text:
            lines = iter(partial(text.readline, MAX_RECORD_LENGTH), "")
            for line_number, line in enumerate(lines, start=1):
                if len(line) == MAX_RECORD_LENGTH:
                    raise BotsiftError(
                        f"{self.name}, line {line_number}: longer than the limit of "
                        f"{MAX_RECORD_LENGTH:,} characters."
                    )
                yield line
