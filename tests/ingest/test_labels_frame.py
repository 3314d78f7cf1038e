"""A labels frame is equivalent to the same frame saved as a file."""

import polars as pl
import pytest

from botsift.core.errors import BotsiftError
from botsift.core.tables import Tables
from botsift.ingest.dataset import ingest_dataset

ACCOUNTS = pl.DataFrame({"id": ["1", "2", "3"], "screen_name": ["ann", "bob", "cy"]})


@pytest.mark.parametrize(
    "columns",
    [
        {"id": [1, 2], "label": [1, 0]},
        {"id": [1.0, 2.0], "label": [1.0, 0.0]},
        {"user_id": ["1", "2", "3"], "is_bot": [True, False, None]},
        {"screen_name": ["@Ann", "bob"], "label": ["bot", "human"]},
    ],
)
def test_labels_frame_matches_labels_file(tmp_path, columns):
    labels = pl.DataFrame(columns)
    labels.write_csv(tmp_path / "labels.csv")
    for name, source in {"frame": labels, "file": tmp_path / "labels.csv"}.items():
        ingest_dataset({"accounts": ACCOUNTS}, tmp_path / name, source)
        assert Tables.load(tmp_path / name).accounts["label"].to_list() == [1, 0, None]


def test_labels_frame_requires_label_column(tmp_path):
    with pytest.raises(BotsiftError, match="the labels frame needs an id column and a label"):
        ingest_dataset({"accounts": ACCOUNTS}, tmp_path / "tables", pl.DataFrame({"id": [1]}))
