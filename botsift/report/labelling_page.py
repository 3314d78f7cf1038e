"""The page on which a coder labels a sample, one account at a time."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from botsift.core.outputs import InputPaths
from botsift.labelling.sample import Sample
from botsift.report.groups import Groups
from botsift.report.templating import encode_script_json, write_html

MAX_SHOWN_POSTS = 40  # per account
MAX_PLOTTED_POSTS = 200  # per account
MAX_POST_LENGTH = 1000


@dataclass(frozen=True)
class PageContext:
    """What the page shows besides the sample."""

    score_command: str = "botsift score YOUR_INPUT"  # the page appends its --labels and -o
    groups: Groups | None = None


def get_labels_file_pattern(page_path: Path) -> str:
    """Return the pattern that matches each file that the page at `page_path` saves."""
    return f"{_get_labels_file_prefix(page_path)}*.csv"


def write_labelling_page(
    sample: Sample, path: Path, inputs: InputPaths, context: PageContext
) -> None:
    """Write a page that shows the unlabelled accounts of `sample`, and saves the labels of all."""
    time_ms = pl.col("created_at").dt.epoch("ms")
    post = pl.struct(
        pl.col("text").str.head(MAX_POST_LENGTH),
        pl.col("links").list.eval(pl.element().str.head(MAX_POST_LENGTH)),
        "app",
        "attachments",
        type="kind",
        time=time_ms,
    )
    timelines = (
        sample.posts.filter(pl.col("position") < MAX_PLOTTED_POSTS)
        .group_by(id="account_id")
        .agg(posts=post.head(MAX_SHOWN_POSTS), post_times=time_ms.drop_nulls())
        .collect()
    )
    accounts = (
        sample.accounts.filter(pl.col("label").is_null())
        .with_columns(time_ms)
        .join(timelines, "id", "left", maintain_order="left")
    )
    if context.groups:
        facts = _list_group_facts(context.groups)
        accounts = accounts.join(facts, "id", "left", maintain_order="left")
    labels_file_rows = sample.accounts["id", "label", "screen_name", "draw", "earlier_labels"]
    page = {
        "collection_hash": sample.collection_hash,
        # As JavaScript's toISOString writes it, since the page compares times as text.
        "created_at": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "has_labels": sample.accounts["earlier_labels"].count() > 0,
        "file_prefix": _get_labels_file_prefix(path),
        "file_pattern": get_labels_file_pattern(path),
        "score_command": context.score_command,
    }
    write_html(
        path,
        "labelling.html",
        inputs,
        title=f"Label accounts: {path.stem}",
        page_json=encode_script_json(pl.DataFrame([page])),
        rows_json=encode_script_json(labels_file_rows),
        accounts_json=encode_script_json(accounts),
    )


def _get_labels_file_prefix(page_path: Path) -> str:
    """Return the start of the saved files' names, without characters that browsers replace."""
    return re.sub(r"[^\w .-]|^[ .-]", "_", page_path.stem) + "-labels"


def _list_group_facts(groups: Groups) -> pl.DataFrame:
    """Return each member's `id`, and the evidence for its own signals as `group_facts`."""
    facts = groups.accounts.join(groups.evidence, "group", maintain_order="left_right")
    facts = facts.filter(pl.col("signals").str.split(" ").list.contains(pl.col("signal")))
    return facts.group_by("id").agg(group_facts="sentence")
