"""A trace as one Parquet file, and in words."""

from typing import Any

import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data import Trace
from mesa_gabm.reddit.data.names import pseudonym
from mesa_gabm.reddit.data.tables import IMPORT_VERSION, METADATA
from mesa_gabm.reddit.times import DAY, as_text, as_timestamps
from mesa_gabm.reddit.training import choose_cutoff, split

# Rules of thumb: every weekday seen, and enough of each decision to put a rate within a few points.
_ENOUGH = {"days": 7, "posts": 50, "comments with a whole chain of parents": 500}
_LEAST_WHOLE = 0.8


def imported_table(trace: Trace) -> pd.DataFrame:
    """The items as `mesa-gabm import` writes them."""
    table = trace.items.drop(columns="depth").assign(time=as_timestamps(trace.items["time"]))
    table.attrs[METADATA] = {"format_version": IMPORT_VERSION, "subreddit": trace.subreddit}
    return table


def describe_trace(trace: Trace) -> dict[str, Any]:
    items = trace.items
    comments = items[items["parent_id"].notna()]
    depths = comments["depth"].dropna()
    return {
        "Records read": trace.records_read,
        **{f"Dropped: {reason}": count for reason, count in trace.dropped.items()},
        "Posts": len(items) - len(comments),
        "Comments": len(comments),
        "Threads": items["thread_id"].nunique(),
        "Authors": items["author"].nunique(),
        "Items by deleted accounts": int(items["author"].isna().sum()),
        "Comments of unknown depth": len(comments) - len(depths),
        "Mean depth": float(depths.mean()) if len(depths) else None,
        "Greatest depth": int(depths.max()) if len(depths) else None,
        "First item": as_text(items["time"].iloc[0]),
        "Last item": as_text(items["time"].iloc[-1]),
    }


def cautions(trace: Trace) -> list[str]:
    """What the reader could not decide, and the user should know."""
    notes = []
    if files := trace.ignored_files:
        more = f" and {len(files) - 3} more" * (len(files) > 3)
        notes.append(f"Not read, as they are no Reddit data that we know: {', '.join(map(str, files[:3]))}{more}.")
    for name in ("None", "nan"):
        if count := int((trace.items["author"] == (name if trace.keep_usernames else pseudonym(name))).sum()):
            notes.append(
                f"{count:,} items are by an author named {name}, who counts as one person. If your script wrote that "
                "for deleted accounts, replace it with [deleted]."
            )
    return notes


def readiness(trace: Trace) -> str:
    """Whether there is enough to calibrate on, before the default cutoff."""
    try:
        training = split(trace, None, choose_cutoff(trace, 24))
    except InputError as error:
        return f"Not enough to calibrate on. {error}"
    depths = training.actions["depth"]
    found = dict(
        zip(_ENOUGH, (int(training.coverage.duration / DAY), (depths == 0).sum(), (depths > 0).sum()), strict=True)
    )
    short = [f"{name}: {found[name]:,} (we advise {least})" for name, least in _ENOUGH.items() if found[name] < least]
    if (whole := depths.notna().mean()) < _LEAST_WHOLE:
        short.append(f"items under a known post: {whole:.0%}")
    if short:
        return f"It can be simulated, but is little to calibrate on. Too few {'; '.join(short)}."
    return "Enough to calibrate on: " + ", ".join(f"{count:,} {name}" for name, count in found.items()) + "."
