"""The options of every command that reads data."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any


def add_data_arguments(parser: ArgumentParser) -> None:
    """Add --column, --platform and --profile to `parser`."""
    parser.add_argument(
        "--column",
        action="append",
        type=_parse_column,
        metavar="FIELD=SOURCE",
        help="read FIELD (account_id, text, created_at, account.bio, ...) from the header or "
        "dotted path SOURCE, or from none if SOURCE is empty; repeatable",
    )
    parser.add_argument("--platform", metavar="NAME", help="the platform of all accounts")
    parser.add_argument(
        "--profile", metavar="FILE", help="an export profile: a TOML file, or a built-in name"
    )


def get_data_options(args: Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `botsift.read` that `args` holds."""
    columns = dict(args.column) if args.column else None
    return {"columns": columns, "platform": args.platform, "profile": args.profile}


def _parse_column(option: str) -> tuple[str, str]:
    field, separator, source = option.partition("=")
    if not separator:
        raise ArgumentTypeError(f"{option!r} is not FIELD=SOURCE, such as text=Message")
    return field.strip(), source.strip()
