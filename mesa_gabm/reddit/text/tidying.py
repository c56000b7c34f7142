"""Turning what a language model wrote into a post or comment, and judging how new it is."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

from mesa_gabm.turns import Text

# Texts are begun inside a quotation, so a quote that ends a line closes them.
_CLOSING_QUOTE = re.compile(r'["”][ \t.]*(?:\n|$)')
# Whatever follows such a start, `tidy` gives the same. The word shows that the quote is not an opening one.
CLOSED = r'(?s)[^<\w]*\w.*?["”][ \t.]*\n'
_TAG = re.compile(r"<\|[^<>\s]*\|>|</?[A-Za-z][\w-]*\s*/?>")
_SENTENCE_END = re.compile(r"(?<!\d)[.!?]+['\")”]?(?=\s|$)|[。！？]")  # noqa: RUF001
_PHRASE = 5
# People who reply share shorter runs with what they reply to by chance.
_COPIED_RUN = 7
_SHORTEST_COPY = 3


def tidy(written: Text, one_line: bool = False) -> str:
    """The text without tags or its closing quote. If cut off, it goes back to its last whole sentence."""
    text = _TAG.sub("", written.text).strip().lstrip('"')
    text, *rest = _CLOSING_QUOTE.split(text, maxsplit=1)
    if one_line:
        text, *later_lines = text.split("\n")
        rest += later_lines
    return _balanced(_whole_sentences(text) if written.cut_off and not rest else text)


def first_line(written: Text) -> str:
    """As `tidy`, for a text that continues a plain page."""
    text, *rest = _TAG.sub("", written.text).strip().split("\n")
    return _balanced(_whole_sentences(text) if written.cut_off and not rest else text)


def opening(text: str, characters: int) -> str:
    """The text's start as one line. It ends with a sentence if that uses half of the room."""
    line = " ".join(text.split())
    if len(line) <= characters:
        return line
    start = line[:characters]
    ends = [match.end() for match in _SENTENCE_END.finditer(line, characters // 2, characters)]
    return start[: ends[-1]] if ends else start.rpartition(" ")[0] or start


def _whole_sentences(text: str) -> str:
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    return text[: ends[-1]] if ends else _whole_words(text)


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


# A text is in view for each reply under it, and for its author's next items.
@lru_cache(maxsize=512)
def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.lower()))


def _runs(words: Sequence[str], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(length)), strict=False)


def _phrases(text: str, length: int = _PHRASE) -> list[tuple[str, ...]]:
    return list(_runs(_words(text), length))


def copies(text: str, sources: Iterable[str]) -> bool:
    """Whether a source has seven of the text's words in a row, or all of a shorter one, or is the text itself."""
    words = _words(text)
    length = max(_SHORTEST_COPY, min(_COPIED_RUN, len(words)))
    own = set(_phrases(text, length))
    return any(words == _words(source) or not own.isdisjoint(_phrases(source, length)) for source in sources)


def repeated_share(text: str) -> float | None:
    """The share of the text's five-word phrases that came up earlier in it, or None if it has none."""
    phrases = _phrases(text)
    return 1 - len(set(phrases)) / len(phrases) if phrases else None


def copied_share(text: str, *source: str) -> float | None:
    """The share of the text's five-word phrases that are in the source's parts, end to end, or None if it has none."""
    phrases = _phrases(text)
    known = set(phrases).intersection(_runs(list(chain.from_iterable(map(_words, source))), _PHRASE))
    return sum(map(known.__contains__, phrases)) / len(phrases) if phrases else None
