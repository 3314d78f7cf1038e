"""Complete networks and the training loop, on a small random graph."""

import subprocess
import sys
from copy import deepcopy
from functools import partial

import pytest
import torch
from imports import ROOT
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

from benchmarks.plain_esa import PlainEsa
from benchmarks.plain_resgat import PlainResGat
from botsift.networks.base import Graph
from botsift.networks.botrgcn import BotRgcn
from botsift.networks.esa_botrgcn import EsaBotRgcn
from botsift.networks.inputs import CHUNK_ROW_COUNTS
from botsift.networks.resgat_film import ResGatFilm
from botsift.networks.training import LabelledNodes, TrainingConfig, train_network

NODE_COUNT = 60
WIDTHS = {"numeric": 3, "description": 5, "text": 4, "dna": 2}
TARGETS = torch.tensor([7, 3, 59, 20])
LABELS = torch.tensor([0, 1, 1, 0])

create_esa = partial(
    EsaBotRgcn, WIDTHS, channels=12, fusion="attention", graph_layer="rgcn", layers=2, dropout=0
)
create_resgat = partial(
    ResGatFilm,
    WIDTHS,
    channels=12,
    graph_layer="resgat_film",
    subgraphs=True,
    film=True,
    residual=True,
    dropout=0,
)
NETWORK_FACTORIES = {
    "botrgcn": partial(BotRgcn, WIDTHS, channels=12, dropout=0),
    **{
        f"esa {layer}": partial(create_esa, graph_layer=layer)
        for layer in ("rgcn", "gcn", "gat", "none")
    },
    "esa deep": partial(create_esa, layers=3, fusion="concat"),
    **{
        f"resgat {layer}": partial(create_resgat, graph_layer=layer)
        for layer in ("resgat_film", "gcn", "gat", "han", "hgt", "none")
    },
    "resgat minimal": partial(create_resgat, subgraphs=False, film=False, residual=False),
}


@pytest.fixture
def graph_data(monkeypatch):
    """Random inputs, and follows that are partly mutual. The last node is isolated."""
    monkeypatch.setitem(CHUNK_ROW_COUNTS, "cpu", 8)
    torch.manual_seed(0)
    follows = torch.randint(NODE_COUNT - 1, (2, 50))
    follows = torch.cat([follows, follows[:, :12].flip(0)], dim=1).unique(dim=1)
    inputs = {name: torch.randn(NODE_COUNT, width) for name, width in WIDTHS.items()}
    return inputs, follows[:, follows[0] != follows[1]]


def compute_gradients(logits, network):
    loss = cross_entropy(logits, LABELS)
    return torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)


def assert_sampled_bf16_training_lowers_loss(graph):
    nodes = LabelledNodes(torch.arange(NODE_COUNT), (graph.inputs["numeric"][:, 0] > 0).long())
    config = TrainingConfig(6, "adamw", 0.02, 0, torch.bfloat16, batch_size=32, fanout=2)
    history = list(train_network(graph, nodes, nodes, cross_entropy, config))
    assert min(losses.validation for losses in history) < history[0].validation


@pytest.mark.parametrize(
    ("create_network", "reference_class"), [(create_esa, PlainEsa), (create_resgat, PlainResGat)]
)
def test_outputs_and_gradients_match_reference(graph_data, create_network, reference_class):
    network = create_network()
    logits = network(Graph(network, *graph_data, NODE_COUNT).create_batch(TARGETS))
    expected = reference_class(network)(*graph_data)[TARGETS]
    assert_close(logits, expected)
    assert_close(compute_gradients(logits, network), compute_gradients(expected, network))


@pytest.mark.parametrize("name", NETWORK_FACTORIES)
def test_subgraph_batch_matches_full_graph(graph_data, name):
    network = NETWORK_FACTORIES[name]().eval()
    graph = Graph(network, *graph_data, NODE_COUNT)
    batch = graph.create_batch(TARGETS)
    assert batch.row_count < NODE_COUNT
    logits = network(batch)
    expected = network(graph.create_batch(torch.arange(NODE_COUNT)))[TARGETS]
    assert_close(logits, expected)
    assert_close(compute_gradients(logits, network), compute_gradients(expected, network))


@pytest.mark.parametrize("edge_count", [0, 50])
@pytest.mark.parametrize("name", NETWORK_FACTORIES)
def test_sampled_bf16_training_lowers_loss(graph_data, name, edge_count):
    inputs, follows = graph_data
    graph = Graph(NETWORK_FACTORIES[name](), inputs, follows[:, :edge_count], NODE_COUNT)
    assert_sampled_bf16_training_lowers_loss(graph)


@pytest.mark.parametrize("early_stopping_rounds", [None, 3])
def test_training_restores_best_epoch(graph_data, early_stopping_rounds):
    graph = Graph(create_esa(), *graph_data, NODE_COUNT)
    labels = torch.randint(2, (NODE_COUNT,))
    train, validation = (
        LabelledNodes(nodes, labels[nodes]) for nodes in torch.arange(NODE_COUNT).chunk(2)
    )
    config = TrainingConfig(40, "adamw", 0.02, 0, early_stopping_rounds=early_stopping_rounds)
    history = train_network(graph, train, validation, cross_entropy, config)
    losses = [epoch.validation for epoch in history]

    assert min(losses) < losses[-1]
    best_epoch_count = losses.index(min(losses)) + 1
    assert len(losses) == (best_epoch_count + 3 if early_stopping_rounds else 40)
    logits = graph.network(graph.create_batch(validation.nodes))
    assert cross_entropy(logits, validation.labels).item() == pytest.approx(min(losses))


def test_networks_and_encoder_import_without_pipeline_dependencies():
    code = (
        "import sys; sys.modules.update(polars=None, dvc=None, pydantic=None, lightgbm=None);"
        "from botsift.networks import determinism, esa_botrgcn, pyg, resgat_film, training;"
        "import botsift.text.encoder.model"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("name", NETWORK_FACTORIES)
def test_cuda_matches_cpu_and_trains(graph_data, name):
    cpu_network = NETWORK_FACTORIES[name]().eval()
    results = []
    for network in (cpu_network, deepcopy(cpu_network).cuda()):
        graph = Graph(network, *graph_data, NODE_COUNT)
        logits = network(graph.create_batch(TARGETS)).cpu()
        results.append([logits, *compute_gradients(logits, network)])
    assert_close(*results, check_device=False)
    assert_sampled_bf16_training_lowers_loss(graph)
