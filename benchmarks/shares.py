"""Measure the coverage and width of the interval for the bots' share, from labels on a sample.

Usage: python -m benchmarks.shares SOURCE... [--trials N]

The true labels are the coders' answers. The model is the built-in one, adapted in each trial.
"""

import json
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import botsift
from botsift.decision.adaptation import adapt_to_labels
from botsift.decision.prevalence import PrevalenceEstimate
from botsift.decision.similarity import KERNEL_COLUMNS, SimilarityKernel
from botsift.decision.thresholds import DEFAULT_FALSE_POSITIVE_RATE
from botsift.evaluation.metrics import Z_95
from botsift.features.base import StepInputs
from botsift.features.steps import compute_account_features
from botsift.features.table import Floats, Rows
from botsift.labelling.labels import Labels
from botsift.labelling.sampling import count_collected_posts, draw_sample
from botsift.pipeline.scoring import to_labelled_sample

SAMPLE_SIZE = 100
MAX_ACCOUNTS = 2000  # a larger source is subsampled, since each trial scores every account
CODER_ERROR_RATE = 0.05


class Simulation:
    """Repeated labelling of samples of one labelled source."""

    def __init__(self, path: Path) -> None:
        dataset = botsift.read(path)
        accounts = dataset.accounts.drop_nulls("label")
        accounts = accounts.sample(min(MAX_ACCOUNTS, accounts.height), seed=0).sort("id")
        posts = dataset.tables.posts.filter(pl.col("account_id").is_in(accounts["id"].implode()))
        tables = replace(dataset.tables, accounts=accounts, posts=posts)
        self.ids, self.labels = accounts["id"], accounts["label"].to_numpy().astype(float)
        self.post_counts = count_collected_posts(tables)
        is_included = dataset.accounts["id"].is_in(self.ids.implode()).to_numpy()
        self.model_log_odds = botsift.score(dataset).result.decisions.log_odds[is_included]
        features = compute_account_features(StepInputs(tables, KERNEL_COLUMNS))
        self.kernel = SimilarityKernel.fit(features)

    def measure(self, trial_count: int) -> dict[str, float]:
        """Return each scenario's coverage, and its mean width over a simple random sample's."""
        variance = self.labels.var(ddof=1) * (1 / SAMPLE_SIZE - 1 / len(self.labels))
        simple_random_width, expected = 2 * Z_95 * variance**0.5, self.labels.mean()
        values = defaultdict(list)
        for seed in range(trial_count):
            for scenario, share in self._run_trial(seed):
                values[f"{scenario}_withheld"].append(share is None)
                if share:
                    values[f"{scenario}_covered"].append(share.low <= expected <= share.high)
                    width = share.high - share.low
                    values[f"{scenario}_width"].append(width / simple_random_width)
        return {name: round(float(np.mean(series)), 3) for name, series in values.items()}

    def _run_trial(self, seed: int) -> Iterator[tuple[str, PrevalenceEstimate | None]]:
        rng = np.random.default_rng(seed)
        ranking = draw_sample(self.ids, self.post_counts, seed)
        order = ranking["row"].to_numpy()
        rows = order[:SAMPLE_SIZE]
        yield "one_draw", self._estimate(ranking, rows, self.labels)

        # Humans are more likely to be in the first half, so that the share changes.
        arrival_times = rng.random(len(order)) + 0.3 * self.labels
        old_rows = np.sort(arrival_times.argsort()[: len(order) // 2])
        old_ranking = draw_sample(self.ids[old_rows], self.post_counts[old_rows], seed)
        first_rows = old_rows[old_ranking["row"].head(SAMPLE_SIZE // 2)]
        added_rows = order[~np.isin(order, first_rows)][: SAMPLE_SIZE // 2]
        yield "doubled", self._estimate(ranking, np.append(first_rows, added_rows), self.labels)

        first, second, third = np.abs(
            self.labels - (rng.random((3, len(order))) < CODER_ERROR_RATE)
        )
        yield "one_coder", self._estimate(ranking, rows, first)
        for scenario, settlement in (("unsettled", np.nan), ("settled", third)):
            labels = np.where(first == second, first, settlement)
            yield scenario, self._estimate(ranking, rows, labels)

    def _estimate(
        self, ranking: pl.DataFrame, rows: Rows, labels: Floats
    ) -> PrevalenceEstimate | None:
        answers = pl.DataFrame({"row": rows, "label": labels[rows]}, nan_to_null=True)
        sample = to_labelled_sample(Labels(answers, ranking, 0, self.post_counts))
        no_posts = np.zeros(len(labels))  # skips the share of the posts
        return adapt_to_labels(
            self.kernel, self.model_log_odds, sample, no_posts, DEFAULT_FALSE_POSITIVE_RATE
        ).prevalence


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, nargs="+")
    parser.add_argument("--trials", type=int, default=200)
    args = parser.parse_args()
    for path in args.sources:
        print(path.name, json.dumps(Simulation(path).measure(args.trials)), flush=True)


if __name__ == "__main__":
    main()
