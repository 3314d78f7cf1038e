"""Small random encoders, and reference vectors from plain transformers calls."""

import shutil

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from botsift.runtime.devices import get_fast_precisions
from botsift.text.encoder.embedder import create_embedder
from botsift.text.encoder.settings import EmbedSettings

CPU = torch.device("cpu")
requires_int8 = pytest.mark.skipif("int8" not in get_fast_precisions(CPU), reason="no x86 CPU")


def compute_reference_vectors(directory, texts):
    tokenizer = AutoTokenizer.from_pretrained(directory)
    model = AutoModel.from_pretrained(directory)
    vectors = []
    for text in texts:
        inputs = tokenizer(text, truncation=True, max_length=128, return_tensors="pt")
        vectors.append(model(**inputs).last_hidden_state[0].mean(dim=0).detach().numpy())
    return np.stack(vectors)


def save_random_encoder(tokenizer_directory, directory, model_type, initializer_range=0.1):
    shutil.copytree(tokenizer_directory, directory)
    config = AutoConfig.for_model(
        model_type,
        vocab_size=500,
        max_position_embeddings=130,
        initializer_range=initializer_range,
        hidden_size=32,
        num_hidden_layers=4,
        num_attention_heads=2,
    )
    config.intermediate_size = config.hidden_dim = 64
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(directory)
    return str(directory)


def create_cpu_embedder(directory, precision="fp32"):
    return create_embedder(EmbedSettings(model=str(directory), precision=precision), "cpu")
