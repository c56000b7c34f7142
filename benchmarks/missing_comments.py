"""Take comments out of whole data, singly or by account, and print what the null model then learns.

python benchmarks/missing_comments.py DATA --cutoff 2021-11-08 --hours 168 --seeds 3
"""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import typer

from mesa_gabm import RedditModel
from mesa_gabm.reddit import read_trace
from mesa_gabm.reddit.data import Trace, with_depths
from mesa_gabm.reddit.evaluation.metrics import MEASURES
from mesa_gabm.reddit.habits.missing import estimate_missing
from mesa_gabm.turns import KeyedRandom

SHARES = (1 / 10, 1 / 5, 1 / 3)
SHOWN = ("mean_depth", "answer_share", "actions", "post_share")


def thinned(trace: Trace, share: float, by: str, seed: int) -> Trace:
    items = trace.items
    lost = items[by].fillna(items["id"]).map(lambda key: KeyedRandom.of("taken out", seed, key).uniform() < share)
    return replace(trace, items=with_depths(items[~lost | items["parent_id"].isna()].reset_index(drop=True)))


def run(trace: Trace, cutoff: str, hours: int, seed: int) -> dict[str, float | None]:
    model = RedditModel(trace, "puppeteered", "none", cutoff=cutoff, hours=hours, rng=seed)
    model.run_model()
    comparison, missing = model.comparison(), estimate_missing(model.training)
    sides = {"": comparison.simulated, "real ": comparison.real}
    figures = {side + name: window and MEASURES[name](window) for name in SHOWN for side, window in sides.items()}
    return {"found": missing.share, "as accounts": 1 - missing.account, **figures}


def main(data: list[Path], cutoff: str = typer.Option(...), hours: int = 168, seeds: int = 3) -> None:
    """Each seed takes out other comments, and the table holds the means."""
    trace, table = read_trace(data), {}
    losses = {"none": (0.0, "id")} | {
        f"{share:.0%} {kind}": (share, by)
        for kind, by in [("singly", "id"), ("by account", "author")]
        for share in SHARES
    }
    for name, (share, by) in losses.items():
        runs = [run(thinned(trace, share, by, seed), cutoff, hours, seed) for seed in range(seeds)]
        table[name] = pd.DataFrame(runs, dtype=float).mean()
    print(pd.DataFrame(table).T.round(3).to_string())


if __name__ == "__main__":
    typer.run(main)
