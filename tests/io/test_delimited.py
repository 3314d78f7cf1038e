"""CSV and TSV files."""

import random

import pytest
from ingest.export_builders import to_csv
from polars.testing import assert_frame_equal

from botsift.core.errors import BotsiftError
from botsift.io import delimited


@pytest.mark.parametrize("seed", range(3))
def test_block_and_row_parsers_agree_on_values_and_line_numbers(read, monkeypatch, seed):
    rng = random.Random(seed)
    words = ["a,b", '"', "é", "x\ny", "\r\n", " ", ""]
    rows = [{"user_id": n, "text": "".join(rng.choices(words, k=3))} for n in range(60)]
    text = to_csv(*rows) + '60,a " that only Python reads\n61,b\n'
    line = len(text.splitlines()) + 1
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 100)
    block_parsed = read({"a.csv": text})
    with pytest.raises(BotsiftError, match=f"line {line}: 3 fields"):
        read({"a.csv": text + "1,2,3\n"})
    with pytest.raises(BotsiftError, match=f"line {line - 2}, column 'user_id'"):
        read({"a.csv": to_csv(*rows) + "1.2E+17,a\n"})
    monkeypatch.setattr(delimited, "MAX_BLOCK_COLUMNS", 0)
    assert_frame_equal(block_parsed.posts, read({"a.csv": text}).posts)
