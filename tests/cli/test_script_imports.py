"""Scripts must not load a numerical library before `configure_process` sets its threads."""

import sys

import pytest
from conftest import run
from imports import ROOT


@pytest.mark.parametrize("module", ["benchmarks.__main__", "botsift.cli.project.builtin"])
def test_script_import_loads_no_numerical_library(module):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded_modules = run(sys.executable, "-c", script, cwd=ROOT).stdout.split()
    assert module in loaded_modules
    assert {"numpy", "torch", "lightgbm"}.isdisjoint(loaded_modules)
