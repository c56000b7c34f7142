"""What a scrape lacks: times, comments that were left on Reddit, and texts that were taken away."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.records import Record
from mesa_gabm.reddit.data.sources import Source, place
from mesa_gabm.reddit.data.values import parse_score


@dataclass
class Undated:
    """Counts the items that have no time. If most have none, their time is under a name that we do not know."""

    _all: Counter[str] = field(default_factory=Counter)
    _undated: Counter[str] = field(default_factory=Counter)
    _first: dict[str, str] = field(default_factory=dict)

    def takes(self, record: Record, source: Source, number: int | str) -> bool:
        self._all[kind := "comments" if record.parent_id else "posts"] += 1
        if not math.isnan(record.time):
            return False
        if kind not in self._first:
            self._first[kind] = place(source, number)
        self._undated[kind] += 1
        return True

    def dropped(self) -> dict[str, int]:
        for kind, count in self._undated.items():
            if 2 * count > self._all[kind]:
                raise InputError(
                    f"{self._first[kind]}: the record has no time, and {count:,} of {self._all[kind]:,} {kind} have "
                    "none. If the field 'created_utc' has another name, import the data with --column created_utc=NAME."
                )
        return {f"{kind} with no time": count for kind, count in self._undated.items()}


def not_downloaded(stubs: Sequence[dict[str, Any]], records: Sequence[Record], is_filtered: bool) -> int:
    """How many comments the "load more" stubs stand for, unless another file holds them."""
    if not stubs:
        return 0
    ids, answered = {record.id for record in records}, {record.parent_id for record in records}
    total = 0
    for (parent, _), stub in {(str(stub.get("parent_id")), str(stub.get("id"))): stub for stub in stubs}.items():
        count = parse_score(stub.get("count")) or 0
        children = stub["children"] if isinstance(stub.get("children"), list) else []
        fetched = all(f"t1_{child}" in ids for child in children) if children else not count and parent in answered
        if not fetched and (parent in ids or not is_filtered):
            # "Continue this thread" has a count of 0.
            total += max(count, len(children), 1)
    return total


def emptied(records: Sequence[Record]) -> tuple[list[Record], dict[str, int]]:
    """The records without what was taken away, in any copy, and its counts. Each keeps its place in the tree."""
    removed = {record.id for record in records if record.removed}
    counts = Counter("Posts" if name.startswith("t3_") else "Comments" for name in sorted(removed, reverse=True))
    return (
        [one._replace(title=one.title and "", text="") if one.id in removed else one for one in records],
        {f"{kind} removed or deleted, and emptied": count for kind, count in counts.items()},
    )
