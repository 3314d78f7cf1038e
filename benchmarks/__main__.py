"""python -m benchmarks NAME [--json]: time a stage against its reference and its peers."""

import argparse
import importlib
import json
import os
import platform
from pathlib import Path

from benchmarks.measure import Options, Result
from botsift.core.errors import BotsiftError
from botsift.core.files import create_private_directory
from botsift.runtime.process import configure_process, run_as_program

# Each is a module of this package with a function `run(options)`.
BENCHMARKS = (
    "embed",
    "train",
    "score",
    "groups",
    "labelling",
    "rewrite",
    "emoji",
    "sentiment",
    "scale",
    "busy",
    "cache",
)
DIGITS = 5


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog="example: python -m benchmarks emoji --json",
    )
    parser.add_argument("name", choices=BENCHMARKS)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--data", type=Path, help="a data set to use instead of synthetic data")
    parser.add_argument("--scale", type=float, default=1, help="a factor for the input's size")
    parser.add_argument("--encoder", help="for embed: a Hugging Face name or a directory")
    return parser


def run_benchmark(name: str, options: Options) -> Result:
    """Return the result of the benchmark `name` on an empty cache, with the machine's details."""
    # This imports NumPy, so it must follow `configure_process`.
    from joblib import cpu_count

    with create_private_directory() as cache_directory:
        os.environ["BOTSIFT_CACHE"] = str(cache_directory)
        try:
            result: Result = importlib.import_module(f"benchmarks.{name}").run(options)
        except ModuleNotFoundError as error:
            raise BotsiftError(
                f"The benchmark {name} needs the module {error.name}. "
                "Install the peers with: pip install -e '.[benchmarks]'"
            ) from error
    result.setdefault("threads", int(os.environ.get("OMP_NUM_THREADS") or cpu_count()))
    result["machine"] = f"{platform.machine()}, {os.cpu_count()} cores"
    return {
        key: round(value, DIGITS) if isinstance(value, float) else value
        for key, value in result.items()
    }


@run_as_program()
def main() -> None:
    configure_process()
    args = build_parser().parse_args()
    result = run_benchmark(args.name, Options(args.data, args.scale, args.encoder))
    if args.json:
        print(json.dumps(result))
    else:
        print("\n".join(f"{key}: {value}" for key, value in result.items()))


if __name__ == "__main__":
    main()
