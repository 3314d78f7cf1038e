"""The assignment of labelled accounts to training, validation and test sets in each run."""

import hashlib
import logging
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field, field_validator

from botsift.core.errors import BotsiftError
from botsift.core.settings import Settings
from botsift.core.tables import SPLITS

logger = logging.getLogger(__name__)

type Fraction = Annotated[float, Field(gt=0, lt=1)]

FULL_DATA_FOLD = "all"  # the name of a fold that holds out neither a k-th part nor a source
MIN_LABELS_PER_CLASS = 2
MIN_TEST_ACCOUNTS_PER_CLASS = 20  # with fewer, `scheme=auto` cross-validates


class SplitSettings(Settings):
    """The `split` block of params.yaml."""

    scheme: Literal["auto", "random", "given", "kfold", "source"] = "auto"
    ratios: tuple[Fraction, Fraction, Fraction] = (0.8, 0.1, 0.1)
    folds: int = Field(5, ge=2, le=100)

    @field_validator("ratios")
    @classmethod
    def _check_sum(cls, ratios: tuple[float, ...]) -> tuple[float, ...]:
        if abs(sum(ratios) - 1) > 1e-6:
            raise ValueError("the three ratios must add up to 1")
        return ratios


@dataclass(frozen=True)
class _Fold:
    name: str
    accounts: pl.DataFrame  # with the `split` column filled in
    min_train_count: int = MIN_LABELS_PER_CLASS  # of each class
    min_test_count: int = 1
    is_train_fixed: bool = False  # if true, no fit may train on the validation accounts


def make_splits(accounts: pl.DataFrame, settings: SplitSettings, runs: int) -> pl.DataFrame:
    """Return one row per run, fold and labelled account in `accounts`.

    The columns are id, label, source, split, run, fold, is_train_fixed and scheme, in which `auto`
    is resolved. Fold names are unique within a run. Except under `kfold`, the first fold is
    the bundle's.
    """
    labelled = (
        accounts.drop_nulls("label")
        # The empty source name is reserved: bundles store in-distribution scores under it.
        .select("id", "label", pl.col("source").replace("", None), "split")
        .sort("id")
    )
    bot_count, human_count = count_classes(labelled)
    if min(bot_count, human_count) < MIN_LABELS_PER_CLASS:
        raise BotsiftError(
            f"Training needs both classes, {MIN_LABELS_PER_CLASS} or more of each, but the data "
            f"has {bot_count:,} bots and {human_count:,} humans. Add labels with data.labels."
        )
    scheme = _resolve_scheme(labelled, settings)
    if scheme == "given" and (unassigned_count := labelled["split"].null_count()):
        logger.warning(
            "%d labelled accounts are in no given split, and are not used.", unassigned_count
        )
    tables = []
    for run in range(runs):
        for fold in _iter_folds(_shuffle(labelled, run), scheme, settings, run):
            _check_class_counts(fold, scheme)
            tables.append(
                fold.accounts.with_columns(
                    run=run,
                    fold=pl.lit(fold.name),
                    scheme=pl.lit(scheme),
                    is_train_fixed=fold.is_train_fixed,
                )
            )
    return pl.concat(tables)


def describe_splits(splits: pl.DataFrame) -> dict[str, object]:
    """Return the scheme, the run count and the ratio of test to training size of `splits`."""
    tested_folds = splits.filter((pl.col("split") == "test").any().over("run", "fold"))
    test_count = tested_folds.filter(split="test").height
    train_count = tested_folds.filter(split="train").height
    return {
        "scheme": splits["scheme"][0],
        "runs": splits["run"].n_unique(),
        "test_to_train": round(test_count / train_count, 4),
    }


def count_classes(labelled: pl.DataFrame) -> tuple[int, int]:
    """Return the numbers of bots and of humans in `labelled`, which has no null label."""
    bot_count = int(labelled["label"].sum())
    return bot_count, labelled.height - bot_count


def iter_fold_masks(shuffled: pl.DataFrame, fold_count: int) -> Iterator[tuple[str, pl.Series]]:
    """Yield the name and row mask of each non-empty stratified fold of `shuffled`."""
    names = [str(number) for number in range(1, fold_count + 1)]
    assignments = _assign_splits(shuffled, names, [1] * fold_count)["split"]
    for name in assignments.unique().sort():
        yield name, assignments == name


def make_unique_name(name: str, suffix: str, used_names: Container[str]) -> str:
    """Return `name`, with `suffix` appended until it is not in `used_names`."""
    while name in used_names:
        name += suffix
    return name


def _resolve_scheme(labelled: pl.DataFrame, settings: SplitSettings) -> str:
    if settings.scheme != "auto":
        return settings.scheme
    if labelled["split"].count():
        return "given"
    minority_test_count = min(count_classes(labelled)) * settings.ratios[2]
    return "kfold" if minority_test_count < MIN_TEST_ACCOUNTS_PER_CLASS else "random"


def _iter_folds(
    shuffled: pl.DataFrame, scheme: str, settings: SplitSettings, run: int
) -> Iterator[_Fold]:
    match scheme:
        case "random":
            yield _Fold(FULL_DATA_FOLD, _assign_splits(shuffled, SPLITS, settings.ratios))
        case "given":
            assigned = shuffled.drop_nulls("split")
            has_validation = "validation" in assigned["split"]
            if not has_validation:
                assigned = _hold_out(assigned, assigned["split"] == "test", settings)
            yield _Fold(FULL_DATA_FOLD, assigned, is_train_fixed=has_validation)
        case "kfold":
            # A run's folds are pooled for testing, so one fold may lack a class.
            for name, is_test in iter_fold_masks(shuffled, settings.folds):
                accounts = _hold_out(shuffled, is_test, settings)
                yield _Fold(name, accounts, min_train_count=1, min_test_count=0)
        case _:
            yield from _iter_source_folds(shuffled, settings, run)


def _iter_source_folds(
    shuffled: pl.DataFrame, settings: SplitSettings, run: int
) -> Iterator[_Fold]:
    """Yield the bundle's fold if `run` is 0, then one named after each source with both classes."""
    has_both_classes = pl.col("label").n_unique().over("source") == 2
    sources = shuffled.filter(has_both_classes)["source"].drop_nulls().unique().sort().to_list()
    if shuffled["source"].n_unique() < 2 or not sources:
        raise BotsiftError(
            "split.scheme=source needs two or more sources, one of them with both classes."
        )
    if run == 0:
        name = make_unique_name(FULL_DATA_FOLD, " sources", sources)
        accounts = _assign_splits(shuffled, SPLITS[:2], settings.ratios[:2])
        yield _Fold(name, accounts, min_test_count=0)
    for source in sources:
        yield _Fold(source, _hold_out(shuffled, shuffled["source"].eq_missing(source), settings))


def _hold_out(shuffled: pl.DataFrame, is_test: pl.Series, settings: SplitSettings) -> pl.DataFrame:
    """Assign the `is_test` rows to the test set, and the rest to training and validation."""
    remainder = _assign_splits(shuffled.filter(~is_test), SPLITS[:2], settings.ratios[:2])
    return pl.concat([remainder, shuffled.filter(is_test).with_columns(split=pl.lit("test"))])


def _shuffle(accounts: pl.DataFrame, run: int) -> pl.DataFrame:
    """Sort by a hash of `run` and the id, so that adding an account reorders no other."""
    hashes = [
        hashlib.blake2b(f"{run} {account_id}".encode(), digest_size=8).digest()
        for account_id in accounts["id"]
    ]
    return accounts.sort(pl.Series(hashes, dtype=pl.Binary))


def _assign_splits(
    shuffled: pl.DataFrame, names: Sequence[str], weights: Sequence[float]
) -> pl.DataFrame:
    """Set `split` by dividing each class, in row order, among `names` in the ratio of `weights`."""
    quantile = ((pl.int_range(pl.len()) + 0.5) / pl.len()).over("label")
    quantiles = shuffled.select(quantile).to_series().to_numpy()
    indices = np.searchsorted(np.cumsum(weights) / np.sum(weights), quantiles)
    return shuffled.with_columns(split=pl.Series(names).gather(indices))


def _check_class_counts(fold: _Fold, scheme: str) -> None:
    # The validation set has no minimum, since training cross-fits when it is small.
    for split, min_count in (("train", fold.min_train_count), ("test", fold.min_test_count)):
        bot_count, human_count = count_classes(fold.accounts.filter(split=split))
        if min(bot_count, human_count) < min_count:
            raise BotsiftError(
                f"Too few labels to split: with split.scheme={scheme}, the {split} set has "
                f"{bot_count:,} bots and {human_count:,} humans, and needs {min_count} of each. "
                "Label more accounts, or set split.scheme=kfold."
            )
