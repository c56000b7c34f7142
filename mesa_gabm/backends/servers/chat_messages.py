"""A request for text as a chat, and a chat model's reply as the text that was asked for."""

import re

from mesa_gabm.backends.chat_template import SYSTEM
from mesa_gabm.turns import Write

_WORDS_A_TOKEN = 0.75
# A chat endpoint cannot be handed a page to continue, so it is asked to.
_PAGE = (
    "The message is a page whose last line is unfinished. Answer with the rest of that line and nothing else: "
    "no label, no quotation marks, no remarks. Write as the people on the page do, and repeat none of their words."
)
_THOUGHTS = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)
_PREAMBLE = re.compile(r"\A(sure|certainly|okay|of course|here is|here's|here’s)\b[^\n]{0,120}:\s*\n", re.IGNORECASE)  # noqa: RUF001
# Narrow, since people also write "I can't help but wonder" and "I can't answer for others".
_REFUSAL = re.compile(
    r"\A(?:(?:i'm |i am )?sorry|i apologi[sz]e)?[,. ]*(?:but )?(?:"
    r"i (?:can't|cannot|can not|won't|will not|(?:am|'m) (?:unable|not able) to) "
    r"(?:(?:help|assist)(?: you)? with (?:that|this)(?: request)?(?:\.|\Z)|(?:fulfil+|comply with|complete) "
    r"(?:that|this|your) request|(?:create|generate|write|provide|produce|continue) (?:\w+ ){0,2}"
    r"(?:content|response|reply|request)\b)|as an ai(?:,| language model| assistant))"
)


def messages_for(request: Write) -> list[dict[str, str]]:
    rules = [_PAGE if request.plain else SYSTEM["content"]]
    if request.min_tokens > 1:
        rules.append(f"Write about {round(request.min_tokens * _WORDS_A_TOKEN)} words.")
    if request.lead and not request.plain:
        rules.append(f"Begin your answer with exactly these words: {request.lead}")
    prompt = request.prompt + request.lead * request.plain
    return [{"role": "system", "content": " ".join(rules)}, {"role": "user", "content": prompt}]


def is_refusal(reply: str) -> bool:
    """Whether a model declined in the stock words of an assistant. Local servers have no flag for it."""
    words = _THOUGHTS.sub("", reply).strip().lower().replace("\u2019", "'").replace("i'm", "i am")
    return bool(_REFUSAL.match(words))


def text_of(reply: str, request: Write) -> str:
    """The reply without thoughts, and without the lead or the page's own label if it repeats them."""
    text = _THOUGHTS.sub("", reply).strip()
    if not request.plain:
        return text.removeprefix(request.lead) if text.startswith(request.lead) else f" {text}".rstrip()
    label = (request.prompt + request.lead).rpartition("\n")[2].strip()
    # A page's entry is one line, and a chat model breaks its text into paragraphs.
    line = " ".join(_PREAMBLE.sub("", text).strip().removeprefix(label).split())
    return line[1:-1] if line.count('"') == 2 and line[0] == line[-1] == '"' else line
