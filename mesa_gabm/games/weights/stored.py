"""A game's fitted weights as aggregates, with the designs that they were fitted on."""

from collections.abc import Hashable, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from mesa_gabm.games.humans.experiments import Design
from mesa_gabm.games.humans.tables import SHIPPED
from mesa_gabm.games.players.rates import StateRates
from mesa_gabm.games.rules import Game, State
from mesa_gabm.selection import Features
from mesa_gabm.selection.fitting import Finding
from mesa_gabm.selection.signals import Values
from mesa_gabm.selection.terms import Columns, Term


class Draw(BaseModel):
    """One set of weights. Each state's offsets are by share of the largest action, so that they serve any scale."""

    weights: list[float]
    offsets: list[tuple[State, dict[float, float]]]


class KindWeights(BaseModel):
    """The finding of `Features` for one kind of decision.

    Attributes:
        rates: The base rates that go with the weights. With None they are those that the game states.
        widths: Each feature's name, and how many numbers an option it has.
        estimates: By feature, the weight and its standard error.
        draws: The fitted weights, and then draws from their distribution. Empty if the cases did not bear them out.
    """

    rates: StateRates | None
    cases: int
    gain: float | None
    gain_error: float | None
    note: str = ""
    widths: dict[str, int] = {}
    estimates: dict[str, tuple[float, float | None]] = {}
    bounds: tuple[list[float], list[float]] = ([], [])
    draws: list[Draw] = []

    @classmethod
    def of(cls, finding: Finding, rates: StateRates | None) -> Self:
        """From a finding whose options are labelled by their shares."""
        found = cls(rates=rates, cases=finding.cases, gain=finding.gain, gain_error=finding.gain_error)
        found.note, found.estimates = finding.note, dict(finding.weights)
        for term in finding.terms:
            found.widths = {name: place.stop - place.start for name, place in term.columns.places.items()}
            found.bounds = (term.bounds[0].tolist(), term.bounds[1].tolist()) if term.bounds else found.bounds
            offsets = [
                (state, dict(sorted((float(share), round(value, 4)) for share, value in own.items())))
                for state, own in term.offsets.items()
            ]
            found.draws.append(Draw.model_validate({"weights": term.weights.tolist(), "offsets": offsets}))
        return found

    def finding(self, labels: Sequence[str]) -> Finding:
        """For a game whose actions have these labels."""
        signal, shares = Features(), np.linspace(0, 1, len(labels))
        columns = Columns([Values(tuple(self.widths.items()), np.empty(0))])
        bounds = np.array(self.bounds[0]), np.array(self.bounds[1])

        def by_label(draw: Draw) -> dict[Hashable, dict[str, float]]:
            return {
                state: dict(zip(labels, np.interp(shares, list(own), list(own.values())).tolist(), strict=True))
                for state, own in draw.offsets
            }

        terms = [Term(signal, columns, np.array(draw.weights), bounds, by_label(draw)) for draw in self.draws]
        status = "fitted" if terms else "dropped"
        return Finding(signal, status, self.cases, self.gain, self.gain_error, self.note, self.estimates, terms)


class Treatment(BaseModel):
    """A real treatment: its parameters that are not the defaults, and by kind its mean share of the largest action."""

    design: Design
    people: int | None
    means: dict[str, float]
    name: str = ""


class Weights(BaseModel):
    """What a game's players know of how people respond to its rules.

    Attributes:
        ranges: The least and the greatest of each of the fitted designs' `design_numbers`.
        errors: By kind, the root mean squared error of the mean share in free play, on designs left out of the fit.
        own_rates: Whether they yield to a shipped table at a design on which that table was calibrated.
    """

    game: str
    source: str
    kinds: dict[str, KindWeights]
    ranges: dict[str, tuple[float, float]]
    treatments: list[Treatment]
    errors: dict[str, float] = {}
    own_rates: bool = True

    @property
    def digest(self) -> str:
        """The weights are rounded, since a fit's last digits differ between machines."""
        fitted = {
            kind: [round(weight, 3) + 0.0 for weight, _ in one.estimates.values()] for kind, one in self.kinds.items()
        }
        return sha256(repr([fitted, [one.means for one in self.treatments]]).encode()).hexdigest()[:16]

    def save(self, file: Path) -> None:
        file.write_text(self.model_dump_json(exclude_defaults=True) + "\n", encoding="utf-8")


def shipped_file(game: Game | type[Game]) -> Path:
    return SHIPPED / f"{game.name}-weights.json"


def shipped_weights(game: Game) -> Weights | None:
    return _read(file) if type(game).features is not Game.features and (file := shipped_file(game)).is_file() else None


@cache
def _read(file: Path) -> Weights:
    return Weights.model_validate_json(file.read_bytes())
