"""Fit a detector once per run and fold, and keep its uncalibrated held-out log-odds."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from botsift.core.errors import BotsiftError
from botsift.detectors.base import Detector, LabelledAccounts, Task, TrainSettings
from botsift.evaluation.held_out import HeldOutPredictions, predict_held_out
from botsift.features.groups import POST_COLUMNS
from botsift.features.table import NETWORK, Features
from botsift.features.truncation import TruncatedFeatures
from botsift.runtime.progress import track_progress
from botsift.training.splits import FULL_DATA_FOLD, count_classes, iter_fold_masks

logger = logging.getLogger(__name__)

# The smallest validation set that resolves the thresholds' error rates: 1% and 5%.
MIN_VALIDATION_HUMANS = 100
MIN_VALIDATION_BOTS = 20
# Accounts per class in the validation set of a task that has no usable one.
FALLBACK_VALIDATION_SIZE = 20
REFIT_VALIDATION_SIZE = 128
# Of the non-test accounts, those that a fit may train on. A given training set is never extended.
IS_TRAINABLE = (pl.col("split") == "train") | ~pl.col("is_train_fixed")

type LearningCurves = dict[str, list[float]]


@dataclass(frozen=True)
class Fit:
    """The result of training on one fold of one run."""

    run: int
    fold: str
    train: LabelledAccounts
    validation: HeldOutPredictions | None
    test: HeldOutPredictions | None
    calibration: HeldOutPredictions  # for the stacking weights and the decision thresholds
    curves: list[LearningCurves]
    detector: Detector | None  # kept for the bundle's fit only, to save memory


def select_feature_names(detector: Detector, features: Features, splits: pl.DataFrame) -> list[str]:
    """Return the columns of `detector` that some training account in `splits` has a value for.

    The other columns are masked in training and in scoring.
    """
    training_rows = features.find_rows(splits.filter(split="train")["id"].unique())
    observed_columns = features.list_observed_columns(training_rows)
    names = [column for column in detector.columns if column in observed_columns]
    if not names:
        raise BotsiftError(
            f"The training accounts have none of the features that {detector.block} reads."
        )
    if NETWORK in detector.columns and NETWORK not in names:
        logger.warning(
            "%s reads the follow graph, but no training account has an edge: "
            "it learns without one.",
            detector.block,
        )
    # The missingness strata of post features are defined by the post count.
    if "posts_seen" not in names and not set(names).isdisjoint(POST_COLUMNS):
        names.append("posts_seen")
    return names


@dataclass(frozen=True)
class Trainer:
    """Fits new detectors from `create_detector` on the folds of a splits table."""

    create_detector: Callable[[], Detector]
    features: Features
    truncated_features: TruncatedFeatures
    settings: TrainSettings
    cross_fitting_fold_count: int
    feature_names: list[str]  # from `select_feature_names`

    def iter_fits(self, splits: pl.DataFrame) -> Iterator[Fit]:
        """Yield the bundle's fit, then those of the remaining runs and folds in `splits`."""
        if splits["scheme"][0] == "kfold":
            for run_splits in track_progress(splits.partition_by("run"), "Training", "runs"):
                yield from self._cross_validate(run_splits)
            return
        for index, fold in enumerate(track_progress(_partition_folds(splits), "Training", "fits")):
            fit = self._fit_fold(fold)
            yield fit if index == 0 else replace(fit, detector=None)

    def create_task(self, fold: pl.DataFrame) -> Task:
        """Return the task of the training and validation accounts in `fold`."""
        validation = fold.filter(split="validation")
        # Early stopping on one class would favour the epoch that predicts only that class.
        if validation["label"].n_unique() < 2:
            candidates = fold.filter(pl.col("split") != "test").sort(pl.col("split") == "train")
            rank_in_class = pl.int_range(pl.len()).over("label")
            validation = candidates.filter(rank_in_class < FALLBACK_VALIDATION_SIZE)
        return Task(
            self.features,
            self.truncated_features,
            self._to_labelled_accounts(fold.filter(split="train")),
            self._to_labelled_accounts(validation),
            fold["run"][0],
            self.settings,
        )

    def _fit_fold(self, fold: pl.DataFrame) -> Fit:
        non_test = fold.filter(pl.col("split") != "test")
        inner_folds = self._make_inner_folds(non_test)
        detectors = [self._fit_detector(self.create_task(inner)) for inner in inner_folds]
        validation = HeldOutPredictions.concat(
            [
                self._predict(detector, inner, "validation", with_masking=True)
                for detector, inner in zip(detectors, inner_folds, strict=True)
            ]
        )
        final_detector, train = detectors[0], non_test.filter(split="train")
        if len(inner_folds) > 1 or final_detector.refits:
            train = non_test.filter(IS_TRAINABLE)
            final_detector = self._refit_detector(train, detectors)
        run, test = fold["run"][0], None
        if "test" in fold["split"]:
            # Run 0's held-out sources calibrate the thresholds for unseen sources.
            with_masking = fold["scheme"][0] == "source" and run == 0
            test = self._predict(final_detector, fold, "test", with_masking=with_masking)
        return Fit(
            run=run,
            fold=fold["fold"][0],
            train=self._to_labelled_accounts(train),
            validation=validation,
            test=test,
            calibration=validation,
            curves=[detector.curves for detector in detectors],
            detector=final_detector,
        )

    def _make_inner_folds(self, non_test: pl.DataFrame) -> list[pl.DataFrame]:
        """Return `non_test` alone, or cross-fitting folds if its validation set is too small."""
        bot_count, human_count = count_classes(non_test.filter(split="validation"))
        if bot_count >= MIN_VALIDATION_BOTS and human_count >= MIN_VALIDATION_HUMANS:
            return [non_test]
        return [
            non_test.with_columns(
                split=pl.when(is_validation)
                .then(pl.lit("validation"))
                .when(IS_TRAINABLE)
                .then(pl.lit("train"))
            ).drop_nulls("split")
            for _, is_validation in iter_fold_masks(non_test, self.cross_fitting_fold_count)
        ]

    def _cross_validate(self, run_splits: pl.DataFrame) -> Iterator[Fit]:
        """Calibrate each fold on the other folds' test accounts, and the bundle on all of them."""
        folds, run = _partition_folds(run_splits), run_splits["run"][0]
        detectors = [self._fit_detector(self.create_task(fold)) for fold in folds]
        tests = [
            self._predict(detector, fold, "test", with_masking=True)
            for detector, fold in zip(detectors, folds, strict=True)
        ]
        if run == 0:
            all_accounts = folds[0]  # every fold lists every labelled account
            yield Fit(
                run=run,
                fold=FULL_DATA_FOLD,
                train=self._to_labelled_accounts(all_accounts),
                validation=None,
                test=None,
                calibration=HeldOutPredictions.concat(tests),
                curves=[],
                detector=self._refit_detector(all_accounts, detectors),
            )
        for detector, fold, test in zip(detectors, folds, tests, strict=True):
            validation = None
            if "validation" in fold["split"]:
                validation = self._predict(detector, fold, "validation", with_masking=False)
            other_tests = [other for other in tests if other is not test]
            yield Fit(
                run=run,
                fold=fold["fold"][0],
                train=self._to_labelled_accounts(fold.filter(split="train")),
                validation=validation,
                test=test,
                calibration=HeldOutPredictions.concat(other_tests),
                curves=[detector.curves],
                detector=None,
            )

    def _fit_detector(self, task: Task) -> Detector:
        detector = self.create_detector()
        detector.fit(task)
        return detector

    def _refit_detector(
        self, accounts: pl.DataFrame, tuned_detectors: Sequence[Detector]
    ) -> Detector:
        """Fit on all `accounts`, with the median hyperparameters of `tuned_detectors`."""
        hyperparameters = {
            name: float(np.median([detector.tuned[name] for detector in tuned_detectors]))
            for name in tuned_detectors[0].tuned
        }
        train = self._to_labelled_accounts(accounts)
        task = Task(
            self.features,
            self.truncated_features,
            train,
            train.subsample(REFIT_VALIDATION_SIZE),
            accounts["run"][0],
            self.settings,
            hyperparameters,
        )
        return self._fit_detector(task)

    def _predict(
        self, detector: Detector, fold: pl.DataFrame, split: str, *, with_masking: bool
    ) -> HeldOutPredictions:
        return predict_held_out(
            detector,
            self.features,
            self.truncated_features,
            self._to_labelled_accounts(fold.filter(split=split)),
            self.feature_names,
            with_masking=with_masking,
        )

    def _to_labelled_accounts(self, accounts: pl.DataFrame) -> LabelledAccounts:
        return LabelledAccounts(
            self.features.find_rows(accounts["id"]),
            accounts["label"].to_numpy().astype(np.int64),
            accounts["source"].fill_null(""),
        )


def _partition_folds(splits: pl.DataFrame) -> list[pl.DataFrame]:
    return splits.partition_by("run", "fold", maintain_order=True)
