"""Create a DVC project with the synthetic demo."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

EXAMPLE = "my-project"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "directory", type=Path, help="the project's directory; no file in it is overwritten"
    )


def run(args: Namespace) -> None:
    from botsift.cli.project.init import init_project

    init_project(args.directory)
    print(
        f"Created a project in {args.directory}. "
        "To train on the synthetic demo, run there: dvc repro"
    )
