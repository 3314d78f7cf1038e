"""Run git and DVC as subprocesses."""

import os
import subprocess
import sys
from pathlib import Path

from botsift.core.errors import BotsiftError


def run_git(*arguments: str, cwd: Path | None = None) -> str:
    """Return the standard output of git with `arguments`. Raise BotsiftError if it fails."""
    process = subprocess.run(["git", *arguments], cwd=cwd, capture_output=True, encoding="utf-8")
    if process.returncode:
        raise BotsiftError(f"git {arguments[0]} failed: {process.stderr.strip()}")
    return process.stdout


def run_dvc(*arguments: str, cwd: Path | None = None) -> bool:
    """Run DVC with `arguments`, and return whether it succeeded."""
    command = [sys.executable, "-m", "dvc", *arguments]
    return subprocess.run(command, cwd=cwd, env=build_stage_environment()).returncode == 0


def build_stage_environment() -> dict[str, str]:
    """Return the environment with this interpreter first on PATH, where stages find `python`."""
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    return os.environ | {"PATH": search_path}
