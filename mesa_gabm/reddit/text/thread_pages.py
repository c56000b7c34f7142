"""A thread as a visitor skims it, and a conversation as its participant reads it."""

from collections.abc import Mapping, Sequence

from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.text.budget import left_out, quoted_body
from mesa_gabm.reddit.text.pages import COMMENT_CHARACTERS, POST_CHARACTERS, Page, Prompts, describe_post, sections

ANSWERS = ("answer", "ignore")
ASK_ANSWER = "The last comment is a reply to you. Do you answer it, or ignore it? Say one word: answer or ignore."
ASK_COMMENT = "Write your comment on the post."
ASK_REPLY = "Write your reply to the last comment."
_PARENT_CHARACTERS = 80
# No budget holds more comments, so a longer chain is not walked.
_TOKENS_A_COMMENT = 4


def letter(depth_class: int) -> str:
    return chr(ord("A") + depth_class)


def ask_target(letters: Sequence[str]) -> str:
    listed = f"{', '.join(letters[:-1])} or {letters[-1]}"
    return f"Do you reply to the post (A), or to one of the comments? Answer with one letter: {listed}."


class LivingPrompts(Prompts):
    def targets(self, history: Sequence[Item], user: str, targets: Mapping[int, Item]) -> Page:
        """The post, then comments lettered by their class. Over budget, the deepest give way."""
        post, *comments = targets.values()
        if self._blank:
            return Page("", [post, *comments])
        opening, heading = self._opening(post, user), "Some of its comments:"
        lines = [f"{letter(depth)}. {self._with_parent(item)}" for depth, item in targets.items() if depth]
        kept = self._budget.less(self._intro, opening, heading).fitting(lines)
        self._counts["threads_shortened"] += kept < len(lines)
        listing = "\n".join([heading, *lines[:kept]])
        return Page(sections(self._intro, self._history(history), opening, listing), [post, *comments[:kept]])

    def conversation(self, history: Sequence[Item], user: str, last: Item) -> Page:
        """The post and the chain of comments down to `last`. Over budget, the chain's start gives way."""
        if self._blank:
            return Page("", [last])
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
        return Page(sections(self._intro, self._history(history), opening, "\n".join(chain)), [last])

    def _opening(self, post: Item, user: str) -> str:
        # A small budget must leave room for the comments.
        text = describe_post(post, min(POST_CHARACTERS, self._budget.tokens // 2))
        return f"You are reading {'your own' if post.author == user else 'the'} post {text}"

    def _with_parent(self, comment: Item) -> str:
        parent = self.forum.items[comment.parent_id or ""]
        context = "" if parent.is_post else f", in reply to {quoted_body(parent, _PARENT_CHARACTERS)}"
        return quoted_body(comment, COMMENT_CHARACTERS) + context
