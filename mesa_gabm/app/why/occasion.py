"""Which rows of a run's tables belong together."""

from dataclasses import dataclass

import pandas as pd

from mesa_gabm.reporting.blocks import Json


@dataclass(frozen=True)
class Occasion:
    """One thing that an agent did in a step.

    Attributes:
        number: None stands for all of the agent's step, which is as close as a folder without occasions gets.
    """

    agent: str
    step: int
    number: int | None = None

    @classmethod
    def of(cls, row: Json) -> "Occasion":
        """That of a row of `decisions` or of `actions`."""
        return cls(row["agent"], row["step"], row.get("occasion"))

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        in_step = table[table["step"] == self.step]
        own = in_step[in_step["agent"] == self.agent]
        return own if self.number is None else own[own["occasion"] == self.number]
