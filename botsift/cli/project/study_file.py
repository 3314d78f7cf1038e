"""The schema of a study file: named variants of the params."""

from pathlib import Path
from typing import Any

from pydantic import Field, TypeAdapter, ValidationError

from botsift.core.errors import BotsiftError
from botsift.core.settings import Settings, read_yaml

STUDIES_DIRECTORY = Path("studies")
LLMS_PATH = STUDIES_DIRECTORY / "llms.yaml"
DATA_KEYS = ("data.path", "data.labels")
PATH_KEYS = (*DATA_KEYS, "embed.model", "rewrite.model")  # the params that may name a file

Params = dict[str, Any]


class Variant(Settings):
    """One row of a study's table."""

    name: str
    set: Params = Field(default_factory=dict)
    llm: str | None = None  # a key in LLMS_PATH
    published: dict[str, str] = Field(default_factory=dict)  # quoted figures by data set

    def list_keys(self) -> list[str]:
        """Return the params that distinguish this variant."""
        return [*self.set, "rewrite.backend"] if self.llm else list(self.set)


class Study(Settings):
    """The contents of a study file."""

    title: str
    set: Params = Field(default_factory=dict)  # for every variant
    variants: list[Variant] = Field(min_length=1)  # the first that runs is the reference
    quoted: str = ""  # what the published figures are, and their source
    # Only for a study that reproduces a paper's protocol: the account count of each of the paper's
    # data sets, and how this implementation departs from the paper.
    data_sets: dict[str, int] = Field(default_factory=dict)
    deviations: list[str] = Field(default_factory=list)


def flatten_params(params: Params) -> Params:
    """Return the nested `params` under dotted keys, as `dvc exp run -S` names them."""
    flat_params: Params = {}
    for name, value in params.items():
        if isinstance(value, dict):
            flat_params |= {f"{name}.{key}": item for key, item in value.items()}
        else:
            flat_params[name] = value
    return flat_params


def nest_params(flat_params: Params) -> Params:
    """Return `flat_params` as blocks: the inverse of `flatten_params`."""
    params: Params = {}
    for name, value in flat_params.items():
        block, _, key = name.partition(".")
        if key:
            params.setdefault(block, {})[key] = value
        else:
            params[name] = value
    return params


def find_study_path(name: str) -> Path:
    """Return the file of `name`, which is a path or a file stem in `STUDIES_DIRECTORY`."""
    path = Path(name) if Path(name).is_file() else STUDIES_DIRECTORY / f"{name}.yaml"
    if not path.is_file() or path == LLMS_PATH:
        study_paths = set(STUDIES_DIRECTORY.glob("*.yaml")) - {LLMS_PATH}
        choices = ", ".join(sorted(study_path.stem for study_path in study_paths))
        raise BotsiftError(f"There is no study {name!r}. {STUDIES_DIRECTORY}/ has: {choices}.")
    return path


def load_study(name: str) -> tuple[str, Study]:
    """Return the file stem and the validated contents of the study `name`."""
    path = find_study_path(name)
    study = _load_validated(path, TypeAdapter(Study))
    if len({variant.name for variant in study.variants}) < len(study.variants):
        raise BotsiftError(f"{path}: two variants have the same name.")
    return path.stem, study


def load_llms() -> dict[str, Params]:
    """Return the flattened `rewrite` params of each LLM in `LLMS_PATH`."""
    if not LLMS_PATH.is_file():
        return {}
    llms = _load_validated(LLMS_PATH, TypeAdapter(dict[str, Params]))
    return {name: flatten_params({"rewrite": params}) for name, params in llms.items()}


def _load_validated[T](path: Path, adapter: TypeAdapter[T]) -> T:
    try:
        return adapter.validate_python(read_yaml(path) or {})  # comments alone parse as None
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"])) or "the top level"
        raise BotsiftError(f"{path}, at {location}: {first_error['msg']}.") from None
