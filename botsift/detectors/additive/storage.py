"""Store the additive model's components as named arrays in one safetensors file."""

from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path
from typing import Any

from safetensors.numpy import save_file

from botsift.detectors.additive.bag_of_words import BagOfWordsModel
from botsift.detectors.additive.linear import LinearModel
from botsift.detectors.additive.splines import SplineModel
from botsift.detectors.additive.trees import TreeModel

type Component = TreeModel | SplineModel | BagOfWordsModel | LinearModel


def save_components(components: Mapping[str, Component], path: Path) -> None:
    """Write the arrays of `components` to `path`, each prefixed with its component's key."""
    arrays = {
        f"{key}.{name}": array
        for key, component in components.items()
        for name, array in zip(component.ARRAY_NAMES, astuple(component), strict=True)
    }
    save_file(arrays, path)


def read_component[T: (TreeModel, SplineModel, BagOfWordsModel, LinearModel)](
    component_class: type[T], arrays: Mapping[str, Any], key: str
) -> T:
    """Return the component `key` among the `arrays` that `save_components` wrote."""
    return component_class(*(arrays[f"{key}.{name}"] for name in component_class.ARRAY_NAMES))
