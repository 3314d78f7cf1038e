"""Per-text caches that can be rebuilt. They lie outside DVC, so they survive a killed stage."""

import logging
import os
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from itertools import batched, chain
from pathlib import Path
from typing import Literal, override

from platformdirs import user_cache_path
from pydantic import PositiveFloat

from botsift.core.settings import Settings, validate_settings
from botsift.text.database import (
    STATEMENT_BATCH_SIZE,
    Config,
    Entry,
    TextDatabase,
    compute_checksum,
    delete_database,
    format_placeholders,
    get_primary_code,
    hash_text,
)

logger = logging.getLogger(__name__)

CacheNamespace = Literal["embeddings", "accounts", "checks"]

DEFAULT_SIZE_LIMIT_GB = 4
EVICTION_TARGET = 0.9  # the fraction of the size limit that remains in use after an eviction


class _CacheEnvironment(Settings):
    BOTSIFT_CACHE_GB: PositiveFloat


def get_cache_directory() -> Path:
    """Return BOTSIFT_CACHE, or by default `botsift` in the user's cache directory."""
    return Path(os.environ.get("BOTSIFT_CACHE") or user_cache_path("botsift")).expanduser()


def get_size_limit_gb() -> float:
    """Return BOTSIFT_CACHE_GB: the size above which a cache file evicts its oldest entries."""
    environment = {"BOTSIFT_CACHE_GB": os.environ.get("BOTSIFT_CACHE_GB") or DEFAULT_SIZE_LIMIT_GB}
    return validate_settings(_CacheEnvironment, environment, "").BOTSIFT_CACHE_GB


class TextCache(TextDatabase):
    """A first-in, first-out cache of the values for `config`. A corrupt file is rebuilt.

    diskcache is not used: it runs several statements per entry, which makes writes three times
    slower, and it writes when it opens a cache, so it cannot read a read-only one.
    """

    FORMAT = 2
    TABLES = (
        "entries (key BLOB UNIQUE, value BLOB, checksum INTEGER)",
        "metadata (name TEXT UNIQUE, value BLOB)",
    )

    def __init__(self, namespace: CacheNamespace, config: Config) -> None:
        self._metadata: dict[str, bytes] = {}
        # Projects keep their own copy of the library, so each format needs its own file names.
        super().__init__(get_cache_directory() / namespace, {**config, "format": self.FORMAT})

    def put_many(self, values: Mapping[str, bytes]) -> None:
        """Store `values` by text in one transaction, then evict down to the size limit."""
        entries = []
        for text, value in values.items():
            key = hash_text(text)
            entries.append((key, value, compute_checksum(key, value)))
        self._run_with_recovery(self._insert_entries, entries)

    def get_or_create_metadata(self, name: str, create: Callable[[], bytes]) -> bytes:
        """Return the file-level value `name`, storing `create()` if absent. It is never evicted."""
        value = self._run_with_recovery(self._select_metadata, name)
        if value is None:
            self._metadata[name] = create()
            self._run_with_recovery(self._save_metadata)
            # Another process may have stored its value first.
            value = self._run_with_recovery(self._select_metadata, name) or self._metadata[name]
        self._metadata[name] = value
        return value

    @override
    def _initialize(self) -> None:
        super()._initialize()
        self._save_metadata()  # so that a rebuilt file has the metadata of the corrupt one

    @override
    def _select_entries(self, keys: Sequence[bytes]) -> list[Entry]:
        # Corruption can change a column's type, and a missing checksum must fail the comparison.
        query = (
            "SELECT key, CAST(ifnull(value, '') AS BLOB), ifnull(checksum, -1) FROM entries "
            f"WHERE key IN {format_placeholders(len(keys))}"
        )
        return self._connection.execute(query, keys).fetchall()

    @override
    def _discard_entries(self, keys: Sequence[bytes]) -> None:
        statement = f"DELETE FROM entries WHERE key IN {format_placeholders(len(keys))}"
        self._connection.execute(statement, keys)

    @override
    def _handle_corrupt_file(self, error: Exception) -> None:
        logger.warning("The cache %s is corrupt (%s) and will be rebuilt.", self.path, error)
        delete_database(self.path)

    def _select_metadata(self, name: str) -> bytes | None:
        query = "SELECT CAST(value AS BLOB) FROM metadata WHERE name = ?"
        rows = self._connection.execute(query, [name]).fetchall()
        return rows[0][0] if rows else None

    def _save_metadata(self) -> None:
        if not self._metadata:
            return
        try:
            with self._connection as connection:
                statement = "INSERT OR IGNORE INTO metadata VALUES (?, ?)"
                connection.executemany(statement, self._metadata.items())
        except sqlite3.OperationalError as error:
            if get_primary_code(error) != sqlite3.SQLITE_READONLY:  # such a cache is still readable
                raise

    def _insert_entries(self, entries: Sequence[Entry]) -> None:
        with self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            for batch in batched(entries, STATEMENT_BATCH_SIZE, strict=False):
                rows = ",".join([format_placeholders(3)] * len(batch))
                parameters = list(chain.from_iterable(batch))
                connection.execute(f"INSERT OR IGNORE INTO entries VALUES {rows}", parameters)
            self._evict_oldest()

    def _evict_oldest(self) -> None:
        """Enforce the size limit. The file does not shrink: new entries reuse the free pages."""
        used_pages = self._read_pragma("page_count") - self._read_pragma("freelist_count")
        used_bytes = used_pages * self._read_pragma("page_size")
        limit_bytes = get_size_limit_gb() * 1e9
        if used_bytes > limit_bytes:
            # Entries have equal sizes, and row ids increase in insertion order.
            oldest, newest = "(SELECT min(rowid) FROM entries)", "(SELECT max(rowid) FROM entries)"
            self._connection.execute(
                f"DELETE FROM entries WHERE rowid < {newest} - ({newest} - {oldest}) * ?",
                [EVICTION_TARGET * limit_bytes / used_bytes],
            )
