"""The examples in the docs, run from their own code blocks on the synthetic demo."""

import re
import shlex
import shutil
import textwrap
from pathlib import Path

import polars as pl
import pytest
from conftest import DEMO, run
from imports import ROOT

from botsift.cli.main import build_parser, main
from botsift.cli.project.study import plan_study

USER_PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DATA_COMMAND = re.compile(r"botsift (score|label|groups|inspect|evaluate|cache)\b")


def read_blocks(page, language):
    pattern = rf"^ *```{language}\n(.*?)^ *```$"
    text = page.read_text(encoding="utf-8")
    return [textwrap.dedent(block) for block in re.findall(pattern, text, re.DOTALL | re.MULTILINE)]


def list_blocks(language, pattern=""):
    return [
        pytest.param(block, id=f"{page.stem}-{index}")
        for page in USER_PAGES
        for index, block in enumerate(read_blocks(page, language))
        if re.search(pattern, block)
    ]


@pytest.fixture
def example_files(tmp_path, monkeypatch, cold_cache):
    """A working directory with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DEMO, "data/demo")
    accounts = pl.read_csv(DEMO / "accounts.csv", infer_schema=False)
    accounts.write_csv("labelled.csv")
    accounts.select("id", "label").head(100).write_csv("sample-labels.csv")
    users = accounts.select(account_id="id", user=pl.struct(pl.exclude("label")))
    posts = pl.read_csv(DEMO / "posts.csv", infer_schema=False).join(users, on="account_id")
    posts.drop("account_id").write_ndjson("export.jsonl")


@pytest.mark.parametrize("block", list_blocks("python"))
def test_python_example_runs_without_warnings(example_files, block):
    assert run("python", "-c", f"import botsift\n{block}").stderr == ""


@pytest.mark.parametrize("block", list_blocks("sh", DATA_COMMAND))
def test_data_commands_run_and_write_outputs(example_files, bundle, block, capsys):
    shutil.copytree(bundle, "models/detector")
    for line in filter(DATA_COMMAND.match, block.replace("\\\n", " ").splitlines()):
        arguments = shlex.split(line, comments=True)[1:]
        main(arguments)
        assert capsys.readouterr().out
        if "-o" in arguments:
            assert Path(arguments[arguments.index("-o") + 1]).stat().st_size


@pytest.mark.parametrize("block", list_blocks("sh", r"\bdvc exp run|\bbotsift study"))
def test_experiment_examples_name_existing_studies_and_params(block, monkeypatch):
    """These need real data sets or an LLM, so the shell only expands them, and they are planned."""
    monkeypatch.chdir(ROOT)
    stubs = "".join(
        f"{program}() {{ printf '%s\\t' {program} \"$@\"; echo; }}\n"
        for program in ("botsift", "dvc", "git", "ln", "mkdir", "python", "ray", "vllm")
    )
    planned_count = 0
    for line in run("bash", "-c", stubs + block).stdout.splitlines():
        words = line.rstrip("\t").split("\t")
        if words[:2] == ["botsift", "study"]:
            arguments = build_parser().parse_args(words[1:])
            planned_count += len(
                plan_study(arguments.name, arguments.set_param, arguments.skip).variants
            )
        elif words[:3] == ["dvc", "exp", "run"]:
            overrides = [word for word in words if "=" in word]
            planned_count += len(plan_study(None, overrides, []).variants)
    assert planned_count


def replace_once(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert text.count(old) == 1
    path.write_text(text.replace(old, new), encoding="utf-8")


def test_contributing_feature_and_detector_walkthrough(project, tmp_path):
    page, directory = ROOT / "CONTRIBUTING.md", shutil.copytree(project, tmp_path / "project")
    (feature,), (detector,) = read_blocks(page, "text"), read_blocks(page, "python")
    params, study = read_blocks(page, "yaml")
    registry_line = re.search(r'`("rule": .*?,)`', page.read_text(encoding="utf-8"))[1]
    for path, anchor, addition in [
        ("botsift/features/profile.py", '    "age_days": ', feature),
        ("botsift/features/groups.py", '"bio_length",', '"bio_word_count", '),
        ("botsift/detectors/registry.py", '    "forest": ', f"{registry_line}\n"),
        ("params.yaml", "forest:\n", params),
        ("dvc.yaml", "ensemble, trees,", "rule, "),
    ]:
        replace_once(directory / path, anchor, addition + anchor)
    (directory / "botsift/detectors/rule.py").write_text(detector, encoding="utf-8")
    (directory / "studies/rule.yaml").write_text(study, encoding="utf-8")

    run("bash", "-ec", read_blocks(page, "sh")[0], cwd=directory)

    table = pl.read_csv(directory / "metrics/studies/rule.csv")
    assert table["variant"].to_list() == ["forest", "words", "following"]
    assert table["roc_auc"].n_unique() == 3
    assert pl.read_csv(directory / "scores.csv").height == pl.read_csv(DEMO / "accounts.csv").height
