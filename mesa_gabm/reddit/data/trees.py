"""The reply trees in a table of items."""

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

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
    count, is_post = len(items), items["parent_id"].isna().to_numpy()
    ids = items["id"].astype(items["parent_id"].dtype)
    parents = pc.index_in(pa.array(items["parent_id"]), pa.array(ids)).fill_null(-1).to_numpy()
    # Each item points to an ancestor, and each round doubles the distance. The top of a chain points to itself.
    tops, depths = np.where(parents < 0, np.arange(count), parents), (parents >= 0).astype("int64")
    for _ in range(count.bit_length()):
        tops, depths = tops[tops], depths + depths[tops]
    whole = is_post[tops]
    return items.assign(
        thread_id=items["thread_id"].mask(whole, ids.array.take(tops)).astype("str"),
        depth=pd.arrays.IntegerArray(depths, ~whole),
    )


def thread_graph(items: pd.DataFrame) -> nx.DiGraph:
    """A node for each item, with its columns as attributes, and an edge from each item to its replies."""
    graph = nx.DiGraph()
    rows = rows_of(items)
    graph.add_nodes_from((row["id"], row) for row in rows)
    graph.add_edges_from((row["parent_id"], row["id"]) for row in rows if row["id"] != row["parent_id"] in graph)
    return graph
