"""Stage: write one HTML page on the training run and its data."""

import polars as pl

from botsift.bundle.store import Bundle
from botsift.pipeline import paths
from botsift.pipeline.feature_table import read_features
from botsift.pipeline.workspace import open_project
from botsift.report.reasons import explain_predictions
from botsift.report.training_page import write_training_report
from botsift.runtime.process import run_as_program


@run_as_program()
def main() -> None:
    workspace = open_project()
    bundle = Bundle.load(paths.BUNDLE, workspace.device)
    features = read_features(workspace, bundle.manifest.known)
    predictions = workspace.read_table(paths.PREDICTIONS)
    write_training_report(
        paths.REPORT,
        bundle,
        workspace.read_tables(),
        features,
        explain_predictions(bundle, features, select_held_out_predictions(predictions)),
        predictions,
        workspace.read_table(paths.LEARNING_CURVES),
        {path.stem: workspace.read_json(path) for path in paths.METRICS.glob("*.json")},
    )


def select_held_out_predictions(predictions: pl.DataFrame) -> pl.DataFrame:
    """Return the first fit's test predictions, or its validation ones if it has no test set."""
    first_run = predictions.filter(run=0)
    first_fit = first_run.filter(fold=first_run["fold"][0]).sort("id")
    return first_fit.filter(split="test") if "test" in first_fit["split"] else first_fit


if __name__ == "__main__":
    main()
