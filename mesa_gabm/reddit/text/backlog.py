"""Putting off a text until somebody needs it. Writing several at once takes little longer than writing one."""

from collections import deque
from collections.abc import Callable, Iterable

from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.text.writing import Words, Writer
from mesa_gabm.turns import Turn, together


class Backlog:
    """Prompts and seeds are fixed when an agent decides, so a text is the same whenever it is written.

    Until then the item has no `title` and no `text`, so that to forget `wait_for` is an error and no wrong result.

    Args:
        carry_out: Runs a turn to its end, on the language model.

    Attributes:
        copied: For each written item's id, the share of its text that was in its prompt.
    """

    def __init__(self, carry_out: Callable[[Turn], None]) -> None:
        self._carry_out = carry_out
        self._waiting: dict[Writer, deque[tuple[Item, Callable[[], Turn[Words]]]]] = {}
        self._unwritten: set[str] = set()
        self.copied: dict[str, float | None] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, item: Item, writer: Writer, words: Callable[[], Turn[Words]]) -> None:
        for name in ("title", "text"):
            object.__delattr__(item, name)
        self._unwritten.add(item.id)
        self._waiting.setdefault(writer, deque()).append((item, words))

    def wait_for(self, items: Iterable[Item]) -> None:
        """If any of these is unwritten, write all that waits. What an item replies to is written before it."""
        if self._unwritten and any(item.id in self._unwritten for item in items):
            self._carry_out(self.write_all())

    def write_all(self) -> Turn:
        yield from together(map(self._write, list(self._waiting)))

    def _write(self, writer: Writer) -> Turn:
        waiting = self._waiting[writer]
        while waiting:
            item, words = waiting[0]
            title, text, self.copied[item.id] = yield from words()
            object.__setattr__(item, "title", title)
            object.__setattr__(item, "text", text)
            self._unwritten.remove(item.id)
            waiting.popleft()
        del self._waiting[writer]
