"""Putting people's text into a prompt as text."""

import json
from functools import lru_cache


@lru_cache(maxsize=2**15)
def quoted(text: str, characters: int) -> str:
    """The text's start as one quoted line, so that it cannot pose as another entry or section."""
    line = " ".join(text.split())
    if len(line) > characters:
        line = (line[: characters + 1].rpartition(" ")[0] or line[:characters]) + "..."
    return json.dumps(line, ensure_ascii=False)
