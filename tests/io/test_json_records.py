"""Malformed, truncated and oversized input."""

import gzip
import json

import pytest
from ingest.export_builders import V1_POSTS, V1_USER, build_v1_post, to_json_lines, to_zip

from botsift.core.errors import BotsiftError


def test_malformed_json_lines_are_skipped_up_to_limit(read):
    truncated_line = json.dumps(build_v1_post("1", text="😭"), ensure_ascii=False).encode()[:-4]
    dataset = read(
        {"x.jsonl": b'xt": "tail"}\n' + to_json_lines(*V1_POSTS).encode() + truncated_line}
    )
    assert (dataset.posts.height, dataset.skipped["broken or cut-off records"]) == (3, 2)
    with pytest.raises(BotsiftError, match="line 4: the first of 3 malformed"):
        read({"x.jsonl": to_json_lines(*V1_POSTS) + '{"cut\n' * 3})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(V1_POSTS)[:-30], "record 3: truncated"),
        (json.dumps(V1_POSTS)[:-1], "record 4: truncated"),
        (gzip.compress(to_json_lines(*V1_POSTS).encode())[:-12], "truncated"),
        (to_zip({"a.csv": "id\n1\n"})[:-30], "truncated"),
        ('{"id": 1}\n{"id": ', "line 2: truncated"),
        ('[{"id": ' + "[" * 10**6, "record 1: nested"),
        ('{"id": ' + "[" * 10**6, "line 1: nested"),
        ('[{"id": "' + "x" * 17_000_000 + '"}]', "limit of 16,000,000"),
        ("id,bio\n1," + "x" * 17_000_000, "line 2: longer than the limit"),
    ],
    ids=range(9),
)
def test_truncated_or_oversized_file_is_rejected(read, content, message):
    with pytest.raises(BotsiftError, match=message):
        read({"x": content})


def test_array_larger_than_window_is_read_completely(read):
    users = [V1_USER | {"id_str": str(n), "description": "é]," * 40} for n in range(4000)]
    assert read({"x.json": json.dumps(users, ensure_ascii=False)}).accounts.height == 4000


def test_unused_json_paths_are_listed_at_any_depth(read):
    nested_list = json.loads("[" * 400 + "]" * 400)
    record = {"id": 1, "name": "Al", "extra": nested_list, "style": {"a": 1, "b": 2}}
    assert [*read({"a.jsonl": to_json_lines(record)}).summary.unused_columns.values()] == [
        ["extra", "style"]
    ]
