"""The contract of a feature step. Each step's module defines one, as `STEP`.

A column's definition never changes, since stored bundles depend on it: a new one takes a new name.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from botsift.core.tables import POST_BATCH_SIZE, Tables, iter_timelines
from botsift.runtime.engine import LOCAL_ENGINE, Engine
from botsift.runtime.progress import track_progress

if TYPE_CHECKING:
    from botsift.features.embed import EmbeddingInputs

NUMBER_TYPE = pl.Float32()
BUCKETS_TYPE = pl.List(pl.UInt16)  # hashed words or n-grams


@dataclass(frozen=True)
class StepInputs:
    """What a feature step computes from.

    Attributes:
        tables: The data set, with the posts' original text.
        columns: The columns that are requested. A step may omit the others.
        text_changes: The posts whose text the emoji and rewrite steps changed.
        embedding: The encoder and its settings, for the `embed` step.
        engine: Where the text is processed.
    """

    tables: Tables
    columns: Collection[str]
    text_changes: pl.LazyFrame | None = None
    embedding: EmbeddingInputs | None = None
    engine: Engine = LOCAL_ENGINE

    def iter_timelines(
        self, title: str, *columns: str, apply_changes: bool = False
    ) -> Iterable[pl.DataFrame]:
        """Return batches of whole timelines with these `columns`, under a progress bar `title`."""
        posts = self.tables.posts.select("account_id", "position", *columns)
        batch_count = posts.select(pl.len()).collect().item() // POST_BATCH_SIZE + 1
        batches = iter_timelines(posts, self.text_changes if apply_changes else None)
        return track_progress(batches, title, "batches", batch_count)


@dataclass(frozen=True)
class FeatureStep:
    """A group of columns that one function computes and one DVC stage caches.

    Attributes:
        name: The name of the stage and of its output file.
        column_types: The type of each column.
        compute: Returns one or more batches with an `id` column and the step's columns.
        changed_text_columns: The columns that depend on the emoji and rewrite steps.
    """

    name: str
    column_types: Mapping[str, pl.DataType]
    compute: Callable[[StepInputs], Iterable[pl.DataFrame]]
    changed_text_columns: tuple[str, ...] = ()
