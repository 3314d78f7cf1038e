"""Find the accounts that act together. It needs no model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from botsift.cli.commands import DATA_HELP
from botsift.cli.commands.data_options import add_data_arguments, get_data_options

EXAMPLE = "export.jsonl -o groups.csv --pairs pairs.graphml"


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("path", type=Path, help=DATA_HELP)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help=".csv, .parquet or .jsonl"
    )
    parser.add_argument(
        "--pairs",
        type=Path,
        metavar="FILE",
        help="also write every pair within the window, significant or not: a table, or .graphml",
    )
    parser.add_argument(
        "--evidence",
        type=Path,
        metavar="FILE",
        help="also write the timestamped posts behind each claim, as a table",
    )
    parser.add_argument(
        "--window",
        type=float,
        metavar="SECONDS",
        help="the longest time between two posts that count as simultaneous "
        "(default: several time scales, and 60 for --pairs)",
    )
    add_data_arguments(parser)


def run(args: Namespace) -> None:
    """Write the groups and any evidence and pairs, and then print the summary."""
    from botsift.api.groups import groups as find_groups
    from botsift.coordination.detection import check_window
    from botsift.core.outputs import TABLE_SUFFIXES, check_distinct_outputs, check_output
    from botsift.report.groups import PAIRS_SUFFIXES

    check_window(args.window)
    check_output(args.output, TABLE_SUFFIXES, [args.path])
    if args.pairs:
        check_output(args.pairs, PAIRS_SUFFIXES, [args.path])
    if args.evidence:
        check_output(args.evidence, TABLE_SUFFIXES, [args.path])
    check_distinct_outputs(args.output, args.pairs, args.evidence)

    groups = find_groups(args.path, window=args.window, **get_data_options(args))
    groups.write(args.output)
    lines = [*groups.summary, f"Wrote {args.output}."]
    if args.evidence:
        groups.write_posts(args.evidence)
        lines.append(f"Wrote {groups.posts.height:,} rows of evidence to {args.evidence}.")
    try:
        if args.pairs:
            pair_count = groups.write_pairs(args.pairs)
            lines.append(f"Wrote {pair_count:,} pairs to {args.pairs}.")
    finally:  # the groups are valid even if there are too many pairs to list
        print(*lines, sep="\n")
