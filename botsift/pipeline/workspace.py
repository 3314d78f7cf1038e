"""The params and artifacts of one pipeline run, in a project's files or in memory."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, override

import polars as pl

from botsift.core.choices import Device, EngineName
from botsift.core.files import write_json
from botsift.core.settings import Settings, read_yaml, validate_settings
from botsift.core.tables import Tables, write_batches, write_table
from botsift.pipeline import paths
from botsift.runtime.engine import Engine, create_engine


class RuntimeSettings(Settings):
    """The top-level params, which change no result."""

    device: Device = "auto"
    engine: EngineName = "local"


class Workspace(ABC):
    """What a step reads from and writes to. Artifacts are named by the constants in `paths`."""

    def __init__(self, params: Mapping[str, Any]) -> None:
        self.params = params
        top_level = {key: params[key] for key in RuntimeSettings.model_fields if key in params}
        self._runtime = validate_settings(RuntimeSettings, top_level, "")

    @property
    def device(self) -> Device:
        return self._runtime.device

    @cached_property
    def engine(self) -> Engine:
        return create_engine(self._runtime.engine)

    def get_settings[S: Settings](self, block: str, settings_class: type[S]) -> S:
        """Return the validated params `block`. Absent keys take their defaults."""
        return validate_settings(settings_class, self.params.get(block, {}), block)

    def read_table(self, path: Path) -> pl.DataFrame:
        """Return the table at `path`."""
        return self.scan_table(path).collect()

    def read_tables(self) -> Tables:
        """Return the ingested data set."""
        accounts, edges = self.read_table(paths.ACCOUNTS), self.read_table(paths.EDGES)
        return Tables(accounts, self.scan_table(paths.POSTS), edges)

    @abstractmethod
    def scan_table(self, path: Path) -> pl.LazyFrame:
        """Return the table at `path`, without loading it."""

    @abstractmethod
    def write_table(self, table: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
        """Store `table` at `path`."""

    @abstractmethod
    def write_batches(self, batches: Iterable[pl.DataFrame], path: Path) -> None:
        """Store one or more `batches` as the table at `path`."""

    @abstractmethod
    def read_json(self, path: Path) -> Any:
        """Return the JSON value at `path`."""

    @abstractmethod
    def write_json(self, value: object, path: Path) -> None:
        """Store the JSON `value` at `path`."""


class ProjectWorkspace(Workspace):
    """Keeps the artifacts as files under `directory`."""

    def __init__(self, params: Mapping[str, Any], directory: Path) -> None:
        super().__init__(params)
        self.directory = directory

    @override
    def scan_table(self, path: Path) -> pl.LazyFrame:
        return pl.scan_parquet(self.directory / path, glob=False)

    @override
    def write_table(self, table: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
        write_table(table, self.directory / path)

    @override
    def write_batches(self, batches: Iterable[pl.DataFrame], path: Path) -> None:
        write_batches(batches, self.directory / path)

    @override
    def read_json(self, path: Path) -> Any:
        return json.loads((self.directory / path).read_bytes())

    @override
    def write_json(self, value: object, path: Path) -> None:
        write_json(value, self.directory / path)


class MemoryWorkspace(Workspace):
    """Keeps the artifacts in memory. A lazy table stays lazy, so the posts stay on disk."""

    def __init__(self, params: Mapping[str, Any]) -> None:
        super().__init__(params)
        self._tables: dict[Path, pl.LazyFrame] = {}
        self._json_values: dict[Path, Any] = {}

    @override
    def scan_table(self, path: Path) -> pl.LazyFrame:
        return self._tables[path]

    @override
    def write_table(self, table: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
        self._tables[path] = table.lazy()

    @override
    def write_batches(self, batches: Iterable[pl.DataFrame], path: Path) -> None:
        self.write_table(pl.concat(batches), path)

    @override
    def read_json(self, path: Path) -> Any:
        return self._json_values[path]

    @override
    def write_json(self, value: object, path: Path) -> None:
        self._json_values[path] = value


def open_project(directory: Path = Path()) -> ProjectWorkspace:
    """Return the workspace of the DVC project in `directory`, with its params.yaml."""
    return ProjectWorkspace(read_yaml(directory / "params.yaml"), directory)
