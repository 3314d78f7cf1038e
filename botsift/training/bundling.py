"""Train a bundle from features and splits, and decide every fit's held-out accounts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from botsift.bundle.manifest import Manifest, PreprocessingConfig, TrainingData
from botsift.bundle.store import Bundle
from botsift.core.choices import Device
from botsift.core.settings import validate_settings
from botsift.core.tables import PLATFORM
from botsift.decision.calibration import fit_stratum_weights, to_probability
from botsift.decision.drift import DriftDetector
from botsift.decision.outliers import OutlierDetector
from botsift.decision.policy import DecisionPolicy
from botsift.decision.prevalence import PrevalenceEstimate
from botsift.decision.score_histograms import IN_DISTRIBUTION, build_score_histograms
from botsift.decision.thresholds import DEFAULT_FALSE_POSITIVE_RATE
from botsift.detectors.base import TrainSettings
from botsift.detectors.registry import make_detector
from botsift.evaluation.held_out import HeldOutPredictions
from botsift.evaluation.summary import MEMBER_PREFIX
from botsift.features.strata import assign_strata
from botsift.features.table import Features, Floats
from botsift.features.truncation import TruncatedFeatures
from botsift.training.splits import SplitSettings
from botsift.training.stored_metrics import compute_test_metrics
from botsift.training.trainer import Fit, Trainer, select_feature_names

ONE_POST_MEMBER = "model_on_one_post_without_edges"
LEARNING_SCHEMA = pl.Schema({"curve": pl.String(), "epoch": pl.Int64(), "loss": pl.Float64()})
MIN_PLATFORM_LABELS = 10  # of each class


@dataclass(frozen=True)
class TrainingResult:
    bundle: Bundle
    predictions: pl.DataFrame  # every validation and test account of every fit
    learning: pl.DataFrame  # the mean loss of each curve and epoch
    train_counts: list[int]  # the number of training accounts of each fit, the bundle's first


def summarize_training_data(summary: Mapping[str, Any], accounts: pl.DataFrame) -> TrainingData:
    """Return the manifest's record of the data with this ingest `summary` and these `accounts`."""
    minority_count = pl.min_horizontal(pl.col("label").sum(), (pl.col("label") == 0).sum())
    platforms = accounts.group_by(platform=PLATFORM).agg(minority_count=minority_count)
    # If no platform has MIN_PLATFORM_LABELS, those with the most labels are supported.
    required_count = pl.col("minority_count").max().clip(1, MIN_PLATFORM_LABELS)
    supported_platforms = platforms.filter(pl.col("minority_count") >= required_count)["platform"]
    fields = {key: summary[key] for key in TrainingData.model_fields if key in summary}
    fields["platforms"] = supported_platforms.sort().to_list()
    platform_sources = accounts.drop_nulls("label").select("source", platform=PLATFORM).unique()
    sole_sources = platform_sources.filter(pl.all_horizontal(pl.all().is_unique())).drop_nulls()
    fields["sole_source_platforms"] = dict(sole_sources.sort("source").rows())
    return TrainingData(**fields, synthetic="synthetic" in " ".join(summary["sources"]).lower())


def train_bundle(
    name: str,
    params: Mapping[str, Any],
    device: Device,
    features: Features,
    truncated_features: TruncatedFeatures,
    splits: pl.DataFrame,
    recipe: PreprocessingConfig,
    data: TrainingData,
) -> TrainingResult:
    """Fit the detector `name` on each run and fold of `splits`; the first fit is the bundle's.

    `recipe` and `data` are only recorded in the manifest. The bundle has no model card yet.
    """
    create_detector = partial(make_detector, name, params, device)
    feature_names = select_feature_names(create_detector(), features, splits)
    settings = validate_settings(TrainSettings, params.get("train", {}), "train")
    fold_count = validate_settings(SplitSettings, params.get("split", {}), "split").folds
    trainer = Trainer(
        create_detector, features, truncated_features, settings, fold_count, feature_names
    )
    fits = list(trainer.iter_fits(splits))
    policies = [_fit_policy(trainer, fit) for fit in fits]
    if splits["scheme"][0] == "source":
        policies = _add_unseen_sources(fits, policies)

    prediction_tables = []
    for fit, policy in zip(fits, policies, strict=True):
        fold = splits.filter(run=fit.run, fold=fit.fold)
        for split_name, held_out in (("validation", fit.validation), ("test", fit.test)):
            if held_out:
                table = _build_predictions(trainer, policy, held_out, fold, split_name)
                prediction_tables.append(table)
    predictions = pl.concat(prediction_tables)

    detector, policy = fits[0].detector, policies[0]
    assert detector
    manifest = Manifest(
        detector=name,
        params=detector.get_params(),
        known=feature_names,
        compared=policy.drift_detector.columns,
        recipe=recipe,
        data=data,
        tested=compute_test_metrics(predictions),
    )
    bundle = Bundle(manifest, detector, policy, card="")
    train_counts = [len(fit.train.rows) for fit in fits]
    return TrainingResult(bundle, predictions, _compute_mean_losses(fits), train_counts)


def _fit_policy(trainer: Trainer, fit: Fit) -> DecisionPolicy:
    feature_names = trainer.feature_names
    weights = fit_stratum_weights(trainer.create_detector(), fit.calibration, feature_names)
    histograms = build_score_histograms(fit.calibration, weights, feature_names, IN_DISTRIBUTION)
    accounts = fit.train.subsample()
    features = trainer.features.take(accounts.rows)
    one_post_features = trainer.truncated_features.truncate(features.mask_except(feature_names), 1)
    return DecisionPolicy(
        feature_names=feature_names,
        stacking_weights=weights,
        score_histograms=histograms,
        outlier_detector=OutlierDetector.fit(one_post_features),
        drift_detector=DriftDetector.fit(features, accounts.labels, feature_names),
    )


def _add_unseen_sources(
    fits: Sequence[Fit], policies: Sequence[DecisionPolicy]
) -> list[DecisionPolicy]:
    """Return `policies`, each with the test scores of the sources that other fits held out."""
    unseen_histograms = pl.concat(
        build_score_histograms(fit.test, policy.stacking_weights, policy.feature_names, fit.fold)
        for fit, policy in zip(fits, policies, strict=True)
        if fit.test and fit.run == 0
    )
    extended_policies = []
    for fit, policy in zip(fits, policies, strict=True):
        # A source must be tested with thresholds that were set without it.
        other_sources = unseen_histograms.filter(pl.col("source") != fit.fold)
        histograms = policy.score_histograms.vstack(other_sources)
        extended_policies.append(replace(policy, score_histograms=histograms))
    return extended_policies


def _build_predictions(
    trainer: Trainer,
    policy: DecisionPolicy,
    held_out: HeldOutPredictions,
    fold: pl.DataFrame,
    split_name: str,
) -> pl.DataFrame:
    """Return the rows of `fold` for the `held_out` accounts, with their scores and verdicts."""
    features = trainer.features.take(held_out.rows)
    result = policy.decide(
        features,
        held_out.log_odds,
        strata=assign_strata(trainer.features, policy.feature_names)[held_out.rows],
        is_unsupported=np.zeros(len(features), bool),
        false_positive_rate=DEFAULT_FALSE_POSITIVE_RATE,
        check_drift=split_name == "test" and fold["scheme"][0] == "source",
        min_bot_threshold=trainer.create_detector().min_bot_threshold,
    )
    member_log_odds: dict[str, Floats] = {
        name: held_out.log_odds[:, index]
        for index, name in enumerate(trainer.create_detector().member_weights)
    }
    if "posts_seen" in policy.feature_names:
        one_post_features = trainer.truncated_features.truncate(features, 1)
        strata = assign_strata(one_post_features, policy.feature_names)
        member_log_odds[ONE_POST_MEMBER] = policy.calibrate(held_out.one_post_log_odds, strata)
    member_columns = {
        MEMBER_PREFIX + name: to_probability(log_odds) for name, log_odds in member_log_odds.items()
    }
    prevalence = result.prevalence
    estimate = prevalence.estimate if isinstance(prevalence, PrevalenceEstimate) else None
    accounts = features.table.select("id").join(fold, on="id", maintain_order="left")
    return accounts.hstack(result.decisions.to_frame()).with_columns(
        split=pl.lit(split_name),
        evidence=result.stratum_names,
        stratum=result.strata,
        unfamiliar=result.is_outlier,
        share=pl.lit(estimate, pl.Float64),
        **member_columns,
    )


def _compute_mean_losses(fits: Sequence[Fit]) -> pl.DataFrame:
    rows: list[tuple[str, int, float]] = []
    for fit in fits:
        for curves in fit.curves:
            for name, losses in curves.items():
                rows.extend((name, epoch, loss) for epoch, loss in enumerate(losses, start=1))
    table = pl.DataFrame(rows, LEARNING_SCHEMA, orient="row")
    return table.group_by("curve", "epoch", maintain_order=True).mean()
