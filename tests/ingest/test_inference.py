"""Tables whose headers are misleading or unknown."""

import pytest
from ingest.export_builders import to_csv, to_json_lines, to_workbook

from botsift.core.errors import BotsiftError

ID_A, ID_B, ID_C = (f"180000000000000000{n}" for n in (1, 2, 3))


@pytest.mark.parametrize(
    ("text", "authors"),
    [
        (f"twitter id,username,text\n{ID_A},al,a\n{ID_B},al,b\n{ID_C},cy,c\n", ["al", "al", "cy"]),
        (f"id,url,text\n{ID_A},https://x.com/al/status/{ID_A},a\n", ["al"]),
        (f"id,handle,text\n{ID_A},al,a\n{ID_A},al,b\n", ["al", "al"]),
        (
            to_json_lines(
                {"id_str": "4", "screen_name": "al", "status": {"id": ID_A, "text": "a"}}
            ),
            ["4"],
        ),
        ("user,text\nhttps://twitter.com/al,a\n", ["https://twitter.com/al"]),
        (
            "user_name,user_created,text\nAl B,2011-01-01,a\nAl B,2020-01-01,b\n",
            ["Al B (2011-01-01)", "Al B (2020-01-01)"],
        ),
        (
            to_json_lines({"username": "al", "name": "Al", "tweets": [{"id": ID_A, "text": "a"}]}),
            ["al"],
        ),
        ("account_id,created_at,repost_of\n1,2024-01-01,5\n", ["1"]),
    ],
)
def test_author_is_inferred_despite_misleading_headers(read, text, authors):
    assert read({"posts": text}).posts["account_id"].to_list() == authors


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"id,text\n{ID_A},a\n{ID_B},b\n", "no column that identifies the author"),
        ("id,text\n1,a\n2,b\n", "no column that identifies the author"),
        (
            "user_id,Inhalt\n1,Heute ist es still\n",
            "--column account_id=user_id --column text=Inhalt",
        ),
        (to_json_lines({"id": 1, "recent": [{"text": "a"}]}), "may hold posts or accounts"),
        (to_json_lines({"user_id": 1, "text": "a", "zeit": "2024-01-31"}), "created_at in 'zeit'"),
        (f"id,username\n{ID_A},al\n{ID_B},al\n", "not of the same accounts"),
        ("author,text\nREDACTED,a\n[deleted],b\n", "2 of 2 posts have no author"),
        ("tweet_id,text\n1,a\n", "no column that identifies the author"),
        ("id,Username,text\n1,Al Bee,a\n2,Cy Dee,b\n", "a display name"),
        (f'id,user,text\n{ID_A},"User(_api=<API>, id=4)",a\n', "nested object"),
        (to_json_lines({"id": [1, 2]}), "is a nested object, not an id"),
        ('window.YTD.tweets.part0 = [{"tweet": {"id": "1"}}]', "X's personal archive"),
        (to_workbook(tweets=[["Mood", "Tweet"], [1, "hi"]]), "'tweets' has no id column"),
        (to_workbook(tweets=[["Mood"], [1]]), "no sheet has an id column"),
        ("id,followers\n1,9223372036854775807\n", "line 2.* from 0 to 1,000,000,000,000,000"),
        ("user_id,text\n1," + "x" * 30_001, "line 2, column 'text'.*limit of 30,000"),
        (to_json_lines({"id": 1, "bio": "x" * 30_001}), "line 1, column 'bio'.*limit of 30,000"),
        ("id" + ",x" * 17_000 + "\n", "limit of 16,384 columns"),
    ],
    ids=range(18),
)
def test_unreadable_input_is_rejected_with_cause(read, content, message):
    with pytest.raises(BotsiftError, match=message):
        read({"file": content})


def test_code_page_logs_warning(read, caplog):
    summary = read({"file": "id,name\n1,Zoë\n".encode("cp1252")}).summary
    assert "was read as Windows-1252" in summary.warnings[0]
    assert summary.warnings[0] in caplog.text


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('user_id\ttext\n1\t"a, b\n2\tc\n3\t5"\n4\t"d" e\n', ['"a, b', "c", '5"', '"d" e']),
        ('user_id\ttext\n1\t"a\nb"\n2\t"c ""d"""\n', ["a\nb", 'c "d"']),
        ('user_id,text\n1,"a, name, url, bio, handle"\n', ["a, name, url, bio, handle"]),
        ("user_id,text\n1,a\n2,b|Name|Bio|Url|Text\n", ["a", "b|Name|Bio|Url|Text"]),
        ("user_id,text\n1,a\nuser_id,text\n2,b\n", ["a", "b"]),
        ("user_id,text\n1,Zoë\n".encode("utf-16"), ["Zoë"]),
        ("user_id;text\r\n1;“Zoë” €5\r\n".encode("cp1252"), ["“Zoë” €5"]),
        ("user_id,text\n1,b'\\xc3\\xa9\\nb'\n2,a &lt;3 <U+0001F33F>\n", ["é\nb", "a <3 🌿"]),
        (f"id,user_id,text\n{ID_A},1,a\n{ID_A},1,a!\n7,1,b\n7,1,b\n7,1,c\n", ["a", "b", "c"]),
        ("id,user_id,text\n1.8E+18,1,a\n1.8E+18,1,a\n", ["a", "a"]),
    ],
    ids=range(10),
)
def test_post_texts_are_restored(read, content, texts):
    assert read({"posts": content}).posts["text"].to_list() == texts


@pytest.mark.parametrize(
    ("text", "platform"),
    [
        ("id,name\ndid:plc:a,Al\n", "bluesky"),
        ("username,text\nal@moss.test,a\n", "mastodon"),
        ("username,content\nal,<p>a</p>\n", "mastodon"),
        ("id,username,account_type\n1,al,business\n", "unknown"),
        ("id,statuses_count\n1,7\n", "twitter"),
        ("id,statuses_count,url\nal,7,https://www.tiktok.com/@al\n", "tiktok"),
        ("id,statuses_count,url\n1,7,https://www.tiktok.com/@al\n", "twitter"),
        ("author,text,source\nal,a,Reddit\n", "reddit"),
    ],
)
def test_platform_is_inferred_from_values(read, text, platform):
    assert read({"a.csv": text}).summary.platforms == [platform]


def test_links_and_hashtags_prefer_columns_to_text(read):
    text = "#1 a#b #Fern2 (http://a.test/x). https://t.co/cu…"
    rows = [{"user_id": 1, "text": text}]
    assert read({"a.csv": to_csv(*rows)}).posts.select("links", "hashtags").row(0) == (
        ["http://a.test/x"],
        ["Fern2"],
    )
    lists = ["http://b http://c", "http://b,http://c", ["http://b", "http://c"]]
    rows = [rows[0] | {"links": links, "hashtags": "#x y"} for links in lists]
    assert read({"a.csv": to_csv(*rows)}).posts.select("links", "hashtags").rows() == 3 * [
        (["http://b", "http://c"], ["x", "y"])
    ]


def test_posts_resolve_author_by_handle(read):
    posts = [["Tweet Id", "Screen Name", "Text"], [ID_A, "@AL", "hi", "past the header"]]
    dataset = read(
        {"a.xlsx": to_workbook(posts=posts, users=[["User Id", "Screen Name"], [4, "al"]])}
    )
    assert dataset.posts.select("account_id", "text").rows() == [("4", "hi")]


def test_labels_match_ids_regardless_of_rtweet_prefix(read):
    labels = "user_id,label\n1,bot\nx2,human\n"
    dataset = read({"a.csv": "id,name\nx1,A\n2,B\n", "labels.csv": labels})
    assert dataset.accounts.select("id", "label").rows() == [("2", 0), ("x1", 1)]
