"""Turning what a language model wrote into the text of a post or comment."""

import re

from mesa_gabm.turns import Text

# Texts are begun inside a quotation, so a quote that ends a line closes them.
_CLOSING_QUOTE = re.compile(r'["”][ \t.]*(?:\n|$)')
_TAG = re.compile(r"<\|[^<>\s]*\|>|</?[A-Za-z][\w-]*\s*/?>")
_SENTENCE_END = re.compile(r"(?<!\d)[.!?]+['\")”]?(?=\s|$)|[。！？]")  # noqa: RUF001


def tidy(written: Text, one_line: bool = False) -> str:
    """The text without tags or its closing quote. If cut off, it goes back to its last whole sentence."""
    text = _TAG.sub("", written.text).strip().lstrip('"')
    text, *rest = _CLOSING_QUOTE.split(text, maxsplit=1)
    if one_line:
        text, *later_lines = text.split("\n")
        rest += later_lines
    if written.cut_off and not rest:
        ends = [match.end() for match in _SENTENCE_END.finditer(text)]
        text = text[: ends[-1]] if ends else _whole_words(text)
    if text.count('"') % 2:
        text = "".join(text.rsplit('"', 1))
    return text.strip() if any(character.isalnum() for character in text) else ""


def _whole_words(text: str) -> str:
    return text.rsplit(maxsplit=1)[0].rstrip(",;:-") + "..." if text.strip() else ""
