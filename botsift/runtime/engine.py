"""Where the text stages' batches are processed. The base engine is the current process."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import polars as pl

from botsift.core.choices import Device, EngineName
from botsift.core.errors import BotsiftError
from botsift.runtime.devices import choose_device

type BatchFunction = Callable[[pl.DataFrame], pl.DataFrame]

GPU_THREAD_COUNT = 4  # while one batch is on the GPU, the others are tokenised and stored


class Engine:
    """Runs functions locally. `device` is the user's setting, passed where a model is run."""

    def has_gpu(self, device: Device) -> bool:
        """Return whether a model would run on a GPU with this `device` setting."""
        return choose_device(device).type == "cuda"

    def call[T](self, function: Callable[[], T], device: Device) -> T:
        """Return the result of `function` on the type of machine that `map` uses for `device`."""
        return function()

    def map(
        self, function: BatchFunction, batches: Iterable[pl.DataFrame], device: Device | None = None
    ) -> Iterator[pl.DataFrame]:
        """Yield the result of `function` for each of the `batches`, in order."""
        if not (device and self.has_gpu(device)):
            yield from map(function, batches)
            return
        with ThreadPoolExecutor(GPU_THREAD_COUNT) as executor:
            yield from executor.map(function, batches, buffersize=2 * GPU_THREAD_COUNT)


LOCAL_ENGINE = Engine()


def create_engine(name: EngineName) -> Engine:
    """Return the engine called `name`. The Ray engine connects to its cluster."""
    if name == "local":
        return LOCAL_ENGINE
    if not find_spec("ray"):
        raise BotsiftError(
            "engine=ray needs Ray, and Ray needs Python 3.14: there, run pip install 'ray[data]'."
        )
    from botsift.runtime.ray_engine import RayEngine

    return RayEngine()
