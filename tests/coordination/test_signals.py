"""Each signal against a brute-force reference."""

import re
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from itertools import combinations

import networkx as nx
import numpy as np
import polars as pl
import pytest

from benchmarks.rings import build_tables
from botsift.coordination import activity
from botsift.coordination.arrays import find_components
from botsift.coordination.creation_bursts import find_creation_clusters
from botsift.coordination.dna import find_dna_clusters
from botsift.coordination.near_duplicates import cluster_texts, sketch_texts
from botsift.coordination.pairs import list_pairs
from botsift.core.tables import ACCOUNTS_SCHEMA, POST_TYPES, POSTS_SCHEMA

START = datetime(2021, 1, 1)


def generate_words(rng, word_count):
    return ["".join(rng.choice([*"abcdefghéя"], 7)) for _ in range(word_count)]


def generate_post(rng, index, texts):
    """Return a random post. Every ninth has no time, and every second repost no original's id."""
    transforms = [str, str.upper, "{}!!".format]
    return {
        "account_id": f"a{rng.integers(25)}",
        "created_at": START + timedelta(seconds=int(rng.integers(300))) if index % 9 else None,
        "kind": POST_TYPES[index % 3],
        "repost_of": f"o{rng.integers(6)}" if index % 6 == 1 else None,
        "text": transforms[rng.integers(3)](rng.choice(texts)),
        "links": [f"https://example.org/{page}" for page in rng.integers(9, size=rng.integers(3))],
        "hashtags": [*rng.choice(["Vote", "vote", "now"], rng.integers(4))],
    }


def list_items(post):
    if post["kind"] == "repost":
        return {("repost", post["repost_of"] or post["text"])}
    items = {("link", link) for link in post["links"]}
    if len(post["hashtags"]) > 1:
        items.add(("hashtags", tuple(tag.lower() for tag in post["hashtags"])))
    return items | {("text", post["text"].lower().strip("!"))}


def count_shared_items(posts, window_seconds):
    """Return the number of distinct items by (a, b, signal), comparing every two posts."""
    shared_items = set()
    for first, second in combinations([post for post in posts if post["created_at"]], 2):
        pair = sorted({first["account_id"], second["account_id"]})
        gap_seconds = abs(first["created_at"] - second["created_at"]).total_seconds()
        if len(pair) == 2 and gap_seconds <= window_seconds:
            shared_items |= {(*pair, *item) for item in list_items(first) & list_items(second)}
    return Counter((a, b, signal) for a, b, signal, _ in shared_items)


def find_reference_components(node_count, edges):
    graph = nx.empty_graph(node_count)
    graph.add_edges_from(edges)
    return set(map(frozenset, nx.connected_components(graph)))


def partition_indices(labels):
    indices_by_label = defaultdict(set)
    for index, label in enumerate(labels):
        indices_by_label[label].add(index)
    return set(map(frozenset, indices_by_label.values()))


def build_profiles(creation_seconds, counts):
    columns = ("followers_count", "friends_count", "statuses_count")
    profiles = []
    for seconds, values in zip(creation_seconds, counts.astype(int), strict=True):
        created_at = START + timedelta(seconds=int(seconds))
        profiles.append(dict(zip(columns, values, strict=True), created_at=created_at))
    return pl.DataFrame(profiles, ACCOUNTS_SCHEMA)


@pytest.mark.parametrize("window_seconds", [0, 5, 60, 10_000])
def test_pairs_match_brute_force(window_seconds, monkeypatch):
    monkeypatch.setattr(activity, "POST_BATCH_SIZE", 100)
    rng = np.random.default_rng(window_seconds)
    texts = [" ".join(generate_words(rng, 6)) for _ in range(8)]
    posts = [generate_post(rng, index, texts) for index in range(250)]
    accounts = pl.DataFrame([{"id": f"a{index}"} for index in range(27)], ACCOUNTS_SCHEMA)
    tables = build_tables(accounts, pl.DataFrame(posts, POSTS_SCHEMA))
    pairs = list_pairs(activity.extract_activity(tables), window_seconds)
    actual = {(a, b, signal): count for a, b, signal, count in pairs.rows()}
    assert actual == count_shared_items(posts, window_seconds)
    assert len(actual) == pairs.height
    if window_seconds:
        assert pairs["signal"].n_unique() == 4


def test_templates_are_components_of_texts_with_75_percent_overlap():
    rng, texts = np.random.default_rng(0), []
    for _ in range(40):
        words = generate_words(rng, 16)
        for change_count in (0, 1, 1, 2, 6, 8):
            variant = [*rng.permutation(words)[change_count:], *generate_words(rng, change_count)]
            body = ", ".join(variant).title()
            texts.append(f"@user{change_count} {body} 42 🙂 https://t.co/x{len(texts)}")
    word_sets = [set(re.findall(r"\w{7}", text.lower().split(" ", 1)[1])) for text in texts]
    edges = [
        (a, b)
        for a, b in combinations(range(len(texts)), 2)
        if len(word_sets[a] & word_sets[b]) >= 12
    ]
    batches = [sketch_texts(pl.Series(batch)) for batch in (texts[:100], texts[100:])]
    templates = cluster_texts(batches)["template"]
    assert partition_indices(templates) == find_reference_components(len(texts), edges)


def test_templates_omit_short_texts_and_include_texts_without_spaces():
    chinese = "请大家明天一起去投票支持我们的候选人"
    texts = pl.Series(["Good morning!", "", "https://example.org/a-long-link", chinese, chinese])
    assert cluster_texts([sketch_texts(texts)])["row", "template"].rows() == [(3, 0), (4, 0)]


def test_components_match_networkx():
    edges = np.random.default_rng(0).integers(500, size=(400, 2))
    roots = find_components(*edges.T, 500)
    expected = find_reference_components(500, edges)
    assert partition_indices(roots) == expected
    assert set(roots) == set(map(min, expected))


def test_dna_clusters_match_irregular_common_substrings():
    rng = np.random.default_rng(0)
    sequences = ["".join(rng.choice([*"012"], 130)) for _ in range(60)]
    for source, target, length in ((0, 1, 100), (2, 3, 50), (2, 4, 60), (5, 6, 12)):
        substring = sequences[source][9 : 9 + length]
        sequences[target] = (sequences[target][:17] + substring + sequences[target])[:130]
    expected = set()
    for a, b in combinations(range(60), 2):
        if any(sequences[a][start : start + 48] in sequences[b] for start in range(83)):
            expected.add((a, b))
    # Unrelated accounts have such regular sequences in common.
    sequences += ["1" * 130, "0" * 60 + "1" * 70, "01" * 65] * 4
    post_types = np.array([*"".join(sequences)]).astype(np.uint8)
    clusters = find_dna_clusters(post_types, np.repeat(np.arange(len(sequences)), 130))
    members = clusters.group_by("cluster_id").agg(pl.col("account").sort())["account"].to_list()
    assert {pair for accounts in members for pair in combinations(accounts, 2)} == expected
    assert len(expected) == 4


def test_creation_burst_requires_similar_profiles():
    rng = np.random.default_rng(0)
    background_seconds = rng.uniform(0, 1e8, 800)
    burst_seconds = rng.uniform(0, 900, 8) + 2e7
    organic_surge_seconds = rng.uniform(0, 2e4, 200) + 7e7
    seconds = np.concatenate([background_seconds, burst_seconds, organic_surge_seconds])
    counts = rng.lognormal(5, 2, (len(seconds), 3))
    counts[800:808] = [3, 250, 1] * rng.uniform(0.8, 1.2, (8, 3))
    log_counts = np.log2(counts.astype(int) + 10)
    is_similar = abs(log_counts[:, None] - log_counts).max(axis=2) <= 1
    is_simultaneous = abs(seconds[:, None] - seconds) <= 900
    expected = set(np.flatnonzero((is_similar & is_simultaneous).sum(axis=1) >= 5))
    assert set(find_creation_clusters(build_profiles(seconds, counts))["account"]) == expected
    assert len(expected) == 8


@pytest.mark.parametrize("day_count", [1, 30])
def test_creation_dates_without_time_of_day_form_no_burst(day_count):
    seconds = np.random.default_rng(0).integers(day_count, size=600) * 86_400
    assert find_creation_clusters(build_profiles(seconds, np.ones((600, 3)))).is_empty()
