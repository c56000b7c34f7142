"""A trace as one Parquet file, and in words."""

from typing import Any

import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data import Trace
from mesa_gabm.reddit.data.names import name_hash
from mesa_gabm.reddit.data.tables import IMPORT_VERSION, METADATA
from mesa_gabm.reddit.habits.missing import estimate_missing
from mesa_gabm.reddit.times import DAY, as_text, as_timestamps
from mesa_gabm.reddit.training import Training, choose_cutoff, split

# Rules of thumb: every weekday seen, and enough of each decision to put a rate within a few points.
_ENOUGH = {"days": 7, "posts": 50, "comments with a whole chain of parents": 500}
_LEAST_WHOLE = 0.8


def imported_table(trace: Trace) -> pd.DataFrame:
    """The items as `mesa-gabm import` writes them."""
    times = {name: as_timestamps(trace.items[name]) for name in ("time", "retrieved") if name in trace.items}
    table = trace.items.drop(columns="depth").assign(**times)
    table.attrs[METADATA] = {"format_version": IMPORT_VERSION, "subreddit": trace.subreddit}
    if trace.pseudonyms:
        table.attrs[METADATA]["pseudonyms_of"] = trace.digest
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
        **trace.counts,
        "Comments of unknown depth": len(comments) - len(depths),
        "Mean depth": float(depths.mean()) if len(depths) else None,
        "Greatest depth": int(depths.max()) if len(depths) else None,
        "First item": as_text(items["time"].iloc[0]),
        "Last item": as_text(items["time"].iloc[-1]),
    }


def cautions(trace: Trace) -> list[str]:
    """What the reader could not decide, and the user should know."""
    notes = []
    of_files = {"Not read, as they are no Reddit data that we know": trace.ignored_files, **trace.notes}
    for note, files in of_files.items():
        if files:
            more = f" and {len(files) - 3} more" * (len(files) > 3)
            notes.append(f"{note}: {', '.join(map(str, files[:3]))}{more}.")
    for name in ("None", "nan"):
        if count := int((trace.items["author"] == trace.pseudonyms.get(name_hash(name), name)).sum()):
            notes.append(
                f"{count:,} items are by an author named {name}, who counts as one person. If your script wrote that "
                "for deleted accounts, replace it with [deleted]."
            )
    return notes


def readiness(trace: Trace, training: Training | None = None) -> str:
    """Whether there is enough to calibrate on, in the training data or else before the default cutoff."""
    try:
        training = training or split(trace, None, choose_cutoff(trace, 24))
    except InputError as error:
        return f"Not enough to calibrate on. {error}"
    depths = training.actions["depth"]
    found = dict(
        zip(_ENOUGH, (int(training.coverage.duration / DAY), (depths == 0).sum(), (depths > 0).sum()), strict=True)
    )
    short = [f"{name}: {found[name]:,} (we advise {least})" for name, least in _ENOUGH.items() if found[name] < least]
    if (whole := depths.notna().mean()) < _LEAST_WHOLE:
        short.append(f"items under a known post: {whole:.0%}")
    share = estimate_missing(training).share
    lacks = f" About {share:.1%} of the comments are missing, which the default model corrects for." if share else ""
    if short:
        return f"It can be simulated, but is little to calibrate on. Too few {'; '.join(short)}.{lacks}"
    return "Enough to calibrate on: " + ", ".join(f"{count:,} {name}" for name, count in found.items()) + f".{lacks}"
