from itertools import batched
from random import Random

import pytest
from database_helpers import execute_sql, limit_file_size, make_read_only, write_bytes_at

from botsift.cli.main import main
from botsift.core.errors import BotsiftError
from botsift.text.cache import TextCache
from botsift.text.llm.completion import Completion
from botsift.text.llm.settings import RewriteConfig
from botsift.text.llm.store import open_store

pytestmark = pytest.mark.usefixtures("cold_cache")

TEXTS = [f"text {index}" for index in range(5000)]
VALUES = {text: Random(text).randbytes(64) for text in TEXTS[:900]}


def open_cache():
    return TextCache("embeddings", {"model": "tiny"})


def create_cache_file():
    with open_cache() as cache:
        cache.put_many(VALUES)
    return cache.path


def test_size_limit_evicts_oldest_entries(monkeypatch):
    monkeypatch.setenv("BOTSIFT_CACHE_GB", "0.002")
    with open_cache() as cache:
        for batch in batched(TEXTS, 100, strict=True):
            cache.put_many(dict.fromkeys(batch, bytes(1536)))
        hits = cache.get_many(TEXTS)
    assert 1.8e6 < cache.path.stat().st_size < 2.3e6
    assert len(hits) > 900
    assert hits.keys() == set(TEXTS[-len(hits) :])


def test_invalid_size_limit_names_variable(monkeypatch):
    monkeypatch.setenv("BOTSIFT_CACHE_GB", "4GB")
    with pytest.raises(BotsiftError, match="BOTSIFT_CACHE_GB is '4GB'"):
        create_cache_file()


def test_first_value_is_kept():
    with open_cache() as cache:
        cache.put_many({"text": b"first"})
        cache.put_many({"text": b"second"})
        assert cache.get_many(["text"]) == {"text": b"first"}


def test_clear_keeps_unnamed_rewrites_and_unrelated_files(capsys):
    cache_path = create_cache_file()
    with open_store(RewriteConfig(backend="transformers", model="chat")) as store:
        store.save("fire", Completion("Hot!", "stop", 9))
    unrelated_path = cache_path.with_name("mine.sqlite")
    unrelated_path.touch()

    main(["cache"])
    listing = capsys.readouterr().out
    assert "900 entries  tiny" in listing
    assert "1 entries  chat (transformers)" in listing
    main(["cache", "clear"])
    assert (cache_path.exists(), store.path.exists()) == (False, True)
    with pytest.raises(SystemExit, match="not a cache namespace"):
        main(["cache", "clear", ".."])
    main(["cache", "clear", "rewrites"])
    assert (store.path.exists(), unrelated_path.exists()) == (False, True)


def test_command_lists_and_clears_old_and_corrupt_files(cold_cache, capsys):
    old_path, corrupt_path = (cold_cache / f"accounts/{digit * 32}.sqlite" for digit in "01")
    old_path.parent.mkdir(parents=True)
    execute_sql(
        old_path,
        "CREATE TABLE entries AS SELECT x'01' AS key, x'02' AS value",
        """CREATE TABLE recipe AS SELECT '{"model": "old", "precision": "int8"}' AS json""",
    )
    corrupt_path.write_bytes(b"not a database" * 100)
    main(["cache"])
    listing = capsys.readouterr().out
    assert "1 entries  old (int8)" in listing
    assert f"{corrupt_path.name} cannot be read" in listing
    main(["cache", "clear"])
    assert list(old_path.parent.iterdir()) == []


def test_random_corruption_never_returns_wrong_value():
    path, rng = create_cache_file(), Random(0)
    original = path.read_bytes()
    miss_counts = set()
    for _ in range(40):
        length = rng.choice([None, None, None, rng.randrange(len(original))])
        path.write_bytes(original[:length])
        write_bytes_at(path, rng.randrange(100, len(original)), rng.randbytes(2000))
        with open_cache() as cache:
            hits = cache.get_many(VALUES)
            assert hits.items() <= VALUES.items()
            cache.put_many(VALUES)
        miss_counts.add(len(VALUES) - len(hits))
    assert {0, len(VALUES)} < miss_counts  # no loss, total loss and partial loss all occurred


@pytest.mark.parametrize("assignment", ["value = zeroblob(64)", "value = NULL", "checksum = NULL"])
def test_corrupt_entry_is_replaced_alone(assignment, caplog):
    path = create_cache_file()
    execute_sql(path, f"UPDATE entries SET {assignment} WHERE rowid = 3")
    with open_cache() as cache:
        assert VALUES.keys() - cache.get_many(VALUES).keys() == {TEXTS[2]}
        cache.put_many(VALUES)
        assert cache.get_many(VALUES) == VALUES
    assert f"1 corrupt entries in {path}" in caplog.text


def test_corrupt_file_is_rebuilt_with_metadata(caplog):
    path = create_cache_file()
    with open_cache() as cache:
        cache.get_or_create_metadata("name", lambda: b"first")
        write_bytes_at(path, 0, bytes(200))
        assert cache.get_many(VALUES) == {}
    with open_cache() as cache:
        assert cache.get_or_create_metadata("name", lambda: b"second") == b"first"
    assert f"{path} is corrupt" in caplog.text


def test_file_deleted_while_open_is_recreated():
    with open_cache() as cache:
        cache.path.unlink()
        cache.put_many(VALUES)
    with open_cache() as cache:
        assert cache.get_many(VALUES) == VALUES


def test_use_after_close_does_not_delete_file():
    with open_cache() as closed_cache:
        closed_cache.put_many(VALUES)
    with pytest.raises(BotsiftError, match="closed database"):
        closed_cache.get_many(VALUES)
    with open_cache() as cache:
        assert cache.get_many(VALUES) == VALUES


def test_read_only_cache_serves_hits_and_rejects_writes():
    path = create_cache_file()
    make_read_only(path)
    with open_cache() as cache:
        assert cache.get_many(VALUES) == VALUES
        assert cache.get_or_create_metadata("name", lambda: b"created") == b"created"
        with pytest.raises(BotsiftError, match=f"{path}.*must be writable.*BOTSIFT_CACHE"):
            cache.put_many({"new": bytes(64)})


def test_full_disk_raises_and_keeps_entries():
    path = create_cache_file()
    with open_cache() as cache:
        with (
            limit_file_size(path.stat().st_size + 100_000),
            pytest.raises(BotsiftError, match=f"{path}.*free space"),
        ):
            cache.put_many(dict.fromkeys(TEXTS, bytes(64)))
        assert cache.get_many(TEXTS) == VALUES
