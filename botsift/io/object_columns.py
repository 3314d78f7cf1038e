"""Columns that hold whole objects: Parquet structs, or JSON and Python reprs saved by pandas."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

import polars as pl

from botsift.io.flatten import SHAPE_ERRORS
from botsift.io.json_records import NumberedRecord
from botsift.io.raw_table import ROW_NUMBER, Vocabulary, cast_to_text

MAX_REPR_LENGTH = 200_000  # characters; the syntax tree takes far more memory than the text
OBJECT_PATTERN = r"""^\[?\s*(\{\s*(['"}])|[A-Z][\w\[\]]*\((\w+=|\[))"""
EMPTY_CELLS = ["", "[]", "None", "NA"]


def find_object_columns(batch: pl.DataFrame, vocabulary: Vocabulary) -> list[str]:
    """Return the columns of `batch` that hold objects and may lead to a name in `vocabulary`."""
    return [
        column.name
        for column in batch.drop(ROW_NUMBER)
        if vocabulary.has_prefix(column.name) and _has_objects(column)
    ]


def iter_row_records(batch: pl.DataFrame, vocabulary: Vocabulary) -> Iterator[NumberedRecord]:
    """Yield each row of `batch` as a record of text, with its object columns as nested values."""
    object_columns = find_object_columns(batch, vocabulary)
    serialized_columns = [name for name in object_columns if batch.schema[name] == pl.String]
    batch = batch.with_columns(map(cast_to_text, batch.drop(ROW_NUMBER, *object_columns)))
    for record in batch.iter_rows(named=True):
        for name in serialized_columns:
            if record[name]:
                record[name] = _parse_object(record[name])
        yield record.pop(ROW_NUMBER), record


def _has_objects(column: pl.Series) -> bool:
    dtype = column.dtype
    if isinstance(dtype, pl.Struct):
        return column.count() > 0
    if isinstance(dtype, pl.List | pl.Array):
        return dtype.inner == pl.Struct and column.explode(empty_as_null=False).count() > 0
    if dtype != pl.String:
        return False
    cells = column.filter(~column.is_in(EMPTY_CELLS))
    return cells.str.contains(OBJECT_PATTERN).sum() > len(cells) / 2


def _parse_object(cell: str) -> object:
    """Return `cell` parsed as JSON or as a Python repr, or unchanged if it is neither."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(*SHAPE_ERRORS, SyntaxError, RecursionError, MemoryError):
        return _convert_node(ast.parse(cell[:MAX_REPR_LENGTH], mode="eval").body)
    return cell


def _convert_node(node: ast.expr | None) -> Any:
    """Return the value whose repr is `node`, with objects as dicts. No code is executed."""
    match node:
        case ast.Dict(keys, values):
            names = (str(_convert_node(key)) for key in keys)
            return dict(zip(names, map(_convert_node, values), strict=True))
        case ast.List(elements) | ast.Tuple(elements):
            return list(map(_convert_node, elements))
        case ast.Call(ast.Attribute(attr="datetime"), arguments):  # tzinfo is assumed to be UTC
            return datetime(*map(ast.literal_eval, arguments)).isoformat()
        case ast.Call(args=[ast.List([ast.Tuple(), *_]) as pairs]):  # an OrderedDict
            return dict(_convert_node(pairs))
        case ast.Call(args=[argument]):
            return _convert_node(argument)
        case ast.Call(keywords=keywords):
            return {str(keyword.arg): _convert_node(keyword.value) for keyword in keywords}
        case ast.Constant(value):
            return value
    return None
