"""Guards on a moderator's conditions: a pattern that never ends, and a function that reads text where none is."""

import math
import re
from collections.abc import Iterable
from operator import attrgetter
from typing import Any, Self

import regex

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.forum import ITEM_COLUMNS, Item

_SECONDS = 1
_FLAGS = {re.ASCII: regex.ASCII, re.DOTALL: regex.DOTALL, re.MULTILINE: regex.MULTILINE, re.VERBOSE: regex.VERBOSE}
_LEAST_REPEATS = re.compile(r"(\)?)\s*\{(\d+)")
_MOST_REPEATS = 100_000
_TRIAL_LENGTH = 100
_VALUES = attrgetter(*ITEM_COLUMNS)


class TimedPattern:
    """A regular expression in any letter case, which is refused when one search takes too long."""

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self._source = pattern.pattern
        # Compiling writes counted repeats out, and those of groups may be nested.
        counts = [(bool(group), max(1, int(count))) for group, count in _LEAST_REPEATS.findall(self._source)]
        widest = max((count for group, count in counts if not group), default=1)
        if widest * math.prod(count for group, count in counts if group) > _MOST_REPEATS:
            raise InputError(f"The pattern {self._source!r} repeats its parts more than {_MOST_REPEATS:,} times.")
        flags = sum(theirs for ours, theirs in _FLAGS.items() if pattern.flags & ours)
        try:
            self._compiled = regex.compile(self._source, flags | regex.IGNORECASE)
        except (regex.error, RecursionError) as error:
            raise InputError(f"The pattern {self._source!r} cannot be used: {error}.") from None

    def is_in(self, text: str) -> bool:
        try:
            return self._compiled.search(text, timeout=_SECONDS) is not None
        except (TimeoutError, MemoryError):
            raise InputError(
                f"The pattern {self._source!r} backtracks for more than {_SECONDS} second on one text. "
                "Write it without a repeat inside a repeat, and without alternatives that overlap."
            ) from None

    def try_out(self, texts: Iterable[str]) -> None:
        """Search these texts, and runs of one character that end in another, so that a refusal comes early."""
        runs = (sign * _TRIAL_LENGTH + "\0" for sign in dict.fromkeys("a1 " + self._source))
        for text in (*runs, *texts):
            self.is_in(text)


class Watched(Item):
    """An item that notes whether its title or text was read."""

    __slots__ = ("item", "text_was_read")
    item: Item
    text_was_read: bool

    @classmethod
    def of(cls, item: Item) -> Self:
        watched = cls(*_VALUES(item))
        object.__setattr__(watched, "item", item)
        object.__setattr__(watched, "text_was_read", False)
        return watched

    def __getattribute__(self, name: str) -> Any:
        value = object.__getattribute__(self, name)
        if name in ("title", "text") and value is not None:
            object.__setattr__(self, "text_was_read", True)
        return value

    # Looking an item up, or printing it, is no reading.
    def __eq__(self, other: object) -> bool:
        return self.item == getattr(other, "item", other)

    def __hash__(self) -> int:
        return hash(self.item)

    def __repr__(self) -> str:
        return repr(self.item)
