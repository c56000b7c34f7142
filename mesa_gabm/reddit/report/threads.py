"""Threads in the order in which they are read, and drawn as trees."""

from collections import defaultdict
from math import nan
from typing import TYPE_CHECKING, Any

import pandas as pd

from mesa_gabm.core.tables import rows_of
from mesa_gabm.reporting.blocks import excerpt
from mesa_gabm.reporting.style import COLOURS, caption, legend, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_THREADS_SHOWN = 3


def busiest_threads(items: pd.DataFrame) -> list[str]:
    """The ids of the posts, by how much agents wrote under them. Those with a title to show come first."""
    posts = items[items["parent_id"].isna()]
    written = posts["id"].map(items.groupby("thread_id")["simulated"].sum())
    ranks = posts.assign(titled=posts["title"].fillna("") != "", written=written)
    return ranks.sort_values(["titled", "written"], ascending=False, kind="stable")["id"].tolist()


def sample_threads(items: pd.DataFrame) -> list[str]:
    """The threads that the report and the terminal show."""
    return busiest_threads(items)[:_THREADS_SHOWN]


def conversation(items: pd.DataFrame, thread_id: str) -> list[dict[str, Any]]:
    """A thread's items, each followed by its replies."""
    own = items[items["thread_id"] == thread_id].sort_values("time", ascending=False)
    replies = defaultdict(list)
    for row in rows_of(own):
        replies[row["parent_id"]].append(row)
    ordered, pending = [], replies[None]
    while pending:
        ordered.append(pending.pop())
        pending += replies[ordered[-1]["id"]]
    return ordered


def byline(item: dict[str, Any]) -> str:
    origin = "injected" if item["id"].startswith("t3_injected") else "agent" if item["simulated"] else "from the data"
    origin = "an account of the study" if item.get("account") else origin
    removed = ", removed" if item.get("removed") else ""
    return f"{item['author'] or 'a deleted account'} ({origin}{removed}), {item['time']:%Y-%m-%d %H:%M} UTC"


def _can_be_drawn(text: str) -> bool:
    """matplotlib would draw boxes for the characters that its font lacks."""
    from matplotlib.font_manager import FontProperties, findfont, get_font

    return set(map(ord, text)) <= get_font(findfont(FontProperties())).get_charmap().keys()


def plot_thread(items: pd.DataFrame, thread_id: str, ax: "Axes", colour: str = COLOURS["bayesian"]) -> "Axes":
    """One thread of `items` as a tree, with the post at the top."""
    rows = conversation(items, thread_id)
    below: dict[str, list[float]] = defaultdict(list)
    place, leaves = {}, 0
    for row in reversed(rows):
        under = below[row["id"]]
        leaves += not under
        place[row["id"]] = ((min(under) + max(under)) / 2 if under else -leaves), row["depth"]
        below[row["parent_id"]].append(place[row["id"]][0])
    edges = [point for row in rows[1:] for point in (place[row["parent_id"]], place[row["id"]], (nan, nan))]
    ax.plot([x for x, _ in edges], [y for _, y in edges], color="0.7", linewidth=1, zorder=1)
    for simulated, label, own_colour in [(False, "from the data", COLOURS["humans"]), (True, "simulated", colour)]:
        if points := [place[row["id"]] for row in rows if row["simulated"] == simulated]:
            ax.scatter(*zip(*points, strict=True), color=own_colour, label=label, zorder=2)
    deepest = max(row["depth"] for row in rows)
    ax.set(ylabel="Depth (0 is the post)", xlabel="Branches, oldest first", xticks=[], ylim=(deepest + 0.5, -0.5))
    title = excerpt(rows[0]["title"] or "", 36)
    ax.set_title(literal(title) if title and _can_be_drawn(title) else "A thread")
    ax.locator_params(axis="y", integer=True, min_n_ticks=1)
    return caption(legend(ax, below=20), "Each dot is a post or comment, with a line up to the one that it replies to.")
