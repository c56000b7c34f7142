"""How well each selector predicts real people's single decisions."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mesa_gabm.calibration import Case
from mesa_gabm.calibration.scoring import estimate, log_losses
from mesa_gabm.games.humans import Setup
from mesa_gabm.games.players.decisions import Decisions
from mesa_gabm.games.players.populations import PUPPETS
from mesa_gabm.games.rules import Game
from mesa_gabm.selection import ActionSelector, Puppeteered, Situation
from mesa_gabm.turns import KeyedRandom, Turn, together


@dataclass(frozen=True)
class Predictor:
    """Asks selectors outside any agent's turn, with a run's random numbers, situation and language model."""

    noise: KeyedRandom
    situation: Callable[[KeyedRandom], Situation]
    carry_out: Callable[[Turn[list[np.ndarray]]], list[np.ndarray]]

    def predict(self, selector: ActionSelector, cases: list[Case]) -> list[np.ndarray]:
        def one(case: Case) -> Turn[np.ndarray]:
            situation = self.situation(self.noise.at("prediction", case.decision.prompt))
            return np.asarray((yield from selector.probabilities(case.decision, situation)))

        distinct = {case.decision: case for case in cases}
        answers = self.carry_out(together(map(one, distinct.values())))
        predictions = dict(zip(distinct, answers, strict=True))
        return [predictions[case.decision] for case in cases]


def log_loss(
    cases_for: Callable[[ActionSelector], Mapping[str, list[Case]]],
    selectors: Mapping[str, ActionSelector],
    predictor: Predictor,
) -> dict[str, Any]:
    """By kind of decision and selector, on held-out people, with intervals by interacting group.

    All selectors have the rates of the person's state, and none knows who the person is.
    """
    selectors = {PUPPETS: Puppeteered(), **selectors}
    found = {}
    put = {name: cases_for(selector) for name, selector in selectors.items()}
    for kind, cases in put[PUPPETS].items():
        losses = {name: log_losses(cases, predictor.predict(one, put[name][kind])) for name, one in selectors.items()}
        scores = {
            name: estimate(cases, own) | {"gain": estimate(cases, losses[PUPPETS] - own)}
            for name, own in losses.items()
        }
        found[kind] = {"decisions": len(cases), "groups": len({case.user for case in cases}), "selectors": scores}
    return found


def unseen_cases(setup: Setup, decisions: Decisions, most: int, noise: KeyedRandom) -> dict[str, list[Case]]:
    """By kind, at `most` so many of the compared people's decisions."""
    # Gains are measured over rates that come from people. A game's own could call a real choice impossible.
    if setup.calibration.keys() < set(setup.game.kinds):
        return {}
    return cases_of(setup.game, setup.unseen, decisions, most, noise)


def cases_of(
    game: Game, treatments: Sequence[tuple[Game, pd.DataFrame]], decisions: Decisions, most: int, noise: KeyedRandom
) -> dict[str, list[Case]]:
    """By kind, at `most` so many of these situated plays, in a random order."""
    rows = defaultdict(list)
    for index, (design, plays) in enumerate(treatments):
        # On another scale, people had other options than the run's players.
        if all(design.largest(kind) == game.largest(kind) for kind in design.kinds):
            for row in plays.itertuples():
                rows[row.kind].append((design, row.move, round(row.action), (index, row.cluster)))
    cases = {}
    for kind, own in rows.items():
        drawn = noise.at("scored", kind).generator().permutation(len(own))[:most]
        cases[kind] = [
            Case(decisions.of(design, move, None), design.labels(kind)[action], cluster)
            for design, move, action, cluster in (own[index] for index in drawn)
        ]
    return {kind: own for kind, own in cases.items() if own}
