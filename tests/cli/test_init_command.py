import sys
import zipfile

import pytest
from conftest import run
from imports import ROOT

from botsift.cli.main import main


def list_committed_files(directory):
    return run("git", "ls-tree", "-r", "HEAD", cwd=directory).stdout


def test_init_overwrites_nothing(tmp_path):
    params_path = tmp_path / "params.yaml"
    params_path.write_text("mine")
    with pytest.raises(SystemExit, match=r"params\.yaml exists already"):
        main(["init", str(tmp_path)])
    assert list(tmp_path.iterdir()) == [params_path]
    assert params_path.read_text() == "mine"


def test_wheel_and_checkout_create_identical_projects(tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    site_directory = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        top_level_names = {name.split("/")[0].split("-")[0] for name in wheel.namelist()}
        wheel.extractall(site_directory)
    assert top_level_names == {"botsift"}
    wheel_project, checkout_project = tmp_path / "from-wheel", tmp_path / "from-checkout"
    # `python -m` imports from its working directory first.
    run(sys.executable, "-m", "botsift", "init", wheel_project, cwd=site_directory)
    main(["init", str(checkout_project)])
    assert list_committed_files(wheel_project) == list_committed_files(checkout_project)
