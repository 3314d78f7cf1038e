"""Measure a model on labelled accounts."""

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

EXAMPLE = "data/raw/gilani-2017 --model models/detector"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help=DATA_HELP)
    add_labels_argument(parser, "labels that override those in the data")
    add_data_arguments(parser)
    add_model_arguments(parser)


def run(args: Namespace) -> None:
    from botsift.api.model import evaluate
    from botsift.report.evaluation import describe_evaluation

    options = get_data_options(args) | get_model_options(args)
    metrics = evaluate(args.path, args.model, labels=args.labels, **options)
    print(json.dumps(metrics, indent=2) if args.json else describe_evaluation(metrics))
