"""Paid rewrites must open in every release, so these tests pin file names, keys and values."""

import json
import sqlite3
import zlib
from contextlib import closing

import pytest
from database_helpers import execute_sql, make_read_only, write_bytes_at
from llm_helpers import run_rewrite, serve_mock

from botsift.core.errors import BotsiftError
from botsift.text.database import get_database_name
from botsift.text.llm.completion import Completion
from botsift.text.llm.settings import RewriteConfig
from botsift.text.llm.store import load_completions, open_store

pytestmark = pytest.mark.usefixtures("cold_cache")

CONFIG = RewriteConfig(backend="openai", model="m", prompt="Rewrite.", examples=[])
COMPLETIONS = {f"post {index}": Completion(f"Post {index}!", "stop", 9) for index in range(50)}
FIRE_KEY = bytes.fromhex("9a20dd23851d10c8ddf297f076119adb")


def create_store_file(config=CONFIG):
    with open_store(config) as store:
        for post, completion in COMPLETIONS.items():
            store.save(post, completion)
    return store.path


def write_legacy_store(cache_directory, text, finish_reason="stop", file_format=1):
    """Store `text` as the rewrite of "fire", as release 0.2.0 did."""
    path = cache_directory / "rewrites/17ed94ff4eddb4e721ed39a74a2c3b66.sqlite"
    path.parent.mkdir(parents=True)
    value = json.dumps({"text": text, "finish": finish_reason, "tokens": 9}).encode()
    execute_sql(
        path,
        "CREATE TABLE entries (key BLOB UNIQUE, value BLOB)",
        f"INSERT INTO entries VALUES (x'{FIRE_KEY.hex()}', x'{value.hex()}')",
        f"PRAGMA user_version = {file_format}",
    )
    return path


def rewrite_with_legacy_config():
    """Return the rewrite of "fire", which is "FIRE" if it was sent, and the request count."""
    with serve_mock() as server:
        texts, _ = run_rewrite(server.url, ["fire"], model="gpt-4o", prompt="Rewrite.", examples=[])
    return texts[0], len(server.requests)


def test_store_format_is_pinned():
    with open_store(CONFIG) as store:
        store.save("fire", Completion("Hot!", "stop", 9))
    with closing(sqlite3.connect(store.path)) as connection:
        query = "SELECT key, value, crc FROM entries JOIN checksums ON entry = entries.rowid"
        rows = connection.execute(query).fetchall()
    value = b'{"text": "Hot!", "finish": "stop", "tokens": 9}'
    assert rows == [(FIRE_KEY, value, zlib.crc32(FIRE_KEY + value))]
    assert store.path.stem == "c8fee83a07ac21d92563e8d69a1722c7"
    assert get_database_name({"model": "tiny"}) == "989a95c48ef8f2812e08a78d1ce271ba.sqlite"


@pytest.mark.parametrize("text", ["So hot!", "<think>\n\n</think>\n\nSo hot!"])
def test_read_only_legacy_store_is_used(cold_cache, text):
    make_read_only(write_legacy_store(cold_cache, text))
    assert rewrite_with_legacy_config() == ("So hot!", 0)


def test_newer_format_raises(cold_cache):
    write_legacy_store(cold_cache, "So hot!", file_format=2)
    with pytest.raises(BotsiftError, match="has format 2"):
        rewrite_with_legacy_config()


@pytest.mark.parametrize("finish_reason", ["length", "abort"])
def test_truncated_legacy_completion_is_resent(cold_cache, finish_reason):
    write_legacy_store(cold_cache, "So h", finish_reason)
    assert rewrite_with_legacy_config() == ("FIRE", 1)


def test_corrupt_legacy_completion_is_resent(cold_cache):
    path = write_legacy_store(cold_cache, "So hot!")
    path.write_bytes(path.read_bytes().replace(b'hot!"', b"hot!?"))
    assert rewrite_with_legacy_config() == ("FIRE", 1)


def test_size_limit_does_not_evict_completions(monkeypatch):
    monkeypatch.setenv("BOTSIFT_CACHE_GB", "1e-6")
    create_store_file()
    assert load_completions(CONFIG, COMPLETIONS) == COMPLETIONS


def test_checksum_mismatch_discards_only_affected_completion():
    path = create_store_file()
    path.write_bytes(path.read_bytes().replace(b"Post 7!", b"Post 7?"))
    assert COMPLETIONS.keys() - load_completions(CONFIG, COMPLETIONS).keys() == {"post 7"}
    create_store_file()
    assert load_completions(CONFIG, COMPLETIONS) == COMPLETIONS


def test_corrupt_store_raises_and_is_unchanged():
    path = create_store_file()
    write_bytes_at(path, 0, bytes(200))
    content = path.read_bytes()
    with pytest.raises(BotsiftError, match=f"{path} are corrupt.*Restore it"):
        load_completions(CONFIG, COMPLETIONS)
    assert path.read_bytes() == content


def test_read_only_store_serves_hits_and_raises_before_sending():
    with serve_mock() as server:
        path = create_store_file(RewriteConfig(backend="openai", base_url=server.url))
        make_read_only(path)
        assert run_rewrite(server.url, ["post 1"])[0] == ["Post 1!"]
        with pytest.raises(BotsiftError, match=f"{path}.*must be writable.*BOTSIFT_CACHE"):
            run_rewrite(server.url, ["new"])
    assert not server.requests
