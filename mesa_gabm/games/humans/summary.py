"""What a population did, in the aggregates on which people and agents are compared."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mesa_gabm.games.players.rates import key_of
from mesa_gabm.games.rules import Game
from mesa_gabm.games.rules.game import ROUND
from mesa_gabm.turns import KeyedRandom

_FLOOR_SIZES = tuple(2**power for power in range(1, 15))
_DRAWS = 200


def situated(game: Game, plays: pd.DataFrame) -> pd.DataFrame:
    """The plays in order, with their `share` and `cluster`, and where known their `move` and `state`."""
    plays = plays.sort_values(["match", "round"], kind="stable").reset_index(drop=True)
    moves = dict(game.moves(plays))
    return plays.assign(
        share=plays["action"] / plays["kind"].map(game.largest).astype(float),
        cluster=clusters(plays),
        move=pd.Series(moves, dtype=object),
        state=pd.Series({position: game.state(move) for position, move in moves.items()}, dtype=object),
    )


def clusters(plays: pd.DataFrame) -> np.ndarray:
    """Numbers the sets of people who met, directly or through others. Only those sets are independent."""
    person, people = pd.factorize(plays["subject"], sort=True)
    meeting = plays.groupby(ROUND).ngroup().to_numpy() + len(people)
    size = int(meeting.max()) + 1
    return connected_components(coo_array((np.ones(len(person)), (person, meeting)), (size, size)), directed=False)[1][
        person
    ]


def per_person(game: Game, plays: pd.DataFrame, kind: str) -> dict[str, pd.DataFrame]:
    """For each of the game's measures of one kind of play, each person's `share` and `cluster`."""
    own, wanted = plays[plays["kind"] == kind], game.measures(kind)
    if not wanted or own.empty:
        return {}
    opening = own[own["round"] == own["round"].min()].groupby("subject")[["share", "cluster"]].first()
    if "mean" not in wanted or not own["subject"].duplicated().any():
        return {"first": opening}
    return {"first": opening, "mean": own.groupby("subject").agg({"share": "mean", "cluster": "first"})}


def percent(shares: pd.Series) -> np.ndarray:
    return np.rint(100 * shares.to_numpy()).astype(int)


def by_tenths(percents: np.ndarray) -> list[int]:
    """How many lie nearest to 0, 10, ..., 100. Whole percents keep rounding errors from deciding a tie."""
    return np.histogram(percents, 11, (-5, 105))[0].tolist()


class Measure(BaseModel):
    """How many people had each share, in percent, and the human-against-human distance by sample size."""

    counts: dict[int, int]
    floors: dict[int, float]
    # Each person's cluster, in the order of `sample`. It would tell too much of single people to be saved.
    cluster_of: list[int] | None = Field(None, exclude=True)

    @property
    def sample(self) -> np.ndarray:
        return np.repeat(list(self.counts), list(self.counts.values())).astype(float)

    def floor(self, people: int) -> float | None:
        """The Wasserstein distance to expect between these people and so many others like them."""
        if not self.floors:
            return None
        return float(np.interp(np.log(people), np.log(list(self.floors)), list(self.floors.values())))


class Summary(BaseModel):
    """One kind of play. By state and by round, it holds the mean share and the number of plays."""

    measures: dict[str, Measure]
    by_state: dict[str, tuple[float, int]]
    by_round: dict[int, tuple[float, int]]

    @classmethod
    def of(cls, game: Game, plays: pd.DataFrame, kind: str, all_groups: pd.DataFrame | None = None) -> "Summary":
        """Floors come from `all_groups`, the whole experiment of which `plays` may be a half."""
        own, whole = plays[plays["kind"] == kind], {} if all_groups is None else per_person(game, all_groups, kind)
        measures = {
            name: Measure(
                counts=pd.Series(percent(people["share"])).value_counts().sort_index().to_dict(),
                cluster_of=people.sort_values("share")["cluster"].tolist(),
                floors=_floors(whole[name], len(people)) if name in whole else {},
            )
            for name, people in per_person(game, plays, kind).items()
        }
        known = own.dropna(subset="state")
        return cls(
            measures=measures, by_state=_means(known, known["state"].map(key_of)), by_round=_means(own, own["round"])
        )


def _means(plays: pd.DataFrame, keys: pd.Series) -> dict:
    return {key: (round(shares.mean(), 4), len(shares)) for key, shares in plays["share"].groupby(keys)}


def _floors(people: pd.DataFrame, held_out: int, sizes: Sequence[int] = _FLOOR_SIZES) -> dict[int, float]:
    """The mean distance between two resamples of whole clusters: one of each size, and one like the held-out."""
    cluster, names = pd.factorize(people["cluster"], sort=True)
    if len(names) < 2:
        return {}
    histograms = np.zeros((len(names), 101))
    np.add.at(histograms, (cluster, percent(people["share"])), 1)
    generator = KeyedRandom.of("floors").generator()

    def resampled(size: int) -> np.ndarray:
        drawn = max(1, round(size * len(names) / len(people)))
        counts = generator.multinomial(drawn, np.full(len(names), 1 / len(names)), _DRAWS) @ histograms
        return counts.cumsum(axis=1) / counts.sum(axis=1, keepdims=True)

    # Resamples of few clusters overlap, and so differ less than fresh samples would.
    widening = np.sqrt(len(names) / (len(names) - 1))
    reference = resampled(held_out)
    return {size: round(widening * np.abs(resampled(size) - reference).sum(axis=1).mean(), 3) for size in sizes}
