"""An experiment as aggregates: its design, its rates, and what its held-out people did."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel, TypeAdapter

from mesa_gabm.errors import InputError
from mesa_gabm.games.humans.cleaning import HumanPlay
from mesa_gabm.games.humans.rates import StateRates
from mesa_gabm.games.humans.summary import Summary, situated
from mesa_gabm.games.rules import Bargaining, Game
from mesa_gabm.turns import KeyedRandom

SHIPPED = Path(__file__).parent / "shipped"
Design = dict[str, Any]


class Experiment(BaseModel):
    """One kind of decision in one treatment, or in several pooled.

    Attributes:
        treatment: The parameters that tell this treatment from the others. Empty if pooled or alone.
        designs: The known parameters of each treatment in it.
        fingerprint: A hash of all its people's answers, by which the same data is known again.
        split: Which split gave the rates one half of the clusters and the summary the other, if any.
    """

    source: str
    kind: str
    treatment: Design
    designs: list[Design]
    fingerprint: str
    split: int | None
    rates: StateRates
    summary: Summary


def differences(designs: Sequence[Design], game: Game) -> list[str]:
    """How a run differs from the nearest design. Any difference makes its results an extrapolation."""
    names = min(([name for name in design if not agrees(game, {name: design[name]})] for design in designs), key=len)
    pooled = [f"{len(designs)} treatments are pooled"] if len(designs) > 1 else []
    theirs = {name: " or ".join(dict.fromkeys(_shown(design.get(name)) for design in designs)) for name in names}
    return pooled + [f"{name} is {_shown(getattr(game, name))} here and was {theirs[name]}" for name in names]


def _shown(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def agrees(game: Game, design: Mapping[str, Any]) -> bool:
    """To within 1%, so that 0.67 is two thirds."""
    pairs = [(getattr(game, name), value) for name, value in design.items()]
    return all(
        a == b or (isinstance(a, float) and b is not None and math.isclose(a, b, rel_tol=0.01)) for a, b in pairs
    )


def nearest(experiments: Sequence[Experiment], game: Game) -> Experiment:
    """The run's own treatment, or else all pooled, which come last."""
    return next(experiment for experiment in experiments if agrees(game, experiment.treatment))


def treatments_of(humans: HumanPlay, game: Game) -> list[tuple[Design, pd.DataFrame]]:
    """Each treatment's situated plays. Parameters that the data does not give are `game`'s."""
    return [
        (design, situated(type(game).check(game.model_dump() | design), plays)) for design, plays in humans.treatments
    ]


def _answers(plays: pd.DataFrame, by: str) -> pd.Series:
    """What each person or cluster did, which is the same whatever they are called."""
    return (
        plays["share"].round(4).sort_values().astype("str").groupby(plays[by]).agg(" ".join).sort_values(kind="stable")
    )


def held_out(plays: pd.DataFrame, split: int) -> pd.Series:
    """Marks half of the clusters, the smaller half if they are odd."""
    clusters = _answers(plays, "cluster").index
    if len(clusters) < 2:
        raise InputError("Everybody in a treatment played together, so it cannot be split. Give two files.")
    return plays["cluster"].isin(KeyedRandom.of("split", split).generator().permutation(clusters)[: len(clusters) // 2])


def experiments_in(
    source: str, treatments: Sequence[tuple[Design, pd.DataFrame]], game: Game, kind: str, split: int | None
) -> list[Experiment]:
    """Each treatment that has this kind of decision, and then all pooled.

    Args:
        split: Which split into halves, one for the rates and one for the summary. With None, both use all.
    """
    parts = [
        (
            design,
            plays.assign(subject=f"{index}/" + plays["subject"], cluster=plays["cluster"] * len(treatments) + index),
        )
        for index, (design, plays) in enumerate(treatments)
        if plays["state"][plays["kind"] == kind].notna().any()
    ]
    parts = [(design, plays[plays["kind"] == kind]) for design, plays in parts]
    parts = [(design, plays.assign(held_out=split is not None and held_out(plays, split))) for design, plays in parts]
    designs = [design for design, _ in parts]
    # Lengths differ by chance between sessions, and do not make a treatment.
    varied = {
        name for design in designs for name in design if any(other.get(name) != design[name] for other in designs)
    } - {"matches"}
    groups = [
        ({name: design[name] for name in sorted(varied & design.keys())}, [(design, plays)]) for design, plays in parts
    ]
    experiments = []
    for treatment, members in [*(groups if len(groups) > 1 else []), *([({}, parts)] if parts else [])]:
        plays = pd.concat([plays for _, plays in members], ignore_index=True)
        fitted = plays[~plays["held_out"]].dropna(subset="state")
        largest = max(type(game).check(game.model_dump() | design).largest(kind) for design, _ in members)
        experiments.append(
            Experiment(
                source=source,
                kind=kind,
                split=split,
                treatment=treatment,
                designs=[design for design, _ in members],
                fingerprint=sha256(repr(_answers(plays, "subject").tolist()).encode()).hexdigest()[:16],
                rates=StateRates.fit(
                    fitted["subject"].tolist(), fitted["state"].tolist(), fitted["share"].to_numpy(), largest
                ),
                summary=Summary.of(plays if split is None else plays[plays["held_out"]], kind, plays),
            )
        )
    return experiments


TABLE = TypeAdapter(list[Experiment])


@cache
def _shipped(name: str) -> list[Experiment]:
    return TABLE.validate_json((SHIPPED / f"{name}.json").read_bytes())


def shipped_experiments(game: Game, kind: str) -> list[Experiment]:
    """Bargaining has no individual data, so its rates are borrowed from the ultimatum game."""
    if not isinstance(game, Bargaining):
        return [experiment for experiment in _shipped(game.name) if experiment.kind == kind]
    return [
        experiment.model_copy(
            update={"designs": [{}], "source": f"Borrowed from the ultimatum game: {experiment.source}"}
        )
        for experiment in _shipped("ultimatum")
        if experiment.kind == kind
    ]
