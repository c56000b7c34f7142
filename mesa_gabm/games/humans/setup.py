"""Choosing, for one game, the human data that gives its rates and the other data that it is compared with."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.games.humans.cleaning import HumanPlay, read_humans
from mesa_gabm.games.humans.experiments import (
    Design,
    Experiment,
    agrees,
    experiments_in,
    nearest,
    treatments_of,
    with_halves,
)
from mesa_gabm.games.humans.files import HumanData
from mesa_gabm.games.humans.tables import (
    borrows_rates,
    differences_from,
    shipped_designs,
    shipped_experiments,
    side_rates,
)
from mesa_gabm.games.players.rates import Targets
from mesa_gabm.games.rules import ChosenGame, Game


@dataclass(frozen=True)
class Setup:
    """A game and, for each kind of decision that has any, its experiments.

    Attributes:
        unseen: The situated plays of the compared people, where the data itself is at hand.
        notes: For each file, what was left out of it.
        teaching: The user's people who give the rates, if any.
    """

    game: Game
    calibration: dict[str, Experiment]
    comparison: dict[str, Experiment]
    unseen: list[tuple[Game, pd.DataFrame]] = field(default_factory=list)
    notes: dict[str, dict[str, int]] = field(default_factory=dict)
    teaching: HumanPlay | None = None

    @cached_property
    def taught(self) -> list[tuple[Game, pd.DataFrame]]:
        """Each of `teaching`'s treatments with its situated plays, less the people who are held out."""
        treatments = treatments_of(self.teaching, self.game) if self.teaching else []
        parts = [part for kind, one in self.calibration.items() for part in with_halves(treatments, kind, one.split)]
        return [
            (self.game.with_design(design), pd.concat(own, ignore_index=True))
            for design, _ in treatments
            if (own := [plays[~plays["held_out"]].dropna(subset="state") for its, plays in parts if its is design])
        ]

    def taught_rates(self, kind: str) -> list[tuple[Game, pd.DataFrame]]:
        """Those of `taught` that gave this decision's rates."""
        designs = self.calibration[kind].designs if kind in self.calibration else []
        return [(game, plays) for game, plays in self.taught if any(agrees(game, design) for design in designs)]

    @cached_property
    def targets(self) -> Targets:
        return self.targets_at(self.game)

    def targets_at(self, design: Game) -> Targets:
        """Another design may need a kind of decision that the run does not, which the shipped tables then give."""
        shipped = {kind: found[-1] for kind in design.kinds if (found := shipped_experiments(design, kind))}
        rates = {kind: one.rates for kind, one in (shipped | self.calibration).items()}
        return Targets(design, side_rates(design) | rates)

    def calibrated_designs(self, kind: str) -> list[Game]:
        """The designs under which people gave this decision's rates, or else the run's.

        Amounts alone are on the run's scale, since offsets for the answer 50 say nothing about the answer 5.
        """
        scale = {self.game.scale: getattr(self.game, self.game.scale)} if self.game.scale else {}
        known = self.calibration[kind].designs if kind in self.calibration else []
        designs = [self.game.with_design(design | scale) for design in known]
        return [design for design in designs if kind in design.kinds] or [self.game]

    @property
    def digest(self) -> str:
        used = [*self.calibration.values(), *self.comparison.values()]
        return sha256("".join(one.model_dump_json(exclude={"source"}) for one in used).encode()).hexdigest()

    def provenance(self) -> dict[str, Any]:
        return {
            kind: {
                "source": one.source,
                "fingerprints": one.fingerprints,
                "split": one.split,
                "extrapolation": differences_from(one, self.game),
            }
            for kind, one in self.calibration.items()
        }


def set_up(
    chosen: ChosenGame,
    calibrate_on: HumanData | None,
    humans: HumanData | None,
    columns: Mapping[str, str] | None,
    app: str | None,
    as_humans: bool,
    split: int,
) -> Setup:
    """Parameters that are not given come from the files, then with `as_humans` from the shipped experiment."""
    given = chosen.given
    defaults = _shipped_design(chosen.game(), given) if as_humans else {}
    teaching, testing = (
        None if data is None else read_humans(data, chosen.game(defaults), columns, app)
        for data in (calibrate_on, humans)
    )
    if teaching and testing:
        _require_columns(teaching, testing, given)
    game = chosen.game(defaults | _common_design(testing or teaching, chosen.game(), given))
    game.check_sense()
    shipped = {kind: nearest(found, game) for kind in game.kinds if (found := shipped_experiments(game, kind))}
    calibration = shipped | (_experiments(teaching, game, None) if teaching else {})
    comparison = _experiments(testing, game, None) if testing else {} if borrows_rates(game) else dict(shipped)
    if source := testing or teaching:
        # The rates must not have seen the people with whom they are compared.
        seen = [
            kind
            for kind, one in comparison.items()
            if calibration.get(kind, one) is not one and one.fingerprints.keys() & calibration[kind].fingerprints.keys()
        ]
        halves = _experiments(source, game, split) if seen else {}
        for kind in seen:
            calibration[kind] = comparison[kind] = halves[kind]
    unseen = [plays for one in comparison.values() for plays in _unseen(testing, game, one)] if testing else []
    notes = {play.source: play.notes for play in (teaching, testing) if play}
    return Setup(game, calibration, comparison, unseen, notes, teaching)


def comparison_with(
    humans: HumanPlay, game: Game, provenance: Mapping[str, Any], **design: Any
) -> dict[str, Experiment]:
    """The people in the data whom a finished run's rates never saw.

    Args:
        design: The experiment's parameters, where they are not the run's.
    """
    stated = game.with_design(design).model_dump(include=set(design))
    humans = replace(humans, treatments=[(stated | own, plays) for own, plays in humans.treatments])
    comparison = _experiments(humans, game, None)
    for kind in [kind for kind in comparison if kind in provenance]:
        used, split = provenance[kind]["fingerprints"], provenance[kind]["split"]
        if known := comparison[kind].fingerprints.keys() & used.keys():
            comparison[kind] = half = _experiments(humans, game, split)[kind]
            if split is None or any(half.fingerprints[whole] != used[whole] for whole in known):
                raise InputError(f"The run's rates came from the people in {humans.source}, so they cannot test it.")
    return comparison


def _require_columns(teaching: HumanPlay, testing: HumanPlay, given: Mapping[str, Any]) -> None:
    """The run takes its design from the compared people, which must not pass for that of the others."""
    for name in sorted(set(testing.columns) - set(teaching.columns)):
        if name not in given or len({design.get(name) for design, _ in testing.treatments}) > 1:
            raise InputError(f"{testing.source} has a column for {name}, so {teaching.source} needs one too.")


def _experiments(humans: HumanPlay, game: Game, split: int | None) -> dict[str, Experiment]:
    treatments = treatments_of(humans, game)
    found = {kind: experiments_in(humans.source, treatments, game, kind, split) for kind in game.kinds}
    if not any(found.values()):
        raise InputError(f"{humans.source} holds no usable {' or '.join(game.kinds)}, which this game needs.")
    return {kind: nearest(experiments, game) for kind, experiments in found.items() if experiments}


def _unseen(humans: HumanPlay, game: Game, experiment: Experiment) -> list[tuple[Game, pd.DataFrame]]:
    return [
        (game.with_design(design), plays[plays["held_out"] | (experiment.split is None)].dropna(subset="state"))
        for design, plays in with_halves(treatments_of(humans, game), experiment.kind, experiment.split)
        if design in experiment.designs
    ]


def _fitting(designs: list[Design], game: Game, given: Mapping[str, Any]) -> list[Design]:
    return [design for design in designs if agrees(game, {name: design[name] for name in design if name in given})]


def _common_design(humans: HumanPlay | None, game: Game, given: Mapping[str, Any]) -> Design:
    """The parameters of the one treatment that fits those given. Without one, those that all treatments share."""
    designs = [design for design, _ in humans.treatments] if humans else [{}]
    fitting = _fitting(designs, game, given)
    common = {name: value for name, value in designs[0].items() if all(other.get(name) == value for other in designs)}
    if len(fitting) > 1 and humans:
        varied = sorted(
            {name for design in fitting for name in design} - common.keys() - given.keys() - {*game.incidental}
        )
        if varied:
            raise InputError(
                f"{humans.source} holds {len(designs)} treatments. Choose one by setting {' and '.join(varied)}."
            )
    return fitting[0] if len(fitting) == 1 else common


def _shipped_design(game: Game, given: Mapping[str, Any]) -> Design:
    designs = shipped_designs(game)
    design = (_fitting(designs, game, given) or designs)[-1]
    return {name: value for name, value in design.items() if game.replaces.get(name) not in given}
