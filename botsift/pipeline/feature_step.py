"""Step: the planned columns of one feature step."""

from collections.abc import Callable, Collection
from dataclasses import replace

import polars as pl

from botsift.features.base import FeatureStep, StepInputs
from botsift.pipeline import paths
from botsift.pipeline.workspace import Workspace


def read_planned_columns(workspace: Workspace, step: FeatureStep) -> list[str]:
    """Return the columns that `step` has to compute. With none, it is skipped."""
    return list(workspace.read_json(paths.PLAN / f"{step.name}.json"))


def read_step_inputs(
    workspace: Workspace, columns: Collection[str], with_text_changes: bool
) -> StepInputs:
    """Return the inputs for `columns`, with the text steps' output if `with_text_changes`."""
    inputs = StepInputs(workspace.read_tables(), columns)
    if not with_text_changes:
        return inputs
    text_changes = workspace.scan_table(paths.REWRITTEN_POSTS)
    return replace(inputs, text_changes=text_changes, engine=workspace.engine)


def run_feature_step(
    workspace: Workspace,
    step: FeatureStep,
    prepare_inputs: Callable[[StepInputs], StepInputs] | None = None,
) -> None:
    """Store the planned columns of `step`, or a table with only `id` if none is planned.

    `prepare_inputs` adds what the step needs beyond the tables and the changed texts.
    """
    path = paths.FEATURES / f"{step.name}.parquet"
    if not (columns := read_planned_columns(workspace, step)):
        workspace.write_batches([pl.DataFrame(schema={"id": pl.String})], path)
        return
    inputs = read_step_inputs(workspace, columns, bool(step.changed_text_columns))
    workspace.write_batches(
        step.compute(prepare_inputs(inputs) if prepare_inputs else inputs), path
    )
