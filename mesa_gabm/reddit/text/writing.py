"""How a user's texts are written."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from mesa_gabm.core import GenerativeAgent
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.text.budget import quoted
from mesa_gabm.reddit.text.pages import TITLE_CHARACTERS, View
from mesa_gabm.reddit.text.tidying import CLOSED, copied_share, shortened, tidy
from mesa_gabm.turns import KeyedRandom, Turn

ASK_COMMENT = "Write your comment on the post."
ASK_REPLY = "Write your reply to the last comment."
_ASK_TITLE = "Write the title of a new post of your own, on a new topic."
_ASK_BODY = "Write a new post of your own, with a title and a text."
_ASK_LENGTH = " Use about {words} words."
# Begun inside a quotation, small models write the text itself instead of talking about it.
_TITLE_LEAD = 'Here is my new post.\n\nTitle: "'
_BODY_LEAD = 'Here is my new post.\n\nTitle: {title}\n\nText: "'
_COMMENT_LEAD = 'Here is my comment:\n\n"'

_TITLE_TOKENS = 32
# Beyond the wanted length, to let the sentence in progress end.
_SPARE_TOKENS = 16
_ATTEMPTS = 5
_MOSTLY = 0.5


class Words(NamedTuple):
    """An item's title if it is a post, its text, and the share of that text which was in its prompt."""

    title: str | None
    text: str
    copied: float | None


class Writer:
    """Writes what an agent decided on in one step, with that step's random numbers, however much later.

    Args:
        drafts: How often a text is tried that comes out mostly copied from its prompt.
        example: For a kind of text, a real one as long as the next should be, or None to leave that open.
    """

    def __init__(self, agent: GenerativeAgent, drafts: int, example: Callable[[str, KeyedRandom], str | None]) -> None:
        self._agent, self._drafts, self._example = agent, drafts, example
        self._model, self.step = agent.model, agent.model.step_number
        self._draws: Counter[str] = Counter()

    def post(self, feed: View) -> Turn[Words]:
        asked = feed.asking(_ASK_TITLE)
        title = yield from self._write_text(asked, _TITLE_LEAD, one_line=True, max_tokens=_TITLE_TOKENS)
        lead = _BODY_LEAD.format(title=quoted(title, TITLE_CHARACTERS))
        return Words(title, *(yield from self._compose(feed.asking(_ASK_BODY), lead, "post")))

    def reply(self, prompt: str, kind: str) -> Turn[Words]:
        return Words(None, *(yield from self._compose(prompt, _COMMENT_LEAD, kind)))

    def _noise(self, purpose: str) -> KeyedRandom:
        self._draws[purpose] += 1
        return self._model.noise.at(self._agent.key, self.step, purpose, self._draws[purpose])

    def _compose(self, prompt: str, lead: str, kind: str) -> Turn[tuple[str, float | None]]:
        """The first draft that is not mostly copied from the prompt, or else the least copied one."""
        example = self._example(kind, self._noise("length"))
        copied: dict[str, float | None] = {}
        for attempt in range(self._drafts):
            self._model.counts["copied_texts_retried"] += attempt > 0
            text = yield from (self._write_like(example, prompt, lead) if example else self._write_text(prompt, lead))
            copied[text] = copied_share(text, prompt + lead)
            if (copied[text] or 0) <= _MOSTLY:
                break
        return min(copied.items(), key=lambda draft: draft[1] or 0)

    def _write_like(self, example: str, prompt: str, lead: str) -> Turn[str]:
        """A text about as long as the example."""
        limit = self._model.settings.max_tokens
        tokens = min(self._model.language.count_tokens([example])[0], limit)
        prompt += _ASK_LENGTH.format(words=min(len(example.split()), limit))
        text = yield from self._write_text(
            prompt, lead, max_tokens=min(tokens + _SPARE_TOKENS, limit), min_tokens=tokens
        )
        return shortened(text, len(example))

    def _write_text(self, prompt: str, lead: str, one_line: bool = False, **sampling: Any) -> Turn[str]:
        for _ in range(_ATTEMPTS):
            seed = self._noise("write").seed()
            draft = yield from self._agent.draft(prompt, seed=seed, lead=lead, enough=CLOSED, **sampling)
            if text := tidy(draft, one_line):
                return text
            self._model.counts["empty_texts_retried"] += 1
        raise InputError(f"The language model wrote nothing {_ATTEMPTS} times running. Try another model.")
