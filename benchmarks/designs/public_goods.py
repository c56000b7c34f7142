"""How well are contributions, and punishment's effect on earnings, predicted in designs that the weights have not seen?

python benchmarks/designs/public_goods.py DESIGNS_FOLDER

A fold leaves out whole pairs: a design with punishment and the same design without.
"""

import math
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mesa_gabm import GameModel
from mesa_gabm.games.rules import PublicGoods
from mesa_gabm.games.weights import Weights

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "weights" / "public_goods.py"))
PENALTIES = np.logspace(-1, 4, 11)


def efficiency(game: PublicGoods, payoff: float) -> float:
    """Earnings as a share of those under full cooperation with no sanctions."""
    return payoff / game.payoffs([game.endowment] * game.group_size)[0]


def played(game: PublicGoods, weights: Weights, agents: int, seed: int) -> dict[str, float]:
    agents = math.ceil(agents / game.group_size) * game.group_size
    model = GameModel(game, "bayesian", llm="none", agents=agents, weights=weights, rng=seed)
    model.run_model()
    action, payoff = model.plays()[["action", "payoff"]].mean()
    return {"players' share": action / game.endowment, "players' efficiency": efficiency(game, payoff)}


def free_play(folder: Path, folds: int, agents: int) -> pd.DataFrame:
    """A row for each condition: its design, what people did, and what players did who never saw its pair."""
    groups, rows = SCRIPT["read_groups"](folder), []
    for fold in range(folds):
        weights = SCRIPT["fitted"]([one for one in groups if one.pair % folds != fold], judged=False)
        # Each pair has a seed of its own, and all must run at the fitted weights.
        for kind in weights.kinds.values():
            del kind.draws[1:]
        for pair, game in dict.fromkeys((one.pair, one.game) for one in groups if one.pair % folds == fold):
            same = [one for one in groups if (one.pair, one.game) == (pair, game)]
            real = {
                "share": np.mean([one.share for one in same]),
                "efficiency": np.mean([efficiency(game, one.payoff) for one in same]),
            }
            rows.append(
                {"pair": pair, "fold": fold, **game.design_numbers(), **real} | played(game, weights, agents, pair)
            )
    return pd.DataFrame(rows).fillna(0)


def ridge(design: pd.DataFrame, truth: pd.Series, folds: pd.Series) -> pd.Series:
    """Each fold's predictions. The other folds choose the penalty among themselves."""
    guesses = pd.Series(np.nan, truth.index)
    for fold in folds.unique():
        regression, known = make_pipeline(StandardScaler(), Ridge()), folds != fold
        search = GridSearchCV(
            regression, {"ridge__alpha": PENALTIES}, scoring="neg_mean_squared_error", cv=PredefinedSplit(folds[known])
        )
        guesses[~known] = search.fit(design[known].to_numpy(), truth[known]).predict(design[~known].to_numpy())
    return guesses


def rmse(errors: pd.Series) -> float:
    return float((errors**2).mean() ** 0.5)


def compare(title: str, table: pd.DataFrame, design: list[str], truth: pd.Series, ours: pd.Series) -> None:
    folds = table["fold"]
    guesses = {
        "players": ours,
        "ridge": ridge(table[design], truth, folds),
        "constant": folds.map({fold: truth[folds != fold].mean() for fold in folds.unique()}),
    }
    print(f"{title}: {len(truth)} values. The mean is {truth.mean():.3f} for people and {ours.mean():.3f} for players.")
    for name, guess in guesses.items():
        # By pair, since a pair's conditions are alike.
        gaps = ((guess - truth) ** 2 - (ours - truth) ** 2).groupby(table["pair"]).sum()
        error = gaps.std() * len(gaps) ** 0.5 / len(truth) / (rmse(guess - truth) + rmse(ours - truth))
        gap = f"  its gap to the players has a standard error of {error:.4f}" * (guess is not ours)
        print(f"  {name:9} RMSE {rmse(guess - truth):.4f}  r {guess.corr(truth):.2f}{gap}")


def main(folder: Path, folds: int = 5, agents: int = 120, out: Path | None = None) -> None:
    table = free_play(folder, folds, agents)
    if out:
        table.to_csv(out, index=False)
    design = [name for name in table if not name.endswith(("pair", "fold", "share", "efficiency"))]
    compare("Mean share contributed", table, design, table["share"], table["players' share"])
    treated, control = (table[table["punishment"] == on].set_index("pair", drop=False) for on in (1, 0))
    both = treated.index.intersection(control.index)
    real, ours = (treated.loc[both, name] - control.loc[both, name] for name in ("efficiency", "players' efficiency"))
    compare("Punishment's effect on efficiency", treated.loc[both].rename_axis(None), design, real, ours)


if __name__ == "__main__":
    typer.run(main)
