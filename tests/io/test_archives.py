"""Archives and symbolic links."""

import pytest
from ingest.export_builders import to_tar, to_zip

from botsift.core.errors import BotsiftError


def test_archive_member_paths_cannot_escape(read, tmp_path):
    target = tmp_path / "escaped.csv"
    for build_archive in (to_zip, to_tar):
        dataset = read(
            {"a": build_archive({"../../../escaped.csv": "id\n1\n", str(target): "id\n2\n"})}
        )
        assert dataset.accounts.height == 2
        assert not [*tmp_path.parent.rglob("escaped.csv")]


def test_archive_nesting_depth_is_limited(read):
    content = "id\n1\n"
    for _ in range(7):
        content = to_zip({"inner": content})
    with pytest.raises(BotsiftError, match="nested more than 5"):
        read({"x.zip": content})


def test_symlink_cycle_is_ignored_and_dangling_symlink_is_rejected(read, tmp_path):
    parent_directory = tmp_path / "parent"
    parent_directory.mkdir()
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "x.csv").write_text(f"id\n{name}1\n")
        (parent_directory / name).symlink_to(tmp_path / name)
    (tmp_path / "a" / "cycle").symlink_to(parent_directory)
    assert dict(read(parent_directory).accounts.select("id", "source").rows()) == {
        "a1": "a",
        "b1": "b",
    }
    (parent_directory / "gone").symlink_to("nowhere")
    with pytest.raises(BotsiftError, match="gone links to nowhere"):
        read(parent_directory)
