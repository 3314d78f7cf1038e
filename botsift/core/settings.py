"""The base class and validation of params blocks. Each block's class lives beside its module."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from botsift.core.errors import BotsiftError


class Settings(BaseModel):
    """An immutable block of params. Unknown keys are rejected, so that a typo is noticed."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )


class RunCountSettings(Settings):
    """The part of the `train` block that the splits depend on."""

    runs: int = Field(3, ge=1, le=1000)


def read_yaml(path: Path) -> Any:
    """Return the content of `path` as YAML 1.2, like DVC: 1e-5 is a number and `off` is text."""
    try:
        return YAML(typ="safe", pure=True).load(path)
    except YAMLError as error:
        raise BotsiftError(f"{path} is not valid YAML: {error}") from error


def validate_settings[S: Settings](settings_class: type[S], values: object, block: str) -> S:
    """Return `values` as a `settings_class`, or raise a one-line error that names `block`.KEY."""
    try:
        return settings_class.model_validate(values)
    except ValidationError as error:
        raise BotsiftError(_describe_error(error, [*settings_class.model_fields], block)) from None


def _describe_error(error: ValidationError, valid_keys: list[str], block: str) -> str:
    details = error.errors()
    first = next((detail for detail in details if detail["type"] == "extra_forbidden"), details[0])
    key = str(first["loc"][0]) if first["loc"] else ""
    name = ".".join(filter(None, (block, key)))
    if first["type"] == "extra_forbidden":
        matches = get_close_matches(key, valid_keys, n=1)
        hint = f"Did you mean {matches[0]}?" if matches else f"Known: {', '.join(valid_keys)}."
        return f"{name} is not a parameter. {hint}"
    # A key whose type is a union fails once for each member.
    messages = dict.fromkeys(
        detail["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        for detail in details
        if detail["loc"][:1] == first["loc"][:1]
    )
    # A value that a custom validator rejected may hold a secret, so it is not printed.
    value = "" if first["type"] in ("missing", "value_error") else f" is {first['input']!r}"
    return f"{name}{value}: {', or '.join(messages)}."
