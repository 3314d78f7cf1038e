"""`botsift inspect`."""

import json

from conftest import DEMO, run

from botsift.report.dataset import describe_dataset


def test_inspect_counts_demo_without_importing_torch():
    process = run("python", "-X", "importtime", "-m", "botsift", "inspect", DEMO, "--json")
    rows = {
        name: len((DEMO / f"{name}.csv").read_bytes().splitlines()) - 1
        for name in ("accounts", "posts", "edges")
    }
    assert json.loads(process.stdout).items() >= rows.items()
    assert "polars" in process.stderr
    assert " torch" not in process.stderr


def test_description_lists_sections_and_escapes_control_characters(read):
    content = "id,label,source,mood\n1,bot,a\x07b,x\n2,human,c,y\n2,human,c,y\n"
    summary = read({"a.csv": content}).summary
    lines = describe_dataset(summary).splitlines()
    assert lines[:14] == [
        "Format: tables",
        "2 accounts (labelled: 1 bots, 1 humans), 0 posts, 0 edges",
        "50% of the labelled are bots",
        "Platforms:",
        "  unknown",
        "Mapping (change it with --column FIELD=SOURCE):",
        f"  {summary.name}/a.csv",
        f"    {'account.id=id':<44} alias    '1', '2'",
        f"    {'account.label=label':<44} alias    'bot', 'human'",
        f"    {'account.source=source':<44} alias    'a\\x07b', 'c'",
        "Sources:",
        "  a\\x07b: 1",
        "  c: 1",
        "Accounts with each field:",
    ]
    assert lines[-4:] == [
        "Columns not used:",
        f"  {summary.name}/a.csv: mood",
        "Skipped:",
        f"  1 repeated accounts, merged (first: {summary.name}/a.csv, line 4)",
    ]
