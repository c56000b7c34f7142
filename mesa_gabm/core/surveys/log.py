"""The surveys that a run's interventions held, and the outcomes that they give."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


class SurveyLog:
    """Kept apart from the model's own tables and outcomes, which no survey changes.

    Attributes:
        outcomes: Each option's mean probability and, where the options are numbers, the mean answer.
        ranges: The least and the most that each of those can be.
    """

    def __init__(self) -> None:
        self._answers: list[pd.DataFrame] = []
        self.outcomes: dict[str, float] = {}
        self.ranges: dict[str, tuple[float, float]] = {}

    def add(self, name: str, options: Sequence[str], answers: pd.DataFrame) -> None:
        self._answers.append(answers)
        shares = answers.groupby("option")["probability"].mean()[list(options)]
        for option, share in shares.items():
            self._note(f"{name} {option}", share, 0, 1)
        scale = pd.to_numeric(pd.Series(options), errors="coerce").to_numpy(float)
        if options and np.isfinite(scale).all():
            self._note(f"{name} mean", scale @ shares.to_numpy(), scale.min(), scale.max())

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"surveys": pd.concat(self._answers, ignore_index=True)} if self._answers else {}

    def _note(self, outcome: str, value: float, least: float, most: float) -> None:
        self.outcomes[outcome], self.ranges[outcome] = float(value), (float(least), float(most))
