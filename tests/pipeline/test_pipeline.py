"""The pipeline under real DVC."""

import json
import shutil

import polars as pl
import pytest
from conftest import DEMO, run, set_params
from imports import ROOT
from ruamel.yaml import YAML

from botsift.features.steps import STEPS


@pytest.fixture
def project_copy(project, tmp_path):
    return shutil.copytree(project, tmp_path / "copy")


def list_executed_stages(process):
    return [
        line.split("'")[1]
        for line in process.stdout.splitlines()
        if line.startswith("Running stage")
    ]


def test_second_repro_runs_nothing_and_git_holds_no_account(project):
    assert list_executed_stages(run("dvc", "repro", cwd=project)) == []
    files = run("git", "grep", "--files-with-matches", "demo00", cwd=project).stdout.split()
    assert {name.rpartition("/")[0] for name in files} <= {"data/demo", "docs"}


def test_ablation_reruns_only_training_and_changes_metrics(project_copy):
    process = run("dvc", "exp", "run", "-S", "esa_botrgcn.fusion=concat", cwd=project_copy)
    assert list_executed_stages(process) == ["train", "evaluate", "report"]
    diff = json.loads(run("dvc", "metrics", "diff", "--json", cwd=project_copy).stdout)
    assert any(metric["diff"] for metric in diff["metrics/test.json"].values())
    plots = json.loads(run("dvc", "plots", "diff", "--json", cwd=project_copy).stdout)
    assert "errors" not in plots
    assert len(plots["data"]) == 5


def test_forest_skips_embedding_and_paid_rewrites(project_copy):
    # A dry run stops the rewrite stage if it has any post to send.
    overrides = (
        "model.name=forest",
        "embed.model=no/such-encoder",
        "rewrite.backend=openai",
        "rewrite.dry_run=true",
    )
    run(
        "dvc",
        "exp",
        "run",
        *(f"-S{override}" for override in overrides),
        "evaluate",
        cwd=project_copy,
    )
    record = json.loads((project_copy / "metrics/record.json").read_bytes())
    assert (record["encoder"], record["rewrite"]) == (None, "none")
    for step in ("embed", "sentiment", "activity", "dna"):
        assert pl.read_parquet(project_copy / f"data/features/{step}.parquet").is_empty()


def append_comment(path):
    path.write_text(path.read_text(encoding="utf-8") + "# A comment.\n", encoding="utf-8")


def test_editing_runtime_code_reruns_nothing(project_copy):
    for path in (project_copy / "botsift/runtime").glob("*.py"):
        append_comment(path)
    assert json.loads(run("dvc", "status", "--json", cwd=project_copy).stdout) == {}


def test_editing_profile_step_reruns_no_other_feature_step(project_copy):
    append_comment(project_copy / "botsift/features/profile.py")
    executed = list_executed_stages(run("dvc", "repro", *STEPS, cwd=project_copy))
    assert [stage for stage in executed if stage in STEPS] == ["profile"]


def test_experiment_commits_no_data_from_any_directory(project_copy):
    shutil.copytree(DEMO, project_copy / "mine")
    run("dvc", "exp", "run", "-S", "data.path=mine", "ingest", cwd=project_copy)
    committed = run("git", "log", "--all", "--name-only", cwd=project_copy).stdout
    assert "refs/exps" in run("git", "for-each-ref", cwd=project_copy).stdout
    assert "mine/" not in committed


def test_equal_inputs_give_byte_identical_outputs(project, project_copy):
    run("dvc", "repro", "--force", "evaluate", cwd=project_copy)
    assert (project_copy / "dvc.lock").read_text() == (project / "dvc.lock").read_text()


@pytest.mark.parametrize(
    ("stage", "params", "message"),
    [
        ("ingest", {"data.path": "nowhere"}, "nowhere does not exist"),
        ("ingest", {"data.path": "params.yaml"}, "params.yaml"),
        (
            "ingest",
            {"data.max_posts": 0},
            "data.max_posts is 0: it must be greater than 0, or it must be 'all'",
        ),
        (
            "split",
            {"split.ratios": [0.5, 0.2, 0.2]},
            "split.ratios: the three",
        ),
        (
            "rewrite",
            {"rewrite.base_url": "http://me:secret@localhost/v1"},
            "rewrite.base_url: it must hold no key",
        ),
        (
            "train",
            {"esa_botrgcn.fusoin": "concat"},
            "esa_botrgcn.fusoin is not a parameter. Did you mean fusion?",
        ),
    ],
)
def test_invalid_param_gives_one_line_error(project_copy, stage, params, message):
    set_params(project_copy, params)
    process = run("python", "-m", f"stages.{stage}", cwd=project_copy, check=False)
    assert process.returncode == 1
    (line,) = process.stderr.splitlines()
    assert message in line
    assert "secret" not in line


STUDY = """
title: Trees
quoted: a table.
set: {model.name: forest}
variants:
  - {name: with an LLM, llm: gpt-4}
  - {name: many, published: {Elsewhere: "99.9"}}
  - {name: few, set: {forest.trees: %d}}
"""


def test_study_on_ignored_data_names_failed_variant_and_resumes(project_copy):
    shutil.copytree(DEMO, project_copy / "data/raw/my data")
    before = (project_copy / "params.yaml").read_bytes()
    command = ("botsift", "study", "mine", "-S", "data.path=data/raw/my data")
    (project_copy / "studies/mine.yaml").write_text(STUDY % 0)
    failed = run(*command, cwd=project_copy, check=False)
    assert failed.returncode == 1
    assert "failed at its variant 'few'" in failed.stderr
    assert not (project_copy / "metrics/studies").exists()

    (project_copy / "studies/mine.yaml").write_text(STUDY % 2)
    assert list_executed_stages(run(*command, cwd=project_copy)).count("train") == 1
    table = (project_copy / "metrics/studies/mine.md").read_text(encoding="utf-8")
    for expected in (
        "synthetic",
        "| many |",
        "| few |",
        "Elsewhere (quoted)",
        "data.path='data/raw/my data'",
        "Those of few: forest.trees=2.",
    ):
        assert expected in table
    assert (project_copy / "metrics/studies/mine.png").stat().st_size > 5000
    assert (project_copy / "params.yaml").read_bytes() == before
    assert "my data" not in run("git", "log", "--all", "--name-only", cwd=project_copy).stdout


def test_committed_demo_matches_script_and_lock_has_defaults(tmp_path):
    run("python", ROOT / "data/make_demo.py", tmp_path)
    assert {p.name: p.read_bytes() for p in tmp_path.iterdir()} == {
        p.name: p.read_bytes() for p in DEMO.iterdir()
    }
    lock = YAML(typ="safe").load(ROOT / "dvc.lock")
    assert lock["stages"]["ingest"]["params"]["params.yaml"]["data"]["path"] == "data/demo"
