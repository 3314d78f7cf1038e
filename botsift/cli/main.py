"""The `botsift` command."""

import argparse
from collections.abc import Sequence
from importlib import import_module

from botsift.runtime.process import configure_process, run_as_program

COMMANDS = ("score", "label", "groups", "inspect", "evaluate", "init", "fetch", "study", "cache")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "botsift",
        description="Find social bots, and say how sure that is. Train models with dvc repro.",
        epilog="example: botsift score export.jsonl -o scores.csv",
    )
    subparsers = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name in COMMANDS:
        command = import_module(f"botsift.cli.commands.{name}")
        subparser = subparsers.add_parser(
            name,
            help=command.__doc__,
            description=command.__doc__,
            epilog=f"example:\n  botsift {name} {command.EXAMPLE}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        subparser.set_defaults(run=command.run)
        command.add_arguments(subparser)
    return parser


@run_as_program()
def run_command(argv: Sequence[str] | None = None) -> None:
    """Run the subcommand in `argv`, by default this process's arguments."""
    arguments = build_parser().parse_args(argv)
    arguments.run(arguments)


def main(argv: Sequence[str] | None = None) -> None:
    """The console script. With `argv` it runs inside another program, which it leaves unchanged."""
    if argv is None:
        configure_process()
    run_command(argv)
