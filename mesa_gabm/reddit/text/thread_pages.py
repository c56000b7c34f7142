"""A thread as a visitor skims it, and a conversation as its participant reads it."""

from collections.abc import Mapping, Sequence

from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.text.budget import left_out, quoted_body
from mesa_gabm.reddit.text.pages import COMMENT_CHARACTERS, POST_CHARACTERS, Pages, View, describe_post, sections

_PARENT_CHARACTERS = 80
# No budget holds more comments, so a longer chain is not walked.
_TOKENS_A_COMMENT = 4
# Within a thread, a user's last item or two say who is reading. No other reader shares those tokens.
_HISTORY_SHARE = 0.5


def letter(depth_class: int) -> str:
    return chr(ord("A") + depth_class)


class ThreadPages(Pages):
    def targets(self, history: Sequence[Item], user: str, targets: Mapping[int, Item]) -> View:
        """The post, then comments lettered by their class. Over budget, the deepest give way."""
        return self._view(history, list(targets.values()), lambda: self._targets(history, user, targets))

    def _targets(self, history: Sequence[Item], user: str, targets: Mapping[int, Item]) -> tuple[str, int]:
        post = targets[0]
        opening, heading = self._opening(post, user), "Some of its comments:"
        lines = [f"{letter(depth)}. {self._with_parent(item)}" for depth, item in targets.items() if depth]
        kept = self._budget.less(self._intro, opening, heading).fitting(lines)
        self._counts["threads_shortened"] += kept < len(lines)
        listing = "\n".join([heading, *lines[:kept]])
        return self._thread_page(opening, history, listing), 1 + kept

    def conversation(self, history: Sequence[Item], user: str, last: Item) -> View:
        """The post and the chain of comments down to `last`. Over budget, the chain's start gives way."""
        return self._view(history, [last], lambda: (self._conversation(history, user, last), 1))

    def _conversation(self, history: Sequence[Item], user: str, last: Item) -> str:
        post = self.forum.items[last.thread_id]
        opening, heading = self._opening(post, user), "The conversation under it:"
        lines: list[str] = []
        item = last
        while not item.is_post and len(lines) < self._budget.tokens // _TOKENS_A_COMMENT:
            speaker = (
                "You"
                if item.author == user
                else "The poster"
                if item.author and item.author == post.author
                else "Someone"
            )
            room = min(POST_CHARACTERS, self._budget.tokens) if item is last else COMMENT_CHARACTERS
            lines.append(f"{speaker}: {quoted_body(item, room)}")
            item = self.forum.items[item.parent_id or ""]
        kept = self._budget.less(self._intro, opening, heading).fitting(lines, at_least=1)
        missing = (last.depth or 0) - kept
        self._counts["threads_shortened"] += missing > 0
        chain = [heading, *left_out(missing, "earlier comments"), *reversed(lines[:kept])] if lines else []
        return self._thread_page(opening, history, "\n".join(chain))

    def inbox(self, history: Sequence[Item], replies: Sequence[Item]) -> View:
        """The latest replies to a user, newest first. Over budget, the oldest give way."""
        return self._view(history, replies, lambda: self._inbox(history, replies))

    def _inbox(self, history: Sequence[Item], replies: Sequence[Item]) -> tuple[str, int]:
        heading = "The latest replies to you:" if replies else "Nobody has replied to you lately."
        lines = [f"- {quoted_body(reply, COMMENT_CHARACTERS)}" for reply in replies]
        kept = self._budget.less(self._intro, heading).fitting(lines)
        return sections(self._intro, self._history(history), "\n".join([heading, *lines[:kept]])), kept

    def _thread_page(self, opening: str, history: Sequence[Item], comments: str) -> str:
        """The post comes first, so that an engine reads it once for all its readers."""
        return sections(self._intro, opening, self._history(history, _HISTORY_SHARE), comments)

    def _opening(self, post: Item, user: str) -> str:
        # A small budget must leave room for the comments.
        text = describe_post(post, min(POST_CHARACTERS, self._budget.tokens // 2))
        return f"You are reading {'your own' if post.author == user else 'the'} post {text}"

    def _with_parent(self, comment: Item) -> str:
        parent = self.forum.items[comment.parent_id or ""]
        context = "" if parent.is_post else f", in reply to {quoted_body(parent, _PARENT_CHARACTERS)}"
        return quoted_body(comment, COMMENT_CHARACTERS) + context
