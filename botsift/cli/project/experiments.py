"""Run a DVC experiment in a temporary copy of the project, and read its metrics."""

import json
import re
from pathlib import Path

from botsift.cli.project.programs import run_dvc, run_git
from botsift.cli.project.study_file import DATA_KEYS, PATH_KEYS, Params


def run_experiment(name: str, params: Params, current_params: Params) -> bool:
    """Run the pipeline up to `evaluate` as the experiment `name`. Return whether it succeeded.

    Args:
        name: The experiment's name. An earlier experiment of that name is replaced.
        params: All of the experiment's params, flattened.
        current_params: The flattened contents of params.yaml.
    """
    options = []
    for override in build_overrides(params | _resolve_untracked_paths(params), current_params):
        options += ["-S", override]
    for ref in _list_refs(name):  # DVC refuses to reuse a name
        run_git("update-ref", "-d", ref)
    return run_dvc("exp", "run", "--temp", "--name", name, *options, "evaluate")


def read_metrics_file(experiment_name: str, file_name: str) -> str:
    """Return the text of metrics/`file_name` in the experiment `experiment_name`."""
    # DVC records no experiment for a run that changes nothing; its metrics are then HEAD's.
    [revision] = _list_refs(experiment_name) or ["HEAD"]
    return run_git("show", f"{revision}:./metrics/{file_name}")


def build_overrides(params: Params, current_params: Params) -> list[str]:
    """Return the arguments of `dvc exp run -S` that change `current_params` to `params`."""
    overrides = []
    for key, value in params.items():
        if value == current_params[key]:
            continue
        if isinstance(value, dict):
            # A plain assignment would merge into the old mapping, and reject new keys.
            overrides += [f"~{key}", f"+{key}={format_param_value(value)}"]
        else:
            overrides.append(f"{key}={format_param_value(value)}")
    return overrides


def format_param_value(value: object) -> str:
    """Return `value` in Hydra's override grammar, which `dvc exp run -S` parses."""
    match value:
        case str():
            # Backslashes are escapes only before a quote, including the closing one.
            escaped = re.sub(r"(\\+)(?='|\Z)", r"\1\1", value).replace("'", "\\'")
            return f"'{escaped}'"
        case dict():
            items = (f"{key}:{format_param_value(item)}" for key, item in value.items())
            return "{" + ",".join(items) + "}"
        case list():
            return "[" + ",".join(map(format_param_value, value)) + "]"
    return json.dumps(value, default=str)  # YAML parses a revision like 2024-06-01 as a date


def _resolve_untracked_paths(params: Params) -> Params:
    """Return the absolute path for each path param that the temporary copy would lack."""
    tracked_files = {Path(name) for name in run_git("ls-files", "-z").split("\0")}
    absolute_paths = {}
    for key in PATH_KEYS:
        path = Path(str(params[key]))
        if not path.exists():
            continue
        if key not in DATA_KEYS or not _is_tracked(path, tracked_files):
            absolute_paths[key] = str(path.resolve())
    return absolute_paths


def _is_tracked(root: Path, tracked_files: set[Path]) -> bool:
    paths = root.rglob("*") if root.is_dir() else [root]
    return all(path in tracked_files for path in paths if path.is_file())


def _list_refs(experiment_name: str) -> list[str]:
    """Return the git ref of HEAD's experiment `experiment_name`, or an empty list."""
    head = run_git("rev-parse", "HEAD").strip()
    pattern = f"refs/exps/{head[:2]}/{head[2:]}/{experiment_name}"
    return run_git("for-each-ref", "--format=%(refname)", pattern).split()
