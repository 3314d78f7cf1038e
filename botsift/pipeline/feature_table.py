"""The feature steps' outputs as one table."""

from collections.abc import Collection

import polars as pl

from botsift.core.errors import BotsiftError
from botsift.features.steps import STEPS, assemble_features, select_steps
from botsift.features.table import Features
from botsift.pipeline import paths
from botsift.pipeline.workspace import Workspace


def read_features(workspace: Workspace, columns: Collection[str]) -> Features:
    """Return the features of the graph's nodes, which must include `columns`.

    List columns are large, so only those in `columns` are read, and only for labelled accounts.
    """
    labelled_ids = workspace.scan_table(paths.ACCOUNTS).drop_nulls("label").select("id").collect()
    is_labelled = pl.col("id").is_in(labelled_ids["id"].implode())
    parts = []
    for name, step in STEPS.items():
        table = workspace.scan_table(paths.FEATURES / f"{name}.parquet")
        schema = table.collect_schema()
        if schema.names() == ["id"]:
            if step in select_steps(columns):
                raise BotsiftError(
                    f"The detector needs the {name} step, which was skipped because its default "
                    "settings do not. Include one of that step's columns in its defaults."
                )
            continue
        list_columns = [column for column, dtype in schema.items() if dtype == pl.List]
        parts.append(table.drop(list_columns))
        if requested := [column for column in list_columns if column in columns]:
            parts.append(table.select("id", *requested).filter(is_labelled))
    return assemble_features(
        workspace.read_table(paths.NODES),
        workspace.read_table(paths.FOLLOWS),
        (part.collect(engine="streaming") for part in parts),
    )
