"""What a report shows in place of real people's texts, names and item ids, since it is the file that is passed on."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import chain

import pandas as pd

from mesa_gabm.reddit.data.names import PSEUDONYM
from mesa_gabm.reddit.report.copying import LEFT_OUT, uncopied
from mesa_gabm.reddit.report.threads import sample_threads
from mesa_gabm.runs import Anonymiser, Run

_REAL_ID = re.compile(r"(?<![A-Za-z0-9])t([13])_(?!sim[0-9a-f]{16}|injected\d)([A-Za-z0-9]+)")
# In a grid's label an intervention stands as it was written, perhaps without the id's prefix.
_POST_IN_A_LABEL = re.compile(r'(?<="post": ")(?:t3_)?([A-Za-z0-9]+)(?=")')
_TEXTS = ("title", "text")
CLEARED = "cleared_texts"


def cleared_texts(items: pd.DataFrame, real: pd.DataFrame) -> dict[str, dict[str, str]]:
    """By column and id, the texts that agents wrote in the sample threads, less all that any real item has too."""
    shown = items[items["thread_id"].isin(sample_threads(items)) & _by_agents(items)].set_index("id")
    written = {(name, item): text for name in _TEXTS for item, text in shown[name].dropna().items() if text}
    real_texts = chain.from_iterable(real[name].dropna() for name in _TEXTS)
    cleared: dict[str, dict[str, str]] = defaultdict(dict)
    for (name, item), text in zip(written, uncopied(list(written.values()), real_texts), strict=True):
        cleared[name][item] = text
    return dict(cleared)


def _by_agents(items: pd.DataFrame) -> pd.Series:
    return items["simulated"] & ~items["id"].str.startswith("t3_injected")


class Aliases(Anonymiser):
    """Numbers in place of real ids and pseudonyms, the same throughout one report."""

    def __init__(self) -> None:
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)

    def text(self, text: str) -> str:
        text = _POST_IN_A_LABEL.sub(lambda post: f"t3_{post[1]}", text)
        text = _REAL_ID.sub(lambda item: self._of("real post" if item[1] == "3" else "real comment", item[2]), text)
        return PSEUDONYM.sub(lambda user: self._of("agent", user[0]), text)

    def _of(self, kind: str, name: str) -> str:
        numbers = self._numbers[kind]
        return f"{kind} {numbers.setdefault(name, len(numbers) + 1)}"


class ItemAliases(Aliases):
    """Also placeholders for real items, and for any text of an agent that was not cleared when the run was saved."""

    def run(self, run: Run) -> Run:
        run = super().run(run)
        items, cleared = run.items.copy(), self.within(run.extras.get(CLEARED, {}))
        real, by_agents = ~items["simulated"], _by_agents(items)
        # The agents that the report shows get the first numbers.
        unshown = ~items["thread_id"][by_agents].isin(sample_threads(items))
        authors = items["author"][unshown.sort_values(kind="stable").index].unique()
        items["author"] = items["author"].map({name: self._of("agent", name) for name in authors}).astype("str")
        items["author"] = items["author"].where(by_agents, "the study").mask(real)
        for name, placeholder in zip(_TEXTS, ("A real post", ""), strict=True):
            written = items[name].fillna("") != ""
            safe = items["id"].map(cleared.get(name, {})).astype("str").fillna(LEFT_OUT)
            items[name] = items[name].mask(written & by_agents, safe).mask(written & real, placeholder)
        return replace(run, tables=run.tables | {"items": items})
