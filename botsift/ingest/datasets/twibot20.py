"""TwiBot-20's raw files: arrays of accounts, each with its posts and neighbours."""

from collections.abc import Iterator, Sequence
from functools import partial

from botsift.ingest.collector import Collector
from botsift.ingest.export_profile import get_profile
from botsift.ingest.loader import TableLoader
from botsift.ingest.table_reader import get_table_reader
from botsift.io.files import InputFile
from botsift.io.flatten import ColumnChunk, Item
from botsift.io.json_records import Record, read_first_records

SPLIT_FILE_STEMS = ("train", "dev", "test")
# The files have no collection date. BotRGCN's code measures account age up to this day.
COLLECTED_AT = "2020-09-05"


def select_files(files: Sequence[InputFile]) -> list[InputFile]:
    """Return the `files` whose records have TwiBot-20's keys."""
    return [
        file
        for file in files
        if any({"ID", "profile"} <= record.keys() for record in read_first_records(file))
    ]


def load_files(files: Sequence[InputFile], collector: Collector) -> None:
    """Add the selected `files` to `collector`. A file's name gives its split."""
    for file in files:
        stem = file.name.stem.lower()
        parse_record = partial(_parse_record, split=stem if stem in SPLIT_FILE_STEMS else None)
        table = get_table_reader().read_json(file, parse_record)
        TableLoader(table, get_profile("twibot-20"), collector, author_table="labels").load()


def _parse_record(record: Record, split: str | None) -> Iterator[Item]:
    account_id = record["ID"]
    metadata = {
        "label": record.get("label"),
        "source": record.get("source"),
        "split": split,
        "id_str": account_id,
        "collected_at": COLLECTED_AT,
    }
    yield "accounts", (record["profile"] or {}) | metadata
    if texts := record.get("tweet"):
        account_ids, positions = [account_id] * len(texts), list(map(str, range(len(texts))))
        yield "posts", ColumnChunk(account_id=account_ids, position=positions, text=texts)
    neighbours = record.get("neighbor") or {}
    for followee_id in neighbours.get("following") or ():
        yield "edges", {"source_id": account_id, "target_id": followee_id}
    for follower_id in neighbours.get("follower") or ():
        yield "edges", {"source_id": follower_id, "target_id": account_id}
