"""One training loop for every network, on the CPU and on CUDA."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from botsift.networks.base import Batch, Graph, GraphNetwork

type LossFunction = Callable[[Tensor, Tensor], Tensor]  # of logits and labels
OptimizerName = Literal["adamw", "adam"]

OPTIMIZERS = {"adamw": torch.optim.AdamW, "adam": torch.optim.Adam}
VALIDATION_BATCH_SIZE = 8192
# Large, because each batch recomputes its neighbourhood, which can be most of the graph.
PREDICTION_BATCH_SIZE = 250_000


@dataclass(frozen=True)
class TrainingConfig:
    epochs: int
    optimizer: OptimizerName
    learning_rate: float
    weight_decay: float
    dtype: torch.dtype = torch.float32
    batch_size: int | None = None  # None for full-batch training
    epoch_size: int | None = None  # training nodes sampled per epoch; None for all
    fanout: int | None = None  # neighbours sampled per node and relation; None for all
    early_stopping_rounds: int | None = None  # epochs without a lower validation loss


class LabelledNodes(NamedTuple):
    nodes: Tensor  # distinct node indices, on the CPU
    labels: Tensor  # 1 for a bot, 0 for a human


class EpochLosses(NamedTuple):
    train: float
    validation: float


def train_network(
    graph: Graph,
    train: LabelledNodes,
    validation: LabelledNodes,
    compute_loss: LossFunction,
    config: TrainingConfig,
) -> Iterator[EpochLosses]:
    """Train `graph.network` on `train`, and yield the losses of each epoch.

    When the iterator is exhausted, the network has the weights of the epoch with the lowest loss
    on `validation`. Raise FloatingPointError if that loss was never finite.
    """
    network = graph.network
    run_epoch = create_epoch_runner(graph, train, compute_loss, config)
    validation_batches = [
        graph.create_batch(nodes, config.fanout, config.dtype)
        for nodes in validation.nodes.split(VALIDATION_BATCH_SIZE)
    ]
    if len(validation_batches) == 1:
        validation_batches = [_prefetch_inputs(validation_batches[0])]
    best_loss, best_state, best_epoch = math.inf, None, 0
    for epoch in range(config.epochs):
        train_loss = run_epoch()
        network.eval()
        with torch.no_grad():
            logits = torch.cat([_compute_logits(network, batch) for batch in validation_batches])
        validation_loss = compute_loss(logits, validation.labels.to(graph.device)).item()
        if validation_loss < best_loss:
            best_loss, best_epoch = validation_loss, epoch
            best_state = {name: value.clone() for name, value in network.state_dict().items()}
        yield EpochLosses(train_loss.item(), validation_loss)
        if epoch - best_epoch == config.early_stopping_rounds:
            break
    if best_state is None:
        raise FloatingPointError("the validation loss was never finite")
    network.load_state_dict(best_state)


def create_epoch_runner(
    graph: Graph, train: LabelledNodes, compute_loss: LossFunction, config: TrainingConfig
) -> Callable[[], Tensor]:
    """Return a function that trains `graph.network` for one epoch and returns its mean loss."""
    network = graph.network
    iter_batches = _create_batch_sampler(graph, train, config)
    optimizer = OPTIMIZERS[config.optimizer](
        network.parameters(), config.learning_rate, weight_decay=config.weight_decay, fused=True
    )

    def run_step(batch: Batch, labels: Tensor) -> Tensor:
        optimizer.zero_grad()
        loss = compute_loss(_compute_logits(network, batch), labels.to(graph.device))
        loss.backward()
        optimizer.step()
        return loss.detach()

    def run_epoch() -> Tensor:
        network.train()
        return torch.stack([run_step(batch, labels) for batch, labels in iter_batches()]).mean()

    return run_epoch


@torch.no_grad()
def predict_log_odds(graph: Graph, nodes: Tensor) -> Tensor:
    """Return the bot log-odds of `nodes`, in fp32 and without sampling, so they are repeatable."""
    graph.network.eval()
    batches = map(graph.create_batch, nodes.split(PREDICTION_BATCH_SIZE))
    logits = torch.cat([graph.network(batch) for batch in batches])
    return (logits[:, 1] - logits[:, 0]).cpu()


def _compute_logits(network: GraphNetwork, batch: Batch) -> Tensor:
    """Run `network` in the precision of `batch`. The weights and the result are in fp32."""
    with torch.autocast(batch.device.type, torch.bfloat16, enabled=batch.dtype == torch.bfloat16):
        logits: Tensor = network(batch)
    return logits.float()


def _prefetch_inputs(batch: Batch) -> Batch:
    if batch.device.type == "cpu" and batch.dtype == torch.float32:
        return batch  # here a copy of the inputs costs much memory and saves little time
    return batch.load_inputs()


def _create_batch_sampler(
    graph: Graph, train: LabelledNodes, config: TrainingConfig
) -> Callable[[], Iterator[tuple[Batch, Tensor]]]:
    """Return a function that iterates over the batches of one epoch, with their labels."""
    node_count = len(train.nodes)
    epoch_size = min(node_count, config.epoch_size or node_count)
    batch_size = min(epoch_size, config.batch_size or epoch_size)

    def create_batch(nodes: Tensor) -> Batch:
        return _prefetch_inputs(graph.create_batch(nodes, config.fanout, config.dtype))

    def sample_batches() -> Iterator[tuple[Batch, Tensor]]:
        for indices in torch.randperm(node_count)[:epoch_size].split(batch_size):
            yield create_batch(train.nodes[indices]), train.labels[indices]

    if batch_size < node_count or config.fanout is not None:
        return sample_batches
    full_batch = create_batch(train.nodes), train.labels.to(graph.device)
    return lambda: iter([full_batch])
