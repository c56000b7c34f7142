"""The content of a run folder."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from mesa_gabm.reporting.style import colour_of


@dataclass(frozen=True, eq=False)
class Run:
    """A run's record and results. Each table is an attribute too, such as `run.items` and `run.decisions`.

    Attributes:
        extras: What its domain took from the model for the report.
    """

    info: dict[str, Any]
    metrics: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    extras: dict[str, Any] = field(default_factory=dict)

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in vars(self).get("tables", ()):
            raise AttributeError(f"This run has no table {name!r}.")
        return self.tables[name]


def colour_of_run(run: Run) -> str:
    return colour_of(run.info["parameters"].get("selector", {}).get("name", "").lower())
