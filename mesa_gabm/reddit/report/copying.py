"""Finding what agents' texts share with real ones."""

import re
from collections.abc import Iterable, Iterator, Sequence

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_PHRASE = 5
LEFT_OUT = "[...]"


_Phrase = tuple[str, ...]


def uncopied(texts: Sequence[str], real_texts: Iterable[str]) -> list[str]:
    """The texts without each run of five words that a real text has too. A shorter text counts as one run."""
    wanted = {phrase for text in texts for phrase in _own_phrases(text)}
    lengths = set(map(len, wanted))
    copied: set[_Phrase] = set()
    # The real texts are many, so they are read once and none of their phrases is kept.
    for words in map(_words, real_texts) if wanted else ():
        for length in lengths:
            copied.update(wanted.intersection(_phrases(words, length)))
    return [_without(text, copied) for text in texts]


def _words(text: str) -> list[str]:
    return list(map(str.lower, _WORD.findall(text)))


def _phrases(words: Sequence[str], length: int) -> Iterator[_Phrase]:
    return zip(*(words[start:] for start in range(length)), strict=False)


def _own_phrases(text: str) -> Iterator[_Phrase]:
    words = _words(text)
    return _phrases(words, min(_PHRASE, len(words)))


def _without(text: str, copied: set[_Phrase]) -> str:
    spans = list(_WORD.finditer(text))
    parts: list[str] = []
    done = 0
    for at, phrase in enumerate(_own_phrases(text)):
        if phrase in copied:
            if not parts or spans[at].start() > done:
                parts += [text[done : spans[at].start()], LEFT_OUT]
            done = spans[at + len(phrase) - 1].end()
    return "".join(parts) + text[done:]
