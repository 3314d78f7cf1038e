"""Map a DecisionPolicy to and from the files and array names of bundle format 2."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from botsift.bundle.manifest import Manifest
from botsift.decision.drift import DriftDetector
from botsift.decision.outliers import BLOCKS, OutlierDetector
from botsift.decision.policy import DecisionPolicy
from botsift.decision.scaling import NUMERIC_BLOCK, BlockScaler

ARRAYS_FILE = "calibration.safetensors"
HISTOGRAMS_FILE = "references.parquet"
# Field of DriftDetector -> stored name. Its scaler equals the outlier detector's numeric one,
# which is stored once.
DRIFT_ARRAY_NAMES = {
    "bin_edges": "distributions/cuts",
    "cumulative_counts": "distributions/below",
    "observed_counts": "distributions/known",
    "class_sizes": "distributions/sizes",
    "class_means": "familiarity/class_means",
}


def save_policy(policy: DecisionPolicy, directory: Path) -> None:
    """Write ARRAYS_FILE and HISTOGRAMS_FILE of `policy` to `directory`."""
    outlier_detector = policy.outlier_detector
    arrays: dict[str, NDArray[Any]] = {
        "blends": policy.stacking_weights,
        "familiarity/correlation": outlier_detector.correlation,
    }
    for field, name in DRIFT_ARRAY_NAMES.items():
        arrays[name] = getattr(policy.drift_detector, field)
    for block, scaler in outlier_detector.scalers.items():
        arrays[f"familiarity/{block}.mean"] = scaler.mean
        arrays[f"familiarity/{block}.spread"] = scaler.standard_deviation
        arrays[f"familiarity/{block}.limit"] = outlier_detector.max_distances[block]
    contiguous_arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    save_file(contiguous_arrays, directory / ARRAYS_FILE)
    policy.score_histograms.write_parquet(
        directory / HISTOGRAMS_FILE, compression_level=15, statistics=False
    )


def load_policy(manifest: Manifest, directory: Path) -> DecisionPolicy:
    """Return the policy of the bundle with `manifest`, from the files in `directory`."""
    arrays = load_file(directory / ARRAYS_FILE)
    scalers, max_distances = {}, {}
    for block in BLOCKS:
        prefix = f"familiarity/{block}"
        scalers[block] = BlockScaler(block, arrays[f"{prefix}.mean"], arrays[f"{prefix}.spread"])
        max_distances[block] = arrays[f"{prefix}.limit"]
    drift_arrays = {field: arrays[name] for field, name in DRIFT_ARRAY_NAMES.items()}
    return DecisionPolicy(
        feature_names=manifest.known,
        stacking_weights=arrays["blends"],
        score_histograms=pl.read_parquet(directory / HISTOGRAMS_FILE, glob=False),
        outlier_detector=OutlierDetector(scalers, arrays["familiarity/correlation"], max_distances),
        drift_detector=DriftDetector(
            columns=manifest.compared, scaler=scalers[NUMERIC_BLOCK], **drift_arrays
        ),
    )
