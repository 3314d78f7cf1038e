"""The user's part of a mapping: `--column`, `--platform` and `--profile`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from botsift.core.settings import Settings
from botsift.ingest.aliases import AUTHOR_PREFIX, STANDARD_ALIASES, TableName

ACCOUNT_PREFIX = "account."
FIELD_NAMES = (
    *(field for field in STANDARD_ALIASES["posts"] if not field.startswith(AUTHOR_PREFIX)),
    *(ACCOUNT_PREFIX + field for field in STANDARD_ALIASES["accounts"]),
)


class MappingOptions(Settings):
    """Choices that take precedence over profiles and inference. "none" is an absent choice."""

    columns: dict[str, str] = Field(default_factory=dict)  # field -> header; "" maps nothing
    platform: str | None = None
    profile: str | Path | None = None  # a TOML file, or the name of a built-in profile

    @field_validator("platform", "profile", mode="before")
    @classmethod
    def _parse_absent_choice(cls, value: object) -> object:
        return None if value in ("none", "") else value

    @field_validator("columns", mode="before")
    @classmethod
    def _parse_columns(cls, value: Any) -> object:
        if not isinstance(value, Mapping):
            return {} if value in (None, "none") else value
        columns: dict[str, Any] = {field: source or "" for field, source in value.items()}
        if isinstance(columns.get("account"), Mapping):  # as DVC nests a dotted key
            columns |= {ACCOUNT_PREFIX + k: v or "" for k, v in columns.pop("account").items()}
        if unknown_fields := [field for field in columns if field not in FIELD_NAMES]:
            raise ValueError(f"{unknown_fields[0]!r} is not one of {', '.join(FIELD_NAMES)}")
        return columns

    def get_sources(self, table_name: TableName) -> dict[str, str]:
        """Return the entries of `columns` that apply to `table_name`, under its field names."""
        return {
            field: self.columns[name]
            for field in STANDARD_ALIASES[table_name]
            for name in (
                sorted(("account.id", "account_id"), reverse=field == "id")
                if field in ("id", "account_id")
                else (get_option_name(field, table_name),)
            )
            if name in self.columns and table_name in ("accounts", "posts")
        }


def get_option_name(field: str, table_name: TableName) -> str:
    """Return the name that `--column` has for `field` of `table_name`."""
    if table_name == "accounts":
        return ACCOUNT_PREFIX + field
    return field.replace(AUTHOR_PREFIX, ACCOUNT_PREFIX)
