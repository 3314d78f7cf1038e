"""Parameters and storage shared by the detectors that use LightGBM."""

from pathlib import Path
from typing import Any

import lightgbm
import numpy as np

# Equal data must give equal trees, for any number of threads.
DETERMINISTIC_PARAMS = {"deterministic": True, "force_col_wise": True, "verbosity": -1}
# Below this many values, threads spend longer synchronising than computing, most of all if another
# process uses a core.
MIN_PARALLEL_DATASET_SIZE = 500_000


def train_booster(
    params: dict[str, Any], dataset: lightgbm.Dataset, round_count: int, **options: Any
) -> lightgbm.Booster:
    """Return `lightgbm.train` on `dataset`, with one thread if it is small."""
    if np.asarray(dataset.data).size < MIN_PARALLEL_DATASET_SIZE:
        params = params | {"num_threads": 1}
    return lightgbm.train(params, dataset, round_count, **options)


def save_booster(booster: lightgbm.Booster, path: Path) -> None:
    """Write `booster` to `path`. LightGBM itself cannot open a non-ASCII path on Windows."""
    path.write_bytes(booster.model_to_string().encode())


def load_booster(path: Path) -> lightgbm.Booster:
    """Return the booster that `save_booster` wrote to `path`."""
    return lightgbm.Booster(model_str=path.read_bytes().decode())
