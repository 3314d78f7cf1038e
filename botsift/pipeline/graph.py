"""Step: the nodes and follow edges that the models receive."""

from botsift.features.graph import GraphSettings, build_follow_graph
from botsift.pipeline import paths
from botsift.pipeline.workspace import Workspace


def run_graph(workspace: Workspace) -> None:
    """Store the nodes that `graph.nodes` selects, and the edges among them."""
    nodes, edges = build_follow_graph(
        workspace.read_table(paths.ACCOUNTS),
        workspace.read_table(paths.EDGES),
        workspace.get_settings("graph", GraphSettings),
    )
    workspace.write_table(nodes, paths.NODES)
    workspace.write_table(edges, paths.FOLLOWS)
