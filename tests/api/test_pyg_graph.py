import polars as pl

import botsift


def test_graph_has_one_node_per_account_and_one_edge_per_follow():
    accounts = pl.DataFrame(
        {"id": ["c", "a", "b"], "label": ["bot", None, "human"], "followers_count": [7, None, 0]}
    )
    graph = botsift.graph(accounts, edges=pl.DataFrame({"source_id": ["c"], "target_id": ["a"]}))
    column = graph.feature_names.index("followers_count")
    assert graph.id == ["a", "b", "c"]
    assert graph.y.tolist() == [-1, 0, 1]
    assert graph.edge_index.tolist() == [[2], [0]]
    assert graph.x[:, column].tolist() == [0, 0, 7]
    assert graph.known[:, column].tolist() == [False, True, True]
    assert graph.validate()
