"""Usernames: who is deleted, who is a bot, who is mentioned, and what a pseudonym looks like."""

import re
from collections.abc import Callable
from hashlib import blake2b

import numpy as np

# No username has a bracket, so [deleted], [unavailable] and their like all match.
_DELETED = re.compile(r"(?i)|deleted|removed|deleted[ _]user|\\?[\[<(].*")
# "Bot" as a word of its own, so that Talbot and robot stay people.
_BOT = re.compile(r"(?i:^automoderator$|-modteam$|(?:^|[-_\d])bot(?:$|[-_\d]))|[a-z]B(?:ot|OT)(?:$|[-_\d])")
PSEUDONYM = re.compile(r"(?:user|bot)_[0-9a-z]{13}")
_BEFORE_A_NAME = (
    r"(?:(?<![a-z0-9])|(?<=\\n))(?:u\\?/|r/u\\?_)",
    r"(?:reddit\.com|/wiki|(?<![\w.]))/user/",
    r"reddit\.com%2Fu(?:ser)?%2F",
    r"message/compose/?\?(?:[^\s)]*?&)?to=(?!r/|%2F)",
    r"(?<![\w./])@",
)
# The look ahead at their first characters only saves time.
_MENTION = re.compile(rf"(?i)(?=[urm/@])((?:{'|'.join(_BEFORE_A_NAME)})\*{{0,3}})((?:[a-z0-9]|\\?[_-]){{2,}})")


def is_deleted(name: str | None) -> bool:
    return name is None or _DELETED.fullmatch(name.strip()) is not None


def is_bot(name: str) -> bool:
    """Whether a name, or the pseudonym made from it, marks a bot."""
    return _BOT.search(name) is not None


def is_pseudonym(name: str) -> bool:
    return PSEUDONYM.fullmatch(name) is not None


def marked(name: str, digits: str) -> str:
    """A pseudonym with these digits, which still marks a bot."""
    return f"{'bot' if is_bot(name) else 'user'}_{digits}"


def name_hash(name: str) -> str:
    """A pseudonym from the name alone, in any letter case, as stored data may hold it. A guess confirms it."""
    return name if is_pseudonym(name) else marked(name, hashed(name.lower()))


def hashed(text: str) -> str:
    """64 bits, as 13 digits in base 36."""
    return f"{np.base_repr(int.from_bytes(blake2b(text.encode(), digest_size=8).digest()), 36).lower():0>13}"


def mentioned(text: str) -> list[str]:
    """The name in each `u/name`, `@name` and link to a user."""
    if not ("/" in text or "@" in text or "%" in text):
        return []
    return [mention[2].replace("\\", "") for mention in _MENTION.finditer(text)]


def _nobody(name: str) -> str:
    return name if is_pseudonym(name) else marked(name, "0" * 13)


def hide_mentions(text: str, pseudonym: Callable[[str], str] = _nobody) -> str:
    """The text with a pseudonym for each mentioned name: by default, the same one for everybody."""
    return _MENTION.sub(lambda mention: mention[1] + pseudonym(mention[2].replace("\\", "")), text)
