"""Simulate a user who labels a sample, on each source with both classes in the --data directory.

The true labels are the user's answers, and the model is `general`, trained without that source.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import botsift
from benchmarks.measure import Options, Result
from botsift.core.errors import BotsiftError
from botsift.core.tables import Tables
from botsift.decision.adaptation import Adaptation, adapt_to_labels, build_adapted_guards
from botsift.decision.similarity import KERNEL_COLUMNS, NUMERIC_COLUMNS, SimilarityKernel
from botsift.decision.thresholds import DEFAULT_FALSE_POSITIVE_RATE
from botsift.decision.verdicts import Verdict, decide_verdicts
from botsift.evaluation.metrics import Z_95
from botsift.features.base import StepInputs
from botsift.features.ratios import RATES
from botsift.features.steps import compute_account_features
from botsift.features.table import Floats, Mask
from botsift.labelling.labels import Labels
from botsift.labelling.sampling import count_collected_posts, draw_sample
from botsift.pipeline.scoring import to_labelled_sample

POST_COLUMNS = ("account_id", "position", "text", "created_at", "kind")
SAMPLE_SIZES = (25, 50, 100, 200)
DEFAULT_SAMPLE_SIZE = 100
TRIAL_COUNT = 200  # with DEFAULT_SAMPLE_SIZE
REDUCED_TRIAL_COUNT = 30  # with the other sizes, and for the forest
PARETO_EXPONENT = 1.1  # of the synthetic post counts, so that a few accounts write most posts

type Measurements = Iterator[tuple[str, float]]


def run(options: Options) -> Result:
    if not options.data:
        raise BotsiftError("Pass --data: a directory with a subdirectory or archive per source.")
    all_sources = botsift.read(options.data)
    results = {}
    for path in sorted(options.data.iterdir()):
        dataset, name = botsift.read(path), path.name.partition(".")[0]
        if not (dataset.summary.bots and dataset.summary.humans):
            continue
        model = _fit_without_source(all_sources, dataset, name)
        log_odds = model.score(dataset).result.decisions.log_odds
        is_labelled = dataset.accounts["label"].is_not_null()
        tables = replace(dataset.tables, accounts=dataset.accounts.filter(is_labelled))
        results[name] = simulate(tables, log_odds[is_labelled.to_numpy()], options.scale)
    means = pl.DataFrame(list(results.values())).mean().select(pl.all().round(4))
    return {**results, "mean": means.row(0, named=True)}


def simulate(tables: Tables, model_log_odds: Floats, scale: float) -> dict[str, float]:
    """Return each measurement's mean over the trials, whose number is multiplied by `scale`."""
    values_by_name = defaultdict(list)
    for name, value in Simulation(tables, model_log_odds).iter_measurements(scale):
        values_by_name[name].append(value)
    return {name: round(float(np.mean(values)), 4) for name, values in values_by_name.items()}


class Simulation:
    """Repeated labelling of random samples of one fully labelled source."""

    def __init__(self, tables: Tables, model_log_odds: Floats) -> None:
        features = compute_account_features(StepInputs(tables, KERNEL_COLUMNS))
        self.ids = tables.accounts["id"]
        self.labels = tables.accounts["label"].to_numpy()
        self.model_log_odds = model_log_odds
        self.kernel = SimilarityKernel.fit(features)
        self.guards = build_adapted_guards(features)
        numeric_features = features.table.select(*NUMERIC_COLUMNS, **RATES).to_numpy()
        self.forest_inputs = np.nan_to_num(numeric_features, nan=-1)
        self.post_counts = count_collected_posts(tables)
        pareto = np.random.default_rng(0).pareto(PARETO_EXPONENT, len(self.labels))
        self.skewed_post_counts = pl.Series(np.ceil(pareto))

    def iter_measurements(self, scale: float) -> Measurements:
        yield "auc_0", roc_auc_score(self.labels, self.model_log_odds)
        for size in SAMPLE_SIZES:
            trial_count = TRIAL_COUNT if size == DEFAULT_SAMPLE_SIZE else REDUCED_TRIAL_COUNT
            for seed in range(round(scale * trial_count)):
                yield from self._run_trial(size, seed, seed < scale * REDUCED_TRIAL_COUNT)
        variance = self.labels.var() * (1 / DEFAULT_SAMPLE_SIZE - 1 / len(self.labels))
        yield "simple_random_width", 2 * Z_95 * variance**0.5

    def _run_trial(self, size: int, seed: int, with_forest: bool) -> Measurements:
        adaptation = self._adapt(min(size, len(self.labels) * 3 // 4), seed, self.post_counts)
        is_test = np.isnan(adaptation.sample.labels)
        log_odds = adaptation.log_odds if adaptation.thresholds else self.model_log_odds
        yield f"auc_{size}", roc_auc_score(self.labels[is_test], log_odds[is_test])
        if with_forest:
            rows = adaptation.sample.rows
            forest = RandomForestClassifier(random_state=seed)
            forest.fit(self.forest_inputs[rows], self.labels[rows])
            probabilities = forest.predict_proba(self.forest_inputs[is_test])[:, -1]
            yield f"forest_{size}", roc_auc_score(self.labels[is_test], probabilities)
        yield from self._measure_verdicts(adaptation, size, is_test)
        if size == DEFAULT_SAMPLE_SIZE:
            yield "adapted", adaptation.thresholds is not None
            yield from self._measure_intervals(adaptation, self.post_counts, "")
            skewed = self._adapt(size, seed, self.skewed_post_counts)
            yield from self._measure_intervals(skewed, self.skewed_post_counts, "skewed_")

    def _adapt(self, size: int, seed: int, post_counts: pl.Series) -> Adaptation:
        sample = draw_sample(self.ids, post_counts, seed).head(size)
        answers = sample.select("row", label=self.labels[sample["row"]])
        return adapt_to_labels(
            self.kernel,
            self.model_log_odds,
            to_labelled_sample(Labels(answers, sample, 0, post_counts)),
            post_counts.to_numpy(),
            DEFAULT_FALSE_POSITIVE_RATE,
        )

    def _measure_verdicts(self, adaptation: Adaptation, size: int, is_test: Mask) -> Measurements:
        if not adaptation.thresholds:
            return
        decisions = decide_verdicts(adaptation.log_odds, *adaptation.thresholds, self.guards)
        is_called_bot = (decisions.verdicts == Verdict.BOT.value).to_numpy()
        is_called_human = (decisions.verdicts == Verdict.HUMAN.value).to_numpy()
        yield f"humans_called_bot_{size}", is_called_bot[is_test & (self.labels == 0)].mean()
        if size == DEFAULT_SAMPLE_SIZE:
            is_test_bot = is_test & (self.labels == 1)
            yield "bots_found", is_called_bot[is_test_bot].mean()
            yield "bots_called_human", is_called_human[is_test_bot].mean()

    def _measure_intervals(
        self, adaptation: Adaptation, post_counts: pl.Series, prefix: str
    ) -> Measurements:
        for unit, prevalence, weights in (
            ("accounts", adaptation.prevalence, None),
            ("posts", adaptation.post_prevalence, post_counts),
        ):
            if prevalence:
                expected = np.average(self.labels, weights=weights)
                yield f"{prefix}{unit}_covered", prevalence.low <= expected <= prevalence.high
                yield f"{prefix}{unit}_width", prevalence.high - prevalence.low


def _fit_without_source(
    all_sources: botsift.Dataset, source: botsift.Dataset, name: str
) -> botsift.Model:
    """Return `general`, trained without the source `name` and without any account of `source`."""
    accounts = all_sources.accounts.join(source.accounts, "id", "anti").drop_nulls("label")
    accounts = accounts.filter(pl.col("source") != name)
    account_ids = accounts.lazy().select(account_id="id")
    posts = all_sources.tables.posts.join(account_ids, "account_id", "semi", maintain_order="left")
    return botsift.fit(accounts, "general", posts=posts.select(POST_COLUMNS))
