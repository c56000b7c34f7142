"""How well are two-by-two games predicted that the weights have not seen? Five folds, by matrix.

python benchmarks/designs/matrix.py SOURCE_FOLDER
"""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from mesa_gabm import GameModel
from mesa_gabm.games.rules import Matrix
from mesa_gabm.games.weights import Weights

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "weights" / "matrix.py"))


def sampled(game: Matrix, weights: Weights, agents: int, seed: int) -> dict[str, float]:
    model = GameModel(game, "bayesian", llm="none", agents=agents, weights=weights, rng=seed)
    model.run_model()
    return model.plays().groupby("role")["action"].mean().to_dict()


def main(folder: Path, every: int = 30, agents: int = 1000) -> None:
    """Every so many matrices are also played by `agents` players, whose choices are counted."""
    rows, people, flipped = [], [], []
    for seed, (real, weights) in enumerate(SCRIPT["left_out"](SCRIPT["read"](folder)), 1):
        shares = {
            "humans": real.means,
            "probability at the fitted weights": SCRIPT["chances"](real.game, weights),
            "probability at a draw of the weights": SCRIPT["chances"](real.game, weights, seed),
            "counted choices": {} if seed % every else sampled(real.game, weights, agents, seed),
        }
        for role, plays in real.plays.items():
            first, second = np.sum(real.game.view(role)[0], axis=1)
            rows.append({name: own.get(role) for name, own in shares.items()})
            people.append(len(plays))
            flipped.append(first >= second)
    second_action = pd.DataFrame(rows, dtype=float)
    # With actions in a random order, shares spread more widely, and r is higher for the same errors.
    by_level_1 = second_action.mask(pd.Series(flipped), 1 - second_action, axis="index")
    for title, table in (("The action with the higher mean payoff", by_level_1), ("The second action", second_action)):
        humans, players = table["humans"], table.drop(columns="humans")
        noise = (humans * (1 - humans) / (np.array(people) - 1)).mean()
        errors = (players.sub(humans, axis="index") ** 2).mean() ** 0.5
        scores = pd.DataFrame({"games": players.count(), "r": players.corrwith(humans), "RMSE": errors})
        scores.loc["sampling noise alone"] = len(humans), np.sqrt(1 - noise / humans.var()), np.sqrt(noise)
        print(title, scores.round(3).to_string(), sep="\n")
    gaps = second_action["counted choices"] - second_action["probability at a draw of the weights"]
    print(f"Counted choices differ from the probabilities by an RMSE of {(gaps**2).mean() ** 0.5:.3f}.")


if __name__ == "__main__":
    typer.run(main)
