"""Excel workbooks."""

import io

import openpyxl
import pytest

from botsift.core.errors import BotsiftError


def test_sparse_sheet_with_distant_cell_is_rejected(read):
    workbook, stream = openpyxl.Workbook(), io.BytesIO()
    (
        workbook.active["A1"],
        workbook.active["A2"],
        workbook.active["XFD1048576"],
    ) = "id", 1, " "
    workbook.save(stream)
    with pytest.raises(BotsiftError, match="row 1048576 and column XFD"):
        read({"a.xlsx": stream.getvalue()})
