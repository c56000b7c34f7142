"""The default way of writing: a language model continues a plain page, for as long as a real text runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

from mesa_gabm.errors import NothingWritten
from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.text.pages import Layout
from mesa_gabm.reddit.text.plain_pages import PlainPage, page_for_post, page_for_reply, page_for_title
from mesa_gabm.reddit.text.tidying import copied_share, copies, first_line, shortened
from mesa_gabm.reddit.text.writing import TITLE_TOKENS, Words, Writer
from mesa_gabm.turns import KeyedRandom, Turn

_SAMPLES = 2
_SAMPLE_TITLES = 10
# Beyond the wanted length, to let the sentence in progress end.
_SPARE_TOKENS = 16
_DRAFTS = 3
# Anybody may write "Thank you so much!" again.
_STOCK_WORDS = 4


class RealTexts(Protocol):
    def example(self, user: str, kind: str, noise: KeyedRandom) -> str | None: ...

    def sample(self, kind: str, count: int, noise: KeyedRandom) -> Sequence[Item]: ...


@dataclass(frozen=True)
class PlainWriting:
    """Writes posts and replies in the manner of a community's real ones, and copies none of them."""

    forum: Forum
    layout: Layout
    real: RealTexts
    noise: KeyedRandom

    def post(self, user: str, writer: Writer) -> Turn[Words]:
        samples = self.real.sample("post", _SAMPLE_TITLES, writer.noise("sample"))
        page = page_for_title(self.layout.subreddit, samples)
        title, _ = yield from self._uncopied(page, writer, partial(_line, writer, max_tokens=TITLE_TOKENS))
        page = page_for_post(self.layout.subreddit, samples[:_SAMPLES], title)
        return Words(title, *(yield from self._body(page, user, "post", writer)))

    def reply(self, user: str, parent: Item, kind: str, writer: Writer) -> Turn[Words]:
        # One sample serves a whole thread, so that an engine reads it and the post once.
        samples = self.real.sample("comment", _SAMPLES, self.noise.at("sample", parent.thread_id))
        page = page_for_reply(self.layout.subreddit, samples, self.forum, parent, user)
        return Words(None, *(yield from self._body(page, user, kind, writer)))

    def _body(self, page: PlainPage, user: str, kind: str, writer: Writer) -> Turn[tuple[str, float | None]]:
        example = self.real.example(user, kind, writer.noise("length"))
        return self._uncopied(page, writer, partial(_line_like, example, writer) if example else partial(_line, writer))

    def _uncopied(
        self, page: PlainPage, writer: Writer, draft: Callable[[str], Turn[str]]
    ) -> Turn[tuple[str, float | None]]:
        """The first draft that copies no text, or else one from a bare page, which has none to copy or to object to."""
        prompt = self._within_budget(page)
        for _ in range(_DRAFTS):
            try:
                text = yield from draft(prompt)
            except NothingWritten:
                break
            if not (copies(text, page.texts) or (text in self._real_texts and len(text.split()) > _STOCK_WORDS)):
                return text, copied_share(text, prompt)
            writer.model.counts["copied_texts_retried"] += 1
        writer.model.counts["texts_from_a_bare_page"] += 1
        text = yield from draft(page.laid_out(0))
        return text, copied_share(text, prompt)

    @cached_property
    def _real_texts(self) -> set[str | None]:
        return {text for item in self.forum.items.values() if not item.simulated for text in (item.title, item.text)}

    def _within_budget(self, page: PlainPage) -> str:
        scale, count = 1.0, self.layout.count_tokens
        # No token is shorter than a byte, so most pages need no counting.
        if len((whole := page.laid_out()).encode(errors="replace")) < self.layout.token_budget:
            return whole
        while scale and count and count([page.laid_out(scale)])[0] > self.layout.token_budget:
            scale = round(scale - 0.1, 1)
        return page.laid_out(scale)


def _line(writer: Writer, prompt: str, **limits: int) -> Turn[str]:
    return writer.write(prompt, first_line, plain=True, **limits)


def _line_like(example: str, writer: Writer, prompt: str) -> Turn[str]:
    """A text about as long as the example."""
    limit = writer.model.settings.max_tokens
    tokens = min(writer.model.language.count_tokens([example])[0], limit)
    text = yield from _line(writer, prompt, min_tokens=tokens, max_tokens=min(tokens + _SPARE_TOKENS, limit))
    return shortened(text, len(example))
