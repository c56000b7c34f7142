"""How a user's texts are written."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.text import pages as prompts
from mesa_gabm.reddit.text.budget import quoted
from mesa_gabm.reddit.text.pages import Page
from mesa_gabm.reddit.text.tidying import CLOSED, copied_share, shortened, tidy
from mesa_gabm.turns import KeyedRandom, Turn

if TYPE_CHECKING:
    from mesa_gabm.reddit.presets.redditor import Redditor

# An item's title, if it is a post, and its text.
Words = tuple[str | None, str]

_TITLE_TOKENS = 32
# Beyond the wanted length, to let the sentence in progress end.
_SPARE_TOKENS = 16
_ATTEMPTS = 5
_MOSTLY = 0.5


class Writer:
    """Writes what an agent decided on in one step, with that step's random numbers, however much later."""

    def __init__(self, agent: "Redditor") -> None:
        self._agent, self._model = agent, agent.model
        self.step = agent.model.step_number
        self._draws: Counter[str] = Counter()

    def post(self, post_id: str, feed: Page) -> Turn[Words]:
        title = yield from self._write_text(
            feed.asking(prompts.ASK_TITLE), prompts.TITLE_LEAD, one_line=True, max_tokens=_TITLE_TOKENS
        )
        lead = prompts.BODY_LEAD.format(title=quoted(title, prompts.TITLE_CHARACTERS))
        return title, (yield from self._compose(post_id, feed.asking(prompts.ASK_BODY), lead, "post"))

    def reply(self, reply_id: str, prompt: str, kind: str) -> Turn[Words]:
        return None, (yield from self._compose(reply_id, prompt, prompts.COMMENT_LEAD, kind))

    def _noise(self, purpose: str) -> KeyedRandom:
        self._draws[purpose] += 1
        return self._model.noise.at(self._agent.name, self.step, purpose, self._draws[purpose])

    def _compose(self, item_id: str, prompt: str, lead: str, kind: str) -> Turn[str]:
        """The first draft that is not mostly copied from the prompt, or else the least copied one."""
        example = self._agent.example(kind, self._noise("length"))
        copied: dict[str, float | None] = {}
        for attempt in range(self._agent.drafts):
            self._model.counts["copied_texts_retried"] += attempt > 0
            text = yield from (self._write_like(example, prompt, lead) if example else self._write_text(prompt, lead))
            copied[text] = copied_share(text, prompt + lead)
            if (copied[text] or 0) <= _MOSTLY:
                break
        text = min(copied, key=lambda draft: copied[draft] or 0)
        self._model.copied[item_id] = copied[text]
        return text

    def _write_like(self, example: str, prompt: str, lead: str) -> Turn[str]:
        """A text about as long as the example."""
        limit = self._model.settings.max_tokens
        tokens = min(self._model.language.count_tokens([example])[0], limit)
        prompt += prompts.ASK_LENGTH.format(words=min(len(example.split()), limit))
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
