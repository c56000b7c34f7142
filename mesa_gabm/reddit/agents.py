"""A Reddit user."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mesa_gabm.core import GenerativeAgent
from mesa_gabm.errors import InputError
from mesa_gabm.reddit import prompts
from mesa_gabm.reddit.budget import quoted
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.population import Visit
from mesa_gabm.reddit.prompts import Page
from mesa_gabm.reddit.texts import tidy
from mesa_gabm.selection import Autonomous, Decision, Puppeteered
from mesa_gabm.turns import Turn

if TYPE_CHECKING:
    from mesa_gabm.reddit.model import RedditModel

_TITLE_TOKENS = 32
_ATTEMPTS = 5


class Redditor(GenerativeAgent):
    """A user who, on each visit, posts or comments."""

    model: "RedditModel"

    def __init__(self, model: "RedditModel", name: str) -> None:
        super().__init__(model, name)
        self.agenda: list[Visit] = []

    def turn(self) -> Turn[list[Item]]:
        written = []
        while self.agenda:
            written.append((yield from self.visit(self.agenda.pop(0))))
        return written

    def visit(self, visit: Visit) -> Turn[Item]:
        forum, time = self.model.forum, visit.time
        history = forum.history(self.name, time)
        feed = self.model.prompts.feed(
            history, forum.newest_posts(time, self.model.settings.feed_length), time
        )
        rates = (visit.post_rate, 1 - visit.post_rate)
        action = Decision("action", feed.asking(prompts.ASK_ACTION), prompts.ACTIONS, rates, self.name)
        if (yield from self.decide(action)) == "post":
            return (yield from self.post(feed, time))
        post = yield from self.pick_unaided("thread", feed, prompts.ASK_THREAD, first_number=1)
        thread = self.model.prompts.thread(history, post, forum.comments(post.id, time))
        parent = yield from self.pick_unaided("target", thread, prompts.ASK_TARGET, first_number=0)
        return (yield from self.reply(thread, parent, time))

    def pick_unaided(self, name: str, page: Page, question: str, first_number: int) -> Turn[Item]:
        """The language model's own pick under every selector, or an even chance under the null model."""
        labels = [str(first_number + index) for index in range(len(page.shown))]
        reads = self.model.language and len(labels) > 1
        rates = None if reads else [1 / len(labels)] * len(labels)
        decision = Decision(
            name, page.asking(question), labels, rates, identities=[item.id for item in page.shown]
        )
        return page.shown[
            labels.index((yield from self.decide(decision, Autonomous() if reads else Puppeteered())))
        ]

    def post(self, feed: Page, time: float) -> Turn[Item]:
        title = yield from self.compose(
            feed.asking(prompts.ASK_TITLE), prompts.TITLE_LEAD, one_line=True, max_tokens=_TITLE_TOKENS
        )
        lead = prompts.BODY_LEAD.format(title=quoted(title, prompts.TITLE_CHARACTERS))
        text = yield from self.compose(feed.asking(prompts.ASK_BODY), lead)
        post_id = self._new_id("t3_")
        return Item(post_id, None, post_id, self.name, time, title, text, 0, simulated=True)

    def reply(self, page: Page, parent: Item, time: float) -> Turn[Item]:
        target = "the post." if parent.is_post else self.model.prompts.describe(parent)
        text = yield from self.compose(
            page.asking(prompts.ASK_REPLY.format(target=target)), prompts.COMMENT_LEAD
        )
        depth = (parent.depth or 0) + 1
        return Item(
            self._new_id("t1_"),
            parent.id,
            parent.thread_id,
            self.name,
            time,
            None,
            text,
            depth,
            simulated=True,
        )

    def compose(self, prompt: str, lead: str, one_line: bool = False, **sampling: Any) -> Turn[str]:
        """A title, post or comment that is not empty, unless the model is the null model."""
        if not self.model.language:
            return ""
        for _ in range(_ATTEMPTS):
            written = yield from self.draft(prompt, lead=lead, **sampling)
            if text := tidy(written, one_line):
                return text
            self.model.counts["empty_texts_retried"] += 1
        raise InputError(f"The language model wrote nothing {_ATTEMPTS} times running. Try another model.")

    def _new_id(self, prefix: str) -> str:
        # Sixteen digits, which no real id has.
        return f"{prefix}sim{np.base_repr(self.noise('id').bits(), 36).lower():0>13}"
