"""The reply trees in a table of items."""

from collections import defaultdict

import networkx as nx
import numpy as np
import pandas as pd

from mesa_gabm.core.tables import rows_of


def with_parents(items: pd.DataFrame) -> pd.DataFrame:
    """The items with a prefix on every `parent_id`, which takes knowing all ids where a file left it out."""
    bare = items["parent_id"].notna() & ~items["parent_id"].str.startswith(("t1_", "t3_"))
    if not bare.any():
        return items
    thread_of = dict(zip(items["id"].tolist(), items["thread_id"].fillna("").tolist(), strict=True))

    def resolved(parent: str, thread: str) -> str:
        # Digits are an id as it stands, or else an id in base 10. No id in base 36 has over eight of them.
        is_number = parent.isascii() and parent.isdigit() and len(parent) < 20
        readings = [parent, np.base_repr(int(parent), 36).lower()] if is_number else [parent]
        for name in readings:
            if f"t3_{name}" == thread or (not thread and f"t3_{name}" in thread_of):
                return f"t3_{name}"
            if thread_of.get(f"t1_{name}") == thread:
                return f"t1_{name}"
        return f"t1_{readings[-1] if len(parent) > 8 else parent}"

    items = items.copy()
    items.loc[bare, "parent_id"] = list(map(resolved, items["parent_id"][bare], items["thread_id"][bare].fillna("")))
    return items


def with_depths(items: pd.DataFrame) -> pd.DataFrame:
    """The items with their `depth`: 0 for a post, and missing where no chain of parents leads to one.

    Where one does, that post is the item's thread.
    """
    posts = items["parent_id"].isna()
    children = defaultdict(list)
    for child, parent in zip(items["id"][~posts].tolist(), items["parent_id"][~posts].tolist(), strict=True):
        children[parent].append(child)
    depths: dict[str, int] = {}
    threads: dict[str, str] = {}
    level, depth = {post: post for post in items["id"][posts].tolist()}, 0
    while level:
        threads |= level
        depths.update(dict.fromkeys(level, depth))
        level, depth = {child: post for parent, post in level.items() for child in children.get(parent, ())}, depth + 1
    ids = items["id"].tolist()
    return items.assign(
        thread_id=pd.array(list(map(threads.get, ids, items["thread_id"].tolist())), dtype="str"),
        depth=pd.array(list(map(depths.get, ids)), dtype="Int64"),
    )


def thread_graph(items: pd.DataFrame) -> nx.DiGraph:
    """A node for each item, with its columns as attributes, and an edge from each item to its replies."""
    graph = nx.DiGraph()
    rows = rows_of(items)
    graph.add_nodes_from((row["id"], row) for row in rows)
    graph.add_edges_from((row["parent_id"], row["id"]) for row in rows if row["id"] != row["parent_id"] in graph)
    return graph
