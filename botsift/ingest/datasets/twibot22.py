"""The TwiBot-22 schema: label, split and edge tables, with node.json or user and tweet files."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from botsift.core.errors import BotsiftError
from botsift.ingest.aliases import STANDARD_ALIASES
from botsift.ingest.collector import Collector
from botsift.ingest.edges import select_follows
from botsift.ingest.envelopes import expand_references
from botsift.ingest.export_profile import get_profile
from botsift.ingest.headers import match_best_headers
from botsift.ingest.loader import TableLoader
from botsift.ingest.standalone import load_labels
from botsift.ingest.table_reader import get_table_reader
from botsift.ingest.values import ValueConverter
from botsift.io.files import InputFile
from botsift.io.flatten import Item
from botsift.io.json_records import Record, read_first_records
from botsift.io.raw_table import ROW_NUMBER, RawTable

NODE_FILE_NAME = re.compile(r"(node|user|tweet_\d+)\.json")
NODE_ID = re.compile(r"[ut]\d+")
# The last two are selected only so that they are not reported as unrecognized.
COMPANION_FILE_NAMES = ("label.csv", "split.csv", "edge.csv", "list.json", "hashtag.json")
FORWARD_RELATIONS, REVERSE_RELATIONS = ("following", "friend"), ("followers", "follow")


class _AuthorIndex:
    """The author of each post, in 12 bytes per post. For TwiBot-20, a dict would take 6 GB."""

    def __init__(self, authorship_edges: Iterable[pl.DataFrame]) -> None:
        indices_by_id: dict[str, int] = {}
        post_hashes, author_indices = array("q"), array("i")
        for edges in authorship_edges:
            post_hashes.extend(map(hash, edges["target_id"]))
            author_indices.extend(
                indices_by_id.setdefault(author_id, len(indices_by_id))
                for author_id in edges["source_id"]
            )
        order = np.argsort(post_hashes)
        self._post_hashes = np.asarray(post_hashes)[order]
        self._author_indices = np.asarray(author_indices)[order]
        self._author_ids = list(indices_by_id)

    def get_author(self, post_id: str) -> str | None:
        """Return the id of the author of `post_id`, or None if no edge names one."""
        index = self._post_hashes.searchsorted(hash(post_id))
        if index == len(self._post_hashes) or self._post_hashes[index] != hash(post_id):
            return None
        return self._author_ids[int(self._author_indices[index])]


def select_files(files: Sequence[InputFile]) -> list[InputFile]:
    """Return the node files among `files`, and the companion files in their directories."""
    node_files = list(filter(_is_node_file, files))
    directories = {file.name.parent for file in node_files}
    return node_files + [
        file
        for file in files
        if file.name.parent in directories and file.name.name in COMPANION_FILE_NAMES
    ]


def load_files(files: Sequence[InputFile], collector: Collector) -> None:
    """Add the labels, follows, accounts and posts in the selected `files` to `collector`."""
    for table in _read_tables(files, "label.csv", "split.csv"):
        load_labels(table, collector)
    # Only the posts in node.json lack an `author_id`. The generator loads the follows either way.
    needs_authors = any(file.name.name == "node.json" for file in files)
    edge_batches = _load_edges(_read_tables(files, "edge.csv"), collector)
    authors = _AuthorIndex(edges for edges in edge_batches if needs_authors)
    for file in files:
        if file.name.name not in COMPANION_FILE_NAMES:
            table = get_table_reader().read_json(file, partial(_parse_node, authors=authors))
            TableLoader(table, get_profile("twibot-22"), collector, author_table="labels").load()


def _is_node_file(file: InputFile) -> bool:
    first_record = next(iter(read_first_records(file)), {})
    is_candidate = NODE_FILE_NAME.fullmatch(file.name.name) or "public_metrics" in first_record
    return bool(is_candidate and NODE_ID.fullmatch(str(first_record.get("id"))))


def _read_tables(files: Sequence[InputFile], *file_names: str) -> Iterator[RawTable]:
    for file in files:
        if file.name.name in file_names:
            yield from get_table_reader().read_file(file)


def _load_edges(tables: Iterable[RawTable], collector: Collector) -> Iterator[pl.DataFrame]:
    """Add the follows to `collector`, and yield the edges from accounts to their posts."""
    is_authorship = pl.col("relation") == "post"
    for table in tables:
        location, converter = table.location, ValueConverter(table.location)
        headers = match_best_headers(table.headers, STANDARD_ALIASES["edges"])
        if len(headers) < len(STANDARD_ALIASES["edges"]):
            raise BotsiftError(
                f"{location.describe_row(1)}: expected source_id, relation and target_id."
            )
        for batch in table.iter_batches():
            edges = batch.select(ROW_NUMBER, **headers)
            other_edges = edges.filter(~is_authorship)
            follows = select_follows(
                other_edges, location, collector, FORWARD_RELATIONS, REVERSE_RELATIONS
            )
            collector.add_rows("edges", converter.convert_batch(follows), location)
            yield edges.filter(is_authorship)


def _parse_node(node: Record, authors: _AuthorIndex) -> Iterator[Item]:
    node_id = node["id"]
    if node_id.startswith("u"):
        yield "accounts", node
    elif node_id.startswith("t"):
        author_id = authors.get_author(node_id)
        if not author_id and node.get("author_id"):
            author_id = "u" + str(node["author_id"]).removeprefix("u")
        # A post without an author gets its own id as one, and is counted as matching no account.
        post = node | {"id": node_id[1:], "author_id": author_id or node_id}
        # Posts that were converted from API v1.1 have no references. In a batch of their own, their
        # type is inferred from the text.
        batch_key = "posts with references" if node.get("referenced_tweets") else "posts"
        yield batch_key, expand_references(post | {"text": node.get("text")}, {})
