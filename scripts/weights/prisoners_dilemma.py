"""Make the shipped weights of the prisoner's dilemma.

python scripts/weights/prisoners_dilemma.py SOURCE_FOLDER
"""

import runpy
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from mesa_gabm import GameModel, read_humans
from mesa_gabm.games.humans.summary import situated
from mesa_gabm.games.humans.tables import shipped_experiments
from mesa_gabm.games.players.rates import StateRates, key_of
from mesa_gabm.games.rules import Move, PrisonersDilemma
from mesa_gabm.games.weights import Treatment, Weights, fit_weights, shipped_file

WITH_PEOPLE = runpy.run_path(str(Path(__file__).parents[1] / "make_human_tables.py"))["SOURCES"]["dilemma"]
STUDIES = {
    "BR": "Bereby-Meyer and Roth 2006",
    "KS": "Kunreuther, Silvasi, Bradlow and Small 2009",
    "DF": "Dal Bó and Fréchette 2011",
    "FR": "Fudenberg, Rand and Dreber 2012",
    "DB": "Dal Bó 2005",
}
SOURCE = f"{'; '.join(STUDIES.values())}; as collected by Nay and Vorobeychik 2016, PLOS ONE 11(5)"
KIND = "cooperation"
# Every treatment gives about as many moves, or the largest would set the weights.
_OPENINGS, _LATER_MOVES = 600, 1800
_MATCHES_TO_ONE_OF_LEARNING = 4


@dataclass(frozen=True)
class RealTreatment:
    """A design with its situated plays. It has several matches only where the data follows people through them."""

    study: str
    game: PrisonersDilemma
    plays: pd.DataFrame

    @property
    def one_match(self) -> PrisonersDilemma:
        return self.game.with_design({"matches": 1})

    @property
    def cooperation(self) -> float:
        return float(self.plays["action"].mean())

    @cached_property
    def cases(self) -> list[tuple[PrisonersDilemma, pd.DataFrame]]:
        """The openings of some matches show how people learn. The other moves stand for a typical match."""
        plays = self.plays.dropna(subset="state").sample(frac=1, random_state=0)
        opens = plays["round"] == 1
        learns = opens & (plays["match"] % _MATCHES_TO_ONE_OF_LEARNING == 1) & (self.game.matches > 1)
        typical = pd.concat([plays[opens & ~learns][:_OPENINGS], plays[~opens][:_LATER_MOVES]])
        moves = [replace(move, last_opening=None) for move in typical["move"]]
        # Without a rank, what lasts in a person would be taken for a response to their last match.
        habits = plays[opens].groupby("subject")["action"].mean()
        learning = plays[learns].assign(rank=plays["subject"][learns].map((habits.rank() - 0.5) / len(habits)))
        parts = [(self.one_match, _with_moves(self.one_match, typical, moves)), (self.game, learning)]
        return [(game, own) for game, own in parts if len(own)]


def _with_moves(game: PrisonersDilemma, plays: pd.DataFrame, moves: Sequence[Move]) -> pd.DataFrame:
    return plays.assign(kind=KIND, share=plays["action"], move=moves, state=list(map(game.state, moves)))


def read(folder: Path) -> list[RealTreatment]:
    """Dal Bó and Fréchette's treatments come from their own file, which names people, and not from the collection."""
    designs = pd.read_csv(folder / "designs" / "pd_nay_vorobeychik_2016_treatments.csv")
    collection = pd.read_csv(folder / "designs" / "pd_nay_vorobeychik_2016.csv.gz")
    found = []
    for design, plays in read_humans(WITH_PEOPLE.table(folder), PrisonersDilemma).treatments:
        game = PrisonersDilemma(**design)
        found.append(RealTreatment(STUDIES["DF"], game, situated(game, plays)))
    for row in designs.query("risk == 0 and continuous == 0 and study != 'DF'").itertuples():
        length = {"continuation": row.continuation_probability} if row.infinite else {"rounds": int(row.horizon)}
        given = {name: getattr(row, name) for name in ("reward", "sucker", "temptation", "punishment", "error_rate")}
        game, plays = PrisonersDilemma(**given, **length), collection[collection["treatment"] == row.treatment]
        views = zip(plays["round"], plays["own_previous"], plays["other_previous"], strict=True)
        moves = [Move(KIND, round, ((own, other),) if round > 1 else ()) for round, own, other in views]
        plays = plays.assign(subject=f"{row.treatment}/" + plays["sequence"].astype(str), match=1)
        found.append(RealTreatment(STUDIES[row.study], game, _with_moves(game, plays, moves)))
    return found


def _rates(plays: pd.DataFrame) -> StateRates:
    """One match says too little of a person, so people differ as much as within the shipped tables' treatments."""
    spread = median(one.rates.spread for one in shipped_experiments(PrisonersDilemma(), KIND) if one.treatment)
    strangers = list(map(str, range(len(plays))))
    rates = StateRates.fit(strangers, plays["state"].tolist(), plays["share"].to_numpy(), 1)
    types, mixes = len(rates.type_shares), {}
    for state, own in plays.groupby("state")["rank"] if "rank" in plays else ():
        if own.notna().all():
            mixes[key_of(state)] = (np.histogram(own, types, (0, 1))[0] / len(own)).round(3).tolist()
    return rates.model_copy(update={"spread": spread, "mixes": mixes})


def fit(treatments: Sequence[RealTreatment], judged: bool) -> Weights:
    cases = [part for real in treatments for part in real.cases]
    rates = _rates(pd.concat([plays for _, plays in cases]))
    weights = fit_weights(cases, SOURCE, {KIND: rates}, most_cases=sys.maxsize, judged=judged)
    weights.treatments = [
        Treatment(
            design=real.game.model_dump(mode="json", exclude_defaults=True),
            people=real.plays["subject"].nunique() if real.game.matches > 1 else None,
            means={KIND: round(real.cooperation, 4)},
            name=real.study,
        )
        for real in treatments
    ]
    return weights


def left_out(
    treatments: Sequence[RealTreatment], by: Callable[[RealTreatment], Hashable] = id
) -> Iterator[tuple[RealTreatment, Weights]]:
    """Each treatment, with weights that saw none that has the same `by`."""
    for key in dict.fromkeys(map(by, treatments)):
        weights = fit([real for real in treatments if by(real) != key], judged=False)
        yield from ((real, weights) for real in treatments if by(real) == key)


def cooperation(game: PrisonersDilemma, weights: Weights, agents: int = 1200) -> float:
    """The share of cooperative moves in free play."""
    model = GameModel(game, "bayesian", llm="none", agents=agents, weights=weights, rng=0)
    model.run_model()
    return float(model.plays()["action"].mean())


def main(folder: Path) -> None:
    treatments = read(folder)
    misses = [cooperation(real.one_match, weights) - real.cooperation for real, weights in left_out(treatments)]
    weights = fit(treatments, judged=True)
    weights.errors = {KIND: round(float(np.sqrt(np.mean(np.square(misses)))), 4)}
    weights.save(shipped_file(PrisonersDilemma))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
