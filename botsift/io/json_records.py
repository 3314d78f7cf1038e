"""Stream the records of a JSON file: JSON lines, an array, or concatenated documents."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import count, islice
from typing import IO, Any, Literal

from botsift.core.errors import BotsiftError
from botsift.io.files import MAX_RECORD_LENGTH, InputFile

type Record = dict[str, Any]
type NumberedRecord = tuple[int, Record | None]  # None if the record is malformed

ARRAY_OR_INDENTED_OBJECT = re.compile(r"\s*(\[\s*[\[{\]]|\{\s*\n)")
OBJECT_LINE = re.compile(r'^[ \t]*\{[ \t]*"', re.MULTILINE)
RECORD_SEPARATOR = re.compile(r"[\s,]*")
DETECTION_RECORD_COUNT = 20
MIN_READ_LENGTH = 2**18  # characters
RECURSION_MESSAGE = "nested more than about 1,000 levels deep"


def detect_json_unit(file: InputFile) -> Literal["line", "record"] | None:
    """Return "line" if `file` is JSON lines, "record" if it is other JSON, and otherwise None."""
    head = file.read_head(2**16).decode(_detect_encoding(file), "replace")
    if ARRAY_OR_INDENTED_OBJECT.match(head):
        return "record"
    # The first line may be the end of a truncated record, so the second line counts too.
    first_lines = re.split(r"[\r\n]+", head.strip())[:2]
    return "line" if OBJECT_LINE.search("\n".join(first_lines)) else None


def iter_records(file: InputFile) -> Iterator[NumberedRecord]:
    """Yield each record of `file` with its number. Anything but a JSON object is None."""
    values = _iter_documents(file) if detect_json_unit(file) == "record" else _iter_lines(file)
    for number, value in values:
        yield number, value if isinstance(value, dict) else None


@lru_cache(maxsize=64)
def read_first_records(file: InputFile) -> list[Record]:
    """Return enough records of `file` to detect its format, or none if it is not JSON."""
    if detect_json_unit(file) is None:
        return []
    return [record for _, record in islice(iter_records(file), DETECTION_RECORD_COUNT) if record]


def _detect_encoding(file: InputFile) -> str:
    # JSON is always Unicode, so an invalid byte is a malformed record and not a code page.
    return json.detect_encoding(file.read_head())


def _iter_lines(file: InputFile) -> Iterator[tuple[int, object]]:
    # An invalid byte becomes a surrogate, so that `encode` fails for its line only.
    lines = file.iter_lines(_detect_encoding(file), "surrogateescape")
    for line_number, line in enumerate(lines, start=1):
        if line.isspace():
            continue
        try:
            value = json.loads(line.encode().rstrip(b", \r\n"))
        except ValueError:
            value = None
        except RecursionError:
            raise BotsiftError(f"{file.name}, line {line_number}: {RECURSION_MESSAGE}.") from None
        yield line_number, value


def _iter_documents(file: InputFile) -> Iterator[tuple[int, object]]:
    with file.open_text(_detect_encoding(file)) as text:
        decoder = _StreamingDecoder(text)
        for record_number in count(1):
            try:
                yield record_number, decoder.decode_next()
            except _EndOfStream:
                return
            except RecursionError:
                location = f"{file.name}, record {record_number}"
                raise BotsiftError(f"{location}: {RECURSION_MESSAGE}.") from None
            except _InvalidDocumentError as error:
                raise BotsiftError(f"{file.name}, record {record_number}: {error}") from error


class _EndOfStream(Exception):
    pass


class _InvalidDocumentError(Exception):
    pass


class _StreamingDecoder:
    """The standard decoder on a sliding window, so that a top-level array may have any size."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._decode = json.JSONDecoder().raw_decode
        self._window, self._index, self._is_in_array = "", 0, False

    def decode_next(self) -> object:
        """Return the next document, or the next element of a top-level array."""
        while True:
            if separator := RECORD_SEPARATOR.match(self._window, self._index):
                self._index = separator.end()
            if self._window.startswith("]" if self._is_in_array else "[", self._index):
                self._index += 1
                self._is_in_array = not self._is_in_array
                continue
            try:
                value, self._index = self._decode(self._window, self._index)
            except ValueError as error:
                self._extend_window(error)
            else:
                return value

    def _extend_window(self, decode_error: ValueError) -> None:
        self._window, self._index = self._window[self._index :], 0
        length = len(self._window)
        if length >= MAX_RECORD_LENGTH:
            raise _InvalidDocumentError(
                f"malformed, or longer than the limit of {MAX_RECORD_LENGTH:,} characters."
            )
        read_length = min(max(MIN_READ_LENGTH, length), MAX_RECORD_LENGTH - length)
        if chunk := self._text.read(read_length):
            self._window += chunk
        elif self._window or self._is_in_array:
            cause = getattr(decode_error, "msg", decode_error)
            raise _InvalidDocumentError(f"truncated or not valid JSON ({cause}).")
        else:
            raise _EndOfStream
