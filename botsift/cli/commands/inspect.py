"""Show what botsift reads in your data."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from botsift.cli.commands import DATA_HELP
from botsift.cli.commands.data_options import add_data_arguments, get_data_options

EXAMPLE = "export.jsonl --labels labels.csv"


def add_arguments(parser: ArgumentParser) -> None:
    """Add the options of `botsift inspect` to `parser`."""
    parser.add_argument("path", type=Path, help=DATA_HELP)
    parser.add_argument(
        "--labels", type=Path, metavar="FILE", help="labels or splits that override the data's"
    )
    add_data_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: Namespace) -> None:
    """Print the summary of the data at `args.path`."""
    from botsift.core.settings import validate_settings
    from botsift.ingest.dataset import inspect_dataset
    from botsift.ingest.options import MappingOptions
    from botsift.report.dataset import describe_dataset

    options = validate_settings(MappingOptions, get_data_options(args), "")
    summary = inspect_dataset(args.path, args.labels, options)
    print(json.dumps(asdict(summary), indent=2) if args.json else describe_dataset(summary))
