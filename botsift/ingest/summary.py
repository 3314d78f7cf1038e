"""What was read from a data set, and what was not. The field names are the keys of summary.json."""

from dataclasses import dataclass


@dataclass
class SkipCount:
    """How many rows or files were skipped for one reason."""

    count: int
    first: str  # the location of the first


@dataclass(frozen=True)
class MappedColumn:
    """Where one field of one table was read from."""

    source: str  # a header or a dotted path
    origin: str  # user, profile, alias, pattern or values
    examples: list[str]


@dataclass(frozen=True)
class IngestSummary:
    """The counts of an ingested data set."""

    name: str
    format: str
    accounts: int
    bots: int
    humans: int
    posts: int
    reposts: int
    replies: int
    dated_posts: int
    edges: int
    sources: dict[str, int]
    platforms: list[str]
    fields: dict[str, int]  # the number of accounts with a value, for each field that any has
    mapping: dict[str, dict[str, MappedColumn]]  # by file, then by the field's name in --column
    unused_columns: dict[str, list[str]]  # by file
    skipped: dict[str, SkipCount]  # by reason
    warnings: list[str]  # `ingest_dataset` logs them

    def describe_counts(self) -> str:
        """Return the numbers of accounts, labels, posts and edges as one line for a log."""
        labelled = f"labelled: {self.bots:,} bots, {self.humans:,} humans"
        labels = labelled if self.bots or self.humans else "none labelled"
        return f"{self.accounts:,} accounts ({labels}), {self.posts:,} posts, {self.edges:,} edges"

    def describe_skipped(self) -> list[str]:
        """Return one line for a log per reason in `skipped`."""
        return [
            f"{skipped.count:,} {reason} (first: {skipped.first})"
            for reason, skipped in self.skipped.items()
        ]
