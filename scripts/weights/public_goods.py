"""Fit the shipped weights of public goods, and the shipped rates of its sanctions.

python scripts/weights/public_goods.py DESIGNS_FOLDER --error RMSE

The error is the one that benchmarks/designs/public_goods.py measures for the mean contribution.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from mesa_gabm.games.humans.tables import SHIPPED, SIDE_TABLE
from mesa_gabm.games.rules import Move, PublicGoods
from mesa_gabm.games.rules.public_goods import CONTRIBUTION
from mesa_gabm.games.rules.sanctions import MOST_UNITS, PUNISHMENT, REWARD, Ledger, levels_of, peers_of
from mesa_gabm.games.weights import Treatment, Weights, fit_weights, shipped_file
from mesa_gabm.turns import KeyedRandom

SOURCE = "Alsobay, Rand, Watts and Almaatouq 2025"
# One group's decisions are much alike, so a long game of many people must not outweigh the other designs.
_DECISIONS_A_GROUP = 80

Answer = tuple[int, Move, int]


@dataclass
class Group:
    """One real group's game. `pair` names its design, with and without punishment."""

    game: PublicGoods
    pair: int
    contributions: pd.DataFrame
    sanctions: pd.DataFrame

    @cached_property
    def meant(self) -> pd.DataFrame:
        """The contributions, less each leaver's last, which may be an untouched default."""
        last = self.contributions.groupby("subject")["round"].transform("max")
        return self.contributions[(self.contributions["round"] < last) | (last == last.max())]

    @property
    def share(self) -> float:
        return self.meant["contribution"].mean() / self.game.endowment

    @property
    def payoff(self) -> float:
        """The mean for a person and round. The project was shared among those who were still there."""
        game, units = self.game, self.sanctions.groupby("kind")["units"].sum()
        sanctions = sum(units.get(kind, 0) * (one.change - one.cost) for kind, one in game.sanctions.items())
        gain = (game.marginal_return * game.group_size - 1) * self.share * game.endowment
        return game.endowment + gain + sanctions / len(self.contributions)

    @cached_property
    def plays(self) -> pd.DataFrame:
        """A sample of each kind of decision, in the form that `fit_weights` takes."""
        meant, by_kind = set(zip(self.meant["subject"], self.meant["round"], strict=True)), defaultdict(list)
        for subject, move, action in self._answers():
            if (subject, move.round) in meant:
                by_kind[move.kind].append((subject, move, action))
        generator = KeyedRandom.of("sample", int(self.contributions["subject"].min())).generator()
        drawn = (own[at] for own in by_kind.values() for at in generator.permutation(len(own))[:_DECISIONS_A_GROUP])
        rows = [
            (subject, move.kind, action, action / self.game.largest(move.kind), move, self.game.state(move))
            for subject, move, action in drawn
        ]
        return pd.DataFrame(rows, columns=["subject", "kind", "action", "share", "move", "state"])

    def _answers(self) -> Iterator[Answer]:
        game, given, sanctions = self.game, defaultdict(dict[int, int]), defaultdict(list)
        for subject, round, amount in self.contributions[["subject", "round", "contribution"]].to_numpy().tolist():
            given[round][subject] = amount
        for round, *sanction in self.sanctions[["round", "kind", "from", "to", "units"]].to_numpy().tolist():
            sanctions[round].append(sanction)
        ledger = Ledger()
        for round, now in sorted(given.items()):
            before = given.get(round - 1, {})
            for subject, amount in now.items():
                if round == 1:
                    yield subject, Move(CONTRIBUTION), amount
                elif subject in before and len(before) > 1:
                    last = before[subject], game.seen(before[subject], sum(before.values()), len(before))
                    yield subject, Move(CONTRIBUTION, round, (last,), details=ledger.received(subject)), amount
            yield from self._second_stage(round, now, sanctions[round], ledger)
            ledger = Ledger()
            for kind, giver, target, units in sanctions[round]:
                ledger.add(game.sanctions[kind], giver, target, units)

    def _second_stage(self, round: int, given: dict[int, int], made: list[Any], before: Ledger) -> Iterator[Answer]:
        subjects, shares = list(given), [amount / self.game.endowment for amount in given.values()]
        level, totals = dict(zip(subjects, levels_of(shares), strict=True)), defaultdict[Any, int](int)
        for kind, giver, target, units in made:
            totals[kind, giver, level.get(target)] += units
        for kind in self.game.sanctions:
            for place, peers in peers_of(shares, list(map(before.received, subjects))):
                units = min(totals[kind, subjects[place], peers.level], MOST_UNITS)
                yield subjects[place], Move(kind, round, details=peers), units


def read_groups(folder: Path) -> list[Group]:
    """The games that began with enough people, which are the paper's learning conditions."""
    games, contributions, sanctions = (
        pd.read_csv(folder / f"pgg_alsobay_2025{part}") for part in ("_games.csv", ".csv.gz", "_sanctions.csv.gz")
    )
    return [
        Group(_game(row), row["pair"], *(table[table["game"] == row["game"]] for table in (contributions, sanctions)))
        for row in games[games["valid_start"] == 1].to_dict("records")
    ]


def _game(row: dict[Any, Any]) -> PublicGoods:
    # The file fills prices in even where the sanction was not available.
    prices = [f"{kind}_{part}" for kind in (PUNISHMENT, REWARD) if row[kind] for part in ("cost", "impact")]
    design = {name: row[name] for name in ("endowment", "rounds", "all_or_nothing", "chat", *prices)}
    marginal_return = round(row["multiplier"] / row["players"], 4)
    return PublicGoods.check(design | {"group_size": row["players"], "marginal_return": marginal_return})


def fitted(groups: Sequence[Group], judged: bool) -> Weights:
    weights = fit_weights([(one.game, one.plays) for one in groups], SOURCE, most_cases=30_000, judged=judged)
    # These describe whole games, and not the sample.
    weights.treatments = [
        Treatment(
            design=one.game.model_dump(mode="json", exclude_defaults=True),
            people=one.meant["subject"].nunique(),
            means={CONTRIBUTION: round(one.share, 4)},
        )
        for one in groups
    ]
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--error", type=float, required=True)
    arguments = parser.parse_args()
    weights = fitted(read_groups(arguments.folder), judged=True)
    weights.errors = {CONTRIBUTION: arguments.error}
    weights.save(shipped_file(PublicGoods))
    rates = {kind: own for kind in (PUNISHMENT, REWARD) if (own := weights.kinds[kind].rates)}
    (SHIPPED / f"{PublicGoods.side_table}.json").write_bytes(SIDE_TABLE.dump_json(rates) + b"\n")


if __name__ == "__main__":
    main()
