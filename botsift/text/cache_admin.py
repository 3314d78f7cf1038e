"""List and delete the files in the cache directory, for `botsift cache`."""

import json
import re
import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import get_args

from botsift.core.errors import BotsiftError
from botsift.text.cache import CacheNamespace, get_cache_directory
from botsift.text.database import BUSY_TIMEOUT_SECONDS, delete_database
from botsift.text.llm.store import REWRITE_NAMESPACE

REBUILDABLE_NAMESPACES: tuple[str, ...] = get_args(CacheNamespace)
NAMESPACES = (*REBUILDABLE_NAMESPACES, REWRITE_NAMESPACE)
# BOTSIFT_CACHE may be a directory that also holds the user's files.
DATABASE_NAME_PATTERN = re.compile(r"[0-9a-f]{32}\.sqlite")


def list_cache_files(namespaces: Collection[str]) -> list[Path]:
    """Return the databases that any release of botsift created in `namespaces`."""
    paths = []
    for namespace in namespaces:
        paths += sorted((get_cache_directory() / namespace).glob("*.sqlite"))
    return [path for path in paths if DATABASE_NAME_PATTERN.fullmatch(path.name)]


def delete_cache_files(namespaces: Collection[str]) -> int:
    """Delete the databases in `namespaces`, and return the number of bytes freed."""
    for namespace in namespaces:
        if namespace not in NAMESPACES:
            raise BotsiftError(
                f"{namespace!r} is not a cache namespace. Choose from {', '.join(NAMESPACES)}."
            )
    freed_bytes = 0
    for path in list_cache_files(dict.fromkeys(namespaces)):
        freed_bytes += path.stat().st_size
        delete_database(path)
    return freed_bytes


def read_cache_summary(path: Path) -> tuple[int, dict[str, object]]:
    """Return the entry count and the config of the database at `path`.

    Raises:
        sqlite3.DatabaseError, ValueError: The file is corrupt.
    """
    query = "SELECT (SELECT count(*) FROM entries), (SELECT json FROM recipe)"
    with closing(sqlite3.connect(path, timeout=BUSY_TIMEOUT_SECONDS)) as connection:
        entry_count, config_json = connection.execute(query).fetchone()
    return entry_count, json.loads(config_json or "")
