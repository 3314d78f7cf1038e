"""Run a set of variants as DVC experiments."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from botsift.core.errors import BotsiftError

EXAMPLE = "esa-fusion -S train.runs=5"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="a study in studies/, or the path of a study file")
    parser.add_argument(
        "-S",
        "--set-param",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="override a param for every variant (repeatable)",
    )
    parser.add_argument(
        "--skip",
        action="append",
        default=[],
        metavar="VARIANT",
        help="exclude a variant (repeatable)",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("metrics/studies"),
        metavar="DIR",
        help="the directory for the tables and figures (default: %(default)s)",
    )
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="only print what would be sent to an LLM; without a name, for params.yaml",
    )


def run(args: Namespace) -> None:
    from botsift.cli.project.study import plan_study, run_study
    from botsift.cli.project.study_file import nest_params
    from botsift.pipeline.dry_run import describe_pending_rewrites

    if not (args.name or args.dry_run):
        raise BotsiftError("Name a study, as in: botsift study esa-fusion")
    plan = plan_study(args.name, args.set_param, args.skip)
    if args.dry_run:
        for variant_name, params in plan.variants.items():
            print(f"{variant_name}: {describe_pending_rewrites(nest_params(params))}")
        print("Dry run: nothing was sent.")
        return
    markdown_path, *other_paths = run_study(plan, args.output)
    print(markdown_path.read_text(encoding="utf-8"))
    suffixes = ", ".join(path.suffix for path in other_paths)
    print(f"Wrote {markdown_path}, and the same as {suffixes}.")
