"""Each subdirectory or archive of a data directory is a source."""

from ingest.export_builders import build_bot_repository_archive, build_cresci_group, to_zip


def get_sources(dataset):
    return dict(dataset.accounts.select("id", "source").rows())


def test_nested_sources_take_parent_name_and_stay_synthetic(read):
    cresci = build_cresci_group(b"1", "old/E13/") | {
        "old/FSF.csv.zip": to_zip(build_cresci_group(b"2"))
    }
    assert read(cresci).summary.sources == {"e13": 2, "fsf": 2}
    others = {
        "new-1.5.tar.gz": build_bot_repository_archive("inner", {"5": "bot"}),
        "toy/a.csv": "id,source\n6,Synthetic things\n",
        "posts/p.csv": "account_id,text\n7,hi\n",
    }
    dataset = read(cresci | others)
    assert dataset.summary.sources == {"old": 4, "new-1.5": 1, "synthetic-toy": 1, "posts": 1}


def test_subdirectories_with_complementary_tables_form_one_dataset(read):
    dataset = read(
        {
            "users/a.csv": "id,source,name\n1,x,A\n2,y,B\n",
            "posts.zip": to_zip({"p.csv": "user_id,text\n1,hi\n2,ho\n"}),
            "graph/e.csv": "source_id,target_id\n1,2\n",
            "labels.csv": "id,label\n1,bot\n",
        }
    )
    assert get_sources(dataset) == {"1": "x", "2": "y"}
    assert (dataset.summary.bots, dataset.summary.posts, dataset.summary.edges) == (1, 2, 1)


def test_shared_id_is_qualified_only_for_different_accounts(read):
    header = "id,screen_name,platform,created_at,collected_at\n"
    dataset = read(
        {
            "a/a.csv": header + "1,,,,\n2,bo,,,\n1000003,cy,,,2019-01-01\n1000004,,,,\n"
            "1000005,,,2010-01-01,\n",
            "a/p.csv": "user_id,text\n1,of a\n",
            "a/e.csv": "source_id,target_id\n1,2\n",
            "b/a.csv": header + "1,,,,\n2,Bo,,,2020-01-01\n1000003,renamed,,,2020-01-01\n"
            "1000004,,mastodon,,\n1000005,,,2015-01-01,\n",
            "b/p.csv": "user_id,text\n1,of b\n",
            "b/labels.csv": "id,label\n1,bot\n",
        }
    )
    assert get_sources(dataset) == {
        **{"a:1": "a", "b:1": "b", "2": "b", "1000003": "b", "1000004": "a", "b:1000004": "b"},
        **{"a:1000005": "a", "b:1000005": "b"},
    }
    assert dataset.posts.select("account_id", "text").rows() == [("a:1", "of a"), ("b:1", "of b")]
    assert dataset.edges.rows() == [("a:1", "2")]
    assert dataset.accounts.drop_nulls("label")["id"].to_list() == ["b:1"]
