"""One training epoch of each paper's network, on a synthetic graph of TwiBot-20's shape."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from benchmarks import graphs
from benchmarks.measure import (
    Options,
    Result,
    format_thread_count,
    measure_seconds,
    run_in_subprocess,
)
from botsift.networks.base import Graph
from botsift.networks.determinism import use_seed
from botsift.networks.esa_botrgcn import EsaBotRgcn
from botsift.networks.resgat_film import ResGatFilm
from botsift.networks.training import LabelledNodes, TrainingConfig, create_epoch_runner
from botsift.runtime.devices import choose_device, choose_precision
from botsift.runtime.process import keep_freed_memory

INPUT_WIDTHS = {
    "esa": {"bio": 768, "posts": 768, "numeric": 10, "categorical": 22, "sentiment": 7},
    "resgat": {"numeric": 6, "configuration": 22, "description": 768, "text": 768, "dna": 800},
}
RESULT_KEY_PREFIXES = {"esa": "", "resgat": "resgat_film_"}
REPEAT_COUNTS = {"cpu": 2, "cuda": 20}


def generate_data(
    network_name: str, scale: float, dtype: torch.dtype
) -> tuple[dict[str, Tensor], Tensor, Tensor]:
    """Return random inputs, follows and training labels for `scale` times TwiBot-20's size."""
    node_count = int(graphs.ACCOUNTS * scale)
    follows = graphs.generate_follow_graph(
        node_count, int(graphs.FOLLOWS * scale), np.random.default_rng(0)
    )
    device = choose_device("auto")
    inputs = {
        group: torch.randn(node_count, width, dtype=dtype, device=device).cpu()
        for group, width in INPUT_WIDTHS[network_name].items()
    }
    return inputs, torch.from_numpy(follows), torch.randint(2, (int(graphs.TRAINING * scale),))


def build_network(network_name: str) -> EsaBotRgcn | ResGatFilm:
    """Return the network `network_name` with its default params, on the fastest device."""
    widths, device = INPUT_WIDTHS[network_name], choose_device("auto")
    if network_name == "esa":
        return EsaBotRgcn(
            widths, channels=256, fusion="attention", graph_layer="rgcn", layers=2, dropout=0.3
        ).to(device)
    return ResGatFilm(
        widths,
        channels=132,
        graph_layer="resgat_film",
        subgraphs=True,
        film=True,
        residual=True,
        dropout=0.3,
    ).to(device)


def measure_epoch(run_epoch: Callable[[], Tensor]) -> float:
    """Return the seconds that `run_epoch` takes after one warm-up call."""
    run_epoch().item()  # item() waits for the GPU
    repeat_count = REPEAT_COUNTS[choose_device("auto").type]
    return measure_seconds(lambda: run_epoch().item(), repeat_count)[0]


def measure_botsift(network_name: str, scale: float) -> tuple[float, str]:
    """Return the seconds per epoch of botsift's training loop, and its precision."""
    keep_freed_memory()
    device = choose_device("auto")
    precision = choose_precision("auto", device)
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    config = TrainingConfig(1, "adamw", learning_rate=1e-3, weight_decay=5e-3, dtype=dtype)
    with use_seed(0, device):
        # Vectors are stored in fp16.
        inputs, follows, labels = generate_data(network_name, scale, torch.float16)
        graph = Graph(build_network(network_name), inputs, follows, len(inputs["numeric"]))
        train = LabelledNodes(torch.arange(len(labels)), labels)
        return measure_epoch(create_epoch_runner(graph, train, cross_entropy, config)), precision


def measure_reference(network_name: str, scale: float) -> float:
    """Return the seconds per epoch of the paper's equations, computed over all nodes."""
    # PyG's import would count toward the peak memory of `measure_botsift`.
    from benchmarks.plain_esa import PlainEsa
    from benchmarks.plain_resgat import PlainResGat

    device = choose_device("auto")
    inputs, follows, labels = generate_data(network_name, scale, torch.float32)
    inputs = {group: values.to(device) for group, values in inputs.items()}
    follows, labels = follows.to(device), labels.to(device)
    network = build_network(network_name)
    reference = PlainEsa(network) if isinstance(network, EsaBotRgcn) else PlainResGat(network)
    optimizer = torch.optim.AdamW(network.parameters())

    def run_epoch() -> Tensor:
        optimizer.zero_grad()
        loss = cross_entropy(reference(inputs, follows)[: len(labels)], labels)
        loss.backward()
        optimizer.step()
        return loss

    return measure_epoch(run_epoch)


def run(options: Options) -> Result:
    """Return each network's time and peak memory beside its reference's, at `options.scale`."""
    result: Result = {}
    for name, prefix in RESULT_KEY_PREFIXES.items():
        (seconds, precision), peak_gb = run_in_subprocess(measure_botsift, name, options.scale)
        reference_seconds, reference_gb = run_in_subprocess(measure_reference, name, options.scale)
        figures = {
            "ratio": reference_seconds / seconds,
            "peak_gb": peak_gb,
            "seconds_per_epoch": seconds,
            "reference_seconds_per_epoch": reference_seconds,
            "reference_peak_gb": reference_gb,
        }
        result |= {prefix + key: value for key, value in figures.items()}
    device = choose_device("auto").type
    hardware = format_thread_count(torch.get_num_threads()) if device == "cpu" else "on the GPU"
    return result | {
        "ours": f"{precision}, {hardware}",
        "reference": f"the equations as written, fp32, {hardware}",
        "precision": precision,
        "device": device,
        "graph": "synthetic",
    }
