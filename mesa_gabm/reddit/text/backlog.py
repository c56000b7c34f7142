"""Putting off a text until somebody reads it. Writing several at once takes little longer than writing one."""

from collections import deque
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from mesa_gabm.core import GenerativeModel
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.text.writing import Words, Writer
from mesa_gabm.turns import Turn, drive, metered, together


class _Unwritten(Item):
    """An item whose title and text are unset until they are first asked for."""

    __slots__ = ("backlog",)
    backlog: "Backlog"

    def __getattr__(self, name: str) -> Any:
        if name in ("title", "text"):
            self.backlog.finish()
        return object.__getattribute__(self, name)


class Backlog:
    """Prompts and seeds are fixed when an agent decides, so a text is the same whenever it is written."""

    def __init__(self, model: GenerativeModel) -> None:
        self._model = model
        self._waiting: dict[Writer, deque[tuple[Item, Callable[[], Turn[Words]]]]] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, blank: Item, writer: Writer, words: Callable[[], Turn[Words]]) -> Item:
        """The blank item, with the words that it will get."""
        item = _Unwritten(*(getattr(blank, field.name) for field in fields(Item)))
        object.__setattr__(item, "backlog", self)
        for name in ("title", "text") if item.is_post else ("text",):
            object.__delattr__(item, name)
        self._waiting.setdefault(writer, deque()).append((item, words))
        return item

    def write_all(self) -> Turn:
        yield from together(map(self._write, list(self._waiting)))

    def finish(self) -> None:
        drive(metered(self.write_all(), self._model.usage), self._model.language.answer)

    def _write(self, writer: Writer) -> Turn:
        waiting = self._waiting[writer]
        while waiting:
            item, words = waiting[0]
            title, text = yield from words()
            object.__setattr__(item, "title", title)
            object.__setattr__(item, "text", text)
            waiting.popleft()
        del self._waiting[writer]
