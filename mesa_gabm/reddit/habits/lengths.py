"""How much people write, and in what manner."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

from mesa_gabm.reddit.forum import Item
from mesa_gabm.turns import KeyedRandom

# A user's own texts weigh against this many of everybody's.
_PSEUDO_TEXTS = 3
_BARE_LINK = re.compile(r"https?://\S+")


class Lengths:
    """Real texts of the kinds `post`, `comment` and `answer`, which lend their lengths and serve as samples."""

    def __init__(self, actions: Sequence[Item], answers: Collection[str]) -> None:
        self._actions, self._answers = actions, answers

    @cached_property
    def _texts(self) -> dict[tuple[str | None, str], list[Item]]:
        """Made when first needed, which is never in a run where nobody writes."""
        texts: dict[tuple[str | None, str], list[Item]] = defaultdict(list)
        for item in self._actions:
            if item.text.strip() and not _BARE_LINK.fullmatch(item.text):
                kind = "post" if item.is_post else "answer" if item.id in self._answers else "comment"
                texts[item.author, kind].append(item)
                texts[None, kind].append(item)
        return texts

    def example(self, user: str, kind: str, noise: KeyedRandom) -> str | None:
        """A text as long as this user's next one, or None if the data has no text of that kind."""
        own = self._texts.get((user, kind), [])
        texts = (
            own if noise.at("own").uniform() < len(own) / (len(own) + _PSEUDO_TEXTS) else self._texts.get((None, kind))
        )
        return noise.pick(texts).text if texts else None

    def sample(self, kind: str, count: int, noise: KeyedRandom) -> list[Item]:
        """At most so many items of that kind, by anybody."""
        items = self._texts.get((None, kind))
        return list(dict.fromkeys(noise.at(draw).pick(items) for draw in range(count))) if items else []
