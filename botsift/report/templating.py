"""Render the HTML templates. Each page is one file that opens offline."""

from pathlib import Path
from typing import Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from botsift.core.outputs import HTML_SUFFIXES, InputPaths, write_output

ENVIRONMENT = Environment(
    loader=PackageLoader("botsift.report"), autoescape=True, undefined=StrictUndefined
)


def encode_script_json(table: pl.DataFrame) -> str:
    """Return `table` as column-oriented JSON that is safe inside a script element.

    `readRecords` in templates/common.js decodes it.
    """
    return table.select(pl.all().implode()).write_json().replace("<", "\\u003c")


def write_html(path: Path, template_name: str, inputs: InputPaths, /, **variables: Any) -> None:
    """Render the template with `variables` to `path`, which must not replace one of `inputs`."""
    stream = ENVIRONMENT.get_template(template_name).stream(variables)
    with write_output(path, HTML_SUFFIXES, inputs) as temporary_path:
        stream.dump(str(temporary_path), encoding="utf-8")
