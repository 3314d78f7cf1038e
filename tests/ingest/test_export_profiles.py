"""Export profiles are data files, validated when they are loaded."""

import polars as pl
import pytest
from imports import ROOT

from botsift.core.errors import BotsiftError
from botsift.ingest.export_profile import list_profiles, read_profile
from botsift.ingest.mapping import ColumnMapping, apply_mapping
from botsift.ingest.normalizers import NORMALIZERS
from botsift.ingest.options import MappingOptions
from botsift.io.raw_table import ROW_NUMBER


def test_detectable_profiles_have_distinct_priorities():
    priorities = [profile.priority for profile in list_profiles() if profile.signatures]
    assert len(set(priorities)) == len(priorities) > 1


def test_every_normalizer_is_used_by_some_profile():
    assert {profile.normalizer for profile in list_profiles()} == {None, *NORMALIZERS}


def test_extends_inherits_aliases_but_not_signatures(tmp_path):
    path = tmp_path / "custom.toml"
    path.write_text('name = "custom"\nextends = "mastodon"\n[posts]\ntext = ["message"]\n')
    profile = read_profile(path)
    assert (profile.platform, profile.signatures) == ("mastodon", ())
    assert (profile.posts["text"], profile.posts["repost_of"]) == (("message",), ("reblog.id",))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('normalizer = "os.system"', "normalizer 'os.system' is not one of"),
        ('[posts]\ntxet = ["body"]', r"\[posts\] has unknown fields \['txet'\]"),
        ('[accounts]\nbio = "note"', "accounts.bio"),
        ("signatures = [[]]", "at least 1 item"),
        ('platfrom = "x"', "platfrom"),
        ('extends = "absent"', "absent.toml"),
        ("[posts", "line 2"),
    ],
)
def test_invalid_profile_is_rejected_with_cause(tmp_path, content, message):
    path = tmp_path / "custom.toml"
    path.write_text(f'name = "custom"\n{content}\n')
    with pytest.raises(BotsiftError, match=message):
        read_profile(path)


def test_mapping_prefers_populated_header(read):
    summary = read({"a.csv": "User ID,bio,description\n7,,Ferns\n"}).summary
    (mapping,) = summary.mapping.values()
    assert mapping["account.bio"].source == "description"


def test_apply_mapping_ignores_aliases():
    rows = pl.DataFrame({"text": [7, 8], "a": ["", "y"], "b": ["x", "z"], ROW_NUMBER: [2, 3]})
    mapped = apply_mapping(rows, ColumnMapping({"account_id": ["text"], "text": ["a", "b"]}))
    assert mapped.select("account_id", "text").rows() == [("7", "x"), ("8", "y")]


def test_documented_profile_maps_headers(read, tmp_path):
    documentation = (ROOT / "docs/formats.md").read_text(encoding="utf-8")
    path = tmp_path / "mytool.toml"
    path.write_text(documentation.partition("```toml")[2].partition("```")[0])
    options = MappingOptions(profile=path)
    dataset = read({"a.csv": "msg_body,sender,user_about\nhi,al,x\n"}, options=options)
    assert dataset.summary.format == "mytool"
    assert dataset.accounts.select("id", "bio").rows() == [("al", "x")]
    assert dataset.posts["text"].to_list() == ["hi"]
