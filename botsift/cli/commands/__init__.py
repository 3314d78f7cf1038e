"""One module per subcommand: its docstring is its help, then EXAMPLE, `add_arguments` and `run`.

Each imports the library inside `run`, so that the command starts quickly.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

DATA_HELP = "a file, directory or archive in any known format"


def add_labels_argument(parser: ArgumentParser, purpose: str) -> None:
    """Add the repeatable --labels to `parser`. `purpose` starts its help."""
    parser.add_argument(
        "--labels",
        type=Path,
        action="append",
        metavar="FILE",
        help=f"{purpose}; repeat it, or quote a pattern with *, for several files",
    )


def add_model_arguments(parser: ArgumentParser) -> None:
    """Add the options of the commands that run a model to `parser`."""
    parser.add_argument(
        "--model", type=Path, metavar="DIR", help="a trained bundle (default: the built-in model)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--false-positive-rate",
        type=float,
        metavar="RATE",
        help='the fraction of humans that may be called "bot" (default: 0.01)',
    )
    parser.add_argument(
        "--rewrite",
        choices=("stored", "send", "skip"),
        help="for a model trained with an LLM: use stored rewrites only (default), "
        "send posts to the LLM, or use no rewrites",
    )
    parser.add_argument(
        "--rewrite-model",
        metavar="NAME",
        help="the LLM for new posts, if the one used in training is retired",
    )
    parser.add_argument(
        "--token-budget",
        type=int,
        metavar="N",
        help="the maximum number of tokens for --rewrite send (default: 200000)",
    )
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), help="default: auto")


def get_model_options(args: Namespace) -> dict[str, Any]:
    """Return the options that are set in `args`, as keywords of `score` and `evaluate`."""
    names = ("false_positive_rate", "rewrite", "rewrite_model", "token_budget", "device")
    return {name: value for name in names if (value := getattr(args, name)) is not None}
