"""python -m botsift.cli.project.builtin SOURCES: retrain the built-in model with the pipeline."""

import argparse
import json
from collections.abc import Collection
from pathlib import Path

from botsift.cli.project.catalog import BOT_REPOSITORY_PAGE, DOWNLOADS
from botsift.cli.project.experiments import format_param_value
from botsift.cli.project.init import init_project
from botsift.cli.project.programs import run_dvc
from botsift.core.errors import BotsiftError
from botsift.core.files import create_private_directory, write_atomically
from botsift.report.markup import render_markdown_table
from botsift.runtime.process import configure_process, run_as_program

PARAMS = {"model.name": "general", "split.scheme": "source", "train.runs": 1}
# By source: who collected and labelled it, and where it is published.
CREDITS = {
    **{name: (download.authors, download.page) for name, download in DOWNLOADS.items()},
    "caverlee-2011": ("Lee, Eoff and Caverlee", BOT_REPOSITORY_PAGE),
    "varol-2017": ("Varol et al.", BOT_REPOSITORY_PAGE),
    "kaggle-2020": (
        "Martín Gutiérrez",
        "https://www.kaggle.com/datasets/davidmartngutirrez/twitter-bots-accounts",
    ),
    "mastodon-2024": (
        "Amirkia (MIT licence); the label is the account's own bot flag",
        "https://github.com/amirkiarafiei/Mastodon_Echo_Chambers",
    ),
    "twibot-22-experts": (
        "Feng et al. (MIT licence); three experts' votes in their annotation study",
        "https://github.com/LuoUndergradXJTU/TwiBot-22",
    ),
    "reddit-2026": (
        "batrnak (MIT licence); banned accounts that r/BotBouncer flagged, and verified users",
        "https://github.com/batrnak/Reddit-Bot-Detection-Dataset",
    ),
    "github-2020": (
        "Golzadeh et al. (BoDeGHa), joined to comments by a third party; no licence stated",
        "https://github.com/mehdigolzadeh/BoDeGHa",
    ),
    "tweepfake-2020": (
        "Fagni et al.; no licence stated",
        "https://github.com/tizfa/tweepfake_deepfake_text_detection",
    ),
}
TERMS = (
    "**For research use only.** Several of these sources are released for research purposes alone, "
    "and those terms pass to this model; botsift's MIT licence covers its code. Cite the sources "
    "when you publish results. The bundle holds numbers only: words are hashed, and no weight "
    "rests on fewer than 20 accounts."
)


def render_credits(sources: Collection[str]) -> str:
    """Return the model card's section that credits each of `sources` and states the terms."""
    if uncredited := sorted(set(sources) - CREDITS.keys()):
        raise BotsiftError(f"Add {', '.join(uncredited)} to CREDITS in {__file__} first.")
    rows = [[source, *CREDITS[source]] for source in sources]
    table = render_markdown_table(["source", "collected and labelled by", "published at"], rows)
    return f"\n## Credits and terms\n\n{table}\n\n{TERMS}\n"


def rebuild_builtin_model(sources_directory: Path) -> None:
    """Train on `sources_directory` in a temporary project, and replace the built-in bundle."""
    # This imports NumPy, so it must follow `configure_process`.
    from botsift.bundle.store import BUILT_IN, CARD, MANIFEST

    params = PARAMS | {"data.path": str(sources_directory.absolute())}
    options = [f"-S{key}={format_param_value(value)}" for key, value in params.items()]
    with create_private_directory() as project_directory:
        init_project(project_directory)
        if not run_dvc("exp", "run", "train", *options, cwd=project_directory):
            raise BotsiftError("The pipeline failed, so the built-in model is unchanged.")
        bundle_directory = project_directory / "models/detector"
        manifest = json.loads((bundle_directory / MANIFEST).read_bytes())
        if "unknown" in manifest["data"]["platforms"]:
            raise BotsiftError("A source's platform is unknown: add a platform column to it.")
        with (bundle_directory / CARD).open("a", encoding="utf-8") as card:
            card.write(render_credits(manifest["data"]["sources"]))
        with write_atomically(BUILT_IN) as temporary_path:
            bundle_directory.copy(temporary_path)


@run_as_program()
def main() -> None:
    configure_process()
    parser = argparse.ArgumentParser("python -m botsift.cli.project.builtin", description=__doc__)
    parser.add_argument(
        "sources", type=Path, help="a directory with one subdirectory or archive per source"
    )
    rebuild_builtin_model(parser.parse_args().sources)


if __name__ == "__main__":
    main()
