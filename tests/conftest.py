"""Real parts at a tiny size: an encoder and a chat model with random weights, and the demo."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from imports import ROOT

from botsift.runtime.threads import set_thread_defaults

set_thread_defaults()  # before any numerical library is imported

DEMO = ROOT / "data/demo"
QUICK = {
    "embed.precision": "fp32",
    "train.precision": "fp32",
    "train.runs": 2,
    "split.folds": 2,
    "trees.trees": 60,
    "forest.trees": 30,
    **{
        f"{network}.{key}": value
        for network in ("esa_botrgcn", "resgat_film", "botrgcn")
        for key, value in {"epochs": 12, "channels": 24, "learning_rate": 0.01}.items()
    },
}


@pytest.fixture(scope="session", autouse=True)
def _isolate_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOTSIFT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path_factory.mktemp("dvc")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv(
            "PATH", os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        )
        yield


@pytest.fixture
def cold_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BOTSIFT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def train_tokenizer(**special_tokens):
    from tokenizers import ByteLevelBPETokenizer
    from tokenizers.processors import TemplateProcessing
    from transformers import PreTrainedTokenizerFast

    tokenizer = ByteLevelBPETokenizer()
    lines = (DEMO / "posts.csv").read_text(encoding="utf-8").splitlines()
    texts = [line.split(",", 2)[2] for line in lines]
    tokenizer.train_from_iterator(
        texts, 500, special_tokens=["<s>", "<pad>", "</s>"], show_progress=False
    )
    tokenizer.post_processor = TemplateProcessing(
        "<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer._tokenizer,
        bos_token="<s>",
        pad_token="<pad>",
        eos_token="</s>",
        **special_tokens,
    )


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    import torch
    from transformers import RobertaConfig, RobertaModel

    directory = tmp_path_factory.mktemp("encoder")
    train_tokenizer().save_pretrained(directory)
    torch.manual_seed(0)
    shape = {
        "hidden_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 32,
    }
    RobertaModel(
        RobertaConfig(vocab_size=500, max_position_embeddings=130, **shape)
    ).save_pretrained(directory)
    return directory


@pytest.fixture(scope="session")
def chat_model(tmp_path_factory):
    import torch
    from transformers import Qwen2Config, Qwen2ForCausalLM

    directory = tmp_path_factory.mktemp("chat")
    template = (
        "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>{% endfor %}<s>assistant\n"
    )
    train_tokenizer(chat_template=template).save_pretrained(directory)
    torch.manual_seed(0)
    shape = {
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "intermediate_size": 32,
    }
    config = Qwen2Config(
        vocab_size=500,
        num_key_value_heads=2,
        eos_token_id=[*range(2, 500, 25)],
        initializer_range=0.3,
        **shape,
    )
    Qwen2ForCausalLM(config).save_pretrained(directory)
    return directory


def set_params(project, values):
    from ruamel.yaml import YAML

    yaml = YAML()
    params = yaml.load(project / "params.yaml")
    for name, value in values.items():
        block, key = name.split(".")
        params[block][key] = value
    yaml.dump(params, project / "params.yaml")


def run(*command, cwd=None, check=True):
    process = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, encoding="utf-8")
    assert not check or process.returncode == 0, process.stdout + process.stderr
    return process


@pytest.fixture(scope="session")
def project(tmp_path_factory, encoder):
    """A project from `botsift init`, reproduced by DVC on the demo and committed."""
    directory = tmp_path_factory.mktemp("projects") / "demo project"
    run("botsift", "init", directory)
    set_params(directory, QUICK | {"embed.model": str(encoder)})
    run("dvc", "repro", cwd=directory)
    run("git", "add", "--all", cwd=directory)
    run("git", "commit", "--message", "Train", cwd=directory)
    return directory


@pytest.fixture(scope="session")
def bundle(project):
    return project / "models/detector"


@pytest.fixture(scope="session")
def trainer(project):
    """A Trainer on the demo, without a detector."""
    from botsift.detectors.base import TrainSettings
    from botsift.features.steps import COLUMN_TYPES
    from botsift.features.truncation import TruncatedFeatures
    from botsift.pipeline import paths
    from botsift.pipeline.feature_table import read_features
    from botsift.pipeline.workspace import open_project
    from botsift.training.trainer import Trainer

    workspace = open_project(project)
    features = read_features(workspace, COLUMN_TYPES)
    truncated_features = TruncatedFeatures(workspace.read_table(paths.TRUNCATED_FEATURES).lazy())
    return Trainer(None, features, truncated_features, TrainSettings(precision="fp32"), 2, [])


@pytest.fixture(scope="session")
def splits(project):
    import polars as pl

    return pl.read_parquet(project / "data/split/splits.parquet").filter(run=0)


@pytest.fixture(scope="session")
def task(trainer, splits):
    """Run 0's task on the demo."""
    return trainer.create_task(splits)


@pytest.fixture(scope="session")
def browser():
    from selenium import webdriver

    if not (driver := shutil.which("chromedriver")):
        pytest.skip("needs Chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in (
        "headless",
        "disable-gpu",
        "disable-background-networking",
        "disable-component-update",
        "window-size=1200,900",
    ):
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def read(tmp_path):
    """Write files, ingest them, and return the three tables and the summary."""
    from types import SimpleNamespace

    from botsift.core.tables import Tables
    from botsift.ingest.dataset import ingest_dataset

    def read(files, **options):
        path = files
        if isinstance(files, dict):
            path = tmp_path / f"input{len([*tmp_path.iterdir()])}"
            for name, content in files.items():
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                (path / name).write_bytes(
                    content if isinstance(content, bytes) else content.encode()
                )
        summary = ingest_dataset(path, tmp_path / "tables", **options)
        tables = Tables.load(tmp_path / "tables")
        skipped = {reason: skip.count for reason, skip in summary.skipped.items()}
        return SimpleNamespace(
            accounts=tables.accounts,
            posts=tables.posts.collect(),
            edges=tables.edges,
            summary=summary,
            skipped=skipped,
        )

    return read
