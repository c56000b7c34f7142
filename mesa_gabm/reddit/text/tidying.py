"""Turning what a language model wrote into a post or comment, and judging how new it is."""

import re

from mesa_gabm.turns import Text

# Texts are begun inside a quotation, so a quote that ends a line closes them.
_CLOSING_QUOTE = re.compile(r'["”][ \t.]*(?:\n|$)')
# Whatever follows such a start, `tidy` gives the same. The word shows that the quote is not an opening one.
CLOSED = r'(?s)[^<\w]*\w.*?["”][ \t.]*\n'
_TAG = re.compile(r"<\|[^<>\s]*\|>|</?[A-Za-z][\w-]*\s*/?>")
_SENTENCE_END = re.compile(r"(?<!\d)[.!?]+['\")”]?(?=\s|$)|[。！？]")  # noqa: RUF001
_PHRASE = 5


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
    return _balanced(text)


def _balanced(text: str) -> str:
    """Without an unpaired quote, and empty if it holds no word."""
    if text.count('"') % 2:
        text = "".join(text.rsplit('"', 1))
    return text.strip() if any(character.isalnum() for character in text) else ""


def _whole_words(text: str) -> str:
    return text.rsplit(maxsplit=1)[0].rstrip(",;:-") + "..." if text.strip() else ""


def shortened(text: str, characters: int) -> str:
    """The text up to the end of a sentence, as near to that length as any."""
    ends = [*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    return _balanced(text[: min(ends, key=lambda end: abs(end - characters))]) or text


def _phrases(text: str) -> list[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return [tuple(words[start : start + _PHRASE]) for start in range(len(words) - _PHRASE + 1)]


def repeated_share(text: str) -> float | None:
    """The share of the text's five-word phrases that came up earlier in it, or None if it has none."""
    phrases = _phrases(text)
    return 1 - len(set(phrases)) / len(phrases) if phrases else None


def copied_share(text: str, source: str) -> float | None:
    """The share of the text's five-word phrases that are in the source, or None if it has none."""
    phrases, known = _phrases(text), set(_phrases(source))
    return sum(phrase in known for phrase in phrases) / len(phrases) if phrases else None
