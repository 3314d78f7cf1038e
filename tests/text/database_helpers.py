"""Ways to corrupt or restrict a SQLite file."""

import resource
import sqlite3
from contextlib import closing, contextmanager

WRITE_VERSION_OFFSET = 18  # in the SQLite header


def execute_sql(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        for statement in statements:
            connection.execute(statement)


def write_bytes_at(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def make_read_only(path):
    """Set an unknown write version, which unlike file permissions also applies to root."""
    write_bytes_at(path, WRITE_VERSION_OFFSET, b"\x03")


@contextmanager
def limit_file_size(max_bytes):
    """Simulate a full disk."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, hard_limit))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
