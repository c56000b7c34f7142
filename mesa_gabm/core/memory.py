"""What an agent remembers of what it read and wrote."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

from mesa_gabm.core.quoting import quoted

_CHARACTERS = 300


class Memories:
    """The last `size` things, as pairs of `read` or `wrote` and the thing, oldest first.

    A thing is a text, or any hashable object that stands for one. It is put into words only by `lines`.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._kept: dict[tuple[str, Any], None] = {}

    def __len__(self) -> int:
        return len(self._kept)

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return iter(self._kept)

    def read(self, *things: Hashable) -> None:
        for thing in things[max(0, len(things) - self.size) :]:
            self._keep(("read", thing))

    def wrote(self, thing: Hashable) -> None:
        self._keep(("wrote", thing))

    def lines(self, text_of: Callable[[Any], str] = str) -> list[str]:
        """A line of a prompt for each thing that has any text."""
        texts = ((verb, text_of(thing)) for verb, thing in self)
        return [f"- You {verb}: {quoted(text, _CHARACTERS)}" for verb, text in texts if text.strip()]

    def _keep(self, memory: tuple[str, Hashable]) -> None:
        # What is met again becomes the newest memory, and takes no second place.
        self._kept.pop(memory, None)
        self._kept[memory] = None
        if len(self._kept) > self.size:
            del self._kept[next(iter(self._kept))]
