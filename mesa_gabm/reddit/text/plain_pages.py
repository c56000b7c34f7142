"""The short pages that a language model continues with a post or a comment.

A page holds no instruction, since a model that is asked for a text answers in an assistant's voice. Every entry is one
line, so that nobody's text can pose as another entry.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.text.budget import body_of
from mesa_gabm.reddit.text.pages import TITLE_CHARACTERS, sections
from mesa_gabm.reddit.text.tidying import opening

_SAMPLE_CHARACTERS = 200
_POST_CHARACTERS = 400
_PARENT_CHARACTERS = 320
_EARLIER_CHARACTERS = 120
_COMMENTS_SHOWN = 2


@dataclass(frozen=True)
class Entry:
    """A line of a page, with the most characters of its text that it shows. Without a text it is a heading."""

    label: str
    text: str | None = None
    room: int = 0


@dataclass(frozen=True)
class PlainPage:
    """Entries, from those that many pages share to this one's own, and the label of the line to be written."""

    heading: str
    entries: Sequence[Entry]
    label: str

    def laid_out(self, scale: float = 1) -> str:
        """At a scale of 0 it shows nobody's text."""
        lines = [
            entry.label if entry.text is None else f"{entry.label}: {shown}"
            for entry in self.entries
            if (shown := opening(entry.text or "", int(scale * entry.room))) or entry.text is None
        ]
        return sections(self.heading, *lines, f"{self.label}:")

    @property
    def texts(self) -> list[str]:
        return [entry.text for entry in self.entries if entry.text]


def page_for_reply(subreddit: str | None, samples: Sequence[Item], forum: Forum, parent: Item, user: str) -> PlainPage:
    """Real comments from elsewhere, the post, and the last comments down to `parent`."""
    post, chain = forum.items[parent.thread_id], list[Item]()
    item: Item | None = parent
    while item and not item.is_post and len(chain) < _COMMENTS_SHOWN:
        chain.insert(0, item)
        item = forum.parent(item)

    def label(author: str | None, is_reply: bool) -> str:
        return ("Reply" if is_reply else "Comment") + " by OP" * (author is not None and author == post.author)

    entries = [Entry("Comment", body_of(sample), _SAMPLE_CHARACTERS) for sample in samples]
    entries += [Entry("Next thread"), *_post(post, _POST_CHARACTERS if parent.is_post else _SAMPLE_CHARACTERS)]
    entries += [
        Entry(label(one.author, place > 0), body_of(one), _PARENT_CHARACTERS if one is parent else _EARLIER_CHARACTERS)
        for place, one in enumerate(chain)
    ]
    return PlainPage(_heading(subreddit), entries, label(user, bool(chain)))


def page_for_title(subreddit: str | None, samples: Sequence[Item]) -> PlainPage:
    """Real titles, which show what the community is about."""
    return PlainPage(
        _heading(subreddit), [Entry("Title", post.title or "", TITLE_CHARACTERS) for post in samples], "Title"
    )


def page_for_post(subreddit: str | None, samples: Sequence[Item], title: str) -> PlainPage:
    """Real posts, and then the new one's title."""
    entries = [entry for sample in samples for entry in _post(sample, _SAMPLE_CHARACTERS)]
    return PlainPage(_heading(subreddit), [*entries, Entry(f"Title: {title}")], "Post")


def _post(post: Item, room: int) -> list[Entry]:
    return [Entry("Title", post.title or "", TITLE_CHARACTERS), Entry("Post", body_of(post), room)]


def _heading(subreddit: str | None) -> str:
    return "Reddit" if subreddit is None else f"Reddit, r/{opening(subreddit, 40)}"
