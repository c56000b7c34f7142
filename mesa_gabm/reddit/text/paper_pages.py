"""The paper's layout: the history comes first, the feed has authors and counts, and a thread is listed."""

from collections.abc import Mapping, Sequence

from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.text.budget import left_out, quoted_body
from mesa_gabm.reddit.text.pages import COMMENT_CHARACTERS, Pages, View, describe_post, numbers, sections


class PaperPages(Pages):
    def thread(self, history: Sequence[Item], post: Item, comments: Sequence[Item]) -> View:
        """The post as 0 and its comments numbered from 1. Over budget, the oldest comments give way."""
        if not self.layout.count_tokens:
            return View([post, *comments], None, shown_only=True)
        self.layout.wait_for([*history, post, *comments])
        heading = f"The thread that you are reading:\n00. the post {describe_post(post)}"
        # Numbers depend on how many fit, so each line is measured with numbers as wide as any.
        widest = dict.fromkeys((comment.parent_id for comment in comments), "000")
        measured = [_thread_entry("000", comment, widest) for comment in comments[::-1]]
        kept = self._budget.less(self._intro, heading).fitting(measured)
        self._counts["threads_shortened"] += kept < len(comments)
        shown = [post, *comments[len(comments) - kept :]]
        labels: dict[str | None, str] = dict(zip((item.id for item in shown), numbers(0, len(shown)), strict=True))
        lines = [_thread_entry(labels[item.id], item, labels) for item in shown[1:]]
        thread = "\n".join([heading, *left_out(len(comments) - kept, "older comments"), *lines])
        return self._view(history, shown, lambda: (sections(self._intro, self._history(history), thread), len(shown)))

    def ask_reply(self, parent: Item) -> str:
        target = "the post." if parent.is_post else f"the comment {quoted_body(parent, COMMENT_CHARACTERS)}"
        return f"You reply to {target}\n\nWrite your comment."

    def _feed_page(self, feed: str, history: str) -> str:
        return sections(self._intro, history, feed)

    def _feed_entry(self, post: Item, at: float) -> str:
        comments = self.forum.comment_count(post.id, at)
        return f"{super()._feed_entry(post, at)} by {post.author or 'deleted'}, {comments} comments"


def _thread_entry(label: str, comment: Item, labels: Mapping[str | None, str]) -> str:
    text = quoted_body(comment, COMMENT_CHARACTERS)
    return f"{label}. {comment.author or 'deleted'}, to {labels.get(comment.parent_id, '?')}: {text}"
