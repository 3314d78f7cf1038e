"""Feature step: the hashed words and the keyword counts of an account's names and bio."""

import zlib
from collections.abc import Collection, Iterator

import polars as pl

from botsift.features import legacy_description
from botsift.features.base import BUCKETS_TYPE, NUMBER_TYPE, FeatureStep
from botsift.features.keywords import (
    DECLARATION_TOPICS,
    KEYWORD_PATTERNS,
    NORMALIZED_TEXTS,
    extract_keyword,
    join_words,
    split_words,
)

WORD_BUCKET_COUNT = 1 << 16
ACCOUNT_BATCH_SIZE = 100_000

WORD_COLUMNS = {field: f"{field}_tokens" for field in NORMALIZED_TEXTS}
KEYWORD_COLUMNS = {
    field: tuple(f"{field}_{topic}_keywords" for topic in KEYWORD_PATTERNS)
    for field in NORMALIZED_TEXTS
}
# The keyword that a reason quotes. No model reads it.
QUOTE_COLUMNS = {field: f"{field}_quote" for field in NORMALIZED_TEXTS}
QUOTED_TOPICS = (*DECLARATION_TOPICS, "promotion", "feed", "operator")
COLUMN_TYPES: dict[str, pl.DataType] = {
    **dict.fromkeys([*KEYWORD_COLUMNS["name"], *KEYWORD_COLUMNS["bio"]], NUMBER_TYPE),
    **dict.fromkeys(QUOTE_COLUMNS.values(), pl.String()),
    **dict.fromkeys(legacy_description.COLUMNS, NUMBER_TYPE),
    **dict.fromkeys(
        [*WORD_COLUMNS.values(), *legacy_description.WORD_COLUMNS.values()], BUCKETS_TYPE
    ),
}


def compute_description_features(
    accounts: pl.DataFrame, columns: Collection[str] = tuple(COLUMN_TYPES)
) -> Iterator[pl.DataFrame]:
    """Yield `id` and `columns` for the `accounts`, in batches. A field without text gives nulls."""
    expressions = _build_expressions() | legacy_description.build_expressions()
    column_types = {name: dtype for name, dtype in COLUMN_TYPES.items() if name in columns}
    words = {f"{field}_list": split_words(text) for field, text in NORMALIZED_TEXTS.items()}
    texts = {f"{field}_text": join_words(pl.col(f"{field}_list")) for field in NORMALIZED_TEXTS}
    for start in range(0, max(accounts.height, 1), ACCOUNT_BATCH_SIZE):
        batch = accounts.slice(start, ACCOUNT_BATCH_SIZE).lazy().with_columns(**words)
        requested = {name: expressions[name] for name in column_types}
        table = batch.with_columns(**texts).select("id", **requested).collect()
        yield table.with_columns(
            _hash_words(table[name]) if dtype == BUCKETS_TYPE else table[name].cast(dtype)
            for name, dtype in column_types.items()
        )


def _build_expressions() -> dict[str, pl.Expr]:
    expressions = {}
    is_word = ~pl.element().str.contains("^[0-9]")
    for field in NORMALIZED_TEXTS:
        text = pl.col(f"{field}_text")
        expressions[WORD_COLUMNS[field]] = pl.col(f"{field}_list").list.filter(is_word)
        expressions[QUOTE_COLUMNS[field]] = extract_keyword(text, QUOTED_TOPICS)
        for column, pattern in zip(KEYWORD_COLUMNS[field], KEYWORD_PATTERNS.values(), strict=True):
            expressions[column] = text.str.count_matches(pattern)
    return expressions


def _hash_words(words: pl.Series) -> pl.Series:
    """Return each list's distinct buckets, by CRC-32: Polars' hash changes between releases."""
    vocabulary = words.explode().drop_nulls().unique()
    buckets = [zlib.crc32(word.encode()) % WORD_BUCKET_COUNT for word in vocabulary.to_list()]
    bucket = pl.element().replace_strict(vocabulary, buckets, return_dtype=pl.UInt16)
    return words.list.eval(bucket).list.unique()


STEP = FeatureStep(
    "description",
    COLUMN_TYPES,
    lambda inputs: compute_description_features(inputs.tables.accounts, inputs.columns),
)
