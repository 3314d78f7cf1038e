"""Write the network of co-occurring accounts as GraphML."""

from pathlib import Path

import polars as pl

from botsift.coordination.signals import SHARE_SIGNALS
from botsift.core.outputs import InputPaths, write_output

GRAPHML_SUFFIX = ".graphml"
SIGNAL_KEYS = "\n".join(
    f'<key id="{signal}" for="edge" attr.name="{signal}" attr.type="int"/>'
    for signal in SHARE_SIGNALS
)
# Gephi reads `label` and `weight`.
HEADER = f"""<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="label" for="node" attr.name="label" attr.type="string"/>
<key id="group" for="node" attr.name="group" attr.type="int"/>
<key id="signal" for="edge" attr.name="signal" attr.type="string"/>
<key id="shared" for="edge" attr.name="shared" attr.type="int"/>
<key id="weight" for="edge" attr.name="weight" attr.type="double"/>
{SIGNAL_KEYS}
<graph edgedefault="undirected">
""".encode()
FOOTER = b"</graph>\n</graphml>\n"
XML_ESCAPES = {character: f"&#{ord(character)};" for character in '&<>"\t\n\r'}
INVALID_XML_PATTERN = r"[\x00-\x08\x0B\x0C\x0E-\x1F\x{FFFE}\x{FFFF}]"


def write_graphml(
    pairs: pl.DataFrame,
    account_names: pl.DataFrame,
    members: pl.DataFrame,
    path: Path,
    inputs: InputPaths,
) -> None:
    """Write `pairs` as edges, and each account that is in `pairs` or `members` as a node.

    Gephi merges parallel edges, so two accounts get one edge with the counts of all their signals.

    Args:
        pairs: `a`, `b`, `signal` and `shared`.
        account_names: The `id` and `screen_name` of all accounts.
        members: The `id` and `group` of the accounts in a group.
        path: The output file.
        inputs: The paths that `path` must not replace.
    """
    node_ids = pl.concat([pairs["a"], pairs["b"], members["id"]]).unique()
    node_element = pl.format(
        '<node id="{}">{}{}</node>',
        _escape_xml(pl.col("id")),
        _format_data_element("label", _escape_xml(pl.coalesce("screen_name", "id"))),
        _format_data_element("group", pl.col("group")),
    )
    edge_element = pl.format(
        '<edge source="{}" target="{}">{}{}{}{}</edge>',
        _escape_xml(pl.col("a")),
        _escape_xml(pl.col("b")),
        _format_data_element("signal", pl.col("signal")),
        _format_data_element("shared", pl.col("shared")),
        _format_data_element("weight", pl.col("shared")),
        pl.col("counts"),
    )
    nodes = (
        account_names.lazy()
        .filter(pl.col("id").is_in(node_ids.implode()))
        .join(members.lazy().select("id", "group"), on="id", how="left", maintain_order="left")
    )
    with (
        write_output(path, [GRAPHML_SUFFIX], inputs) as temporary_path,
        temporary_path.open("wb", buffering=0) as file,
    ):
        file.write(HEADER)
        # Polars streams millions of lines, where an XML library would build a tree in memory.
        for lines in (
            nodes.select(node_element),
            _merge_parallel_edges(pairs).select(edge_element),
        ):
            lines.sink_csv(file, include_header=False, quote_style="never")
        file.write(FOOTER)


def _merge_parallel_edges(pairs: pl.DataFrame) -> pl.LazyFrame:
    """Return one row per `a` and `b`, with each signal's `shared` as a data element in `counts`."""
    counts = pl.format('<data key="{}">{}</data>', "signal", "shared")
    is_parallel = pairs.select(pl.struct("a", "b").is_duplicated()).to_series()
    # Few pairs have several signals, and grouping the others would only take time.
    merged = (
        pairs.filter(is_parallel)
        .lazy()
        .with_columns(counts=counts)
        .group_by("a", "b", maintain_order=True)
        .agg(pl.col("signal").str.join(" "), pl.sum("shared"), pl.col("counts").str.join(""))
    )
    return pl.concat([merged, pairs.filter(~is_parallel).lazy().with_columns(counts=counts)])


def _escape_xml(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(INVALID_XML_PATTERN, "\ufffd").str.replace_many(XML_ESCAPES)


def _format_data_element(key: str, value: pl.Expr) -> pl.Expr:
    return pl.format(f'<data key="{key}">{{}}</data>', value).fill_null("")
