"""`dvc repro` on synthetic files: at TwiBot-20's size, at a tenth of it, and on a larger graph."""

from pathlib import Path

import numpy as np

from benchmarks.measure import Options, Result, run_in_subprocess
from benchmarks.projects import StageCost, create_project, measure_stages
from benchmarks.synthetic import PostGenerator
from benchmarks.twibot import TWIBOT_20_SIZE, DatasetSize, write_twibot
from botsift.features.steps import STEPS

LARGE_GRAPH_SIZE = DatasetSize(accounts=1_000_000, posts=1_000_000, follows=4_000_000)
SIZE_RATIO = 10  # of the full run to the small one
DATA_PATH = "data/raw/synthetic"
ENCODER_PATH = "data/raw/encoder"
VOCABULARY_SIZE = 1000
# These shorten the run without lowering its peak memory.
PARAMS = {
    "data.path": DATA_PATH,
    "embed.model": ENCODER_PATH,
    "embed.precision": "fp32",
    "embed.support_posts": 1,
    "train.runs": 1,
    "esa_botrgcn.epochs": 2,
    "resgat_film.epochs": 2,
}


def write_encoder(directory: Path) -> None:
    """Write a random encoder as wide as roberta-base, with no layers and 16 tokens per text."""
    from tokenizers import ByteLevelBPETokenizer
    from transformers import PreTrainedTokenizerFast, RobertaConfig, RobertaModel

    tokenizer = ByteLevelBPETokenizer()
    posts = PostGenerator(np.random.default_rng(0)).generate_posts(1000)
    tokenizer.train_from_iterator(posts, VOCABULARY_SIZE, show_progress=False)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer._tokenizer).save_pretrained(directory)
    config = RobertaConfig(
        vocab_size=VOCABULARY_SIZE, num_hidden_layers=0, max_position_embeddings=18
    )
    RobertaModel(config).save_pretrained(directory)


def measure_pipeline(size: DatasetSize, model_name: str, *targets: str) -> dict[str, StageCost]:
    """Return the cost of each stage up to `targets`, on a synthetic data set of `size`."""
    with create_project(PARAMS | {"model.name": model_name}) as directory:
        run_in_subprocess(write_twibot, directory / DATA_PATH, size)
        run_in_subprocess(write_encoder, directory / ENCODER_PATH)
        return measure_stages(directory, *targets)


def run(options: Options) -> Result:
    """Return each stage's cost. `ratio` is linear growth in CPU time over the largest growth."""
    small_size = TWIBOT_20_SIZE.scale(options.scale / SIZE_RATIO)
    full_size = TWIBOT_20_SIZE.scale(options.scale)
    small_costs = measure_pipeline(small_size, "ensemble", *STEPS)
    full_costs = measure_pipeline(full_size, "ensemble")
    graph_costs = measure_pipeline(LARGE_GRAPH_SIZE.scale(options.scale), "esa_botrgcn", "train")
    growth = {
        stage: full_costs[stage]["cpu_seconds"] / small_cost["cpu_seconds"]
        for stage, small_cost in small_costs.items()
    }
    return {
        "ratio": SIZE_RATIO / max(growth.values()),
        "peak_gb": max(cost["peak_gb"] for cost in full_costs.values()),
        **full_costs,
        "times_a_tenth": {stage: round(factor, 1) for stage, factor in growth.items()},
        "train_on_large_graph": graph_costs["train"],
        "posts": f"{full_size.posts:,} synthetic",
    }
