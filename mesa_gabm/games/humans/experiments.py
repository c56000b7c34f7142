"""An experiment as aggregates: its design, its rates, and what its held-out people did."""

import math
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any

import pandas as pd
from pydantic import BaseModel

from mesa_gabm.errors import InputError
from mesa_gabm.games.humans.cleaning import HumanPlay
from mesa_gabm.games.humans.summary import Summary, clusters, situated
from mesa_gabm.games.players.rates import StateRates
from mesa_gabm.games.rules import Game
from mesa_gabm.turns import KeyedRandom

Design = dict[str, Any]
Treatments = Sequence[tuple[Design, pd.DataFrame]]


class Experiment(BaseModel):
    """One kind of decision in one treatment, or in several pooled.

    Attributes:
        treatment: The parameters that tell this treatment from the others. Empty if pooled or alone.
        designs: The known parameters of each treatment in it.
        fingerprints: For each treatment a hash of its answers, by which they are known again, and one of its
            held-out half.
        split: Which split gave the rates one half of the clusters and the summary the other, if any.
    """

    source: str
    kind: str
    treatment: Design
    designs: list[Design]
    fingerprints: dict[str, str]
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
    if isinstance(value, tuple):
        return f"[{', '.join(map(_shown, value))}]"
    return "unset" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)


def agrees(game: Game, design: Mapping[str, Any]) -> bool:
    """To within 1%, so that 0.67 is two thirds."""
    pairs = [(getattr(game, name), value) for name, value in design.items()]
    return all(
        a == b or (isinstance(a, float) and b is not None and math.isclose(a, b, rel_tol=0.01)) for a, b in pairs
    )


def nearest(experiments: Sequence[Experiment], game: Game) -> Experiment:
    """The run's own treatment, or else all pooled, which come last."""
    return next(experiment for experiment in experiments if agrees(game, experiment.treatment))


def treatments_of(humans: HumanPlay, game: Game) -> Treatments:
    """Each treatment's situated plays. Parameters that the data does not give are `game`'s."""
    parts = [situated(game.with_design(design), plays) for design, plays in humans.treatments]
    # People may have played several treatments, which joins their clusters.
    whole = pd.concat([plays.assign(session=f"{index}/" + plays["session"]) for index, plays in enumerate(parts)])
    cluster_of = dict(zip(whole["subject"], clusters(whole), strict=True))
    return [
        (design, plays.assign(cluster=plays["subject"].map(cluster_of)))
        for (design, _), plays in zip(humans.treatments, parts, strict=True)
    ]


def _answers(plays: pd.DataFrame, by: str) -> pd.Series:
    """What each person or cluster did, which is the same whatever they are called."""
    return (
        plays["share"].round(4).sort_values().astype("str").groupby(plays[by]).agg(" ".join).sort_values(kind="stable")
    )


def _fingerprint(plays: pd.DataFrame) -> str:
    return sha256(repr(_answers(plays, "subject").tolist()).encode()).hexdigest()[:16]


def _half(plays: pd.DataFrame, split: int) -> list[int]:
    """Half of the clusters, the smaller half if they are odd."""
    names = _answers(plays, "cluster").index
    if len(names) < 2:
        raise InputError("Everybody in a treatment played together, so it cannot be split. Give two files.")
    return KeyedRandom.of("split", split).generator().permutation(names)[: len(names) // 2].tolist()


def with_halves(treatments: Treatments, kind: str, split: int | None) -> Treatments:
    """The plays of one kind. `held_out` marks half of each treatment's clusters, or with no split none."""
    parts = [(design, own) for design, plays in treatments if len(own := plays[plays["kind"] == kind])]
    parts = [(design, plays) for design, plays in parts if plays["state"].notna().any()]
    tables = [plays for _, plays in parts]
    if tables and sum(plays["cluster"].nunique() for plays in tables) > pd.concat(tables)["cluster"].nunique():
        tables = [pd.concat(tables, ignore_index=True)]
    chosen = [] if split is None else [cluster for plays in tables for cluster in _half(plays, split)]
    return [(design, plays.assign(held_out=plays["cluster"].isin(chosen))) for design, plays in parts]


def experiments_in(source: str, treatments: Treatments, game: Game, kind: str, split: int | None) -> list[Experiment]:
    """Each treatment that has this kind of decision, and then all pooled.

    Args:
        split: Which split into halves, one for the rates and one for the summary. With None, both use all.
    """
    parts = with_halves(treatments, kind, split)
    designs = [design for design, _ in parts]
    varied = {name for design in designs for name in design if any(one.get(name) != design[name] for one in designs)}
    varied -= set(game.incidental)
    groups = [({name: part[0][name] for name in sorted(varied & part[0].keys())}, [part]) for part in parts]
    experiments = []
    for treatment, members in [*(groups if len(groups) > 1 else []), *([({}, parts)] if parts else [])]:
        plays = pd.concat([plays for _, plays in members], ignore_index=True)
        fitted, compared = (
            plays[~plays["held_out"]].dropna(subset="state"),
            plays if split is None else plays[plays["held_out"]],
        )
        if fitted.empty or compared.empty:
            raise InputError(f"{source} has too few independent groups to split each treatment. Give two files.")
        largest = max(game.with_design(design).largest(kind) for design, _ in members)
        experiment = Experiment(
            source=source,
            kind=kind,
            treatment=treatment,
            designs=[design for design, _ in members],
            fingerprints={_fingerprint(own): _fingerprint(own[own["held_out"]]) for _, own in members},
            split=split,
            rates=StateRates.fit(
                fitted["subject"].tolist(), fitted["state"].tolist(), fitted["share"].to_numpy(), largest
            ),
            summary=Summary.of(game, compared, kind, plays),
        )
        experiments.append(experiment)
    return experiments
