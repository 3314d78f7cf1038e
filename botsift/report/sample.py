"""Write a sample for labelling, as a page or as a spreadsheet."""

from pathlib import Path

import polars as pl

from botsift.core.errors import BotsiftError
from botsift.core.outputs import HTML_SUFFIXES, InputPaths, check_output, write_frame
from botsift.labelling.sample import Sample
from botsift.report.labelling_page import PageContext, write_labelling_page

SAMPLE_SUFFIXES = (*HTML_SUFFIXES, ".csv")
MAX_SHEET_POSTS = 5  # per account
MAX_POST_LENGTH = 300
MAX_CELL_LENGTH = 2000


def is_page_path(path: Path) -> bool:
    """Return whether the suffix of `path` selects the page rather than the spreadsheet."""
    return path.suffix.lower() in HTML_SUFFIXES


def check_sample_path(path: Path, inputs: InputPaths) -> None:
    """Raise BotsiftError unless `path` is a new page or spreadsheet outside the `inputs`."""
    check_output(path, SAMPLE_SUFFIXES, inputs)
    if path.exists():
        raise BotsiftError(f"{path} exists, and may hold your labels. Choose another name.")


def write_sample(
    sample: Sample, path: Path, inputs: InputPaths, context: PageContext | None = None
) -> None:
    """Write `sample` to the new file `path`, in the format that its suffix names."""
    inputs = list(inputs)  # an iterator would be exhausted by the first check
    check_sample_path(path, inputs)
    if is_page_path(path):
        write_labelling_page(sample, path, inputs, context or PageContext())
    else:
        write_frame(_build_sheet(sample), path, inputs)


def describe_sample(sample: Sample, account_count: int) -> str:
    """Return what `sample`, from a collection of `account_count` accounts, holds, as a clause."""
    labels, conflict_count = sample.accounts["label"], int(sample.accounts["is_conflict"].sum())
    contents = f"{labels.null_count() - conflict_count:,} of {account_count:,} accounts to label"
    if conflict_count:
        contents = f"{conflict_count:,} conflicts to settle, then {contents}"
    if labels.count():
        contents += f", and your {labels.count():,} labels so far"
    return contents


def _build_sheet(sample: Sample) -> pl.DataFrame:
    """Return one row per account with its newest posts, without the columns that are all null."""
    type_prefix = pl.when(pl.col("kind") != "original").then(pl.format("[{}] ", "kind"))
    excerpt = type_prefix.fill_null("") + pl.col("text").str.head(MAX_POST_LENGTH)
    newest_posts = (
        sample.posts.filter(pl.col("position") < MAX_SHEET_POSTS)
        .group_by(id="account_id")
        .agg(newest_posts=excerpt.str.join(" ¶ "))
        .collect()
    )
    sheet = sample.accounts.join(newest_posts, "id", "left", maintain_order="left").with_columns(
        pl.col(pl.String)
        .exclude("id", "earlier_labels")
        .str.replace_all(r"\s+", " ")
        .str.head(MAX_CELL_LENGTH),
        pl.col("created_at").dt.date(),
    )
    optional_columns = sheet.drop("id", "label", "draw", "is_conflict")
    filled_columns = [column.name for column in optional_columns if column.count()]
    return sheet.select("id", "label", *filled_columns, "draw")
