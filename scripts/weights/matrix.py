"""Make the shipped weights of two-by-two games.

python scripts/weights/matrix.py SOURCE_FOLDER
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mesa_gabm import GameModel
from mesa_gabm.games.rules import Matrix, Move
from mesa_gabm.games.weights import Treatment, Weights, fit_weights, shipped_file

SOURCE = "Zhu, Peterson, Enke and Griffiths 2024"
FOLDS = 5
_CELLS = [f"{player}_{cell}" for player in ("own", "other") for cell in (11, 12, 21, 22)]


@dataclass(frozen=True)
class RealGame:
    """A matrix, with its number in the data and each role's `subject` and `action`."""

    number: int
    game: Matrix
    plays: dict[str, pd.DataFrame]

    @property
    def means(self) -> dict[str, float]:
        return {role: round(own["action"].mean(), 4) for role, own in self.plays.items()}


def read(folder: Path) -> list[RealGame]:
    """Everybody was shown their game as its row player, with rows and columns in any order. This undoes that."""
    found = []
    for number, table in pd.read_csv(folder / "designs" / "matrix_zhu_2024.csv.gz").groupby("matrix"):
        own, other = table[_CELLS].to_numpy()[0].reshape(2, 2, 2).tolist()
        game, plays = Matrix(own=own, other=other), {}
        for role, (_, rows) in zip(game.roles, table.groupby("game", sort=False), strict=True):
            shown, view = rows[_CELLS].to_numpy().reshape(-1, 2, 2, 2), np.array(game.view(role))
            upright, swapped = _is_view(shown, view), _is_view(shown[:, :, ::-1], view)
            if not (upright | swapped).all():
                raise ValueError(f"Some people did not see {game} as its {role} player.")
            plays[role] = pd.DataFrame({"subject": rows["subject"], "action": (rows["choice"] != upright).astype(int)})
        found.append(RealGame(number, game, plays))
    return found


def _is_view(shown: np.ndarray, view: np.ndarray) -> np.ndarray:
    return (shown == view).all(axis=(1, 2, 3)) | (shown[..., ::-1] == view).all(axis=(1, 2, 3))


def fit(games: Sequence[RealGame], judged: bool) -> Weights:
    """One set of weights serves both roles, since a column player is the row player of the transposed game."""
    treatments = []
    for real in games:
        for role, plays in real.plays.items():
            own, other = real.game.view(role)
            situation = {"kind": "row", "move": Move("row"), "state": [()] * len(plays), "share": plays["action"]}
            treatments.append((Matrix(own=own, other=other), plays.assign(**situation)))
    weights = fit_weights(treatments, SOURCE, rates={}, most_cases=sys.maxsize, judged=judged)
    fitted = weights.kinds["row"]
    # Which action is called the first is arbitrary here, so an offset between the two could only be noise.
    for draw in fitted.draws:
        draw.offsets = [(state, dict.fromkeys(own, 0.0)) for state, own in draw.offsets]
    weights.kinds["column"] = fitted
    weights.treatments = [
        Treatment(
            design=real.game.model_dump(mode="json", exclude_defaults=True),
            people=sum(map(len, real.plays.values())),
            means=real.means,
            name=f"matrix {real.number}",
        )
        for real in games
    ]
    return weights


def left_out(games: Sequence[RealGame]) -> Iterator[tuple[RealGame, Weights]]:
    """Each game, with weights that saw neither of its roles."""
    folds = np.random.default_rng(0).permutation(len(games)) % FOLDS
    for fold in range(FOLDS):
        weights = fit([real for real, own in zip(games, folds, strict=True) if own != fold], judged=False)
        yield from ((real, weights) for real, own in zip(games, folds, strict=True) if own == fold)


def chances(game: Matrix, weights: Weights, seed: int = 0) -> dict[str, float]:
    """Each role's probability of the second action in a run. All players of a role have the same, so a pair will do."""
    model = GameModel(game, "bayesian", llm="none", agents=2, weights=weights, rng=seed)
    model.run_model()
    decisions = model.datacollector.tables["decisions"]
    pairs = zip(decisions["decision"], decisions["probabilities"], strict=True)
    return {name.split()[-1]: probabilities[1] for name, probabilities in pairs}


def main(folder: Path) -> None:
    games = read(folder)
    misses = pd.DataFrame(
        pd.Series(chances(real.game, weights)) - pd.Series(real.means) for real, weights in left_out(games)
    )
    weights = fit(games, judged=True)
    weights.errors = ((misses**2).mean() ** 0.5).round(4).to_dict()
    weights.save(shipped_file(Matrix))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
