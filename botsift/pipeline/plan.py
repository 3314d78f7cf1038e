"""Step: which columns each feature step has to compute."""

from collections.abc import Collection

from botsift.detectors.registry import ModelSettings, make_detector
from botsift.features.steps import STEPS, select_steps
from botsift.pipeline import paths
from botsift.pipeline.workspace import Workspace


def run_plan(workspace: Workspace, columns: Collection[str] | None = None) -> None:
    """Plan the `columns`, by default all columns of the steps that `model.name` needs.

    The default does not depend on the detector's settings, so an ablation recomputes no feature.
    """
    if columns is None:
        name = workspace.get_settings("model", ModelSettings).name
        steps = select_steps(make_detector(name, {}, "cpu").columns)
        columns = [column for step in steps for column in step.column_types]
    # The verdicts' guards read the whole profile.
    columns = {*columns, *STEPS["profile"].column_types}
    for name, step in STEPS.items():
        step_columns = [column for column in step.column_types if column in columns]
        workspace.write_json(step_columns, paths.PLAN / f"{name}.json")
    reads_changed_text = any(
        columns.intersection(step.changed_text_columns) for step in STEPS.values()
    )
    workspace.write_json(reads_changed_text, paths.TEXT_PLAN)
