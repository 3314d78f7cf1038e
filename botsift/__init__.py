"""A social-bot detector. `botsift.score` scores accounts; `dvc repro` trains the models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from botsift.api.dataset import Dataset, read
    from botsift.api.graph import graph
    from botsift.api.groups import groups
    from botsift.api.model import Model, evaluate, load, score
    from botsift.api.scores import Scores
    from botsift.api.training import fit
    from botsift.core.errors import BotsiftError

__version__ = "0.3.0"
__all__ = [
    "BotsiftError",
    "Dataset",
    "Model",
    "Scores",
    "evaluate",
    "fit",
    "graph",
    "groups",
    "load",
    "read",
    "score",
]

_EXPORTS = {
    "core.errors": ("BotsiftError",),
    "api.dataset": ("Dataset", "read"),
    "api.groups": ("groups",),
    "api.graph": ("graph",),
    "api.model": ("Model", "evaluate", "load", "score"),
    "api.scores": ("Scores",),
    "api.training": ("fit",),
}


def __getattr__(name: str) -> Any:
    # Imported on first use: every stage imports this package, and none needs the API.
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"botsift.{module}"), name)
    raise AttributeError(f"module 'botsift' has no attribute {name!r}")
