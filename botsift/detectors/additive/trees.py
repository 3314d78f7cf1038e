"""Boosted trees as lookup tables, which predict without importing LightGBM."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from botsift.detectors.additive.fitting import Matrix, Targets
from botsift.features.table import Floats

type Node = dict[str, Any]  # a split or a leaf of Booster.dump_model

SPLIT_COUNT = 3  # per tree
# LightGBM separates missing from observed values by a threshold that overflows a float32.
MAX_THRESHOLD = 1e30


@dataclass(frozen=True)
class TreeModel:
    """Each tree is SPLIT_COUNT comparisons, whose outcomes are the bits of an index of leaves."""

    ARRAY_NAMES: ClassVar = ("inputs", "thresholds", "unknown_above", "values")  # in bundles

    split_inputs: NDArray[np.int64]  # [trees, SPLIT_COUNT], as are the next two
    thresholds: Floats
    missing_goes_right: NDArray[np.bool_]
    leaf_values: Floats  # [trees, 2 ** SPLIT_COUNT]

    @classmethod
    def fit(
        cls, inputs: Matrix, signs: list[int], targets: Targets, tree_count: int, seed: int
    ) -> Self:
        """Return at most `tree_count` trees, monotone in each input as `signs` (1, -1, 0) says."""
        import lightgbm  # takes longer to import than most exports take to score

        from botsift.detectors.boosting import DETERMINISTIC_PARAMS, train_booster

        params = DETERMINISTIC_PARAMS | {
            "objective": "binary",
            "num_leaves": SPLIT_COUNT + 1,
            "min_data_in_leaf": max(targets.min_support, len(inputs) // 100),
            "feature_fraction_bynode": 0.3,
            "max_bin": 31,
            "monotone_constraints": signs,
            "seed": seed,
        }
        dataset = lightgbm.Dataset(inputs, targets.labels, weight=targets.sample_weights)
        booster = train_booster(params, dataset, tree_count)
        return cls.from_dump(booster.dump_model(), targets.min_support)

    @classmethod
    def from_dump(cls, dump: dict[str, Any], min_leaf_size: int) -> Self:
        """Return the trees of a LightGBM `dump` that have no leaf below `min_leaf_size` accounts.

        LightGBM estimates leaf sizes from the Hessians, so `min_data_in_leaf` is no guarantee.
        """
        all_roots = (tree["tree_structure"] for tree in dump["tree_info"])
        roots = [root for root in all_roots if not _has_small_leaf(root, min_leaf_size)]
        shape = (len(roots), SPLIT_COUNT)
        split_inputs, thresholds = np.zeros(shape, np.int64), np.zeros(shape)
        missing_goes_right = np.zeros(shape, bool)
        leaf_values = np.zeros((len(roots), 2**SPLIT_COUNT))
        for tree_index, root in enumerate(roots):
            for node in _iter_nodes(root):
                if "split_index" in node:
                    index = tree_index, node["split_index"]
                    split_inputs[index] = node["split_feature"]
                    thresholds[index] = min(node["threshold"], MAX_THRESHOLD)
                    missing_goes_right[index] = not node["default_left"]
            for outcomes in range(2**SPLIT_COUNT):
                leaf_values[tree_index, outcomes] = _find_leaf(root, outcomes)["leaf_value"]
        return cls(split_inputs, thresholds, missing_goes_right, leaf_values)

    def predict(self, inputs: Matrix) -> Floats:
        """Return the log-odds of each row of `inputs`."""
        columns = np.ascontiguousarray(inputs.T)
        log_odds = np.zeros(len(inputs))
        for tree_index, leaf_values in enumerate(self.leaf_values):
            outcomes = np.zeros(len(inputs), np.uint8)
            for bit in range(SPLIT_COUNT):
                column = columns[self.split_inputs[tree_index, bit]]
                # A Python float keeps the comparison in float32.
                threshold = float(self.thresholds[tree_index, bit])
                if self.missing_goes_right[tree_index, bit]:
                    goes_right = ~(column <= threshold)
                else:
                    goes_right = column > threshold
                outcomes += goes_right.view(np.uint8) * np.uint8(1 << bit)
            log_odds += leaf_values.take(outcomes)
        return log_odds


def _iter_nodes(node: Node) -> Iterator[Node]:
    yield node
    if "split_index" in node:
        yield from _iter_nodes(node["left_child"])
        yield from _iter_nodes(node["right_child"])


def _has_small_leaf(root: Node, min_leaf_size: int) -> bool:
    leaf_sizes = (node["leaf_count"] for node in _iter_nodes(root) if "leaf_count" in node)
    return any(size < min_leaf_size for size in leaf_sizes)


def _find_leaf(node: Node, outcomes: int) -> Node:
    """Return the leaf that is reached if split i goes right when bit i of `outcomes` is set."""
    while "split_index" in node:
        goes_right = outcomes >> node["split_index"] & 1
        node = node["right_child" if goes_right else "left_child"]
    return node
