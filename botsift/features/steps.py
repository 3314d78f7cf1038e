"""Every feature step by name, and which of them a set of columns requires."""

from collections.abc import Collection, Iterable

import polars as pl

from botsift.features import activity, description, dna, embed, profile, sentiment
from botsift.features.base import FeatureStep, StepInputs
from botsift.features.table import Features

# The slowest step comes first, so that its time estimate is logged early.
STEPS = {
    module.STEP.name: module.STEP
    for module in (embed, sentiment, profile, description, activity, dna)
}
COLUMN_TYPES = {name: dtype for step in STEPS.values() for name, dtype in step.column_types.items()}


def select_steps(columns: Collection[str]) -> list[FeatureStep]:
    """Return the steps that compute `columns`, and `profile`, which the verdicts' guards read."""
    return [
        step
        for step in STEPS.values()
        if step is profile.STEP or not step.column_types.keys().isdisjoint(columns)
    ]


def assemble_features(
    nodes: pl.DataFrame, edges: pl.DataFrame, step_outputs: Iterable[pl.DataFrame]
) -> Features:
    """Return `step_outputs` joined to `nodes`, with null in the columns that none of them has."""
    features = Features.join(nodes, edges, step_outputs)
    null_columns = (
        pl.lit(None, dtype).alias(name)
        for name, dtype in COLUMN_TYPES.items()
        if name not in features.table
    )
    return Features(features.table.with_columns(null_columns), features.follows)


def compute_account_features(inputs: StepInputs) -> Features:
    """Return `inputs.columns` for every account of `inputs.tables`, without edges."""
    step_outputs = (pl.concat(step.compute(inputs)) for step in select_steps(inputs.columns))
    return assemble_features(inputs.tables.accounts, inputs.tables.edges.clear(), step_outputs)
