import math
import random
from datetime import timedelta
from difflib import SequenceMatcher

import numpy as np
import polars as pl
import pytest

from botsift.core.tables import TEXT_CHANGES_SCHEMA, iter_timelines
from botsift.features.activity import compute_activity_features
from botsift.features.dna import compute_dna_sequences
from botsift.features.graph import GraphSettings, build_follow_graph
from botsift.features.neighbours import AGGREGATED_COLUMNS, compute_neighbour_features
from botsift.features.ngrams import hash_ngrams
from botsift.features.profile import compute_profile_features
from botsift.features.substrings import compute_longest_common_substrings
from botsift.features.table import Features

FILES = {
    "a.csv": "id,screen_name,created_at,collected_at,label\n"
    "a,ann99.bsky.social,2020-01-01,,bot\nb,,2020-01-01,2020-01-03,human\nc,,2020-01-01,,\n",
    "p.csv": "account_id,created_at,text\n"
    "a,2020-01-11 03:00,😭😭❤️ https://x.test/1\na,2020-01-11 02:00,RT @b: ❤\n"
    "a,2020-01-11 01:00,@b buy 1\na,2020-01-11 00:00,@c buy 2\nb,2020-01-02,#hi\n",
    "e.csv": "source_id,target_id\na,a\na,b\nc,a\n",
}


def test_profile_features(read):
    data = read(FILES)
    features = compute_profile_features(data.accounts, [data.posts])
    columns = (
        "emojis_per_post",
        "emoji_variety",
        "top_emoji_share",
        "url_share",
        "age_days",
        "screen_name_length",
        "screen_name_digits",
        "verified",
    )
    assert features.select(columns).rows() == [
        (1, 0.75, 0.5, 0.25, 10.125, 5, 2, None),
        (0, 0, 0, 0, 2, None, None, None),
        (None,) * 8,
    ]


def compute_activity(accounts, timelines):
    return pl.concat(compute_activity_features(accounts, timelines))


def test_activity_is_independent_of_batching(read):
    data = read(FILES)
    single_account_batches = data.posts.partition_by("account_id", maintain_order=True)
    assert compute_activity(data.accounts, single_account_batches).equals(
        compute_activity(data.accounts, [data.posts])
    )
    assert compute_activity(data.accounts, single_account_batches[1:])["id"].equals(
        data.accounts["id"]
    )


def test_activity_and_dna(read):
    data = read(FILES)
    a, b, c = compute_activity(data.accounts, [data.posts]).rows(named=True)
    expected = {
        "repost_share": 0.25,
        "reply_share": 0.5,
        "repeat_share": 0.25,
        "kind_switch_share": 2 / 3,
        "median_gap": math.log(3601),
        "gap_spread": 0,
        "hour_entropy": math.log(4),
        "same_minute_share": 0.75,
    }
    assert {name: a[name] for name in expected} == pytest.approx(expected)
    assert (b["hashtags_per_post"], b["median_gap"], c["post_ngrams"]) == (1, None, None)
    assert compute_dna_sequences([data.posts]).rows() == [("a", "CATT"), ("b", "C")]


def test_features_are_invariant_to_date_shift(read):
    data = read(FILES)
    later = pl.col(pl.Datetime) + timedelta(days=1234)
    for compute in (compute_profile_features, compute_activity):
        assert compute(data.accounts, [data.posts]).equals(
            compute(data.accounts.with_columns(later), [data.posts.with_columns(later)])
        )


def test_graph_nodes(read):
    data = read(FILES)
    assert build_follow_graph(data.accounts, data.edges, GraphSettings())[1].rows() == [
        ("a", "b"),
        ("c", "a"),
    ]
    nodes, edges = build_follow_graph(data.accounts, data.edges, GraphSettings(nodes="labelled"))
    assert (nodes["id"].to_list(), edges.rows()) == (["a", "b"], [("a", "b")])


def test_neighbour_features_separate_edge_directions():
    table = pl.DataFrame(
        {"id": [*"abcd"], **{name: [0.0, 1.0, 3.0, 0.0] for name in AGGREGATED_COLUMNS}}
    )
    a, d = compute_neighbour_features(Features(table, np.array([[0, 0], [1, 2]])), np.array([0, 3]))
    assert (a["following"], a["follower"], a["follower_age_days"], d) == (2, 0, None, None)
    assert a["following_age_days"] == pytest.approx(math.log(8) / 2)


@pytest.mark.parametrize("size", [1, 3, 7, 1000])
def test_batches_never_split_timelines(size):
    rng = random.Random(size)
    rows = [
        (f"{id:02}", position, "old") for id in range(20) for position in range(rng.randrange(9))
    ]
    changed = {row[:2] for row in rng.sample(rows, 15)}
    changes = pl.LazyFrame(
        [(*key, "new") for key in sorted(changed)], TEXT_CHANGES_SCHEMA, orient="row"
    )
    batches = [
        *iter_timelines(pl.LazyFrame(rows, TEXT_CHANGES_SCHEMA, orient="row"), changes, size=size)
    ]
    assert pl.concat(batches).rows() == [
        (*row[:2], "new" if row[:2] in changed else "old") for row in rows
    ]
    assert sum(batch["account_id"].n_unique() for batch in batches) == len({row[0] for row in rows})


def test_ngrams_match_reference_loop():
    def hash_with_loop(text):
        data = f" {text} ".encode()
        grams = (data[start : start + n] for n in (2, 3, 4) for start in range(len(data) - n + 1))
        return sorted({int.from_bytes(gram) * 0x9E3779B1 % 2**32 >> 16 for gram in grams})

    texts = ["hello hello", None, "é😭", "a", None]
    assert hash_ngrams(pl.Series(texts)).to_list() == [
        text and hash_with_loop(text) for text in texts
    ]


@pytest.mark.parametrize("seed", range(5))
def test_longest_common_substring_matches_difflib(seed):
    rng = random.Random(seed)
    queries, references = (
        ["".join(rng.choices("AACT", k=rng.randrange(25))) for _ in range(12)] for _ in range(2)
    )
    references.append(queries[0])
    expected = [
        max(
            SequenceMatcher(None, q, r, autojunk=False).find_longest_match().size
            for r in references
        )
        for q in queries
    ]
    assert compute_longest_common_substrings(queries, references).tolist() == expected
