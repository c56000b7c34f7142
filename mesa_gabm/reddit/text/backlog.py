"""Putting off a text until somebody reads it. Writing several at once takes little longer than writing one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.text.writing import Words, Writer
from mesa_gabm.turns import Request, Text, Turn, Write
from mesa_gabm.turns.waves import Running

# A batch takes as long as its longest text. One that is not needed yet joins unless it is this much longer than those.
_SLACK = 1.5


@dataclass
class _Unwritten:
    """An item's words, which can be begun once the items `after` have theirs."""

    item: Item
    words: Callable[[], Turn[Words]]
    after: tuple[str | None, ...]

    @cached_property
    def running(self) -> Running[Words]:
        return Running(self.words())

    @property
    def wave(self) -> Sequence[Request]:
        return self.running.wave or ()

    @property
    def length(self) -> int:
        return max(request.max_tokens for request in self.wave if isinstance(request, Write))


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
        self._unwritten: dict[str, _Unwritten] = {}
        self.copied: dict[str, float | None] = {}

    def __len__(self) -> int:
        return len(self._unwritten)

    def add(self, item: Item, writer: Writer, words: Callable[[], Turn[Words]]) -> None:
        """An item is written after what it replies to, and after its writer's last, whose random numbers it follows."""
        for name in ("title", "text"):
            object.__delattr__(item, name)
        self._unwritten[item.id] = _Unwritten(item, words, (item.parent_id, writer.last_item))
        writer.last_item = item.id

    def wait_for(self, items: Iterable[Item]) -> None:
        """Have these items written, and so all that they reply to."""
        if self._unwritten and (needed := {item.id for item in items if item.id in self._unwritten}):
            self._carry_out(self._write(needed))

    def write_all(self) -> Turn:
        return self._write(set(self._unwritten))

    def _write(self, needed: set[str]) -> Turn:
        unwritten = self._unwritten
        for one in reversed(unwritten.values()):
            if one.item.id in needed:
                needed.update(filter(None, one.after))
        while not needed.isdisjoint(unwritten):
            ready = [one for one in unwritten.values() if unwritten.keys().isdisjoint(one.after)]
            longest = max(one.length for one in ready if one.item.id in needed)
            batch = [one for one in ready if one.length <= _SLACK * longest]
            answers = iter((yield [request for one in batch for request in one.wave]))
            for one in batch:
                self._advance(one, list(islice(answers, len(one.wave))))

    def _advance(self, one: _Unwritten, answers: list[Text]) -> None:
        one.running.resume(answers)
        if one.running.wave is None:
            title, text, self.copied[one.item.id] = one.running.result
            object.__setattr__(one.item, "title", title)
            object.__setattr__(one.item, "text", text)
            del self._unwritten[one.item.id]
