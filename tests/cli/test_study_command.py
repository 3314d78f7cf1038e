"""Planning a study, and its dry run. test_pipeline.py runs one under DVC."""

import gzip
import json
from contextlib import chdir
from datetime import date
from random import Random

import emoji
import polars as pl
import pytest
from conftest import DEMO
from imports import ROOT

import botsift
from benchmarks.chat_server import serve_chat_completions
from botsift.cli.main import main
from botsift.cli.project.experiments import build_overrides
from botsift.cli.project.study import plan_study
from botsift.cli.project.study_file import flatten_params
from botsift.core.settings import read_yaml

STUDY = "{title: Mine, variants: [{name: first}, {name: second, set: {%s}}]}"


@pytest.fixture
def project_directory(tmp_path, monkeypatch):
    """The working directory, with the files that planning reads and no DVC repository."""
    directory = tmp_path / "project"
    (directory / "data/raw").mkdir(parents=True)
    for name in ("params.yaml", "dvc.yaml", "data/no-labels.csv", "studies"):
        (ROOT / name).copy(directory / name)
    monkeypatch.chdir(directory)
    return directory


def get_modification_times(directory):
    return {path: path.stat().st_mtime_ns for path in directory.rglob("*")}


def test_overrides_round_trip_through_dvc(tmp_path):
    from dvc.utils.hydra import apply_overrides

    path = tmp_path / "params.yaml"
    path.write_text((ROOT / "params.yaml").read_text() + "new: {extra: {old: 1}}\n")
    values = {
        "new.extra": {"top_k": 5, "flags": {"on": False}, "stop": ["a, b"], "temperature": None},
        "rewrite.examples": [["It's [so]", "x = y"]],
        "embed.posts": "all",
        "rewrite.prompt": r"a\b \' \\'" + " ends with \\",
    }
    current_params = flatten_params(read_yaml(path))
    apply_overrides(path, build_overrides(values, current_params))
    assert flatten_params(read_yaml(path)) == current_params | values


def test_date_override_becomes_text():
    overrides = build_overrides({"embed.revision": date(2024, 6, 1)}, {"embed.revision": "main"})
    assert overrides == ['embed.revision="2024-06-01"']


@pytest.mark.parametrize("value", ["[0.8", "'open", "*alias", "2024-13-45"])
def test_invalid_yaml_override_exits_with_one_line(project_directory, value):
    with pytest.raises(SystemExit, match=r"-S split\.ratios: the value is not valid YAML: .+\Z"):
        main(["study", "esa-fusion", "-S", f"split.ratios={value}"])


@pytest.mark.parametrize(
    ("study_name", "key"),
    [
        ("resgat-model", "resgat_film.film"),
        ("resgat-features", "resgat_film.dna"),
        ("resgat-graph", "resgat_film.residual"),
        ("esa-fusion", "esa_botrgcn.emoji_counts"),
        ("models", "resgat_film.film"),
    ],
)
def test_earlier_ablation_does_not_change_reference_row(project_directory, study_name, key):
    from dvc.utils.hydra import apply_overrides

    apply_overrides(project_directory / "params.yaml", [f"{key}=false"])
    reference_params, *_ = plan_study(study_name, [], []).variants.values()
    assert reference_params[key] is True


@pytest.mark.parametrize(
    ("study_name", "assignment", "row"),
    [
        ("resgat-model", "resgat_film.film=false", "full model"),
        ("esa-emoji", "rewrite.backend=openai", "mapped text"),
    ],
)
def test_override_of_varied_param_exits(project_directory, study_name, assignment, row):
    with pytest.raises(SystemExit, match=f"its row '{row}' requires"):
        main(["study", study_name, "-S", assignment])


def test_invalid_llms_file_exits_with_location(project_directory):
    (project_directory / "studies/llms.yaml").write_text("qwen: openai")
    with pytest.raises(SystemExit, match=r"llms\.yaml, at qwen: "):
        main(["study", "esa-emoji"])


@pytest.mark.parametrize(
    ("study_name", "variant_params", "options"),
    [
        ("mine.yaml", "", ["-S", "data.path=out/mine.csv"]),
        ("mine.yaml", "", ["-S", "data.labels=out/mine.csv"]),
        ("mine.yaml", "", ["-S", "data.path=out"]),
        ("mine.yaml", "data.labels: out/mine.csv", []),
        ("out/mine.md", "", []),
    ],
)
def test_output_over_input_exits_before_training(
    project_directory, study_name, variant_params, options
):
    (project_directory / "out").mkdir()
    (project_directory / "out/mine.csv").write_text("id,label\n")
    (project_directory / study_name).write_text(STUDY % variant_params)
    modification_times = get_modification_times(project_directory)
    with pytest.raises(SystemExit, match="would overwrite"):
        main(["study", study_name, "-o", "out", *options])
    assert get_modification_times(project_directory) == modification_times


def test_unknown_skipped_variant_exits(project_directory):
    with pytest.raises(SystemExit, match="no variant 'original'"):
        main(["study", "--dry-run", "esa-emoji", "--skip", "original"])


def test_dry_run_counts_posts_without_side_effects(project_directory, cold_cache, capsys):
    DEMO.copy(project_directory / "data/raw/my data")
    texts = pl.read_csv(DEMO / "posts.csv")["text"].drop_nulls()
    expected_count = len({text for text in texts if emoji.emoji_count(text)})
    command = ["study", "--dry-run", "-S", "data.path=data/raw/my data"]
    requests = []
    with serve_chat_completions(lambda *request: requests.append(request)) as url:
        llms = f"qwen: {{backend: openai, base_url: {url!r}}}"
        (project_directory / "studies/llms.yaml").write_text(llms)
        modification_times = get_modification_times(project_directory)
        main([*command, "-S", "rewrite.backend=openai", "-S", f"rewrite.base_url={url}"])
        main([*command, "esa-emoji", "--skip", "original posts"])
    output = capsys.readouterr().out
    for variant_name in ("params.yaml", "rewritten by Qwen"):
        assert f"{variant_name}: {expected_count:,} posts to send to " in output
    assert "mapped text: rewrite.backend is none" in output
    assert "original posts" not in output
    assert not requests
    assert get_modification_times(project_directory) == modification_times


def write_synthetic_fox8(directory, account_count=80):
    """Write a file in fox8-23's format, whose classes differ only in their emojis."""
    directory.mkdir(parents=True)
    rng = Random(0)
    with gzip.open(directory / "fox8_23_dataset.ndjson.gz", "wt") as file:
        for user_id in range(1, account_count + 1):
            label, class_emoji = ("bot", "🚀") if user_id % 2 else ("human", "😭")
            user = {
                "id": user_id,
                "screen_name": f"user{user_id}",
                "followers_count": 5,
                "statuses_count": 9,
            }
            tweets = [
                {
                    "id": 10 * user_id + index,
                    "created_at": f"Mon Apr 03 1{index}:00:00 +0000 2023",
                    "text": f"{rng.choice(['Lunch', 'Rain', 'Work'])} again {class_emoji}",
                    "user": user,
                }
                for index in range(3)
            ]
            record = {"user_id": user_id, "label": label, "dataset": "synthetic"}
            print(json.dumps(record | {"user_tweets": tweets}), file=file)
    return directory


def test_emoji_study_detects_planted_effect(tmp_path, encoder):
    dataset = botsift.read(write_synthetic_fox8(tmp_path / "fox8-23"))
    assignments = [
        "split.scheme=kfold",
        "split.folds=2",
        "train.runs=1",
        f"embed.model={encoder}",
        "embed.precision=fp32",
        "esa_botrgcn.epochs=15",
        "esa_botrgcn.channels=16",
        "esa_botrgcn.learning_rate=0.02",
    ]
    with chdir(ROOT):
        plan = plan_study("esa-emoji", assignments, skipped=["original posts"])
    accuracies = {}
    for variant_name, params in plan.variants.items():
        changes = {key: value for key, value in params.items() if value != plan.current_params[key]}
        model = botsift.fit(dataset, changes.pop("model.name"), params=changes)
        accuracies[variant_name] = model.bundle.manifest.tested["test accounts"]["accuracy"]
    assert accuracies["mapped text"] > 0.9
    assert accuracies["blind to emojis"] < 0.7
