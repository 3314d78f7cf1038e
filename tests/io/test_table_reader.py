"""`botsift.io` on data that has nothing to do with accounts."""

import csv
import gzip
from datetime import datetime

import polars as pl
import pytest
from ingest.export_builders import to_json_lines, to_parquet, to_workbook

from botsift.io import files
from botsift.io.archives import list_files
from botsift.io.raw_table import ROW_NUMBER, Vocabulary
from botsift.io.reader import TableReader

READER = TableReader(
    Vocabulary(["city", "size.km2"], str.lower, str), *[lambda row: [("", row)]] * 2
)


@pytest.fixture
def read_table(tmp_path):
    def read_table(content):
        path = tmp_path / "input"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        (file,) = list_files(path, tmp_path)
        (table,) = READER.read_file(file)
        return pl.concat(table.iter_batches())

    return read_table


@pytest.mark.parametrize(
    ("content", "row_number"),
    [
        ("Cities\n\ncity;size.km2\nOslo;454\n", 4),
        (gzip.compress("city\tsize.km2\nOslo\t454\n".encode("utf-16")), 2),
        (to_json_lines({"city": "Oslo", "size": {"km2": 454}, "mayor": "X"}), 1),
        ("city,size\nOslo,{'km2': 454}\n", 2),
        (to_parquet([{"city": "Oslo", "size": {"km2": 454}}]), 1),
        (to_workbook(cities=[["Cities"], ["city", "size.km2"], ["Oslo", 454]]), 3),
    ],
    ids=["csv", "tsv.gz", "json", "repr", "struct", "xlsx"],
)
def test_formats_yield_same_raw_table(read_table, content, row_number):
    expected = {"city": "Oslo", "size.km2": "454", ROW_NUMBER: row_number}
    assert read_table(content).to_dicts() == [expected]


def test_parquet_columns_keep_types(read_table):
    row = {"city": "Oslo", "population": 717710, "is_capital": True, "at": datetime(2024, 1, 1)}
    assert read_table(to_parquet([row])).drop(ROW_NUMBER).to_dicts() == [row]


def test_ascii_sample_is_decoded_as_utf8(read_table, monkeypatch):
    monkeypatch.setattr(files, "ENCODING_SAMPLE_BYTES", 100)
    content = "city,description\n" + "Oslo,the capital\n" * 20 + "Tromsø,in the north\n"
    assert read_table(content)["city"][-1] == "Tromsø"


def test_csv_field_size_limit_is_restored(read_table):
    expected_limit = csv.field_size_limit()
    long_name = "x" * 200_000
    assert read_table(f"city\n{long_name}\n")["city"].to_list() == [long_name]
    assert csv.field_size_limit() == expected_limit < len(long_name)
