"""A request for text as a chat, and a chat model's reply as the text that was asked for."""

import re

from mesa_gabm.backends.chat_template import SYSTEM
from mesa_gabm.turns import Write

# This backend counts three bytes as a token, and a word of English has 5.6 with its space.
_WORDS_A_TOKEN = 0.53
# A chat endpoint cannot be handed a page to continue, so it is asked to.
_PAGE = (
    "The message is a page whose last line is unfinished. Answer with the rest of that line and nothing else: "
    "no label, no quotation marks, no remarks. Write as the people on the page do, and repeat none of their words."
)
# Where the server's template opens the thoughts, the reply holds only their end.
_THOUGHTS = re.compile(r"\A(.*?</think>|\s*<think>.*)", re.DOTALL)
_PREAMBLE = re.compile(r"\A(sure|certainly|okay|of course|here is|here's|here’s)\b[^\n]{0,120}:\s*\n", re.IGNORECASE)  # noqa: RUF001


def messages_for(request: Write) -> list[dict[str, str]]:
    rules = [_PAGE if request.plain else SYSTEM["content"]]
    if request.min_tokens > 1:
        rules.append(f"Write about {round(request.min_tokens * _WORDS_A_TOKEN)} words.")
    if request.lead and not request.plain:
        rules.append(f"Begin your answer with exactly these words: {request.lead}")
    prompt = request.prompt + request.lead * request.plain
    return [{"role": "system", "content": " ".join(rules)}, {"role": "user", "content": prompt}]


def without_thoughts(reply: str) -> str:
    return _THOUGHTS.sub("", reply).strip()


def text_of(reply: str, request: Write) -> str:
    """The reply without thoughts, and without the lead or the page's own label if it repeats them."""
    text = without_thoughts(reply)
    if not request.plain:
        return text.removeprefix(request.lead) if text.startswith(request.lead) else f" {text}".rstrip()
    label = (request.prompt + request.lead).rpartition("\n")[2].strip()
    # A page's entry is one line, and a chat model breaks its text into paragraphs.
    line = " ".join(_PREAMBLE.sub("", text).strip().removeprefix(label).split())
    return line[1:-1] if line.count('"') == 2 and line[0] == line[-1] == '"' else line
