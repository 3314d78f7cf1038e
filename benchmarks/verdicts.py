"""Measure error rates and interval coverage on real data. Each experiment prints CSV rows."""

import argparse
import copy
import csv
import logging
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

import botsift
from botsift.core.tables import Tables
from botsift.features.groups import API_V1_ONLY_COLUMNS
from botsift.runtime.process import run_as_program

type Row = dict[str, Any]
type Sources = dict[str, botsift.Dataset]

METRICS = ("bots", "humans", "roc_auc", "false_positive_rate", "bots_found", "bots_called_human")
NO_POST_LIMIT = 10**6
POST_LIMITS = (1, 2, 4, 10, NO_POST_LIMIT)
FEW_LABEL_COUNT = 300
FEW_LABEL_TRIALS = 3


def replace_tables(dataset: botsift.Dataset, tables: Tables) -> botsift.Dataset:
    """Return a copy of `dataset` with `tables`. The original owns the files, so keep it alive."""
    result = copy.copy(dataset)
    result.tables = tables
    return result


def select_accounts(
    dataset: botsift.Dataset, ids: pl.Series, post_limit: int = NO_POST_LIMIT
) -> botsift.Dataset:
    """Return the accounts of `dataset` with these `ids`, each with at most `post_limit` posts."""
    id_list, tables = ids.implode(), dataset.tables
    selected = Tables(
        tables.accounts.filter(pl.col("id").is_in(id_list)),
        tables.posts.filter(pl.col("account_id").is_in(id_list), pl.col("position") < post_limit),
        tables.edges.filter(pl.all_horizontal(pl.all().is_in(id_list))),
    )
    return replace_tables(dataset, selected)


def update_accounts(dataset: botsift.Dataset, columns: pl.Expr) -> botsift.Dataset:
    """Return `dataset` with `columns` replaced in its accounts table."""
    accounts = dataset.accounts.with_columns(columns)
    return replace_tables(dataset, replace(dataset.tables, accounts=accounts))


def shuffle_labelled_ids(dataset: botsift.Dataset) -> pl.Series:
    return dataset.accounts.drop_nulls("label")["id"].shuffle(0)


def measure_model(model: botsift.Model, dataset: botsift.Dataset) -> Row:
    """Return the METRICS of `model` on `dataset`, and whether its prevalence interval covers."""
    metrics = model.evaluate(dataset)
    row = {name: round(metrics[name], 4) for name in METRICS}
    row |= {"alike": not metrics["difference"], "share_covers": None, "share_width": None}
    if interval := metrics["bot_share"]:
        prevalence = metrics["bots"] / (metrics["bots"] + metrics["humans"])
        row["share_covers"] = interval["low"] <= prevalence <= interval["high"]
        row["share_width"] = round(interval["high"] - interval["low"], 3)
    return row


def measure_source_pairs(sources: Sources, model_name: str, max_accounts: int) -> Iterator[Row]:
    """Train on 70% of each source, and score its other 30% and every other source."""
    for training_name, training_source in sources.items():
        ids = shuffle_labelled_ids(training_source)
        training_size = int(0.7 * len(ids))
        model = botsift.fit(select_accounts(training_source, ids[:training_size]), model_name)
        for test_name, test_source in sources.items():
            if test_name == training_name:
                test_ids = ids[training_size:]
            else:
                test_ids = shuffle_labelled_ids(test_source)[:max_accounts]
            metrics = measure_model(model, select_accounts(test_source, test_ids))
            yield {"trained": training_name, "scored": test_name} | metrics


def measure_truncation(sources: Sources, model_name: str, max_accounts: int) -> Iterator[Row]:
    """Score a held-out fifth with truncated timelines, in the graph and as API v2 exports it."""
    for source_name, dataset in sources.items():
        is_test = pl.col("id").is_in(shuffle_labelled_ids(dataset).gather_every(5).implode())
        model = botsift.fit(update_accounts(dataset, pl.when(~is_test).then("label")), model_name)
        test_dataset = update_accounts(dataset, pl.when(is_test).then("label"))
        for post_limit in POST_LIMITS:
            whole_graph = select_accounts(test_dataset, test_dataset.accounts["id"], post_limit)
            export = update_accounts(
                select_accounts(whole_graph, shuffle_labelled_ids(whole_graph)),
                pl.when(False).then(pl.col(API_V1_ONLY_COLUMNS)),
            )
            for form, data in (("whole graph", whole_graph), ("API v2", export)):
                keys = {"source": source_name, "posts": post_limit, "form": form}
                yield keys | measure_model(model, data)


def measure_few_labels(sources: Sources, model_name: str, max_accounts: int) -> Iterator[Row]:
    """Train on FEW_LABEL_COUNT random labels, and score the other accounts."""
    for source_name, dataset in sources.items():
        for seed in range(FEW_LABEL_TRIALS):
            ids = shuffle_labelled_ids(dataset)[:max_accounts].shuffle(seed)
            model = botsift.fit(select_accounts(dataset, ids[:FEW_LABEL_COUNT]), model_name)
            metrics = measure_model(model, select_accounts(dataset, ids[FEW_LABEL_COUNT:]))
            yield {"source": source_name, "draw": seed} | metrics


def measure_unseen_sources(sources: Sources, model_name: str, max_accounts: int) -> Iterator[Row]:
    """Hold out each source in turn, with at most `max_accounts` of each."""
    account_tables, post_tables = [], []
    for source_name, dataset in sources.items():
        tables = select_accounts(dataset, shuffle_labelled_ids(dataset)[:max_accounts]).tables
        prefix = pl.lit(f"{source_name} ")  # an account can be in several sources
        account_tables.append(
            tables.accounts.with_columns(id=prefix + pl.col("id"), source=pl.lit(source_name))
        )
        post_tables.append(tables.posts.with_columns(account_id=prefix + pl.col("account_id")))
    posts = pl.concat(post_tables).sort("account_id", "position").collect()
    combined = Tables(pl.concat(account_tables).sort("id"), posts.lazy(), tables.edges.clear())
    params = {"split.scheme": "source"}
    model = botsift.fit(replace_tables(dataset, combined), model_name, params=params)
    for source_name, metrics in model.bundle.manifest.tested.items():
        yield {"left_out": source_name} | {name: metrics[name] for name in METRICS}


EXPERIMENTS = {
    "pairs": measure_source_pairs,
    "depths": measure_truncation,
    "few": measure_few_labels,
    "unseen": measure_unseen_sources,
}


@run_as_program()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.verdicts", description=__doc__)
    parser.add_argument("experiment", choices=EXPERIMENTS)
    parser.add_argument("sources", type=Path, nargs="+", help="labelled data sets")
    parser.add_argument("--model", nargs="+", default=["forest"], metavar="NAME")
    parser.add_argument(
        "--most", dest="max_accounts", type=int, default=10**9, help="maximum accounts per source"
    )
    parser.add_argument("--rows", dest="max_rows", type=int, help="maximum rows per model")
    args = parser.parse_args(argv)
    logging.getLogger("botsift").setLevel(logging.ERROR)
    sources = {path.name.partition(".")[0]: botsift.read(path) for path in args.sources}
    writer = csv.writer(sys.stdout)
    for model_name in args.model:
        rows = EXPERIMENTS[args.experiment](sources, model_name, args.max_accounts)
        for index, row in enumerate(islice(rows, args.max_rows)):
            if index == 0:
                writer.writerow(["model", *row])
            writer.writerow([model_name, *row.values()])
            sys.stdout.flush()


if __name__ == "__main__":
    main()
