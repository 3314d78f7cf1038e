"""The sink of every loader. It holds accounts and edges in memory, and spills posts to disk."""

import tempfile
from itertools import product
from pathlib import Path

import polars as pl

from botsift.core.errors import BotsiftError
from botsift.core.tables import ACCOUNTS_SCHEMA, EDGES_SCHEMA, POSTS_SCHEMA
from botsift.ingest.aliases import TableName
from botsift.ingest.options import MappingOptions
from botsift.ingest.summary import MappedColumn, SkipCount
from botsift.io.raw_table import ROW_NUMBER, SourceLocation
from botsift.runtime.progress import create_progress_counter

LOCATION_INDEX = "_location_index"  # with ROW_NUMBER, identifies where a row was read
DIRECTORY = "_directory"  # the top-level subdirectory or archive that a row was read from
PROVENANCE_SCHEMA = {ROW_NUMBER: pl.Int64, LOCATION_INDEX: pl.Int32, DIRECTORY: pl.Categorical}
# `seen_at` is the date of the post that an account's record came with.
_ACCOUNT_RECORD_SCHEMA = {**ACCOUNTS_SCHEMA, "seen_at": pl.Datetime("us")}
SCHEMAS: dict[TableName, dict[str, pl.DataType]] = {
    "accounts": _ACCOUNT_RECORD_SCHEMA,
    "authors": _ACCOUNT_RECORD_SCHEMA,
    "posts": {
        **POSTS_SCHEMA,
        "links": pl.String(),
        "hashtags": pl.String(),
        "attachments": pl.String(),
        "global_id": pl.String(),  # where `post_id` differs between servers
    },
    "edges": {**EDGES_SCHEMA},
    "labels": {name: ACCOUNTS_SCHEMA[name] for name in ("id", "screen_name", "label", "split")},
}
MAX_POSTS_IN_MEMORY = 1_000_000
MIN_COMPACTION_ROWS = 300_000
MAX_MALFORMED_FRACTION = 0.05
ALLOWED_MALFORMED_COUNT = 2  # in a file of any size: its first and last lines may be truncated
# Skip reasons are keys of summary.json.
MALFORMED_REASON = "broken or cut-off records"
EMPTY_REASON = "records with neither an account nor a post"

type PostChunk = pl.DataFrame | Path  # in memory, or spilled


class Collector:
    """Accumulates the converted rows of all files, and what `IngestSummary` reports about them."""

    def __init__(self, temporary_directory: Path, options: MappingOptions) -> None:
        self.options = options
        self.temporary_directory = temporary_directory
        self.current_directory = ""  # the DIRECTORY of the rows that are added next
        self.post_chunks: list[PostChunk] = []
        self.post_counts: list[pl.DataFrame] = []  # of each chunk, by DIRECTORY and account_id
        self.id_replacements: list[pl.DataFrame] = []  # DIRECTORY, id, replacement; in order
        self.platforms: dict[str, set[str]] = {}  # that the tables of each DIRECTORY show
        self.mappings: dict[str, dict[str, MappedColumn]] = {}
        self.source_name = "DATA"  # the input, as a proposed command names it
        self.formats: list[str] = []
        self.skipped: dict[str, SkipCount] = {}
        self.unused_columns: dict[str, list[str]] = {}
        self.warnings: list[str] = []
        self.progress_bar = create_progress_counter("Reading", "rows")
        self._frames: dict[TableName, list[pl.DataFrame]] = {name: [] for name in SCHEMAS}
        self._post_count = 0
        self._locations: list[SourceLocation] = []

    def add_rows(self, table_name: TableName, rows: pl.DataFrame, location: SourceLocation) -> None:
        """Store the columns of the converted `rows` that are in the schema of `table_name`."""
        self._locations.append(location)
        schema = SCHEMAS[table_name]
        rows = rows.select(
            *(pl.col(name).cast(dtype) for name, dtype in schema.items() if name in rows),
            ROW_NUMBER,
            pl.lit(len(self._locations) - 1, pl.Int32).alias(LOCATION_INDEX),
            pl.lit(self.current_directory, pl.Categorical).alias(DIRECTORY),
        )
        if table_name == "posts":
            self.post_counts.append(rows.group_by(DIRECTORY, "account_id").len())
            self._post_count += rows.height
            fits_in_memory = self._post_count <= MAX_POSTS_IN_MEMORY
            self.post_chunks.append(rows if fits_in_memory else self.spill_posts(rows))
        else:
            frames = self._frames[table_name]
            frames.append(rows)
            # Compacting only when the size has doubled keeps the total time linear.
            new_row_count = sum(map(len, frames[1:]))
            if "seen_at" in rows and new_row_count > max(len(frames[0]), MIN_COMPACTION_ROWS):
                frames[:] = [_deduplicate_authors(frames)]
        self.progress_bar.update(rows.height)

    def pop_rows(self, table_name: TableName) -> pl.DataFrame:
        """Remove and return the rows of `table_name`, which is any table but "posts"."""
        frames, self._frames[table_name] = self._frames[table_name], []
        if any("seen_at" in frame for frame in frames):
            frames = [_deduplicate_authors(frames)]
        empty = pl.DataFrame(schema={**SCHEMAS[table_name], **PROVENANCE_SCHEMA})
        return pl.concat([empty, *frames], how="diagonal")

    def spill_posts(self, posts: pl.DataFrame) -> Path:
        """Write `posts` to a temporary file for `load_post_chunk`, and return its path."""
        with tempfile.NamedTemporaryFile(dir=self.temporary_directory, delete=False) as file:
            posts.write_parquet(file.file, compression="uncompressed", statistics=False)
        return Path(file.name)

    def replace_ids(self, rows: pl.DataFrame, *id_columns: str) -> pl.DataFrame:
        """Return `rows` with `id_replacements` applied to `id_columns`."""
        for replacements, name in product(filter(len, self.id_replacements), id_columns):
            rows = rows.join(
                replacements,
                left_on=[DIRECTORY, name],
                right_on=[DIRECTORY, "id"],
                how="left",
                maintain_order="left",
            )
            rows = rows.with_columns(pl.coalesce("replacement", name).alias(name)).drop(
                "replacement"
            )
        return rows

    def record_format(self, name: str) -> None:
        """Add `name` to `formats`, unless it is there."""
        if name not in self.formats:
            self.formats.append(name)

    def record_unreadable_rows(self, location: SourceLocation) -> None:
        """Count the malformed and empty rows of a finished table. Many malformed are an error."""
        malformed_count = len(location.malformed_rows)
        max_count = max(ALLOWED_MALFORMED_COUNT, MAX_MALFORMED_FRACTION * location.row_count)
        if malformed_count > max_count:
            raise BotsiftError(
                f"{location.describe_row(location.malformed_rows[0])}: the first of "
                f"{malformed_count:,} malformed or truncated records among "
                f"{location.row_count:,}. At most {int(max_count):,} can be skipped."
            )
        skipped = {
            MALFORMED_REASON: location.malformed_rows,
            EMPTY_REASON: location.empty_rows,
            "unreadable dates, left missing": location.undated_rows,
        }
        for reason, row_numbers in skipped.items():
            if row_numbers:
                self.record_skip(reason, location.describe_row(min(row_numbers)), len(row_numbers))

    def record_skip(self, reason: str, first_location: str, count: int = 1) -> None:
        """Add `count` to the items that were skipped for `reason`."""
        self.skipped.setdefault(reason, SkipCount(0, first_location)).count += count

    def skip_table_rows(self, reason: str, rows: pl.DataFrame, location: SourceLocation) -> None:
        """Count `rows`, which are from the table at `location`, as skipped for `reason`."""
        if rows.height:
            self.record_skip(reason, location.describe_row(rows[ROW_NUMBER][0]), rows.height)

    def skip_collected_rows(self, reason: str, rows: pl.DataFrame) -> None:
        """Count `rows`, which have the provenance columns, as skipped for `reason`."""
        if rows.height:
            self.record_skip(reason, self.describe_first_row(rows), rows.height)

    def describe_first_row(self, rows: pl.DataFrame) -> str:
        """Return the location of the one of the collected `rows` that was read first."""
        order = (LOCATION_INDEX, ROW_NUMBER)
        location_index, row_number = rows.select(order).sort(order).row(0)
        return self._locations[int(location_index)].describe_row(row_number)


def load_post_chunk(chunk: PostChunk) -> pl.DataFrame:
    """Return the posts of `chunk`. A spilled chunk's file is deleted, so it loads only once."""
    if isinstance(chunk, pl.DataFrame):
        return chunk
    content = chunk.read_bytes()
    chunk.unlink()
    return pl.read_parquet(content)


def _deduplicate_authors(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """An author's record repeats with each post. Keep one row, with its latest `seen_at`."""
    rows = pl.concat(frames, how="diagonal")
    groups = rows.group_by(pl.exclude("seen_at", ROW_NUMBER, LOCATION_INDEX), maintain_order=True)
    return groups.agg(pl.col("seen_at").max(), pl.col(ROW_NUMBER, LOCATION_INDEX).first())
