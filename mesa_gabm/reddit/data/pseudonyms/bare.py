"""Usernames that stand in a text with no `u/` before them, told apart from words."""

import gzip
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from itertools import filterfalse, pairwise
from pathlib import Path

# Scripts that have no spaces end a run, and so does a line end that a scraper wrote out as \n.
_RUN = re.compile(r"\\n|(?:[^\W\u0e00-\u0eff\u3040-\ud7ff]+|\\?[_-])+")
# A name may be joined to more, as in _name_ and name-like, but not to a letter or a digit.
_EDGE = re.compile(r"(?<![^\W_])|(?![^\W_])")
_LONGEST_NAME = 48
_NUMBER = re.compile(r"[\d_-]{1,6}|\d{1,3}[a-z]{1,2}|[a-z]{1,2}\d{1,2}|\d{4}(?:s|-\d+)")
_SHAPED_LIKE_A_WORD = re.compile(r"[A-Za-z][a-z]*(?:-[a-z]+)*|[A-Z]+")
_PEOPLE_WHO_MAKE_A_WORD = 3


@cache
def _dictionary() -> frozenset[str]:
    return frozenset(gzip.decompress(Path(__file__).with_name("words.txt.gz").read_bytes()).decode().split())


def is_word(name: str) -> bool:
    """Whether a name in lower case is an English word, a number, or too short to point to anybody."""
    return len(name.strip("_-")) < 3 or name in _dictionary() or _NUMBER.fullmatch(name) is not None


class BareNames:
    """Finds names, which are given in lower case, in time that does not grow with their number."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        self._spans = cache(self._search)
        self._nameless: set[str] = set()

    def found_in(self, text: str) -> set[str]:
        found = set()
        # No run has a space in it, and most of what stands between spaces has been met before.
        for word in filterfalse(self._nameless.__contains__, text.split()):
            if names := [name for run in _RUN.findall(word) for _, _, name in self._spans(run)]:
                found.update(names)
            else:
                self._nameless.add(word)
        return found

    def replaced(self, text: str, replacement: Callable[[str], str | None]) -> str:
        """The text with another string for each name, or the name as it was where `replacement` gives None."""

        def replace(run: re.Match[str]) -> str:
            parts, done = [], 0
            for start, end, name in self._spans(run[0]):
                parts += [run[0][done:start], replacement(name) or run[0][start:end]]
                done = end
            return "".join(parts) + run[0][done:]

        return _RUN.sub(replace, text)

    def _search(self, run: str) -> tuple[tuple[int, int, str], ...]:
        edges = [edge.start() for edge in _EDGE.finditer(run)]
        spans, done = [], 0
        for index, (start, _) in enumerate(pairwise(edges)):
            if start < done or run[start - 1 : start] == "\\":
                continue
            for end in reversed(edges[index + 1 : index + 1 + _LONGEST_NAME]):
                if end - start > _LONGEST_NAME or run[end - 1] == "\\":
                    continue
                if (name := run[start:end].replace("\\", "").lower()) in self._names:
                    spans.append((start, end, name))
                    done = end
                    break
        return tuple(spans)


def names_meant(
    authors: Sequence[str | None], threads_of: Sequence[str | None], found: Mapping[int, set[str]]
) -> dict[int, set[str]]:
    """Of the names found in items, by the items' places in time: those that mean their owners.

    No dictionary has a community's jargon, or every language. So a name that is shaped like a word counts as one
    once several people have used it in threads where its owner had not written. Later items undo nothing.
    """
    written = set().union(*found.values())
    if not written:
        return {}
    spellings = {author.lower(): author for author in reversed(authors) if author}
    threads: dict[str, set[str | None]] = defaultdict(set)
    strangers: dict[str, set[str | None]] = defaultdict(set)
    word_from: dict[str, int] = {}
    for place, (author, thread) in enumerate(zip(authors, threads_of, strict=True)):
        if author and author.lower() in written:
            threads[author.lower()].add(thread)
        for name in found.get(place, ()):
            if thread not in threads[name] and _SHAPED_LIKE_A_WORD.fullmatch(spellings[name]):
                strangers[name].add(author)
                if len(strangers[name]) == _PEOPLE_WHO_MAKE_A_WORD:
                    word_from.setdefault(name, place if threads[name] else 0)
    return {
        place: {name for name in names if place < word_from.get(name, len(authors))} for place, names in found.items()
    }
