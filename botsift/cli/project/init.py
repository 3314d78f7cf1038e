"""Create a DVC project with its own copy of the code, so that experiments version that too."""

import logging
from pathlib import Path

from botsift.cli.project.programs import run_git
from botsift.core.errors import BotsiftError

logger = logging.getLogger(__name__)

PACKAGE_DIRECTORY = Path(__file__).parents[2]
WHEEL_TEMPLATE_DIRECTORY = PACKAGE_DIRECTORY / "_template"
# A wheel has these in WHEEL_TEMPLATE_DIRECTORY; a checkout or a project, beside the package.
TEMPLATE = (
    ".dvc/config",
    ".dvc/.gitignore",
    ".dvcignore",
    ".gitignore",
    "CONTRIBUTING.md",
    "dvc.yaml",
    "params.yaml",
    "data/demo",
    "data/make_demo.py",
    "data/no-labels.csv",
    "data/raw/README.md",
    "docs",
    "models/README.md",
    "stages",
    "studies",
)
EXCLUDED_DIRECTORIES = frozenset({"__pycache__", WHEEL_TEMPLATE_DIRECTORY.name})
FALLBACK_GIT_AUTHOR = {"user.name": "botsift", "user.email": "botsift@localhost"}


def init_project(directory: Path) -> None:
    """Copy the template and the package into `directory`, and commit them to a new repository.

    Raise BotsiftError before writing anything if a file would be replaced.
    """
    source_files = _list_source_files()
    for relative_path in (Path(".git"), *source_files):
        if (directory / relative_path).exists(follow_symlinks=False):
            raise BotsiftError(
                f"{directory / relative_path} exists already, so nothing was written. "
                "Choose a new directory."
            )
    run_git("--version")  # fails before the first write if git is missing
    for relative_path, source in source_files.items():
        destination = directory / relative_path
        destination.parent.mkdir(parents=True, exist_ok=True)
        source.copy(destination)
    run_git("init", "--quiet", cwd=directory)
    run_git("add", "--", *TEMPLATE, PACKAGE_DIRECTORY.name, cwd=directory)
    _ensure_git_author(directory)
    run_git("commit", "--quiet", "--message", "Start a botsift project", cwd=directory)


def _list_source_files() -> dict[Path, Path]:
    """Return the file to copy for each path relative to a new project."""
    template_root = PACKAGE_DIRECTORY.parent
    if WHEEL_TEMPLATE_DIRECTORY.is_dir():
        template_root = WHEEL_TEMPLATE_DIRECTORY
    roots = dict.fromkeys(TEMPLATE, template_root)
    roots[PACKAGE_DIRECTORY.name] = PACKAGE_DIRECTORY.parent
    source_files = {}
    for name, root in roots.items():
        source = root / name
        for path in source.rglob("*") if source.is_dir() else [source]:
            relative_path = path.relative_to(root)
            if not path.is_dir() and EXCLUDED_DIRECTORIES.isdisjoint(relative_path.parts):
                source_files[relative_path] = path
    return source_files


def _ensure_git_author(directory: Path) -> None:
    """Configure an author if git has none, since DVC's experiments are commits too."""
    for key, value in FALLBACK_GIT_AUTHOR.items():
        if not run_git("config", "--default", "", key, cwd=directory).strip():
            run_git("config", key, value, cwd=directory)
            logger.warning("Git has no %s, so this project's is set to %s.", key, value)
