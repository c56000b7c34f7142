"""What all Reddit users do."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from mesa_gabm.core import GenerativeAgent
from mesa_gabm.errors import InputError
from mesa_gabm.reddit import prompts
from mesa_gabm.reddit.budget import quoted
from mesa_gabm.reddit.community import Visit
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.prompts import Page
from mesa_gabm.reddit.texts import copied_share, shortened, tidy
from mesa_gabm.turns import Turn

if TYPE_CHECKING:
    from mesa_gabm.reddit.model import RedditModel

_TITLE_TOKENS = 32
# Beyond the wanted length, to let the sentence in progress end.
_SPARE_TOKENS = 16
_ATTEMPTS = 5
_MOSTLY = 0.5


class Redditor(GenerativeAgent, ABC):
    """A user who, on each visit, posts or comments. `posts`, `comments` and `answers` are their counts."""

    model: "RedditModel"
    drafts = 1

    def __init__(self, model: "RedditModel", name: str) -> None:
        super().__init__(model, name)
        self.agenda: list[Any] = []
        self.posts = self.comments = self.answers = 0

    def turn(self) -> Turn[list[Item]]:
        written = []
        while self.agenda:
            if item := (yield from self.attend(self.agenda.pop(0))):
                written.append(item)
        return written

    def attend(self, visit: Visit) -> Turn[Item | None]:
        community, time = self.model.community, visit.time
        history = community.history(self.name, time)
        feed = community.prompts.feed(history, self.model.feed_for(self.name, time), time)
        if (yield from self.decide(community.action(self.name, feed, visit.post_rate))) == "post":
            return (yield from self.post(feed, time))
        if not feed.shown:
            self.model.counts["comments_without_a_feed"] += 1
            return None
        return (yield from self.comment(feed, history, time))

    @abstractmethod
    def comment(self, feed: Page, history: list[Item], time: float) -> Turn[Item]:
        """Choose a thread and something in it, and reply."""

    def example(self, kind: str) -> str | None:
        """A real text as long as the next one of this kind should be, or None to leave that open."""
        return None

    def post(self, feed: Page, time: float) -> Turn[Item]:
        post_id = self._new_id("t3_")
        title = yield from self._write_text(
            feed.asking(prompts.ASK_TITLE), prompts.TITLE_LEAD, one_line=True, max_tokens=_TITLE_TOKENS
        )
        lead = prompts.BODY_LEAD.format(title=quoted(title, prompts.TITLE_CHARACTERS))
        text = yield from self._compose(post_id, feed.asking(prompts.ASK_BODY), lead, "post")
        return Item(post_id, None, post_id, self.name, time, title, text, 0, simulated=True)

    def reply(self, prompt: str, parent: Item, time: float, kind: str = "comment") -> Turn[Item]:
        reply_id, depth = self._new_id("t1_"), (parent.depth or 0) + 1
        text = yield from self._compose(reply_id, prompt, prompts.COMMENT_LEAD, kind)
        return Item(reply_id, parent.id, parent.thread_id, self.name, time, None, text, depth, simulated=True)

    def _compose(self, item_id: str, prompt: str, lead: str, kind: str) -> Turn[str]:
        """The first draft that is not mostly copied from the prompt, or else the least copied one."""
        if not self.model.language:
            return ""
        example = self.example(kind)
        copied: dict[str, float | None] = {}
        for attempt in range(self.drafts):
            self.model.counts["copied_texts_retried"] += attempt > 0
            text = yield from (self._write_like(example, prompt, lead) if example else self._write_text(prompt, lead))
            copied[text] = copied_share(text, prompt + lead)
            if (copied[text] or 0) <= _MOSTLY:
                break
        text = min(copied, key=lambda draft: copied[draft] or 0)
        self.model.copied[item_id] = copied[text]
        return text

    def _write_like(self, example: str, prompt: str, lead: str) -> Turn[str]:
        """A text about as long as the example."""
        limit = self.model.settings.max_tokens
        tokens = min(self.model.language.count_tokens([example])[0], limit)
        prompt += prompts.ASK_LENGTH.format(words=min(len(example.split()), limit))
        text = yield from self._write_text(
            prompt, lead, max_tokens=min(tokens + _SPARE_TOKENS, limit), min_tokens=tokens
        )
        return shortened(text, len(example))

    def _write_text(self, prompt: str, lead: str, one_line: bool = False, **sampling: Any) -> Turn[str]:
        """A text that is not empty, unless the model is the null model."""
        for _ in range(_ATTEMPTS):
            text = tidy((yield from self.draft(prompt, lead=lead, **sampling)), one_line)
            if text or not self.model.language:
                return text
            self.model.counts["empty_texts_retried"] += 1
        raise InputError(f"The language model wrote nothing {_ATTEMPTS} times running. Try another model.")

    def _new_id(self, prefix: str) -> str:
        # Longer than any real id.
        return f"{prefix}sim{self.noise('id').bits():016x}"
