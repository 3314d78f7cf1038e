"""A SQLite file that maps texts to checksummed bytes: the base of the caches and the LLM store."""

import hashlib
import json
import logging
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import batched
from pathlib import Path
from typing import ClassVar, Self
from zlib import crc32

from botsift.core.errors import BotsiftError

logger = logging.getLogger(__name__)

# Everything that the stored values depend on, apart from the text.
type Config = Mapping[str, object]
# Key, value and checksum. The checksum is None if the entry was stored without one.
type Entry = tuple[bytes, bytes, int | None]

BUSY_TIMEOUT_SECONDS = 120
# Each statement releases and reacquires the GIL, so one statement per row would stall on threads.
STATEMENT_BATCH_SIZE = 5000
PRAGMAS = (
    "synchronous = NORMAL",
    "cache_size = -200000",  # in kB: enough for the key index of a full cache
    "secure_delete = FAST",
    "page_size = 16384",
)
# The statements are constant, so SQLITE_ERROR (such as a missing table) implies a corrupt schema.
CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def hash_text(text: str) -> bytes:
    """Return the 16-byte key of `text`. Stored rewrites depend on this hash."""
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def compute_checksum(key: bytes, value: bytes) -> int:
    """Return the CRC-32 of `key` followed by `value`."""
    return crc32(value, crc32(key))


def get_database_name(config: Config) -> str:
    """Return the name of the file that holds the values for `config`."""
    return f"{hash_text(_serialize_config(config)).hex()}.sqlite"


def delete_database(path: Path) -> None:
    """Delete the database at `path` and its rollback journal."""
    path.unlink(missing_ok=True)
    path.with_suffix(".sqlite-journal").unlink(missing_ok=True)


def format_placeholders(count: int) -> str:
    """Return a parenthesised list of `count` SQL parameters, such as `(?,?,?)`."""
    return f"({','.join('?' * count)})"


def get_primary_code(error: Exception) -> int:
    """Return the SQLite result code of `error`, without its extended bits."""
    # The sqlite3 module's own errors have no code. It raises them for bytes that it cannot decode.
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF


def _serialize_config(config: Config) -> str:
    return json.dumps(config, sort_keys=True)


class TextDatabase(ABC):
    """The values for one `config`, in a file in `directory` that processes can share.

    The first value stored for a text is kept. An entry that fails its checksum is a miss.
    """

    FORMAT: ClassVar[int]
    TABLES: ClassVar[tuple[str, ...]]  # the definitions, including that of `entries`

    def __init__(self, directory: Path, config: Config) -> None:
        self.path = directory / get_database_name(config)
        self._config = config
        self._run_with_recovery(self._connect)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def get_many(self, texts: Iterable[str]) -> dict[str, bytes]:
        """Return the stored value of each of `texts` that has one."""
        values = {}
        for batch in batched(texts, STATEMENT_BATCH_SIZE, strict=False):
            text_by_key = {hash_text(text): text for text in batch}
            for key, value in self._run_with_recovery(self._read_valid, list(text_by_key)):
                values[text_by_key[key]] = value
        return values

    @abstractmethod
    def _select_entries(self, keys: Sequence[bytes]) -> list[Entry]:
        """Return the entries that have one of `keys`."""

    @abstractmethod
    def _discard_entries(self, keys: Sequence[bytes]) -> None:
        """Free `keys`, whose entries are corrupt, for new values."""

    @abstractmethod
    def _handle_corrupt_file(self, error: Exception) -> None:
        """Delete the closed file so that it is created again, or raise BotsiftError."""

    def _run_with_recovery[*Ts, T](self, operation: Callable[[*Ts], T], *arguments: *Ts) -> T:
        """Return `operation(*arguments)`, retried once if the file was corrupt or deleted."""
        try:
            try:
                return operation(*arguments)
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                self._recover(error)
                return operation(*arguments)
        except (OSError, sqlite3.DatabaseError) as error:
            raise BotsiftError(
                f"Cannot use the cache {self.path}: {error}. It must be writable and its disk "
                "must have free space. Fix that, or set BOTSIFT_CACHE to another directory."
            ) from error

    def _recover(self, error: Exception) -> None:
        is_misuse = isinstance(error, sqlite3.ProgrammingError)  # such as a closed connection
        is_corrupt = not is_misuse and get_primary_code(error) in CORRUPTION_CODES
        is_deleted = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_READONLY_DBMOVED
        if not (is_corrupt or is_deleted):
            raise error
        self._connection.close()
        if is_corrupt:
            self._handle_corrupt_file(error)
        self._connect()

    def _connect(self) -> None:
        if previous_connection := getattr(self, "_connection", None):
            previous_connection.close()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._connection = sqlite3.connect(self.path, timeout=BUSY_TIMEOUT_SECONDS)
        try:
            self._initialize()
        except BaseException:
            self._connection.close()
            raise

    def _initialize(self) -> None:
        file_format = self._read_pragma("user_version")
        if file_format not in (0, self.FORMAT):
            raise BotsiftError(
                f"{self.path} has format {file_format}, and this release reads format "
                f"{self.FORMAT}. Upgrade botsift, or move the file away."
            )
        for pragma in PRAGMAS:
            self._connection.execute(f"PRAGMA {pragma}")
        if file_format == 0:
            self._create_tables()

    def _create_tables(self) -> None:
        with self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            # `botsift cache` reads the config back from `recipe`.
            for definition in (*self.TABLES, "recipe (json TEXT UNIQUE)"):
                connection.execute(f"CREATE TABLE IF NOT EXISTS {definition}")
            config_json = _serialize_config(self._config)
            connection.execute("INSERT OR IGNORE INTO recipe VALUES (?)", [config_json])
            connection.execute(f"PRAGMA user_version = {self.FORMAT}")

    def _read_pragma(self, name: str) -> int:
        return int(self._connection.execute(f"PRAGMA {name}").fetchone()[0])

    def _read_valid(self, keys: Sequence[bytes]) -> list[tuple[bytes, bytes]]:
        valid_entries, corrupt_keys = [], []
        for key, value, checksum in self._select_entries(keys):
            if checksum in (None, compute_checksum(key, value)):
                valid_entries.append((key, value))
            else:
                corrupt_keys.append(key)
        if corrupt_keys:
            logger.warning(
                "%d corrupt entries in %s will be recomputed.", len(corrupt_keys), self.path
            )
            with self._connection:
                self._discard_entries(corrupt_keys)
        return valid_entries
