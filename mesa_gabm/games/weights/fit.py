"""Fitting a game's weights on real decisions under several designs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.games.humans.summary import situated
from mesa_gabm.games.players.rates import StateRates, Targets
from mesa_gabm.games.rules import Game
from mesa_gabm.games.weights.stored import KindWeights, Treatment, Weights
from mesa_gabm.selection import Case, Decision, Features
from mesa_gabm.selection.fitting import FEWEST_CASES, Finding, fit, weigh
from mesa_gabm.selection.logit import Choices
from mesa_gabm.turns import KeyedRandom, drive


def fit_weights(
    treatments: Sequence[tuple[Game, pd.DataFrame]],
    source: str,
    rates: Mapping[str, StateRates] | None = None,
    most_cases: int = 20_000,
    judged: bool = True,
) -> Weights:
    """The weights of the game's features, for each kind of decision that has enough real ones.

    Args:
        treatments: Each design with its plays, as `read_humans` gives them. Plays that have the columns `move`,
            `state` and `share` already are taken as they are. A column `weight` says how much each counts, and
            `rank` gives the person's place from 0 to 1 among the treatment's people, where it is known.
        rates: By kind, the base rates. A kind that is left out has those that the game states.
            Default: the rates of all these plays pooled.
        most_cases: How many decisions of each kind the fit draws.
        judged: Whether the weights must prove themselves on people whom they have not seen, which gives their gain.
    """
    if not treatments:
        raise InputError("Weights need the plays of at least one treatment.")
    games = [game for game, _ in treatments]
    tables = [plays if "move" in plays else situated(game, plays) for game, plays in treatments]
    plays = pd.concat([own.assign(treatment=index) for index, own in enumerate(tables)], ignore_index=True)
    kinds = {}
    for kind, own in plays.dropna(subset="state").groupby("kind"):
        if len(own) >= FEWEST_CASES:
            base = _pooled_rates(games, str(kind), own) if rates is None else rates.get(str(kind))
            kinds[str(kind)] = KindWeights.of(_finding(games, _drawn(own, most_cases), base, judged), base)
    numbers = defaultdict(list)
    for game in games:
        for name, number in game.design_numbers().items():
            numbers[name].append(number)
    return Weights(
        game=games[0].name,
        source=source,
        kinds=kinds,
        ranges={name: (min(own), max(own)) for name, own in numbers.items()},
        treatments=list(map(_treatment, games, tables)),
    )


def _treatment(game: Game, plays: pd.DataFrame) -> Treatment:
    means = plays.groupby("kind")["share"].mean().round(4).to_dict()
    design = game.model_dump(mode="json", exclude_defaults=True)
    return Treatment(design=design, people=plays["subject"].nunique(), means=means)


def _pooled_rates(games: Sequence[Game], kind: str, plays: pd.DataFrame) -> StateRates:
    largest = max(games[index].largest(kind) for index in plays["treatment"].unique())
    return StateRates.fit(plays["subject"].tolist(), plays["state"].tolist(), plays["share"].to_numpy(), largest)


def _drawn(plays: pd.DataFrame, most: int) -> pd.DataFrame:
    """A sample, person by person in a random order, so that the later cases are other people's."""
    generator = KeyedRandom.of("cases").generator()
    plays = plays.iloc[generator.permutation(len(plays))[:most]]
    person, people = pd.factorize(plays["subject"])
    return plays.iloc[np.argsort(generator.permutation(len(people))[person], kind="stable")]


@cache
def _shares(largest: int) -> tuple[str, ...]:
    return tuple(f"{action / largest:.6f}" for action in range(largest + 1))


def _finding(games: Sequence[Game], plays: pd.DataFrame, rates: StateRates | None, judged: bool) -> Finding:
    """Players have types, which blunt a weight's effect on their mean, so the final fit gives its cases types too."""
    kind, rows = plays["kind"].iloc[0], list(plays.itertuples())
    by_scale = {game.steps(kind): game for game in games if kind in game.all_kinds}
    targets = {largest: Targets(game, {kind: rates} if rates else {}) for largest, game in by_scale.items()}
    features = [games[row.treatment].features(row.move) for row in rows]

    def choices(typed: bool) -> Choices:
        cases, draws = [], KeyedRandom.of("types").generator().random(len(rows))
        for row, numbers, draw in zip(rows, features, draws, strict=True):
            game = games[row.treatment]
            own, labels = targets[game.steps(kind)], _shares(game.steps(kind))
            rank = getattr(row, "rank", np.nan) if typed else None
            if rank is not None and np.isnan(rank):
                rank = own.rank_in(row.move, draw, game)
            base = own.rates(row.move, rank, game)
            decision = Decision(kind, "", labels, base.tolist(), row.state, features=numbers)
            choice = labels[round(row.action / game.step(kind))]
            cases.append(Case(decision, choice, row.subject, weight=getattr(row, "weight", 1.0)))
        with np.errstate(divide="ignore"):
            return Choices(cases, np.log(np.concatenate([case.decision.target for case in cases])))

    typed = bool(rates and rates.spread)
    if not judged:
        return drive(fit(Features(), choices(typed)), lambda wave: [])
    verdict = drive(weigh(Features(), choices(False), False), lambda wave: [])
    if not (typed and verdict.terms):
        return verdict
    final = drive(fit(Features(), choices(True)), lambda wave: [])
    return replace(final, gain=verdict.gain, gain_error=verdict.gain_error)
