"""Download an openly published data set."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

EXAMPLE = "bot-repository"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name", help="cresci-2015, cresci-2017, fox8-23, bot-repository, or one of its archives"
    )
    parser.add_argument(
        "--into",
        type=Path,
        default=Path("data/raw"),
        metavar="DIR",
        help="download to DIR/NAME (default: %(default)s)",
    )
    parser.add_argument(
        "--mirror", metavar="URL", help="a server that has each data set's file at URL/NAME/FILE"
    )


def run(args: Namespace) -> None:
    from botsift.cli.project.fetch import fetch_dataset

    directory = fetch_dataset(args.name, args.into, args.mirror)
    print(f"Ready. To train on it: dvc exp run -S data.path={directory}")
