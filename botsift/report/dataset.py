"""The text that `botsift inspect` prints."""

from botsift.ingest.summary import IngestSummary


def describe_dataset(summary: IngestSummary) -> str:
    """Return the format, counts, mapping, fields, unused columns and skipped rows of `summary`."""
    lines = [f"Format: {summary.format}", summary.describe_counts()]
    if summary.posts:
        lines.append(
            f"Of the posts: {summary.reposts:,} reposts, {summary.replies:,} replies, "
            f"{summary.dated_posts:,} dated"
        )
    if labelled_count := summary.bots + summary.humans:
        lines.append(f"{summary.bots / labelled_count:.0%} of the labelled are bots")
    sections = {
        "Platforms": summary.platforms,
        "Mapping (change it with --column FIELD=SOURCE)": _format_mapping(summary),
        "Sources": _format_counts(summary.sources),
        "Accounts with each field": _format_counts(summary.fields),
        "Columns not used": [
            f"{file}: {', '.join(columns)}" for file, columns in summary.unused_columns.items()
        ],
        "Skipped": summary.describe_skipped(),
    }
    for title, items in sections.items():
        if items:
            lines += [f"{title}:", *(f"  {item}" for item in items)]
    return "\n".join(map(_escape_control_characters, lines))


def _format_mapping(summary: IngestSummary) -> list[str]:
    """Files that have the same mapping are listed once, with the examples of the first."""
    files_by_mapping: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for file, columns in summary.mapping.items():
        sources = tuple((field, column.source) for field, column in columns.items())
        files_by_mapping.setdefault(sources, []).append(file)
    lines = []
    for file, *other_files in files_by_mapping.values():
        lines.append(f"{file} and {len(other_files):,} more" if other_files else file)
        for field, column in summary.mapping[file].items():
            examples = ", ".join(map(repr, column.examples)) or "empty"
            lines.append(f"  {field + '=' + column.source:<44} {column.origin:<8} {examples}")
    return lines


def _format_counts(counts: dict[str, int]) -> list[str]:
    return [f"{name}: {count:,}" for name, count in counts.items()]


def _escape_control_characters(line: str) -> str:
    """Names come from the user's files, and could hold terminal escape sequences."""
    return line if line.isprintable() else repr(line)[1:-1]
