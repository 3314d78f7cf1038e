import subprocess
import sys
import warnings

import pytest
from imports import ROOT

from botsift.networks import pyg


def test_eval_type_workaround_is_still_required():
    """If this fails, PyG has fixed `inspector.eval_type`: delete the workaround and this test."""
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises((DeprecationWarning, TypeError), match="type_params"),
    ):
        pyg.original_eval_type("int", {})


def test_import_and_layer_construction_emit_no_warning():
    code = "from botsift.networks.pyg import GATv2Conv; GATv2Conv(2, 2)"
    process = subprocess.run(
        [sys.executable, "-W", "error", "-c", code], cwd=ROOT, capture_output=True, text=True
    )
    assert (process.returncode, process.stderr) == (0, "")
