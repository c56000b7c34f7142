"""What a report shows in place of real people's texts, names and item ids, since it is the file that is passed on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from mesa_gabm.reddit.data.names import PSEUDONYM

_REAL_ID = re.compile(r"(?<![A-Za-z0-9])t([13])_(?!sim[0-9a-f]{16}|injected\d)([A-Za-z0-9]+)")
# In a grid's label an intervention stands as it was written, perhaps without the id's prefix.
_POST_IN_A_LABEL = re.compile(r'(?<="post": ")(?:t3_)?([A-Za-z0-9]+)(?=")')
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_PHRASE = 5
_LEFT_OUT = "[...]"


class Aliases:
    """Numbers in place of real ids and pseudonyms, the same throughout one report."""

    def __init__(self) -> None:
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)

    def of(self, kind: str, name: str) -> str:
        numbers = self._numbers[kind]
        return f"{kind} {numbers.setdefault(name, len(numbers) + 1)}"

    def within(self, value: Any) -> Any:
        """A JSON value or a table, with aliases in all its strings."""
        if isinstance(value, pd.DataFrame):
            texts = value.select_dtypes(include=["str", "object"])
            return value.assign(**{name: column.map(self.within) for name, column in texts.items()})
        if isinstance(value, Mapping):
            return {self.within(name): self.within(part) for name, part in value.items()}
        if isinstance(value, list):
            return list(map(self.within, value))
        if not isinstance(value, str):
            return value
        value = _POST_IN_A_LABEL.sub(lambda post: f"t3_{post[1]}", value)
        value = _REAL_ID.sub(lambda item: self.of("real post" if item[1] == "3" else "real comment", item[2]), value)
        return PSEUDONYM.sub(lambda user: self.of("agent", user[0]), value)


def anonymous_thread(tables: Mapping[str, pd.DataFrame], thread_id: str, aliases: Aliases) -> pd.DataFrame:
    """A thread's items, with placeholders for the real ones, and agents' texts less what they may have copied."""
    items = tables["items"][tables["items"]["thread_id"] == thread_id]
    real = items[~items["simulated"]]
    real_phrases = _phrases([*real["title"].dropna(), *real["text"].dropna()])
    prompts = _prompts(tables, items["id"])
    rows = []
    for item in items.astype(object).where(items.notna(), None).to_dict("records"):
        if not item["simulated"]:
            is_post = item["parent_id"] is None
            item |= {"author": None, "title": "A real post" if is_post else None, "text": ""}
        elif item["id"].startswith("t3_injected"):
            item |= {"author": "the study"}
        else:
            read = prompts.get(item["id"], [])
            sources = [real_phrases, _phrases(read)]
            texts = {name: item[name] and _uncopied(item[name], sources, bool(read)) for name in ("title", "text")}
            item |= aliases.within(texts) | {"author": aliases.of("agent", item["author"])}
        rows.append(item)
    return pd.DataFrame(rows)


def _prompts(tables: Mapping[str, pd.DataFrame], ids: pd.Series) -> dict[str, list[str]]:
    """By item, the prompts that its agent had in the step in which it wrote."""
    if "prompt" not in tables.get("decisions", ()) or "actions" not in tables:
        return {}
    actions = tables["actions"].loc[tables["actions"]["id"].isin(ids), ["id", "step", "agent"]]
    read = actions.merge(tables["decisions"][["step", "agent", "prompt"]].dropna(), on=["step", "agent"])
    return read.groupby("id")["prompt"].agg(list).to_dict()


def _phrases(texts: Iterable[str]) -> set[tuple[str, ...]]:
    """Every run of up to five words."""
    found = set()
    for text in texts:
        words = [word.lower() for word in _WORD.findall(text)]
        found |= {tuple(words[at : at + length]) for at in range(len(words)) for length in range(1, _PHRASE + 1)}
    return found


def _uncopied(text: str, sources: Iterable[set[tuple[str, ...]]], sources_are_whole: bool) -> str:
    """Without each run of five words that the agent had read, or may have. A shorter text counts as one run."""
    spans = list(_WORD.finditer(text))
    words, length = [span[0].lower() for span in spans], min(_PHRASE, len(spans))
    if length == _PHRASE and not sources_are_whole:
        return _LEFT_OUT
    parts: list[str] = []
    done = 0
    for at in range(len(words) - length + 1 if words else 0):
        if any(tuple(words[at : at + length]) in source for source in sources):
            if not parts or spans[at].start() > done:
                parts += [text[done : spans[at].start()], _LEFT_OUT]
            done = spans[at + length - 1].end()
    return "".join(parts) + text[done:]
