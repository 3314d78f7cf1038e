"""Persistent storage of LLM completions, so that no request is paid for twice.

The file names, keys, tables and JSON fields are format 1. Every release must be able to read them.
"""

import json
import logging
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import override

from filelock import FileLock, Timeout

from botsift.core.errors import BotsiftError
from botsift.text.cache import get_cache_directory
from botsift.text.database import (
    Config,
    Entry,
    TextDatabase,
    compute_checksum,
    format_placeholders,
    get_database_name,
    hash_text,
)
from botsift.text.llm.completion import Completion
from botsift.text.llm.settings import RewriteConfig

logger = logging.getLogger(__name__)

REWRITE_NAMESPACE = "rewrites"
# A key keeps its first value, so a completion that a retry may supersede has a separate key.
RETRYABLE_KEY_PREFIX = "\0"


def open_store(config: RewriteConfig) -> CompletionStore:
    """Return the store that receives new completions for `config`, creating it if necessary."""
    return CompletionStore(_get_store_directory(), _build_store_config(config))


def load_completions(config: RewriteConfig, posts: Collection[str]) -> dict[str, Completion]:
    """Return the stored completion for each of `posts` that has one under `config`."""
    store_config = _build_store_config(config)
    # In increasing order of precedence.
    completions = _read_store(store_config, posts, RETRYABLE_KEY_PREFIX)
    if not config.extra:
        completions |= _read_store(_build_legacy_store_config(config), posts)
    return completions | _read_store(store_config, posts)


class CompletionStore(TextDatabase):
    """Completions by post. Nothing is evicted, and a corrupt file is never deleted."""

    FORMAT = 1
    TABLES = (
        "entries (key BLOB UNIQUE, value BLOB)",
        "checksums (entry INTEGER PRIMARY KEY, crc INTEGER)",
    )

    def save(self, post: str, completion: Completion) -> None:
        """Commit `completion` as the response to `post`."""
        key = hash_text(RETRYABLE_KEY_PREFIX + post if completion.is_retryable(post) else post)
        self._run_with_recovery(self._insert_entry, key, _serialize_completion(completion))

    def acquire_write_lock(self) -> AbstractContextManager[object]:
        """Verify that the file is writable, then wait for exclusive access among processes."""
        self._run_with_recovery(self._check_writable)
        lock = FileLock(self.path.with_suffix(".lock"))
        try:
            return lock.acquire(blocking=False)
        except Timeout:
            logger.info("Waiting for another process that is writing to %s.", self.path)
            return lock.acquire()

    @override
    def _select_entries(self, keys: Sequence[bytes]) -> list[Entry]:
        # Release 0.2.0 wrote no checksums, and its files may be read-only.
        has_checksums = self._connection.execute("PRAGMA table_info(checksums)").fetchall()
        checksum = (
            "(SELECT crc FROM checksums WHERE entry = entries.rowid)" if has_checksums else "NULL"
        )
        query = (
            f"SELECT key, CAST(ifnull(value, '') AS BLOB), {checksum} FROM entries "
            f"WHERE key IN {format_placeholders(len(keys))}"
        )
        return self._connection.execute(query, keys).fetchall()

    @override
    def _discard_entries(self, keys: Sequence[bytes]) -> None:
        # The values stay in the file for manual recovery.
        statement = f"UPDATE entries SET key = NULL WHERE key IN {format_placeholders(len(keys))}"
        self._connection.execute(statement, keys)

    @override
    def _handle_corrupt_file(self, error: Exception) -> None:
        raise BotsiftError(
            f"The stored rewrites in {self.path} are corrupt: {error}. The file is unchanged. "
            "Restore it from a backup, repair it with sqlite3's .recover command, or move it away "
            "to send its posts again."
        ) from error

    def _check_writable(self) -> None:
        self._connection.execute(f"PRAGMA user_version = {self.FORMAT}")

    def _insert_entry(self, key: bytes, value: bytes) -> None:
        with self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            cursor = connection.execute("INSERT OR IGNORE INTO entries VALUES (?, ?)", (key, value))
            if cursor.rowcount:
                checksum_row = (cursor.lastrowid, compute_checksum(key, value))
                connection.execute("INSERT OR REPLACE INTO checksums VALUES (?, ?)", checksum_row)


def _get_store_directory() -> Path:
    return get_cache_directory() / REWRITE_NAMESPACE


def _build_store_config(config: RewriteConfig) -> Config:
    base_url = config.base_url.rstrip("/") if config.backend == "openai" else None
    return {**_build_legacy_store_config(config), "base_url": base_url, "extra": config.extra}


def _build_legacy_store_config(config: RewriteConfig) -> Config:
    """Return the fields that named a store in release 0.2.0, which did not record the server."""
    return config.model_dump(include={"backend", "model", "prompt", "examples", "temperature"})


def _read_store(
    store_config: Config, posts: Collection[str], key_prefix: str = ""
) -> dict[str, Completion]:
    directory = _get_store_directory()
    if not (directory / get_database_name(store_config)).exists():
        return {}
    with CompletionStore(directory, store_config) as store:
        values = store.get_many(key_prefix + post for post in posts)
    completions = {}
    for key, value in values.items():
        with suppress(ValueError, TypeError, KeyError):  # a corrupt entry that has no checksum
            completions[key.removeprefix(key_prefix)] = _deserialize_completion(value)
    return completions


def _serialize_completion(completion: Completion) -> bytes:
    fields = {
        "text": completion.text,
        "finish": completion.finish_reason,
        "tokens": completion.token_count,
    }
    return json.dumps(fields).encode()


def _deserialize_completion(value: bytes) -> Completion:
    fields = json.loads(value)
    return Completion(fields["text"], fields["finish"], fields["tokens"])
