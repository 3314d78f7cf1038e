"""The tables and figures of a study."""

from xml.etree import ElementTree

import polars as pl
import pytest
from scipy import stats

from botsift.core.errors import BotsiftError
from botsift.report.study import VariantResult, write_study

RECORD = {
    "data": {"name": "my_data", "synthetic": True, "accounts": 600},
    "split": {"scheme": "random", "ratios": [0.8, 0.1, 0.1], "test_to_train": 0.125},
    "encoder": {"model": "tiny", "precision": "fp32", "posts": 20},
    "rewrite": "none",
}
SCORES = {"full": [0.9, 0.92, 0.94], "=50% & a_b | $x$": [0.8, 0.83, 0.83]}


def write_example_study(directory, inputs=()):
    """Return the written paths by suffix."""
    results = []
    for name, scores in SCORES.items():
        metrics = dict.fromkeys(("accuracy", "f1", "mcc", "roc_auc"), scores)
        run_metrics = pl.DataFrame({"split": "test", "member": "model", **metrics})
        published = {"Elsewhere": "p < 0.1"}
        results.append(VariantResult(name, "experiment", run_metrics, RECORD, published, []))
    paths = write_study(
        directory / "study", results, title="Title", citation="x.", notes=[], inputs=inputs
    )
    return {path.suffix: path for path in paths}


@pytest.fixture(scope="module")
def study_paths(tmp_path_factory):
    return write_example_study(tmp_path_factory.mktemp("study"))


def test_csv_holds_numbers_and_escaped_names(study_paths):
    table = pl.read_csv(study_paths[".csv"])
    assert table["variant"][1] == "'=50% & a_b | $x$"
    assert table["data"][0] == "synthetic data my_data"
    assert table["accuracy", "accuracy_sd", "difference"].row(0) == (92, 2, None)
    assert table["difference"][1] == -10
    expected_p_value = stats.ttest_ind(*SCORES.values(), equal_var=False).pvalue
    assert table["welch_p"][1] == pytest.approx(expected_p_value, rel=1e-4)


def test_latex_escapes_special_characters(study_paths):
    latex = study_paths[".tex"].read_text(encoding="ascii")
    assert r"=50\% \& a\_b $|$ \$x\$ & 82.00 $\pm$ 1.73 &" in latex
    assert r"synthetic data my\_data" in latex


def test_figures_are_vector_graphics(study_paths):
    svg = ElementTree.parse(study_paths[".svg"])
    assert svg.findall(".//{*}path")
    assert not svg.findall(".//{*}image")
    assert b"/Type3" not in study_paths[".pdf"].read_bytes()


def test_files_are_reproducible(study_paths, tmp_path):
    for suffix, path in write_example_study(tmp_path).items():
        assert path.read_bytes() == study_paths[suffix].read_bytes()


def test_output_equal_to_input_writes_nothing(tmp_path):
    labels_path = tmp_path / "study.csv"
    labels_path.write_text("id,label\n")
    with pytest.raises(BotsiftError, match="would overwrite"):
        write_example_study(tmp_path, [labels_path])
    assert list(tmp_path.iterdir()) == [labels_path]
    assert labels_path.read_text() == "id,label\n"


def test_source_scheme_has_row_per_source_and_no_tests(tmp_path):
    record = RECORD | {"split": RECORD["split"] | {"scheme": "source"}}
    results = []
    for name, scores in {"full": [0.56, 0.87, 0.58, 0.89], "less": [0.5, 0.8, 0.5, 0.8]}.items():
        metrics = dict.fromkeys(("accuracy", "f1", "mcc", "roc_auc"), scores)
        keys = {"fold": ["a", "b", "a", "b"], "split": "test", "member": "model"}
        results.append(VariantResult(name, name, pl.DataFrame(keys | metrics), record, {}, []))
    write_study(tmp_path / "study", results, title="Title", citation="", notes=[], inputs=[])
    table = pl.read_csv(tmp_path / "study.csv")
    assert table["variant", "source", "accuracy", "difference", "paired_p", "welch_p"].rows() == [
        ("full", "a", 57, None, None, None),
        ("full", "b", 88, None, None, None),
        ("less", "a", 50, -7, None, None),
        ("less", "b", 80, -8, None, None),
    ]
    markdown = (tmp_path / "study.md").read_text(encoding="utf-8")
    assert "| full, tested on b | 88.00 ± 1.41 |" in markdown
    assert "0.8, 0.1" not in markdown
