"""The engine that distributes batches over a Ray cluster, with Ray Data."""

import io
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, override

import polars as pl
import pyarrow as pa
import ray
from ray.exceptions import RayError, RayTaskError

from botsift.core.choices import Device
from botsift.core.errors import BotsiftError, get_first_line
from botsift.runtime.engine import BatchFunction, Engine

# Ray starts one worker per core, so each worker uses one thread.
WORKER_ENVIRONMENT = {
    "POLARS_MAX_THREADS": "1",
    "LOKY_MAX_CPU_COUNT": "1",
    "PYTHONWARNINGS": "ignore",
}


class RayEngine(Engine):
    """Joins a running cluster. It starts none: a Ray head opens ports and contacts other hosts."""

    def __init__(self) -> None:
        # The workers get this copy of the library, so that an experiment runs its own code.
        library = Path(__file__).parents[1]
        try:
            ray.init(
                os.environ.get("RAY_ADDRESS") or "auto",
                runtime_env={"py_modules": [str(library)], "env_vars": WORKER_ENVIRONMENT},
                logging_level=logging.ERROR,
            )
        except ConnectionError as error:
            raise BotsiftError(
                f"engine is ray, but no cluster could be joined: {get_first_line(error)} "
                "See docs/scaling.md."
            ) from error
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.raise_original_map_exception = True
        context.print_on_execution_start = context.enable_operator_progress_bars = False
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)

    @override
    def has_gpu(self, device: Device) -> bool:
        cluster_has_gpu = bool(ray.cluster_resources().get("GPU"))
        if device == "cuda" and not cluster_has_gpu:
            raise BotsiftError("device is cuda, but the Ray cluster has no GPU. Set it to auto.")
        return cluster_has_gpu and device != "cpu"

    @override
    def call[T](self, function: Callable[[], T], device: Device) -> T:
        task = ray.remote(num_gpus=int(self.has_gpu(device)))(lambda: function())
        with _convert_ray_errors():
            return ray.get(task.remote())

    @override
    def map(
        self, function: BatchFunction, batches: Iterable[pl.DataFrame], device: Device | None = None
    ) -> Iterator[pl.DataFrame]:
        # This process owns the inputs, so they outlive any worker. Ray spills them to disk.
        batch_references: Any = [ray.put(_serialize_batch(batch)) for batch in batches]
        if not batch_references:
            return
        uses_gpu = bool(device and self.has_gpu(device))
        options: dict[str, Any]
        if device:  # each worker loads the model once, so the workers are long-lived actors
            available_count = int(ray.cluster_resources()["GPU" if uses_gpu else "CPU"])
            actor_count = min(len(batch_references), available_count)
            pool = ray.data.ActorPoolStrategy(
                min_size=1, max_size=actor_count, initial_size=actor_count
            )
            options = {"fn": _Worker, "fn_constructor_args": [function], "compute": pool}
        else:
            options = {"fn": _Worker(function).__call__}
        results = ray.data.from_arrow_refs(batch_references).map_batches(
            **options, batch_size=None, batch_format="pyarrow", num_cpus=1, num_gpus=int(uses_gpu)
        )
        with _convert_ray_errors():
            for table in results.iter_batches(batch_size=1, batch_format="pyarrow"):
                yield _deserialize_batch(table)


class _Worker:
    def __init__(self, function: BatchFunction) -> None:
        self.function = function

    def __call__(self, table: Any) -> Any:
        return _serialize_batch(self.function(_deserialize_batch(table)))


def _serialize_batch(batch: pl.DataFrame) -> Any:
    """Return `batch` as one row, which Ray can neither split nor drop for being empty."""
    return pa.table({"batch": [batch.write_ipc(None, compression="lz4").getvalue()]})


def _deserialize_batch(table: Any) -> pl.DataFrame:
    return pl.read_ipc(io.BytesIO(table["batch"][0].as_py()))


@contextmanager
def _convert_ray_errors() -> Iterator[None]:
    try:
        yield
    except RayError as error:
        cause = error.cause if isinstance(error, RayTaskError) else error
        if isinstance(error, RayTaskError) and not isinstance(cause, BotsiftError):
            raise
        raise BotsiftError(f"On the Ray cluster: {get_first_line(cause)}") from error
