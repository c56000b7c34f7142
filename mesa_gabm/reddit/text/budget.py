"""Fitting people's text into a prompt, as text and within a token budget."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from mesa_gabm.core.quoting import quoted
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.forum import Item

# Kept free for the line that counts what was left out.
_NOTE_TOKENS = 16
# Dumps hold a text as it was later. What its author added then may give away what happened next.
_LATER_EDIT = re.compile(r"(?i)(?<=\s)[*_#(\[]{0,4}(?:edit|update|eta)[ #\d*_]{0,6}:.*", re.DOTALL)


def quoted_body(item: Item, characters: int) -> str:
    """An item's text, quoted. Only a real one can have been edited later."""
    return quoted(body_of(item), characters)


def body_of(item: Item) -> str:
    return item.text if item.simulated else _as_first_written(item.text)


@lru_cache(maxsize=2**15)
def _as_first_written(text: str) -> str:
    return _LATER_EDIT.sub("", text.strip())


def left_out(count: int, what: str) -> list[str]:
    return [f"({count} {what} not shown)"] if count else []


@dataclass(frozen=True)
class Budget:
    """A number of tokens, and the means to count them."""

    tokens: int
    count_tokens: Callable[[Sequence[str]], list[int]]

    def less(self, *lines: str) -> "Budget":
        """What remains after these lines."""
        return self.at_most(self.tokens - sum(self.count_tokens(lines)) - 2 * len(lines))

    def at_most(self, tokens: int) -> "Budget":
        return Budget(min(self.tokens, tokens), self.count_tokens)

    def fitting(self, lines: Sequence[str], at_least: int = 0) -> int:
        """How many lines fit, from the first on, beside a note on the rest."""
        remaining, kept = self.tokens - _NOTE_TOKENS, 0
        for tokens in self.count_tokens(lines):
            remaining -= tokens + 1
            if remaining < 0:
                break
            kept += 1
        if kept < min(at_least, len(lines)):
            raise InputError("The token_budget is too small to show an agent its options. Raise it.")
        return kept
