"""Export profiles: how a collecting tool's names differ from the standard aliases.

Each profile is a TOML file under `profiles/`. docs/formats.md describes the keys.
"""

import re
import tomllib
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator

from botsift.core.errors import BotsiftError
from botsift.core.settings import Settings
from botsift.ingest.aliases import AUTHOR_PREFIX, STANDARD_ALIASES, TableName, qualify_aliases
from botsift.ingest.headers import FieldAliases
from botsift.ingest.normalizers import AUXILIARY_FIELDS, NORMALIZERS

PROFILE_DIRECTORY = Path(__file__).with_name("profiles")
GENERIC_PROFILE = "tables"
MAX_SIGNATURE_DEPTH = 3  # path segments

type NonEmptyNames = Annotated[tuple[str, ...], Field(min_length=1)]


class ExportProfile(Settings):
    """One tool's format. Of a field's aliases, the first with a value counts, row by row."""

    name: str  # as `inspect` reports the format
    priority: int = 0  # of the profiles that match, the one with the lowest is used
    signatures: tuple[NonEmptyNames, ...] = ()  # matches if all headers of any one are present
    platform: str | None = None
    is_complete: bool = False  # the records are an API's own, and need no paths beyond the aliases
    normalizer: str | None = None  # a key of NORMALIZERS
    ignore: tuple[str, ...] = ()  # standard aliases that mean something else in this format
    posts: dict[str, NonEmptyNames] = Field(default_factory=dict)
    accounts: dict[str, NonEmptyNames] = Field(default_factory=dict)  # or the authors of posts

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if self.normalizer is not None and self.normalizer not in NORMALIZERS:
            raise ValueError(f"normalizer {self.normalizer!r} is not one of {sorted(NORMALIZERS)}")
        table_name: TableName
        for table_name in ("posts", "accounts"):
            valid_fields = {*STANDARD_ALIASES[table_name], *AUXILIARY_FIELDS[table_name]}
            if unknown_fields := sorted(getattr(self, table_name).keys() - valid_fields):
                raise ValueError(f"[{table_name}] has unknown fields {unknown_fields}")
        return self

    @property
    def is_generic(self) -> bool:
        """Whether the input is an arbitrary table, and not a known tool's records."""
        return self.name == GENERIC_PROFILE

    def get_aliases(self, table_name: TableName) -> FieldAliases:
        """Return the aliases that replace the standard ones in `table_name`."""
        if table_name != "posts":
            return self.accounts if table_name == "accounts" else {}
        author_aliases = {
            AUTHOR_PREFIX + field: qualify_aliases(aliases)
            for field, aliases in self.accounts.items()
        }
        return author_aliases | self.posts


def read_profile(path: Path) -> ExportProfile:
    """Return the validated profile in `path`. `extends` names a built-in profile to start from."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8"))
        if "extends" in values:
            values = _merge_with_base(values, get_profile(values.pop("extends")))
        return ExportProfile.model_validate(values)
    except (OSError, tomllib.TOMLDecodeError, ValidationError) as error:
        raise BotsiftError(f"{path} is not a valid export profile: {error}") from error


@cache
def get_profile(file_stem: str) -> ExportProfile:
    """Return the built-in profile in `file_stem`.toml."""
    return read_profile(PROFILE_DIRECTORY / f"{file_stem}.toml")


def load_profile(source: str | Path) -> ExportProfile:
    """Return the built-in profile with the file stem `source`, or else the one in that file."""
    is_built_in = str(source) in (path.stem for path in PROFILE_DIRECTORY.glob("*.toml"))
    return get_profile(str(source)) if is_built_in else read_profile(Path(source))


@cache
def list_profiles() -> list[ExportProfile]:
    """Return the built-in profiles in order of priority."""
    profiles = [get_profile(path.stem) for path in sorted(PROFILE_DIRECTORY.glob("*.toml"))]
    return sorted(profiles, key=lambda profile: profile.priority)


def detect_profile(headers: Collection[str]) -> ExportProfile:
    """Return the first profile with a signature in `headers`, or else the generic profile."""
    path_prefixes: set[str] = set()
    for header in headers:
        segments = _normalize_path(header).split(".")[:MAX_SIGNATURE_DEPTH]
        path_prefixes.update(".".join(segments[: index + 1]) for index in range(len(segments)))
    for profile in list_profiles():
        for signature in profile.signatures:
            if path_prefixes.issuperset(map(_normalize_path, signature)):
                return profile
    return get_profile(GENERIC_PROFILE)


def _merge_with_base(values: dict[str, Any], base: ExportProfile) -> dict[str, Any]:
    inherited = base.model_dump(exclude={"name", "priority", "signatures"})
    aliases = {table: inherited[table] | values.get(table, {}) for table in ("posts", "accounts")}
    return inherited | values | aliases


def _normalize_path(header: str) -> str:
    """Unlike `normalize_header`, keep the wrapper objects, since they identify the tool."""
    return re.sub(r"[ _]|^(data|post)[./]", "", header.lower()).replace("/", ".")
