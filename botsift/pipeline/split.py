"""Step: each run's training, validation and test accounts."""

from botsift.core.settings import RunCountSettings, validate_settings
from botsift.pipeline import paths
from botsift.pipeline.workspace import Workspace
from botsift.training.splits import SplitSettings, make_splits


def run_split(workspace: Workspace) -> None:
    """Store the splits of the labelled accounts for `train.runs` runs."""
    settings = workspace.get_settings("split", SplitSettings)
    runs = {key: value for key, value in workspace.params["train"].items() if key == "runs"}
    run_count = validate_settings(RunCountSettings, runs, "train").runs
    splits = make_splits(workspace.read_table(paths.ACCOUNTS), settings, run_count)
    workspace.write_table(splits, paths.SPLITS)
