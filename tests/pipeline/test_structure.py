"""dvc.yaml, params.yaml, the studies and the imports agree with each other."""

import re
from pathlib import Path

import pytest
from imports import ROOT, collect_code_dependencies, read_imported_names
from ruamel.yaml import YAML

from botsift.cli.project.study_file import flatten_params, load_study, nest_params
from botsift.core.settings import validate_settings
from botsift.detectors.base import TrainSettings
from botsift.detectors.registry import make_detector
from botsift.features.steps import STEPS
from botsift.pipeline.defaults import get_default_params
from botsift.text.encoder.settings import EmbedSettings
from botsift.text.llm.settings import RewriteSettings
from botsift.training.splits import SplitSettings

STAGES = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
PARAMS = YAML(typ="safe").load(ROOT / "params.yaml")
STUDY_PATHS = sorted({*(ROOT / "studies").iterdir()} - {ROOT / "studies/llms.yaml"})
SETTINGS_CLASSES = {
    "rewrite": RewriteSettings,
    "embed": EmbedSettings,
    "split": SplitSettings,
    "train": TrainSettings,
}
UNTRACKED_PARAMS = {
    "device",
    "engine",
    *(f"rewrite.{key}" for key in ("token_budget", "dry_run", "concurrency", "timeout", "retries")),
}
# A package may import only those before it.
PACKAGE_ORDER = [
    *("core", "runtime", "io", "ingest", "text", "features", "networks", "detectors"),
    *("evaluation", "decision", "bundle", "training", "coordination", "labelling"),
    *("pipeline", "report", "api", "cli"),
]


def list_tracked_code(stage):
    """Return the Python files under the deps of `stage`."""
    dependencies = [ROOT / dependency for dependency in STAGES[stage]["deps"]]
    paths = (path for root in dependencies for path in [root, *root.rglob("*")])
    return {
        path.relative_to(ROOT)
        for path in paths
        if path.suffix == ".py" and path.name != "__init__.py"
    }


@pytest.mark.parametrize("stage", STAGES)
def test_stage_deps_equal_imported_code(stage):
    assert STAGES[stage]["cmd"] == f"python -m stages.{stage}"
    imported = collect_code_dependencies(ROOT / f"stages/{stage}.py")
    assert imported - list_tracked_code(stage) == set(), "add these to the stage's deps"
    assert list_tracked_code(stage) - imported == set(), "remove these from the stage's deps"


@pytest.mark.parametrize("name", STEPS)
def test_feature_step_has_stage_with_required_inputs(name):
    dependencies = STAGES[name]["deps"]
    assert f"data/plan/{name}.json" in dependencies
    assert ("data/rewrite/posts.parquet" in dependencies) == bool(STEPS[name].changed_text_columns)
    assert f"data/features/{name}.parquet" in STAGES["train"]["deps"]


@pytest.mark.parametrize("name", STEPS)
def test_feature_step_code_is_tracked_by_no_other_step(name):
    path = Path(f"botsift/features/{name}.py")
    assert [stage for stage in STEPS if path in list_tracked_code(stage)] == [name]


def test_params_are_tracked_unless_result_is_unaffected():
    tracked = {key for stage in STAGES.values() for key in stage.get("params", ())}
    untracked = {
        key for key in flatten_params(PARAMS) if tracked.isdisjoint([key, key.split(".")[0]])
    }
    assert untracked == UNTRACKED_PARAMS


def test_params_have_comments_and_equal_code_defaults():
    lines = (ROOT / "params.yaml").read_text().splitlines()
    assert sum(bool(re.match(r" *\w+:.*  # \S", line)) for line in lines) == len(
        flatten_params(PARAMS)
    )
    assert flatten_params(PARAMS).items() <= flatten_params(get_default_params()).items()


@pytest.mark.parametrize("path", STUDY_PATHS, ids=lambda path: path.stem)
def test_study_variants_are_valid_and_distinct(path):
    _, study = load_study(str(path))
    variants = [
        (variant.llm, flatten_params(PARAMS) | study.set | variant.set)
        for variant in study.variants
    ]
    assert len(set(map(str, variants))) == len(variants)
    for _, flat_params in variants:
        assert flat_params.keys() == flatten_params(PARAMS).keys()
        params = nest_params(flat_params)
        make_detector(params["model"]["name"], params, "cpu")
        for block, settings_class in SETTINGS_CLASSES.items():
            validate_settings(settings_class, params[block], block)


@pytest.mark.parametrize("package", PACKAGE_ORDER)
def test_package_imports_only_lower_packages(package):
    allowed = PACKAGE_ORDER[: PACKAGE_ORDER.index(package) + 1]
    paths = list((ROOT / "botsift" / package).rglob("*.py"))
    assert paths
    for path in paths:
        for name in read_imported_names(path):
            top_level, _, rest = name.partition(".")
            assert top_level not in ("stages", "dvc", "pickle"), path
            assert top_level != "botsift" or rest.partition(".")[0] in ("", *allowed), (path, name)


def test_package_order_lists_all_packages():
    packages = {path.parent.name for path in (ROOT / "botsift").glob("*/__init__.py")}
    assert packages == set(PACKAGE_ORDER)
