"""Final scores by depth on real days, each simulated from its own cutoff with no language model.

python benchmarks/scores_by_depth.py DATA --start 2021-12-06 --windows 7 --seeds 2
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from mesa_gabm import RedditModel
from mesa_gabm.reddit.evaluation.scores import LEVELS, mean_log_score, score_distance, scores_at
from mesa_gabm.reddit.evaluation.windows import Window
from mesa_gabm.reddit.times import HOUR

FIGURES = {
    "share up to 0": lambda scores: np.mean(scores <= 0),
    "share of 1": lambda scores: np.mean(scores == 1),
    "median": np.median,
    "90th percentile": partial(np.quantile, q=0.9),
}


def figures(window: Window, real: Window) -> pd.Series:
    found = {}
    for level in LEVELS:
        if len(scores := scores_at(level, window)):
            found |= {(level, name): figure(scores) for name, figure in FIGURES.items()}
            found[level, "mean log"] = mean_log_score(level, window)
            found[level, "distance from real"] = score_distance(level, window, real)
    return pd.Series(found, dtype=float)


def main(
    data: list[Path],
    start: str = typer.Option(...),
    windows: int = 7,
    hours: int = 24,
    seeds: int = 2,
    selector: str = "bayesian",
) -> None:
    simulated, real, training = [], [], []
    for index in range(windows):
        cutoff = pd.Timestamp(start, tz="UTC").timestamp() + index * hours * HOUR
        for _ in range(seeds):
            model = RedditModel(data, selector, "none", cutoff=cutoff, hours=hours, rng=len(simulated))
            model.run_model()
            comparison = model.comparison()
            if comparison.real is None or figures(comparison.real, comparison.real).empty:
                raise typer.BadParameter("The data does not cover every window with final scores.")
            simulated.append(figures(comparison.simulated, comparison.real))
        real.append(figures(comparison.real, comparison.real))
        training += [figures(window, comparison.real) for window in comparison.training_windows]
    table = pd.DataFrame({"simulated": pd.DataFrame(simulated).mean(), "real": pd.DataFrame(real).mean()})
    span = pd.DataFrame(training).agg(["min", "median", "max"]).T.add_prefix("training ")
    print(f"Means over {windows} windows, beside the range of single training windows.")
    print(table.join(span).round(3).to_string(na_rep="-"))


if __name__ == "__main__":
    typer.run(main)
