"""What users are shown. Under the null model every prompt is empty, and every option is on offer."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.text.budget import Budget, left_out, quoted, quoted_body

TITLE_CHARACTERS = 200
POST_CHARACTERS = 600
COMMENT_CHARACTERS = 240
_HISTORY_CHARACTERS = 160
# Kept free for the question, which may quote a title or a comment.
_QUESTION_TOKENS = 192
_FRONT_PAGE = "The posts on the front page:"


class View:
    """A view of the forum, and the items on it that can be chosen. Its text is laid out only if it is read.

    Args:
        lay_out: Gives the text, and how many of the items it has room for.
        shown_only: Whether an item that finds no room cannot be chosen.
    """

    def __init__(self, items: Sequence[Item], lay_out: Callable[[], tuple[str, int]] | None, shown_only: bool) -> None:
        self._lay_out = lay_out
        self._laid_out = lay_out() if lay_out and shown_only else None
        self.shown = items[: self._laid_out[1]] if self._laid_out else items

    def asking(self, question: str) -> str:
        if self._lay_out is None:
            return ""
        self._laid_out = self._laid_out or self._lay_out()
        return f"{self._laid_out[0]}\n\n{question}"


@dataclass(frozen=True)
class Layout:
    """What all pages have in common.

    Attributes:
        count_tokens: None under the null model.
        shown_only: Whether users choose only among what their prompt has room for.
        counts: Gains a count of every page that was shortened.
        wait_for: Has these items' texts written, and those of all that they reply to.
        whole_answers: Whether the end of the answer is scored with each option, as `Decision.whole_answer` explains.
    """

    subreddit: str | None
    token_budget: int
    history_tokens: int
    count_tokens: Callable[[Sequence[str]], list[int]] | None
    shown_only: bool
    counts: Counter[str]
    wait_for: Callable[[Iterable[Item]], None]
    whole_answers: bool = False


class Pages:
    """Pages that go from what all users share to what is one user's, so that engines reuse the prefix."""

    def __init__(self, forum: Forum, layout: Layout) -> None:
        self.forum, self.layout, self._counts = forum, layout, layout.counts
        name = layout.subreddit
        community = "a Reddit community" if name is None else f"the Reddit community {quoted(f'r/{name}', 40)}"
        self._intro = f"You are a member of {community}."
        whole = Budget(layout.token_budget, layout.count_tokens or _no_tokens)
        self._history_budget = whole.at_most(min(layout.history_tokens, layout.token_budget // 3))
        # The same for everybody, however short their history, so that all see the same feed.
        self._budget = whole.at_most(whole.tokens - self._history_budget.tokens - _QUESTION_TOKENS)

    def feed(self, history: Sequence[Item], posts: Sequence[Item], at: float, heading: str = _FRONT_PAGE) -> View:
        """The feed, numbered from 1. Over budget, its last posts give way."""

        def lay_out() -> tuple[str, int]:
            labels = numbers(1, len(posts))
            lines = [f"{label}. {self._feed_entry(post, at)}" for label, post in zip(labels, posts, strict=True)]
            kept = self._budget.less(self._intro, heading).fitting(lines, at_least=1)
            self._counts["feeds_shortened"] += kept < len(posts)
            feed = "\n".join([heading, *lines[:kept], *left_out(len(lines) - kept, "more posts")])
            return self._feed_page(feed, self._history(history)), kept

        return self._view(history, posts, lay_out)

    def _view(self, history: Sequence[Item], items: Sequence[Item], lay_out: Callable[[], tuple[str, int]]) -> View:
        def once_written() -> tuple[str, int]:
            self.layout.wait_for([*history, *items])
            return lay_out()

        return View(items, once_written if self.layout.count_tokens else None, self.layout.shown_only)

    def _feed_page(self, feed: str, history: str) -> str:
        return sections(self._intro, feed, history)

    def _feed_entry(self, post: Item, at: float) -> str:
        # No comment count: it would change the shared prefix at every comment.
        return quoted(post.title or "", TITLE_CHARACTERS)

    def _history(self, items: Sequence[Item], share: float = 1) -> str:
        """The latest items that fit into that share of the room for a history."""
        whole = self._history_budget.at_most(round(share * self._history_budget.tokens))
        heading = "What you wrote here before:"
        written = [item for item in items if item.title or item.text]
        # Few entries can fit, so a long history is not tokenised in full.
        newest, budget = written[::-1][: whole.tokens // 4], whole.less(heading)
        lines: list[str] = []
        while (kept := budget.fitting(lines)) == len(lines) < len(newest):
            lines += map(_history_entry, newest[len(lines) : 2 * len(lines) + 8])
        self._counts["histories_shortened"] += kept < len(written)
        if not kept:
            return ""
        return "\n".join([heading, *left_out(len(written) - kept, "older entries"), *reversed(lines[:kept])])


def _no_tokens(texts: Sequence[str]) -> list[int]:
    return [0] * len(texts)


def _history_entry(item: Item) -> str:
    text = quoted(item.title, _HISTORY_CHARACTERS) if item.title else quoted_body(item, _HISTORY_CHARACTERS)
    return f"- {'Post' if item.is_post else 'Comment'}: {text}"


@cache
def numbers(first: int, count: int) -> tuple[str, ...]:
    """Labels of at least two digits. After a bare 2, small models expect 20 and seldom stop."""
    return tuple(f"{number:02}" for number in range(first, first + count))


def describe_post(post: Item, characters: int = POST_CHARACTERS) -> str:
    return f"{quoted(post.title or '', TITLE_CHARACTERS)}: {quoted_body(post, characters)}"


def sections(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
