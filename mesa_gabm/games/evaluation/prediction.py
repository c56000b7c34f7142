"""How well each selector predicts real people's single decisions."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from mesa_gabm.calibration import Case
from mesa_gabm.calibration.scoring import estimate, log_losses
from mesa_gabm.games.humans import Setup
from mesa_gabm.selection import ActionSelector, Puppeteered, Situation
from mesa_gabm.turns import Turn, drive, metered, together

if TYPE_CHECKING:
    from mesa_gabm.games.model import GameModel


def log_loss(model: "GameModel", setup: Setup) -> dict[str, Any]:
    """By kind of decision and selector, on held-out people, with intervals by interacting group.

    All selectors have the rates of the person's state, and none knows who the person is.
    """
    selectors = {"puppeteered": Puppeteered(), **model.selectors}
    found = {}
    for kind, cases in _cases(model, setup).items():
        losses = {name: log_losses(cases, _predict(model, selector, cases)) for name, selector in selectors.items()}
        scores = {
            name: estimate(cases, own) | {"gain": estimate(cases, losses["puppeteered"] - own)}
            for name, own in losses.items()
        }
        found[kind] = {"decisions": len(cases), "groups": len({case.user for case in cases}), "selectors": scores}
    return found


def _cases(model: "GameModel", setup: Setup) -> dict[str, list[Case]]:
    rows = defaultdict(list)
    for index, (design, plays) in enumerate(setup.unseen):
        # On another scale, people had other options than the run's players.
        if all(design.largest(kind) == setup.game.largest(kind) for kind in design.kinds):
            for row in plays.itertuples():
                rows[row.kind].append((design, row.move, round(row.action), (index, row.cluster)))
    cases = {}
    for kind, own in rows.items():
        drawn = model.noise.at("scored", kind).generator().permutation(len(own))[: model.settings.scored_decisions]
        cases[kind] = [
            Case(model.decision(design, move, None), design.labels(kind)[action], cluster)
            for design, move, action, cluster in (own[index] for index in drawn)
        ]
    return {kind: own for kind, own in cases.items() if own}


def _predict(model: "GameModel", selector: ActionSelector, cases: list[Case]) -> list[np.ndarray]:
    def predict(case: Case) -> Turn[np.ndarray]:
        noise = model.noise.at("prediction", case.decision.prompt)
        return np.asarray(
            (yield from selector.probabilities(case.decision, Situation(noise, model.noise, model.probes)))
        )

    distinct = {case.decision: case for case in cases}
    answers = drive(metered(together(map(predict, distinct.values())), model.usage), model.language.answer)
    predictions = dict(zip(distinct, answers, strict=True))
    return [predictions[case.decision] for case in cases]
