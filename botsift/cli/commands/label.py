"""Draw a random sample of accounts for you to label."""

import re
import shlex
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from botsift.cli.commands import DATA_HELP, add_labels_argument
from botsift.cli.commands.data_options import add_data_arguments, get_data_options

EXAMPLE = "export.jsonl -o sample.html"


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("path", type=Path, help=DATA_HELP)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help=".html for a page that opens offline, or .csv for a spreadsheet",
    )
    parser.add_argument(
        "-n", type=int, default=100, help="the number of new accounts (default: 100)"
    )
    add_labels_argument(parser, "your labels so far: offer their conflicts and a further batch")
    parser.add_argument("--seed", type=int, help="the random seed of the sample (default: 0)")
    parser.add_argument(
        "--part",
        type=_parse_part,
        default=(1, 1),
        metavar="K/N",
        help="split the new accounts between N coders, and write part K",
    )
    parser.add_argument(
        "--overlap",
        type=_parse_count,
        default=0,
        metavar="N",
        help="put the first N new accounts in every --part, to measure agreement (default: 0)",
    )
    add_data_arguments(parser)


def run(args: Namespace) -> None:
    """Write the sample, and then print the next step."""
    from botsift.api.dataset import read
    from botsift.api.groups import groups
    from botsift.labelling.labels_file import expand_label_paths, read_labels
    from botsift.labelling.sample import Part, build_sample
    from botsift.report.labelling_page import PageContext, get_labels_file_pattern
    from botsift.report.sample import check_sample_path, describe_sample, is_page_path, write_sample

    label_paths = expand_label_paths(args.labels or ())
    inputs = [args.path, *label_paths]
    check_sample_path(args.output, inputs)
    dataset = read(args.path, **get_data_options(args))
    labels = read_labels(label_paths, dataset.tables) if label_paths else None
    part_index, part_count = args.part
    part = Part(part_index, part_count, args.overlap)
    sample = build_sample(dataset.tables, args.n, labels, args.seed, part)

    command = _build_score_command(args)
    if is_page_path(args.output):
        context = PageContext(shlex.join(command), groups(dataset))
        instruction = "Open it in a browser, label them, save, and move the saved files here"
        labels_file = get_labels_file_pattern(args.output)
    else:
        context = None
        instruction = "Fill its label column from the top with bot, human or unsure"
        labels_file = str(args.output)
    write_sample(sample, args.output, inputs, context)

    print(f"Wrote {args.output}: {describe_sample(sample, dataset.accounts.height)}.")
    print(f"{instruction}. Then{', with --labels for each other part' if part.count > 1 else ''}:")
    print(f"  {shlex.join([*command, '--labels', labels_file, '-o', 'scores.csv'])}")


def _build_score_command(args: Namespace) -> list[str]:
    """Return the start of a `botsift score` command that reads the input as `args` do."""
    command = ["botsift", "score", str(args.path)]
    for field, source in args.column or ():
        command += ["--column", f"{field}={source}"]
    for option, value in (("--platform", args.platform), ("--profile", args.profile)):
        if value:
            command += [option, value]
    # The earlier files stay in the command, so that a later correction in them counts.
    for path in args.labels or ():
        command += ["--labels", str(path)]
    return command


def _parse_part(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not (match and 1 <= int(match[1]) <= int(match[2])):
        raise ArgumentTypeError(f"expected K/N with K from 1 to N, such as 1/2, not {text!r}")
    return int(match[1]), int(match[2])


def _parse_count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"expected an integer of at least 0, not {text!r}")
    return int(text)
