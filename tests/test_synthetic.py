"""The benchmarks' synthetic TwiBot-20 files."""

import emoji

import botsift
from benchmarks.twibot import DatasetSize, write_twibot

SIZE = DatasetSize(accounts=200, posts=9000, follows=198)


def test_synthetic_twibot_depends_only_on_seed(tmp_path):
    def generate_support_file(name, seed):
        write_twibot(tmp_path / name, SIZE, seed)
        return (tmp_path / name / "support.json").read_bytes()

    content = generate_support_file("first", seed=0)
    assert generate_support_file("repeat", seed=0) == content
    assert generate_support_file("other", seed=1) != content


def test_synthetic_twibot_matches_real_format_and_statistics(tmp_path):
    write_twibot(tmp_path / "twibot", SIZE)
    dataset = botsift.read(tmp_path / "twibot")
    texts = dataset.tables.posts.collect()["text"]
    assert dataset.summary.format == "twibot-20"
    assert dataset.summary.sources == {"synthetic-twibot": SIZE.accounts}
    assert (dataset.accounts.height, len(texts)) == (SIZE.accounts, SIZE.posts)
    assert 190 < dataset.tables.edges.height <= SIZE.follows
    assert dataset.accounts.drop_nulls("label")["split"].n_unique() == 3
    assert texts.n_unique() > 0.99 * len(texts)
    assert 125 < texts.str.len_chars().mean() < 150
    assert 0.14 < sum(emoji.emoji_count(text) > 0 for text in texts) / len(texts) < 0.18
