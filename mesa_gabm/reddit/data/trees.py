"""The reply trees in a table of items."""

from collections import defaultdict

import networkx as nx
import pandas as pd


def with_depths(items: pd.DataFrame) -> pd.DataFrame:
    """The items with their `depth`: 0 for a post, and missing where no chain of parents leads to one."""
    posts = items["parent_id"].isna()
    children = defaultdict(list)
    for child, parent in zip(items["id"][~posts].tolist(), items["parent_id"][~posts].tolist(), strict=True):
        children[parent].append(child)
    depths: dict[str, int] = {}
    level, depth = items["id"][posts].tolist(), 0
    while level:
        depths.update(dict.fromkeys(level, depth))
        level, depth = [child for parent in level for child in children.get(parent, ())], depth + 1
    return items.assign(depth=pd.array([depths.get(item) for item in items["id"].tolist()], dtype="Int64"))


def thread_graph(items: pd.DataFrame) -> nx.DiGraph:
    """A node for each item, with its columns as attributes, and an edge from each item to its replies."""
    graph = nx.DiGraph()
    rows = items.astype(object).where(items.notna(), None).to_dict("records")
    graph.add_nodes_from((row["id"], row) for row in rows)
    graph.add_edges_from((row["parent_id"], row["id"]) for row in rows if row["parent_id"] in graph)
    return graph
