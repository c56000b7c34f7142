"""Replacing the usernames in a table of items."""

import re
from collections.abc import Sequence

import pandas as pd

from mesa_gabm.reddit.data.fields import AUTHOR_NAMES, plain
from mesa_gabm.reddit.data.names import hide_mentions, pseudonym
from mesa_gabm.reddit.data.values import parse_author

_OF_A_PERSON = re.compile(r"(?:^|_)(?:author|user|username|redditor|op|poster|commenter|by)(?:_name|_id|_fullname)?$")


def with_pseudonyms(items: pd.DataFrame, kept: Sequence[str]) -> pd.DataFrame:
    """The items, which are in order of time, without usernames. `kept` are the further columns."""
    hidden = {}
    for name in ("author", "title", "text", *(name for name in kept if items[name].dtype == "str")):
        values = items[name].map(hide_mentions, na_action="ignore")
        is_a_name = plain(name) in AUTHOR_NAMES or _OF_A_PERSON.search(plain(name))
        if is_a_name or name in kept:
            people = items[name].map(parse_author, na_action="ignore").map(pseudonym, na_action="ignore")
            values = people if is_a_name else values.where(items[name] != items["author"], people)
        hidden[name] = values.astype("str")
    return items.assign(**hidden)
