"""`botsift fetch`, against a mirror on the loopback interface."""

import gzip
import hashlib
import io
import json
import tarfile
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from botsift.cli.main import main
from botsift.cli.project.catalog import ARCHIVE_AUTHORS, DOWNLOADS
from botsift.ingest.dataset import inspect_dataset

CREATED_AT = "Wed Jan 01 12:00:00 +0000 2020"
FOX8_FILE = "fox8-23/fox8_23_dataset.ndjson.gz"


def make_user(user_id):
    return {"id_str": str(user_id), "screen_name": f"user{user_id}", "followers_count": 5}


def write_bot_repository_archive(path, name, user_id):
    members = {
        f"{name}.tsv": f"{user_id}\tbot\n",
        f"{name}_tweets.json": json.dumps([{"created_at": CREATED_AT, "user": make_user(user_id)}]),
    }
    with tarfile.open(path, "w:gz") as archive:
        for member_name, text in members.items():
            member = tarfile.TarInfo(member_name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode("ascii")))


def write_fox8_file(path):
    tweet = {"id": 1, "created_at": CREATED_AT, "text": "Hello", "user": make_user(7)}
    record = {"user_id": 7, "label": "bot", "dataset": "fox8", "user_tweets": [tweet]}
    path.write_bytes(gzip.compress(json.dumps(record).encode()))


def list_files(directory):
    return [path for path in directory.rglob("*") if path.is_file()]


@pytest.fixture
def mirror_directory(tmp_path):
    directory = tmp_path / "mirror"
    for user_id, name in enumerate(ARCHIVE_AUTHORS):
        (directory / name).mkdir(parents=True)
        write_bot_repository_archive(directory / name / f"{name}.tar.gz", name, user_id)
    (directory / "fox8-23").mkdir()
    write_fox8_file(directory / FOX8_FILE)
    return directory


@pytest.fixture
def download_directory(tmp_path):
    return tmp_path / "raw"


@pytest.fixture
def run_fetch(mirror_directory, download_directory):
    handler = partial(SimpleHTTPRequestHandler, directory=mirror_directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield lambda name: main(["fetch", name, "--mirror", url, "--into", str(download_directory)])
        server.shutdown()


@pytest.fixture
def matching_checksum(mirror_directory, monkeypatch):
    md5 = hashlib.md5((mirror_directory / FOX8_FILE).read_bytes()).hexdigest()
    monkeypatch.setitem(DOWNLOADS, "fox8-23", replace(DOWNLOADS["fox8-23"], md5=md5))


def test_fetch_prints_terms_and_saves_readable_data(run_fetch, download_directory, capsys):
    run_fetch("bot-repository")
    assert "research use only" in capsys.readouterr().err
    summary = inspect_dataset(download_directory / "bot-repository")
    assert summary.sources == dict.fromkeys(ARCHIVE_AUTHORS, 1)


@pytest.mark.parametrize("name", ["cresci-2015", "gilani-2017"], ids=["missing", "error page"])
def test_failed_fetch_leaves_no_file(run_fetch, mirror_directory, download_directory, name):
    (mirror_directory / "gilani-2017/gilani-2017.tar.gz").write_text("<html>Moved</html>")
    with pytest.raises(SystemExit, match="by hand from https://botometer"):
        run_fetch(name)
    assert not list_files(download_directory)


def test_twibot_requires_application(run_fetch):
    with pytest.raises(SystemExit, match="on application only"):
        run_fetch("TwiBot-20")


def test_checksum_mismatch_leaves_no_file(run_fetch, download_directory):
    with pytest.raises(SystemExit, match=r"MD5 hash.*\n.*by hand from https://zenodo"):
        run_fetch("fox8-23")
    assert not list_files(download_directory)


@pytest.mark.usefixtures("matching_checksum")
def test_checksum_match_saves_readable_data(run_fetch, download_directory):
    run_fetch("fox8-23")
    summary = inspect_dataset(download_directory / "fox8-23")
    assert (summary.accounts, summary.bots) == (1, 1)


@pytest.mark.usefixtures("matching_checksum")
def test_truncated_existing_file_fails_checksum(run_fetch, download_directory):
    run_fetch("fox8-23")
    path = download_directory / FOX8_FILE
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(SystemExit, match="exists, but its MD5 hash"):
        run_fetch("fox8-23")
