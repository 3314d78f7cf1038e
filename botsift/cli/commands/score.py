"""Score each account's probability of being a bot, with a verdict and reasons."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from botsift.cli.commands import (
    DATA_HELP,
    add_labels_argument,
    add_model_arguments,
    get_model_options,
)
from botsift.cli.commands.data_options import add_data_arguments, get_data_options

EXAMPLE = "export.jsonl -o scores.csv --report scores.html"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help=DATA_HELP)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help=".csv, .parquet or .jsonl"
    )
    parser.add_argument(
        "--report", type=Path, metavar="FILE.html", help="also write a page that opens offline"
    )
    add_labels_argument(parser, "adapt the model to your labels, as from botsift label")
    add_data_arguments(parser)
    add_model_arguments(parser)


def run(args: Namespace) -> None:
    from botsift.api.model import score
    from botsift.bundle.store import BUILT_IN
    from botsift.core.outputs import (
        HTML_SUFFIXES,
        TABLE_SUFFIXES,
        check_distinct_outputs,
        check_output,
    )
    from botsift.labelling.labels_file import expand_label_paths

    input_paths = (args.path, *expand_label_paths(args.labels or ()), args.model or BUILT_IN)
    check_output(args.output, TABLE_SUFFIXES, input_paths)
    if args.report:
        check_output(args.report, HTML_SUFFIXES, input_paths)
    check_distinct_outputs(args.output, args.report)

    options = get_data_options(args) | get_model_options(args)
    scores = score(args.path, args.model, labels=args.labels, **options)
    scores.write(args.output)  # first, so that the scores survive a failure of the report
    if args.report:
        scores.write_report(args.report)

    if args.json:
        print(json.dumps(scores.as_json(), indent=2))
    else:
        written_paths = f"{args.output} and {args.report}" if args.report else args.output
        print(*scores.summary, f"Wrote {written_paths}.", sep="\n")
