"""Value conversion and merging, on plain tables."""

import csv
import io
import json
import random
from datetime import datetime, timedelta

import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from botsift.core.errors import BotsiftError
from botsift.core.tables import ACCOUNTS_SCHEMA, EDGES_SCHEMA, POSTS_SCHEMA
from botsift.ingest import collector
from botsift.ingest import posts as post_sorting

CANONICAL_CSV = (
    "id,label,followers_count,created_at\n007,bot,1234,2020-01-31 13:05:00\nb,human,5,2019-02-03\n"
)
EXPECTED = [("007", 1, 1234, datetime(2020, 1, 31, 13, 5)), ("b", 0, 5, datetime(2019, 2, 3))]


@pytest.mark.parametrize(
    "text",
    [
        CANONICAL_CSV,
        CANONICAL_CSV.replace(",", ";"),
        CANONICAL_CSV.replace(",", "\t").replace("\n", "\r\n"),
        CANONICAL_CSV.replace(",", ", ").replace("\n", "\r"),
        "\ufeffMy export, of accounts\n\n" + CANONICAL_CSV + "\n,,,\n  \n",
        "sep=;\n" + CANONICAL_CSV.replace(",", ";").replace("\n", ";\n"),
        CANONICAL_CSV.replace("id,label,followers_count", "User ID,Is Bot,Followers")
        .replace("bot,", "TRUE,")
        .replace("human", "no"),
        CANONICAL_CSV.replace("1234", '"1,234"').replace(",5,", ",5.0,"),
        CANONICAL_CSV.replace("1234", "1.234").replace("bot,", "Bot.,"),
        CANONICAL_CSV.replace("1234", "1\u00a0234"),
        CANONICAL_CSV.replace("1234", "1.234E+03"),
        CANONICAL_CSV.replace("2020-01-31", "31/01/2020").replace("2019-02-03", "03/02/2019"),
        CANONICAL_CSV.replace("2020-01-31 13:05:00", "1/31/2020 1:05 PM").replace(
            "2019-02-03", "2/3/19"
        ),
        CANONICAL_CSV.replace("2020-01-31 13:05:00", "2020-01-31T14:05:00+01:00").replace(
            "2019-02-03", "3 Feb 2019"
        ),
        CANONICAL_CSV.replace("2020-01-31 13:05:00", "1580475900").replace("2019-02-03", "43499"),
    ],
)
def test_csv_variants_match_canonical_file(read, text):
    accounts = read({"a.csv": text}).accounts
    assert accounts.select("id", "label", "followers_count", "created_at").rows() == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "id,label\n1,bot\n2,robot\n",
            r"a\.csv, line 3, column 'label': 'robot' is not a valid value",
        ),
        ('id,bio\n1,"two\nlines"\n1.2E+17,x\n', r"line 4, column 'id'.*rounded by a spreadsheet"),
        ("id\n" + "".join(f"12345678901234{n}000\n" for n in range(3)), "rounded by a spreadsheet"),
        ("id,Joined\n1,01/02/2020\n", r"line 2, column 'Joined'.*ambiguous date"),
        ("id,joined\n1,13/02/2020\n2,02/13/2020\n", "line 3.*day and month order"),
        ("id,joined\n1,March 2020\n2,May 2020\n3,soon\n", "line 2.*not a date"),
        ("id,followers\n1,about 5\n", "line 2.*not a whole number"),
        ("id,followers\n1,-5\n", "not a whole number"),
        ("id,followers\n1,12.000\n", "ambiguous: thousands"),
        ("id,name,bio\n1,a,b\n2,c", "line 3: 2 fields under a header of 3"),
        ('id,bio\n1,"cut o', "line 2: truncated"),
        ("id,followers\n1,2\nTotal,2\n", "line 3.*row of totals"),
        ("id,label,label\n1,bot,human\n", "appears twice"),
        ("id,name\n,x\n", "line 2.*Every row needs one"),
        ("id,name\n1,Zoë\n2,😭".encode()[:-1], "not utf-8 text throughout"),
        ("colour,size\nred,3\n", "has no id column"),
        ("", "it is empty"),
        ("id,label\n", "holds no accounts"),
    ],
)
def test_invalid_value_error_names_file_line_and_cause(read, text, message):
    with pytest.raises(BotsiftError, match=message):
        read({"a.csv": text})


def test_day_month_order_is_shared_across_columns(read):
    dataset = read({"a.csv": "id,collected_at,joined,name\n1,01/06/2024,31/01/2020,Zoe\u0308\n"})
    assert dataset.accounts.select("collected_at", "name").row(0) == (
        datetime(2024, 6, 1),
        "Zo\u00eb",
    )


def test_duplicate_accounts_merge_and_conflicting_labels_are_dropped(read):
    dataset = read({"a.csv": "id,label,name,bio\n1,bot,A,\n1,bot,,hi\n2,bot,B,\n2,human,B,\n"})
    assert dataset.accounts.select("id", "label", "name", "bio").rows() == [
        ("1", 1, "A", "hi"),
        ("2", None, "B", None),
    ]
    assert dataset.skipped == {
        "repeated accounts, merged": 2,
        "labels of accounts labelled both bot and human": 1,
    }


def test_edges_are_deduplicated_and_external_edges_are_counted(read):
    dataset = read({"a.csv": "id\n1\n2\n", "e.csv": "source,target\n2,1\n1,2\n1,2\n1,9\n"})
    assert dataset.edges.rows() == [("1", "2"), ("2", "1")]
    assert dataset.skipped == {"edges to accounts without a profile": 1}
    assert dataset.accounts.height == 2


@pytest.mark.parametrize(
    "edges",
    [
        "from,to\n1,2",
        "user_id,follower_id\n2,1",
        "user_id,friend_id\n1,2",
        "Id,Source,Target,Label\n9,1,2,",
    ],
)
def test_edge_aliases_are_not_classified_as_accounts(read, edges):
    dataset = read({"a.csv": "user_id,source\n1,web\n2,web\n", "e.csv": edges})
    assert (dataset.accounts.height, dataset.edges.rows()) == (2, [("1", "2")])


def test_posts_are_sorted_newest_first_and_truncated_to_max_posts(read):
    posts = (
        "user_id,date,tweet_text\n1,2020-01-01,old\n1,2020-01-03,RT @a: new\n1,2020-01-02,@a mid\n"
    )
    dataset = read({"a.csv": "id\n1\n", "p.csv": posts}, max_posts=2)
    assert dataset.posts.select("position", "text", "kind").rows() == [
        (0, "RT @a: new", "repost"),
        (1, "@a mid", "reply"),
    ]


def test_author_without_profile_is_kept_unless_no_author_matches(read):
    posts = "account_id,text\n" + "1,x\n" * 20 + "9,stray\n"
    dataset = read({"a.csv": "id\n1\n", "p.csv": posts})
    assert (dataset.accounts["id"].to_list(), dataset.posts.height) == (["1", "9"], 21)
    with pytest.raises(BotsiftError, match=r"p\.csv, line 2: no post's author is among"):
        read({"a.csv": "id\n2\n", "p.csv": posts})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-01-31 13:45 GMT+0100", datetime(2024, 1, 31, 12, 45)),
        ("2024-01-31 13:45 UTC+05:30", datetime(2024, 1, 31, 8, 15)),
        ("2024-01-31 13:45 MST", datetime(2024, 1, 31, 20, 45)),
        ("Jan 31 2024 · 1:45 PM UTC", datetime(2024, 1, 31, 13, 45)),
        ("2024-01-31 13:45 IST", None),
        ("0001-01-01T00:00:00+01:00", None),
        ("٢٥/١٢/٢٠٢٠", None),
    ],
)
def test_date_is_converted_or_counted(read, text, expected):
    dataset = read({"a.csv": f"id,joined\n1,{text}\n"})
    assert dataset.accounts["created_at"].item() == expected
    assert dataset.skipped == ({} if expected else {"unreadable dates, left missing": 1})


def test_posts_table_without_accounts_table_yields_authors(read):
    text = (
        "id,author_id,username,followers_count,created_at,text,source\n"
        "t1,7,ann,10,2020-01-01,first,web\nt2,7,ann,9,2020-02-01,second,web\n"
    )
    dataset = read({"p.csv": text})
    assert dataset.accounts.select(
        "id", "screen_name", "followers_count", "created_at", "source"
    ).rows() == [("7", "ann", 9, None, None)]
    assert dataset.posts["app"].to_list() == ["web", "web"]


def test_labels_file_overrides_labels_and_splits(read, tmp_path):
    files = {"a.csv": "id,screen_name,label\n1,ann,human\n2,bob,bot\n3,cy,\n"}
    labels = tmp_path / "labels.csv"
    labels.write_text("id;label;split\n1;bot;dev\n2;;test\n9;bot;\n")
    assert read(files, labels=labels).accounts.select("label", "split").rows() == [
        (1, "validation"),
        (1, "test"),
        (None, None),
    ]
    labels.write_text("username,is_bot\n@CY,0\n")
    assert read(files, labels=labels).accounts["label"].to_list() == [0, 1, 0]
    labels.write_text("id,label\n9,bot\n")
    with pytest.raises(BotsiftError, match="line 2: no id in this labels file"):
        read(files, labels=labels)


def generate_tables(rng):
    def sample_nullable(value):
        return value if rng.random() < 0.8 else None

    def generate_text():
        return " ".join(rng.choices(["a,b", 'say "hi"', "é", "😭", "x\ny", "=1", "a;b", "0"], k=3))

    def generate_date():
        return datetime(2010, 1, 1) + timedelta(seconds=rng.randrange(10**8))

    ids = [str(rng.randrange(10**17, 10**18)) for _ in range(12)]
    accounts = [
        {
            "id": account_id,
            "label": sample_nullable(rng.randrange(2)),
            "bio": sample_nullable(generate_text()),
            "created_at": sample_nullable(generate_date()),
            "followers_count": sample_nullable(rng.randrange(10**7)),
            "verified": sample_nullable(rng.random() < 0.5),
        }
        for account_id in ids
    ]
    dates = [generate_date() for _ in range(9)]  # few, so that posts tie
    posts = [
        {"account_id": rng.choice(ids), "created_at": rng.choice(dates), "text": generate_text()}
        for _ in range(60)
    ]
    edges = [{"source_id": rng.choice(ids), "target_id": rng.choice(ids)} for _ in range(20)]
    return {"accounts": accounts, "posts": posts, "edges": edges}


def serialize_rows(rows, file_format, null_spelling):
    stream = io.BytesIO()
    if file_format == "parquet":
        pl.DataFrame(rows).write_parquet(stream)
    elif file_format == "xlsx":
        workbook = openpyxl.Workbook()
        for row in [["A title"], [], [*rows[0]], *([*row.values()] for row in rows)]:
            workbook.active.append(
                [f" {cell}" if str(cell).startswith("=") else cell for cell in row]
            )
        workbook.save(stream)
    elif file_format == "jsonl":
        records = ({k: v for k, v in row.items() if null_spelling or v is not None} for row in rows)
        return "".join(json.dumps(row, default=str) + "\n" for row in records)
    else:
        text = io.StringIO()
        cells = ([null_spelling if cell is None else cell for cell in row.values()] for row in rows)
        csv.writer(text, delimiter="," if file_format == "csv" else "\t").writerows(
            [rows[0], *cells]
        )
        return text.getvalue()
    return stream.getvalue()


@pytest.mark.parametrize("seed", range(4))
def test_tables_are_invariant_to_format_row_order_and_null_spelling(read, seed, monkeypatch):
    rng = random.Random(seed)
    tables = generate_tables(rng)
    expected = read(
        {f"{name}.csv": serialize_rows(rows, "csv", "") for name, rows in tables.items()}
    )
    assert (expected.accounts.schema, expected.posts.schema, expected.edges.schema) == (
        ACCOUNTS_SCHEMA,
        POSTS_SCHEMA,
        EDGES_SCHEMA,
    )
    assert expected.accounts.select(*tables["accounts"][0]).to_dicts() == sorted(
        tables["accounts"], key=lambda row: row["id"]
    )
    for module in (collector, post_sorting):
        monkeypatch.setattr(module, "MAX_POSTS_IN_MEMORY", 16)
    for file_format in ("csv", "tsv", "jsonl", "parquet", "xlsx"):
        null_spelling = rng.choice(["", "NULL", "NaN", "None", "\\N"])
        actual = read(
            {
                f"{n}.{file_format}": serialize_rows(
                    rng.sample(rows, len(rows)), file_format, null_spelling
                )
                for n, rows in tables.items()
            }
        )
        for table in tables:
            assert_frame_equal(getattr(actual, table), getattr(expected, table))


def test_long_id_in_numeric_excel_cell_is_rejected(read):
    with pytest.raises(BotsiftError, match=r"sheet 'Sheet', row 4.*rounded"):
        read({"a.xlsx": serialize_rows([{"id": 1234567890123456789, "name": "x"}], "xlsx", "")})
