"""Replacing the usernames in a table of items."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache

import pandas as pd

from mesa_gabm.reddit.data.columns import SHARED_TEXT, cells, shared_cells
from mesa_gabm.reddit.data.fields import AUTHOR_NAMES, plain
from mesa_gabm.reddit.data.names import hide_mentions, is_pseudonym, mentioned, name_hash
from mesa_gabm.reddit.data.pseudonyms.bare import BareNames, is_word, names_meant
from mesa_gabm.reddit.data.pseudonyms.chain import Chain
from mesa_gabm.reddit.data.values import parse_author

_OF_A_PERSON = re.compile(r"(?:^|_)(?:author|user|username|redditor|op|poster|commenter|by)(?:_name|_id|_fullname)?$")
_LINK_TEXT = re.compile(r"(?<=\[)[\w\\-]+(?=\])")

Cells = list[str | None]


def with_pseudonyms(items: pd.DataFrame, kept: Sequence[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """The items, which are in order of time, without usernames, and each author's pseudonym by `name_hash`.

    Args:
        kept: The further columns.
    """
    further = [name for name in kept if items[name].dtype == "str"]
    authors, written = shared_cells(items["author"]), {name: list(cells(items[name])) for name in ("title", "text")}
    asides = {name: shared_cells(items[name]) for name in further}
    spellings = list(filter(None, dict.fromkeys(authors)))
    real = {author.lower(): author for author in reversed(spellings) if not is_pseudonym(author)}
    bare = BareNames({name for name in real if not is_word(name)})
    mentions: dict[str, dict[int, list[str]]] = {column: {} for column in written}
    found: dict[int, set[str]] = defaultdict(set)
    for column, texts in written.items():
        for row, text in enumerate(texts):
            if text and (names := mentioned(text)):
                mentions[column][row], text = names, hide_mentions(text)
            if text and real and (in_text := bare.found_in(text)):
                found[row] |= in_text
    meant = names_meant(authors, shared_cells(items["thread_id"]), found)
    chain = _chain(cells(items["id"]), authors, mentions.values(), asides)
    # Beside data whose pseudonyms are hashes of the names alone, a person must stay one person.
    held = {author for author in spellings if is_pseudonym(author)}

    def pseudonym(name: str) -> str:
        return name_hash(name) if held and name_hash(name) in held else chain.pseudonym(name)

    def as_a_name(value: str) -> str | None:
        return (name := parse_author(value)) and pseudonym(name)

    def as_a_text(value: str, names: Collection[str]) -> str:
        value = _without_mentions(value, pseudonym)
        return bare.replaced(value, lambda name: pseudonym(real[name]) if name in names else None) if names else value

    def as_an_aside(column: str, value: str, author: str | None) -> str | None:
        return as_a_name(value) if _is_a_name(column, value, author) else as_a_text(value, bare.found_in(value))

    of_authors = {author: as_a_name(author) for author in spellings}
    columns = {"author": pd.array([of_authors[author] if author else None for author in authors], dtype="str")}
    for column, texts in written.items():
        for row in meant.keys() | mentions[column].keys():
            texts[row] = texts[row] and as_a_text(texts[row], meant.get(row, ()))
        columns[column] = pd.array(texts, dtype=SHARED_TEXT)
    for column, values in asides.items():
        pairs = zip(values, authors, strict=True)
        hidden = [value if value is None else as_an_aside(column, value, author) for value, author in pairs]
        columns[column] = pd.array(hidden, dtype="str")
    return items.assign(**columns), {name_hash(name): pseudonym(name) for name in real.values()}


def _is_a_name(column: str, value: str, author: str | None) -> bool:
    return value == author or plain(column) in AUTHOR_NAMES or _OF_A_PERSON.search(plain(column)) is not None


def _chain(
    ids: Iterable[str], authors: Cells, mentions: Collection[Mapping[int, list[str]]], asides: Mapping[str, Cells]
) -> Chain:
    """A bare name is no appearance, since only later items may show that it is one."""
    chain, name_of = Chain(), cache(parse_author)
    for row, (item_id, author) in enumerate(zip(ids, authors, strict=True)):
        chain.add_item(item_id)
        if person := name_of(author):
            chain.add_person(person)
        for in_column in mentions:
            for name in in_column.get(row, ()):
                chain.add_person(name)
        for column, values in asides.items():
            value = values[row] or ""
            names = [name_of(value)] if _is_a_name(column, value, author or "") else mentioned(value)
            for name in filter(None, names):
                chain.add_aside(name)
    return chain


def _without_mentions(text: str, pseudonym: Callable[[str], str]) -> str:
    """Elsewhere in the text a mentioned name would give its pseudonym away. A word goes only as a link's text."""
    if not (names := {name.lower(): pseudonym(name) for name in mentioned(text) if not is_pseudonym(name)}):
        return text
    text = hide_mentions(text, pseudonym)
    text = _LINK_TEXT.sub(lambda link: names.get(link[0].replace("\\", "").lower(), link[0]), text)
    return BareNames({name for name in names if not is_word(name)}).replaced(text, names.get)
