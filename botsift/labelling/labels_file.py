"""Merge labels files: filled-in samples, plain tables of ids and labels, or both."""

import glob
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

import polars as pl

from botsift.core.errors import BotsiftError
from botsift.core.tables import Tables
from botsift.labelling import sampling
from botsift.labelling.label_rows import FRAME_NAME, read_label_tables
from botsift.labelling.labels import Labels, compute_answers
from botsift.labelling.votes import VOTES_SCHEMA, decode_votes, resolve_votes

type LabelsSource = Path | pl.DataFrame


def expand_label_paths(paths: Iterable[Path]) -> list[Path]:
    """Return `paths`, with each that has a `*` replaced by its matches in the order of names."""
    expanded_paths = []
    for path in paths:
        if path.exists() or "*" not in str(path):
            expanded_paths.append(path)
            continue
        pattern = "*".join(map(glob.escape, str(path.expanduser()).split("*")))
        if not (matches := sorted(glob.glob(pattern))):  # noqa: PTH207 (it may be absolute)
            raise BotsiftError(
                f"No labels file matches {path}. Move the saved files here from your browser's "
                "download directory, or name that directory in the pattern."
            )
        expanded_paths.extend(map(Path, matches))
    return expanded_paths


def read_labels(sources: LabelsSource | Sequence[LabelsSource], tables: Tables) -> Labels:
    """Return the labels and the sample in `sources`, matched to the accounts of `tables`."""
    sources = _deduplicate_sources(sources if isinstance(sources, Sequence) else [sources])
    name = ", ".join(str(source) if isinstance(source, Path) else FRAME_NAME for source in sources)
    label_tables = [
        table for source in sources for table in read_label_tables(source, tables.accounts)
    ]
    rows = _assign_coders(label_tables)
    answered_rows = rows.drop_nulls("label")
    votes = _collect_votes(rows.drop_nulls("row"))
    answers = compute_answers(votes)
    if answers.is_empty() and answered_rows.is_empty():
        raise BotsiftError(f"{name}: its label column is empty. Fill in bot or human, and save it.")
    unmatched_rows = answered_rows.filter(pl.col("row").is_null())
    # A row that was matched by id has no id left to identify its copies.
    unmatched_count = (
        unmatched_rows["id"].null_count() + unmatched_rows["id"].drop_nulls().n_unique()
    )
    post_counts = sampling.count_collected_posts(tables)
    no_sample = pl.DataFrame(schema=sampling.DRAW_FIELDS)
    labels = Labels(answers, no_sample, unmatched_count, post_counts, votes)

    sampled_rows = rows.drop_nulls(["version", "row"]).sort("version", "seed", descending=True)
    candidates = [
        replace(labels, drawn=_restore_sample(sample_rows, tables.accounts["id"], labels, name))
        for sample_rows in sampled_rows.partition_by("version", "seed")
    ]
    return max(candidates, key=_count_sampled_answers, default=labels)


def _deduplicate_sources(sources: Sequence[LabelsSource]) -> list[LabelsSource]:
    """Return `sources` with each file once, since a repeated one would count as a second coder."""
    if not sources:
        raise BotsiftError("labels is an empty list. Pass at least one file or frame, or None.")
    keys = [source.resolve() if isinstance(source, Path) else id(source) for source in sources]
    return list(dict(zip(keys, sources, strict=True)).values())


def _assign_coders(label_tables: Sequence[tuple[str, pl.DataFrame]]) -> pl.DataFrame:
    """Return the rows of all `label_tables`. A row without a `coder` gets its table's name.

    If a table repeats an account, as concatenated files do, each repetition is another coder's.
    """
    name_counts: Counter[str] = Counter()
    frames = []
    for table_name, rows in label_tables:
        name = PurePath(table_name).name.lower()
        name_counts[name] += 1
        if name_counts[name] > 1:
            name += f" ({name_counts[name]})"
        repetition = pl.int_range(1, pl.len() + 1).over("row", "coder")
        suffix = pl.when(repetition > 1).then(pl.format(" #{}", repetition)).otherwise(pl.lit(""))
        # An empty row of a named coder removes a label only if it has a time.
        has_entry = pl.any_horizontal(pl.col("label", "labelled_at").is_not_null())
        coder = pl.coalesce(pl.when(has_entry).then("coder"), pl.lit(name) + suffix)
        frames.append(rows.with_columns(coder=coder))
    return pl.concat(frames)


def _collect_votes(rows: pl.DataFrame) -> pl.DataFrame:
    """Return each coder's latest vote for each account and round, from `rows` and their copies."""
    rows = rows.with_columns(index=pl.int_range(pl.len()))
    cells = rows.drop_nulls("earlier_labels").select("index", "earlier_labels").iter_rows()
    # Here `row` is the index in `rows`, so that each cell is resolved separately.
    copies = pl.DataFrame(
        [(index, *vote) for index, cell in cells for vote in decode_votes(cell)],
        VOTES_SCHEMA,
        orient="row",
    )
    prefilled = resolve_votes(copies).select(index="row", prefilled_label="label")
    next_rounds = copies.group_by(index="row").agg(pl.max("round") + 1)
    is_entered = pl.col("label").ne_missing(pl.col("prefilled_label"))
    is_entered |= pl.col("labelled_at").is_not_null() | pl.col("earlier_labels").is_null()
    entered_votes = (
        rows.join(prefilled.join(next_rounds, "index"), "index", "left", maintain_order="left")
        .filter(is_entered)
        .with_columns(pl.col("round").fill_null(0))
        .select(*VOTES_SCHEMA)
    )
    # For equal times, an entered label overrides a copy, and a later file an earlier one.
    votes = pl.concat([copies.with_columns(row=rows["row"].gather(copies["row"])), entered_votes])
    votes = votes.sort("labelled_at", maintain_order=True)
    votes = votes.unique(["row", "coder", "round"], keep="last", maintain_order=True)
    return votes.filter(pl.col("label").is_not_null() | (pl.col("round") > 0))


def _count_sampled_answers(labels: Labels) -> int:
    return int((~labels.select_completed_sample()["skipped"]).sum())


def _restore_sample(
    rows: pl.DataFrame, account_ids: pl.Series, labels: Labels, name: str
) -> pl.DataFrame:
    """Return the sample that `rows`, of one version and seed, belong to in this collection."""
    version, seed = rows.select("version", "seed").row(0)
    if version > 1:
        ranking = sampling.draw_sample(account_ids, labels.post_counts, seed, version)
        return ranking.head(ranking.join(rows, "row", "semi")["rank"].to_numpy().max())
    sample = rows.select(*sampling.DRAW_FIELDS).unique(["rank", "row"]).sort("rank")
    is_complete = sample["rank"].to_list() == list(range(1, sample.height + 1))
    if is_complete and sample["row"].is_unique().all() and sample["threshold"].is_sorted():
        return sample
    redrawn = sampling.draw_sample(account_ids, labels.post_counts, seed, version)
    redrawn = redrawn.head(sample["rank"][-1])
    if not sample.join(redrawn, ["rank", "row"], "anti").is_empty():
        raise BotsiftError(
            f"{name}: its sample cannot be restored. Either a draw cell was edited, or rows were "
            "deleted and the collection's posts have changed since. Restore the cells and rows."
        )
    return redrawn
