"""The base class of the neural detectors: scaling, training, prediction and storage."""

import logging
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, override

import numpy as np
import torch
from pydantic import Field
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import cross_entropy

from botsift.core.choices import Device
from botsift.core.errors import BotsiftError
from botsift.core.settings import Settings
from botsift.detectors.base import Detector, FeatureGroups, LabelledAccounts, Params, Task
from botsift.detectors.inputs import InputGroup, fit_scaler, scale_inputs
from botsift.features.table import NETWORK, Features, Floats, Rows
from botsift.networks.base import Graph, GraphNetwork
from botsift.networks.determinism import use_deterministic_algorithms, use_seed
from botsift.networks.training import (
    EpochLosses,
    LabelledNodes,
    LossFunction,
    OptimizerName,
    TrainingConfig,
    predict_log_odds,
    train_network,
)
from botsift.runtime.devices import choose_device, choose_precision
from botsift.runtime.progress import track_progress

logger = logging.getLogger(__name__)

SCALER_KEY_PREFIX = "scaler."
MAX_FULL_BATCH_SIZE = 300_000  # accounts in one step: about 5 GB, and more than TwiBot-20 has
AUTO_BATCH_SIZE = 1024  # these two apply above MAX_FULL_BATCH_SIZE
AUTO_FANOUT = 10
ATTRIBUTION_BATCH_SIZE = 1000


class NetworkSettings(Settings):
    counts: Literal["linear", "log"] = "linear"
    channels: int = Field(128, ge=6, le=4096)
    dropout: float = Field(0.3, ge=0, lt=1)
    optimizer: OptimizerName = "adamw"
    learning_rate: float = Field(1e-3, gt=0, le=1)
    weight_decay: float = Field(5e-3, ge=0, le=1)
    epochs: int = Field(100, ge=1)


class NetworkDetector[SettingsT: NetworkSettings = Any](Detector[SettingsT]):
    """A detector that wraps a GraphNetwork.

    A subclass must define `block`, `settings_class`, `get_input_groups` and `build_network`. It
    may override `create_loss`, and must override `hops` if its score depends on more than three.

    Args:
        epoch_size: The number of training accounts sampled per epoch, or None for all.
        early_stopping_rounds: The number of epochs without a lower validation loss after which
            training stops, or None to run all epochs.
    """

    network: GraphNetwork
    scalers: dict[str, Tensor]  # by input group, from `fit_scaler`

    def __init__(
        self,
        params: Params,
        device: Device,
        *,
        epoch_size: int | None = None,
        early_stopping_rounds: int | None = None,
    ) -> None:
        super().__init__(params, device)
        self.epoch_size = epoch_size
        self.early_stopping_rounds = early_stopping_rounds

    @abstractmethod
    def get_input_groups(self) -> dict[str, InputGroup]:
        """Return the network's inputs by name. The names are the keys of `Batch.inputs`."""

    @abstractmethod
    def build_network(self, widths: Mapping[str, int]) -> GraphNetwork:
        """Return an untrained network on the CPU, for the input group sizes `widths`."""

    def create_loss(self, labels: Rows) -> LossFunction:
        """Return the loss function for a training set with these `labels`."""
        return cross_entropy

    @property
    @override
    def columns(self) -> list[str]:
        groups = self.get_input_groups().values()
        return [NETWORK, *(column for group in groups for column in group.columns)]

    @property
    @override
    def hops(self) -> int:
        return 3  # three layers, or two and the degrees of the outermost nodes

    @override
    def fit(self, task: Task) -> None:
        scaler_rows = task.train.subsample().rows
        self.scalers = {
            name: fit_scaler(group, task.features, scaler_rows)
            for name, group in self.get_input_groups().items()
        }
        with use_seed(task.seed, choose_device(self.device)):
            self._initialize_network()
            history = self._train_network(task)
        validation_losses = [losses.validation for losses in history]
        self.curves[f"{self.block} train"] = [losses.train for losses in history]
        self.curves[f"{self.block} validation"] = validation_losses
        self.tuned[self.block] = int(np.nanargmin(validation_losses)) + 1

    @override
    def log_odds(self, features: Features, rows: Rows) -> Floats:
        with use_deterministic_algorithms(self._network_device):
            log_odds = predict_log_odds(self.build_graph(features), torch.tensor(rows))
        return log_odds.double().numpy()

    @override
    def compute_attributions(
        self, features: Features, rows: Rows, feature_groups: FeatureGroups
    ) -> Floats:
        """Approximate the attributions to first order, as gradient times input.

        A masked input is 0 after scaling, so one backward pass serves all `feature_groups`.
        """
        inputs = self._scale_inputs(features.select(self.columns).take(rows))
        memberships = {
            name: _build_membership_matrix(group, inputs[name].size(1), feature_groups)
            for name, group in self.get_input_groups().items()
        }
        attributions = []
        for indices in torch.arange(len(rows)).split(ATTRIBUTION_BATCH_SIZE):
            batch_inputs = {name: values[indices] for name, values in inputs.items()}
            products = self._multiply_by_gradients(batch_inputs, len(indices))
            by_input_group = [products[name] @ memberships[name] for name in inputs]
            attributions.append(torch.stack(by_input_group).sum(dim=0))
        return torch.cat(attributions).double().numpy()

    @override
    def save(self, directory: Path) -> None:
        scalers = {SCALER_KEY_PREFIX + name: scaler for name, scaler in self.scalers.items()}
        tensors = self.network.state_dict() | scalers
        host_tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
        save_file(host_tensors, directory / f"{self.block}.safetensors")

    @override
    def load(self, directory: Path) -> None:
        tensors = load_file(directory / f"{self.block}.safetensors")
        self.scalers = {
            name: tensors.pop(SCALER_KEY_PREFIX + name) for name in self.get_input_groups()
        }
        with use_seed(0, torch.device("cpu")):  # initialization must not advance the host's RNG
            self._initialize_network()
        self.network.load_state_dict(tensors)

    def build_graph(self, features: Features) -> Graph:
        """Return the scaled inputs and the edges of `features`, prepared for `network`."""
        follows = torch.tensor(features.follows)
        return Graph(self.network, self._scale_inputs(features), follows, len(features))

    @property
    def _network_device(self) -> torch.device:
        return next(self.network.parameters()).device

    def _scale_inputs(self, features: Features) -> dict[str, Tensor]:
        return {
            name: scale_inputs(group, features, self.scalers[name])
            for name, group in self.get_input_groups().items()
        }

    def _initialize_network(self) -> None:
        widths = {name: scaler.size(1) for name, scaler in self.scalers.items()}
        self.network = self.build_network(widths).to(choose_device(self.device))

    def _train_network(self, task: Task) -> list[EpochLosses]:
        graph = self.build_graph(task.features)
        precision = choose_precision(task.settings.precision, graph.device)
        batch_size, fanout = _resolve_sampling(graph, task)
        config = TrainingConfig(
            epochs=round(task.tuned.get(self.block, self.settings.epochs)),
            optimizer=self.settings.optimizer,
            learning_rate=self.settings.learning_rate,
            weight_decay=self.settings.weight_decay,
            dtype=torch.bfloat16 if precision == "bf16" else torch.float32,
            batch_size=batch_size,
            epoch_size=self.epoch_size,
            fanout=fanout,
            early_stopping_rounds=self.early_stopping_rounds,
        )
        train, validation = _to_labelled_nodes(task.train), _to_labelled_nodes(task.validation)
        epochs = train_network(
            graph, train, validation, self.create_loss(task.train.labels), config
        )
        try:
            return list(track_progress(epochs, self.block, "epochs", config.epochs))
        except FloatingPointError as error:
            raise BotsiftError(
                f"{self.block}: {error}. "
                f"Lower {self.block}.learning_rate, which is {config.learning_rate}."
            ) from error
        except torch.OutOfMemoryError as error:
            raise BotsiftError(
                f"{self.block}: the GPU ran out of memory. Set train.batch_size and "
                f"train.neighbours to smaller numbers, such as {AUTO_BATCH_SIZE} and {AUTO_FANOUT}."
            ) from error

    def _multiply_by_gradients(
        self, inputs: Mapping[str, Tensor], account_count: int
    ) -> dict[str, Tensor]:
        """Return each of `inputs` times the gradient of the log-odds with respect to it."""
        self.network.eval()
        leaves = {name: values.float().requires_grad_() for name, values in inputs.items()}
        no_edges = torch.empty(2, 0, dtype=torch.long)
        with use_deterministic_algorithms(self._network_device):
            graph = Graph(self.network, leaves, no_edges, account_count)
            batch = graph.create_batch(torch.arange(account_count)).load_inputs()
            # Without edges the accounts are independent, so the sum separates their gradients.
            log_odds_sum = self.network(batch).diff(dim=1).sum()
            gradients = torch.autograd.grad(
                log_odds_sum, list(leaves.values()), materialize_grads=True
            )
        return {
            name: leaves[name].detach() * gradient
            for name, gradient in zip(leaves, gradients, strict=True)
        }


def _build_membership_matrix(
    group: InputGroup, width: int, feature_groups: FeatureGroups
) -> Tensor:
    """Return [width, feature groups]: 1 where an input of `group` derives from a feature group."""
    by_column = [
        [column in columns for columns in feature_groups.values()] for column in group.columns
    ]
    # In every InputGroup, input i derives from column i modulo the number of columns.
    return torch.tensor(by_column)[torch.arange(width) % len(by_column)].float()


def _resolve_sampling(graph: Graph, task: Task) -> tuple[int | None, int | None]:
    """Return the batch size and the fanout for `task.settings`, with None for "all".

    "auto" depends on the graph and not on the machine, so that a run is reproducible elsewhere.
    """
    batch_size, fanout = task.settings.batch_size, task.settings.neighbours
    if "auto" in (batch_size, fanout) and graph.node_count > MAX_FULL_BATCH_SIZE:
        full_batch_size = graph.create_batch(torch.tensor(task.train.rows)).row_count
        if full_batch_size > MAX_FULL_BATCH_SIZE:
            batch_size = AUTO_BATCH_SIZE if batch_size == "auto" else batch_size
            fanout = AUTO_FANOUT if fanout == "auto" else fanout
            logger.info(
                "A full batch would hold %d accounts, so training uses batch_size=%s and "
                "neighbours=%s.",
                full_batch_size,
                batch_size,
                fanout,
            )
    return (
        batch_size if isinstance(batch_size, int) else None,
        fanout if isinstance(fanout, int) else None,
    )


def _to_labelled_nodes(accounts: LabelledAccounts) -> LabelledNodes:
    return LabelledNodes(torch.tensor(accounts.rows), torch.tensor(accounts.labels))
