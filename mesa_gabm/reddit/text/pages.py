"""What users are shown. Under the null model every prompt is empty, and every option is on offer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from mesa_gabm.core.language import Language
from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.settings import RedditSettings
from mesa_gabm.reddit.text.budget import Budget, left_out, quoted, quoted_body

ACTIONS = ("post", "comment")
ASK_ACTION = "Do you start a post of your own, or comment on one of the posts? Answer with one word: post or comment."
ASK_THREAD = "Which of the posts do you comment on? Answer with its number."
ASK_TITLE = "Write the title of a new post of your own, on a new topic."
ASK_BODY = "Write a new post of your own, with a title and a text."
ASK_LENGTH = " Use about {words} words."
# Begun inside a quotation, small models write the text itself instead of talking about it.
TITLE_LEAD = 'Here is my new post.\n\nTitle: "'
BODY_LEAD = 'Here is my new post.\n\nTitle: {title}\n\nText: "'
COMMENT_LEAD = 'Here is my comment:\n\n"'

TITLE_CHARACTERS = 200
POST_CHARACTERS = 600
COMMENT_CHARACTERS = 240
_HISTORY_CHARACTERS = 160
# Kept free for the question, which may quote a title or a comment.
_QUESTION_TOKENS = 192


@dataclass(frozen=True)
class Page:
    """A view of the forum, and the items on it that can be chosen."""

    text: str
    shown: Sequence[Item]

    def asking(self, question: str) -> str:
        return f"{self.text}\n\n{question}" if self.text else ""


class Prompts:
    """Pages that go from what all users share to what is one user's, so that engines reuse the prefix."""

    def __init__(
        self, forum: Forum, subreddit: str | None, settings: RedditSettings, language: Language, counts: Counter[str]
    ) -> None:
        self._counts = counts
        self.forum = forum
        self._blank = not language
        community = (
            "a Reddit community" if subreddit is None else f"the Reddit community {quoted(f'r/{subreddit}', 40)}"
        )
        self._intro = f"You are a member of {community}."
        whole = Budget(settings.token_budget, language.count_tokens)
        self._history_budget = whole.at_most(min(settings.history_tokens, settings.token_budget // 3))
        # The same for everybody, however short their history, so that all see the same feed.
        self._budget = whole.at_most(whole.tokens - self._history_budget.tokens - _QUESTION_TOKENS)

    def feed(self, history: Sequence[Item], posts: Sequence[Item], at: float) -> Page:
        """The feed, numbered from 1. Over budget, its last posts give way."""
        if self._blank:
            return Page("", posts)
        heading = "The posts on the front page:"
        labels = numbers(1, len(posts))
        lines = [f"{label}. {self._feed_entry(post, at)}" for label, post in zip(labels, posts, strict=True)]
        kept = self._budget.less(self._intro, heading).fitting(lines, at_least=1)
        self._counts["feeds_shortened"] += kept < len(posts)
        feed = "\n".join([heading, *lines[:kept], *left_out(len(lines) - kept, "more posts")])
        return Page(self._feed_page(feed, self._history(history)), posts[:kept])

    def _feed_page(self, feed: str, history: str) -> str:
        return sections(self._intro, feed, history)

    def _feed_entry(self, post: Item, at: float) -> str:
        # No comment count: it would change the shared prefix at every comment.
        return quoted(post.title or "", TITLE_CHARACTERS)

    def _history(self, items: Sequence[Item]) -> str:
        heading = "What you wrote here before:"
        written = [item for item in items if item.title or item.text]
        # Few entries can fit, so a long history is not tokenised in full.
        newest, budget = written[::-1][: self._history_budget.tokens // 4], self._history_budget.less(heading)
        lines: list[str] = []
        while (kept := budget.fitting(lines)) == len(lines) < len(newest):
            lines += map(_history_entry, newest[len(lines) : 2 * len(lines) + 8])
        self._counts["histories_shortened"] += kept < len(written)
        if not kept:
            return ""
        return "\n".join([heading, *left_out(len(written) - kept, "older entries"), *reversed(lines[:kept])])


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
