"""Replacing the usernames in a table of items."""

import re
from collections.abc import Callable, Sequence
from functools import cache

import pandas as pd

from mesa_gabm.core.tables import with_nones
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
    cells = {name: _cells(items[name]) for name in ("author", "title", "text", *further)}
    mentions = cache(mentioned)
    authors, chain = cells["author"], _chain(items["id"].tolist(), cells, further, mentions)
    real = {author.lower(): author for author in reversed(authors) if author and not is_pseudonym(author)}
    # Beside data whose pseudonyms are hashes of the names alone, a person must stay one person.
    held = {author for author in authors if author and is_pseudonym(author)}

    def pseudonym(name: str) -> str:
        return name_hash(name) if held and name_hash(name) in held else chain.pseudonym(name)

    bare = BareNames({name for name in real if not is_word(name)})
    found: list[set[str]] = [set() for _ in authors]
    for column in ("title", "text") if real else ():
        for names, text in zip(found, cells[column], strict=True):
            names |= bare.found_in(hide_mentions(text) if mentions(text) else text) if text else set()
    meant = list(names_meant(zip(authors, _cells(items["thread_id"]), found, strict=True)))

    def hidden(column: str, row: int) -> str | None:
        if (value := cells[column][row]) is None:
            return None
        if column not in ("title", "text") and _is_a_name(column, value, authors[row]):
            return (name := parse_author(value)) and pseudonym(name)
        names = bare.found_in(value) if column in further else meant[row]
        value = _without_mentions(value, pseudonym) if mentions(value) else value
        return bare.replaced(value, lambda name: pseudonym(real[name]) if name in names else None) if names else value

    columns = {name: pd.array([hidden(name, row) for row in range(len(items))], dtype="str") for name in cells}
    return items.assign(**columns), {name_hash(name): pseudonym(name) for name in real.values()}


def _cells(column: pd.Series) -> Cells:
    return with_nones(column).tolist()


def _is_a_name(column: str, value: str, author: str | None) -> bool:
    return value == author or plain(column) in AUTHOR_NAMES or _OF_A_PERSON.search(plain(column)) is not None


def _chain(
    ids: Sequence[str], cells: dict[str, Cells], further: Sequence[str], mentions: Callable[[str], list[str]]
) -> Chain:
    """A bare name is no appearance, since only later items may show that it is one."""
    chain = Chain()
    for row, item_id in enumerate(ids):
        chain.add_item(item_id)
        author, title, text = (cells[column][row] or "" for column in ("author", "title", "text"))
        for name in filter(None, [parse_author(author), *mentions(title), *mentions(text)]):
            chain.add_person(name)
        for column in further:
            value = cells[column][row] or ""
            for name in filter(None, [parse_author(value)] if _is_a_name(column, value, author) else mentions(value)):
                chain.add_aside(name)
    return chain


def _without_mentions(text: str, pseudonym: Callable[[str], str]) -> str:
    """Elsewhere in the text a mentioned name would give its pseudonym away. A word goes only as a link's text."""
    if not (names := {name.lower(): pseudonym(name) for name in mentioned(text) if not is_pseudonym(name)}):
        return text
    text = hide_mentions(text, pseudonym)
    text = _LINK_TEXT.sub(lambda link: names.get(link[0].replace("\\", "").lower(), link[0]), text)
    return BareNames({name for name in names if not is_word(name)}).replaced(text, names.get)
