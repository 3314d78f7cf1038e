"""Show or clear the per-text caches in BOTSIFT_CACHE."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from botsift.core.errors import BotsiftError

EXAMPLE = "clear"


def add_arguments(parser: ArgumentParser) -> None:
    """Add this command's arguments to `parser`."""
    parser.add_argument(
        "action", nargs="?", choices=("show", "clear"), default="show", help="default: show"
    )
    parser.add_argument(
        "namespaces",
        nargs="*",
        metavar="NAMESPACE",
        help="embeddings, accounts, checks or rewrites (default: all but the rewrites, which may "
        "have been paid for)",
    )


def run(args: Namespace) -> None:
    """Perform `args.action` on the cache directory."""
    if args.action == "clear":
        _clear_caches(args.namespaces)
    elif args.namespaces:
        raise BotsiftError("Only clear takes a NAMESPACE, as in: botsift cache clear embeddings")
    else:
        _show_caches()


def _clear_caches(namespaces: Sequence[str]) -> None:
    from botsift.text import cache_admin
    from botsift.text.llm.store import REWRITE_NAMESPACE

    namespaces = namespaces or cache_admin.REBUILDABLE_NAMESPACES
    freed_bytes = cache_admin.delete_cache_files(namespaces)
    message = f"Cleared {', '.join(namespaces)}: {_format_size(freed_bytes)} freed."
    if cache_admin.list_cache_files([REWRITE_NAMESPACE]):
        message += " The rewrites are kept."
    print(message)


def _show_caches() -> None:
    from botsift.text import cache_admin
    from botsift.text.cache import get_cache_directory, get_size_limit_gb

    limit_gb = get_size_limit_gb()
    paths = cache_admin.list_cache_files(cache_admin.NAMESPACES)
    sizes = {path: path.stat().st_size for path in paths}
    print(f"{_format_size(sum(sizes.values())):>10} in {get_cache_directory()}")
    for path, size in sizes.items():
        print(f"{_format_size(size):>10}  {path.parent.name:<10}  {_describe_contents(path)}")
    print(f"A file evicts its oldest entries at {limit_gb:g} GB. Rewrites are never evicted.")


def _describe_contents(path: Path) -> str:
    import sqlite3

    from botsift.text.cache_admin import read_cache_summary

    try:
        entry_count, config = read_cache_summary(path)
    except (sqlite3.DatabaseError, ValueError) as error:
        return f"{path.name} cannot be read: {error}"
    description = f"{entry_count:>10,} entries  {config.get('model')}"
    if variant := config.get("precision") or config.get("backend"):
        description += f" ({variant})"
    return description


def _format_size(byte_count: int) -> str:
    return f"{byte_count / 1e6:,.1f} MB"
