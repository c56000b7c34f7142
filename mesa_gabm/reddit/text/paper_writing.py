"""The paper's way of writing: a chat model is asked for the text."""

from functools import partial

from mesa_gabm.core.quoting import quoted
from mesa_gabm.reddit.text.pages import TITLE_CHARACTERS, View
from mesa_gabm.reddit.text.tidying import CLOSED, copied_share, tidy
from mesa_gabm.reddit.text.writing import TITLE_TOKENS, Words, Writer
from mesa_gabm.turns import Turn

_ASK_TITLE = "Write the title of a new post of your own, on a new topic."
_ASK_BODY = "Write a new post of your own, with a title and a text."
# Begun inside a quotation, small models write the text itself instead of talking about it.
_TITLE_LEAD = 'Here is my new post.\n\nTitle: "'
_BODY_LEAD = 'Here is my new post.\n\nTitle: {title}\n\nText: "'
_COMMENT_LEAD = 'Here is my comment:\n\n"'


def ask_for_post(feed: View, writer: Writer) -> Turn[Words]:
    title = yield from writer.write(
        feed.asking(_ASK_TITLE), partial(tidy, one_line=True), lead=_TITLE_LEAD, enough=CLOSED, max_tokens=TITLE_TOKENS
    )
    lead = _BODY_LEAD.format(title=quoted(title, TITLE_CHARACTERS))
    return (yield from _ask(writer, feed.asking(_ASK_BODY), lead, title))


def ask_for_reply(prompt: str, writer: Writer) -> Turn[Words]:
    return _ask(writer, prompt, _COMMENT_LEAD, None)


def _ask(writer: Writer, prompt: str, lead: str, title: str | None) -> Turn[Words]:
    text = yield from writer.write(prompt, tidy, lead=lead, enough=CLOSED)
    return Words(title, text, copied_share(text, prompt + lead))
