"""Usernames: who is deleted, who is a bot, and the pseudonyms that replace the rest."""

import re
from functools import lru_cache
from hashlib import blake2b

import numpy as np

# No username has a bracket, so [deleted], [unavailable] and their like all match.
_DELETED = re.compile(r"(?i)|deleted|removed|deleted[ _]user|\\?[\[<(].*")
# "Bot" as a word of its own, so that Talbot and robot stay people.
_BOT = re.compile(r"(?i:^automoderator$|-modteam$|(?:^|[-_\d])bot(?:$|[-_\d]))|[a-z]B(?:ot|OT)(?:$|[-_\d])")
_PSEUDONYM = re.compile(r"(?:user|bot)_[0-9a-z]{13}")
_BEFORE_A_NAME = (
    r"(?:(?<![a-z0-9])|(?<=\\n))(?:u\\?/|r/u\\?_)",
    r"(?:reddit\.com|/wiki|(?<![\w.]))/user/",
    r"reddit\.com%2Fu(?:ser)?%2F",
    r"message/compose/?\?(?:[^\s)]*?&)?to=(?!r/|%2F)",
    r"(?<![\w./])@",
)
_MENTION = re.compile(rf"(?i)((?:{'|'.join(_BEFORE_A_NAME)})\*{{0,3}})((?:[a-z0-9]|\\?[_-]){{2,}})")


def is_deleted(name: str | None) -> bool:
    return name is None or _DELETED.fullmatch(name.strip()) is not None


def is_bot(name: str) -> bool:
    """Whether a name, or the pseudonym made from it, marks a bot."""
    return _BOT.search(name) is not None


@lru_cache(maxsize=2**16)
def pseudonym(name: str) -> str:
    """A stand-in that depends on the name alone, in any letter case, and that still marks a bot."""
    if _PSEUDONYM.fullmatch(name):
        return name
    return f"{'bot' if is_bot(name) else 'user'}_{hashed(name.lower())}"


def hashed(text: str) -> str:
    """64 bits, as 13 digits in base 36."""
    return f"{np.base_repr(int.from_bytes(blake2b(text.encode(), digest_size=8).digest()), 36).lower():0>13}"


def hide_mentions(text: str) -> str:
    """The text with each `u/name`, `@name` and link to a user replaced by the pseudonym."""
    names = {mention[2].replace("\\", "") for mention in _MENTION.finditer(text)}
    if names:
        text = _MENTION.sub(lambda mention: mention[1] + pseudonym(mention[2].replace("\\", "")), text)
    for name in sorted(names):
        # Elsewhere in the text it would give the pseudonym away. A name that may be a word goes only as a link's text.
        spelled = "".join(rf"\\?{sign}" if sign in "_-" else sign for sign in name)
        is_word = name.isdigit() or (name.isalpha() and name[1:] in (name[1:].lower(), name[1:].upper()))
        pattern = rf"(?<=\[){spelled}(?=\])" if is_word else rf"(?<![\w-]){spelled}(?![\w-])"
        text = re.sub(pattern, pseudonym(name), text, flags=re.IGNORECASE)
    return text
