"""How the language model writes for an account that has a persona."""

from functools import partial

from mesa_gabm.core import GenerativeAgent
from mesa_gabm.core.quoting import quoted
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.text.budget import quoted_body
from mesa_gabm.reddit.text.pages import COMMENT_CHARACTERS, TITLE_CHARACTERS, describe_post, sections
from mesa_gabm.reddit.text.tidying import CLOSED, tidy
from mesa_gabm.turns import Turn

_IN_CHARACTER = "Stay true to who you are, and keep it short."


class Persona:
    """The description is the researcher's own instruction, so it alone is not quoted."""

    def __init__(self, agent: GenerativeAgent, description: str) -> None:
        self._agent, self._introduction = agent, f"You are a member of a Reddit community. {description}"

    def post(self) -> Turn[tuple[str, str]]:
        """A title and a text."""
        ask = "Write a new post of your own, with a title and a text."
        title = yield from self._write(ask, 'Title: "', one_line=True)
        return title, (yield from self._write(ask, f'Title: {quoted(title, TITLE_CHARACTERS)}\n\nText: "'))

    def reply(self, post: Item, parent: Item) -> Turn[str]:
        comment = "" if parent.is_post else f"Somebody commented: {quoted_body(parent, COMMENT_CHARACTERS)}"
        ask = sections(f"You are reading the post {describe_post(post)}", comment, "Write your reply.")
        return self._write(ask, 'Here is my reply:\n\n"')

    def _write(self, ask: str, lead: str, one_line: bool = False) -> Turn[str]:
        prompt = sections(self._introduction, f"{ask} {_IN_CHARACTER}")
        tidied = partial(tidy, one_line=one_line)
        return self._agent.usable_draft(prompt, tidied, self._agent.noise, lead=lead, enough=CLOSED)
