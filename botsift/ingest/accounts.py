"""Merge the collected records into one row per account, with its label and split."""

import polars as pl

from botsift.core.errors import BotsiftError
from botsift.core.tables import ACCOUNTS_SCHEMA, PRESENCE_FLAGS, UNKNOWN_PLATFORM
from botsift.ingest.collector import DIRECTORY, Collector
from botsift.ingest.identity import find_canonical_ids, resolve_account_ids
from botsift.ingest.sources import assign_sources

PROFILE_FIELDS = [name for name in ACCOUNTS_SCHEMA if name not in ("id", "label", "split")]
# The remaining fields break ties, so that the order of the rows never matters.
RECENCY_ORDER = list(dict.fromkeys(["collected_at", "seen_at", "statuses_count", *PROFILE_FIELDS]))
CONFLICT_REASONS = {
    "label": "labels of accounts labelled both bot and human",
    "split": "splits of accounts in two splits",
}


def merge_accounts(collector: Collector) -> pl.DataFrame:
    """Return the accounts table. Each field is from the most recent record that has it."""
    records, labels = _pop_records_and_labels(collector)
    # The record of an author is expected to repeat.
    standalone_records = records.filter(pl.col("seen_at").is_null())
    repeats = standalone_records.filter(~pl.col("id").is_first_distinct())
    collector.skip_collected_rows("repeated accounts, merged", repeats)

    accounts = _finalize_presence_flags(_merge_records(records))
    platform = pl.col("platform").fill_null(UNKNOWN_PLATFORM)
    accounts = accounts.with_columns(platform)
    labels = pl.concat([records.select(labels.columns), _match_labels(labels, accounts, collector)])
    accounts = accounts.join(_merge_labels(labels, collector), on="id", how="left")
    return accounts.select(ACCOUNTS_SCHEMA.names()).sort("id")


def override_labels(accounts: pl.DataFrame, collector: Collector) -> pl.DataFrame:
    """Return `accounts` with the labels and splits in `collector` in place of their own."""
    labels = collector.pop_rows("labels")
    matched_labels = _match_labels(labels, accounts, collector)
    if labels.height and matched_labels.is_empty():
        raise BotsiftError(
            f"{collector.describe_first_row(labels)}: no id in this labels file is an account of "
            f"the data, whose ids look like {accounts['id'][0]!r}."
        )
    merged = _merge_labels(matched_labels, collector)
    # Conflicting labels merge to null, which also replaces the account's own label.
    new_labels = merged.join(matched_labels.drop_nulls("label"), on="id", how="semi")
    accounts = accounts.update(new_labels.drop("split"), on="id", include_nulls=True)
    return accounts.update(merged.drop("label"), on="id")


def _pop_records_and_labels(collector: Collector) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the records that create accounts, and the labels that only attach to one."""
    records, authors = collector.pop_rows("accounts"), collector.pop_rows("authors")
    labels = collector.pop_rows("labels")
    key_columns = (DIRECTORY, "id", "screen_name")
    keys = pl.concat([records.select(key_columns), authors.select(key_columns)])
    collector.id_replacements.append(find_canonical_ids(keys, DIRECTORY))
    records, authors = collector.replace_ids(records, "id"), collector.replace_ids(authors, "id")
    if records.height and authors.height:
        authors = authors.with_columns(
            has_record=resolve_account_ids(authors, "id", records.unique("id")).is_not_null()
        )
        has_accounts = pl.col(DIRECTORY).is_in(records[DIRECTORY].unique().implode())
        _check_authors_match(authors.filter(has_accounts), records, collector)
        # A directory of posts is a source of its own, unless most of its authors have records.
        is_known = pl.col("has_record") & (
            has_accounts | (pl.mean("has_record").over(DIRECTORY) > 0.5)
        )
        labels = pl.concat([labels, authors.filter(is_known).select(labels.columns)])
        authors = authors.filter(~is_known).drop("has_record")
    records = pl.concat([records, authors])
    if records.is_empty():
        labelled = labels.with_columns(id=pl.coalesce("id", "screen_name")).drop_nulls("id")
        records, labels = pl.concat([records, labelled], how="diagonal"), labels.clear()
    records = assign_sources(records, collector)
    # A table without evidence of its own has the platform that the tables beside it agree on.
    platforms = {name: min(names) for name, names in collector.platforms.items() if len(names) == 1}
    platform = (
        pl.col(DIRECTORY)
        .cast(pl.String)
        .replace_strict(platforms, default=None, return_dtype=pl.String)
    )
    return records.with_columns(pl.coalesce("platform", platform)), collector.replace_ids(
        labels, "id"
    )


def _check_authors_match(
    authors: pl.DataFrame, records: pl.DataFrame, collector: Collector
) -> None:
    """Posts next to a table of accounts must name them by the same kind of id."""
    if authors.height and not authors["has_record"].any():
        raise BotsiftError(
            f"{collector.describe_first_row(authors)}: no post's author is among the accounts. "
            f"The authors look like {authors['id'][0]!r}, and the accounts' ids like "
            f"{records['id'][0]!r}. Choose matching columns with --column account_id=HEADER "
            "--column account.id=HEADER."
        )


def _merge_records(records: pl.DataFrame) -> pl.DataFrame:
    is_repeated = pl.col("id").is_duplicated()
    merged = (
        records.filter(is_repeated)
        .sort(RECENCY_ORDER, descending=True, nulls_last=True)
        .group_by("id")
        .agg(pl.col(PROFILE_FIELDS).first(ignore_nulls=True))
    )
    return pl.concat([records.filter(~is_repeated).select("id", *PROFILE_FIELDS), merged])


def _finalize_presence_flags(accounts: pl.DataFrame) -> pl.DataFrame:
    """True if the field has a value, false if it was observed to be blank, and otherwise null."""
    return accounts.with_columns(
        pl.when(pl.col(field).is_not_null())
        .then(True)
        .when(pl.col(flag).is_not_null())
        .then(False)
        .alias(flag)
        for flag, field in PRESENCE_FLAGS.items()
    )


def _match_labels(
    labels: pl.DataFrame, accounts: pl.DataFrame, collector: Collector
) -> pl.DataFrame:
    """Return the `labels` that refer to one of `accounts`, with that account's id."""
    labels = labels.with_columns(id=resolve_account_ids(labels, "id", accounts))
    unmatched = labels.filter(pl.col("id").is_null()).drop_nulls("label")
    collector.skip_collected_rows("labels of accounts without a profile", unmatched)
    return labels.drop_nulls("id")


def _merge_labels(labels: pl.DataFrame, collector: Collector) -> pl.DataFrame:
    """Return one label and one split per id. Conflicting values give null."""
    labels = labels.filter(pl.any_horizontal(pl.col("label", "split").is_not_null()))
    for field, reason in CONFLICT_REASONS.items():
        has_conflict = pl.col(field).min().over("id") != pl.col(field).max().over("id")
        collector.skip_collected_rows(reason, labels.filter(has_conflict).unique("id", keep="last"))
        labels = labels.with_columns(pl.when(~has_conflict).then(field))
    return labels.group_by("id").agg(pl.col("label", "split").first(ignore_nulls=True))
