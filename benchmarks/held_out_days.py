"""Simulate real days, each from its own cutoff, with the null model, and print the pooled table.

python benchmarks/held_out_days.py DATA --start 2021-12-06 --windows 7 --seeds 10

A second table has each measure's mean, range and standard deviation over single windows. The simulated range and
deviation are those of one run a window, averaged over the seeds.
"""

from pathlib import Path

import pandas as pd
import typer

from mesa_gabm import RedditModel
from mesa_gabm.reddit.data import read_trace
from mesa_gabm.reddit.evaluation.metrics import DISTANCES, MEASURES
from mesa_gabm.reddit.evaluation.windows import Window
from mesa_gabm.reddit.times import HOUR

# These are ratios of counts, which are pooled. The rest describe one window, and are averaged.
POOLED = ("post_share", "answer_share", "newcomer_share", "mean_depth", "deep_share", "reply_delay_minutes")


def pooled(windows: list[Window]) -> Window:
    return Window(pd.concat([window.actions for window in windows]), windows[0].start, windows[-1].end)


def column(windows: list[Window], real: list[Window] | None = None) -> dict[str, float | None]:
    figures = {
        name: measure(pooled(windows)) if name in POOLED else pd.Series(map(measure, windows), dtype=float).mean()
        for name, measure in MEASURES.items()
    }
    distances = {f"{name} distance": real and gap(pooled(windows), pooled(real)) for name, gap in DISTANCES.items()}
    return figures | distances


def spread(windows: list[Window], seeds: int = 1) -> pd.DataFrame:
    figures = pd.DataFrame([{name: measure(one) for name, measure in MEASURES.items()} for one in windows], dtype=float)
    by_seed = figures.groupby(figures.index % seeds)
    return pd.DataFrame({name: by_seed.agg(name).mean() for name in ("mean", "min", "max", "std")})


def main(
    data: list[Path],
    start: str = typer.Option(...),
    windows: int = 7,
    hours: int = 24,
    seeds: int = 10,
    paper: bool = True,
    selector: str | None = None,
) -> None:
    trace = read_trace(data)
    cutoffs = [pd.Timestamp(start, tz="UTC").timestamp() + index * hours * HOUR for index in range(windows)]
    table, spreads = {}, {}
    for preset, users in [("default", "everybody"), ("paper", "the core")][: 1 + paper]:
        simulated, real = [], []
        for cutoff in cutoffs:
            for seed in range(seeds):
                # Each run has a seed of its own, or the windows would share their luck.
                model = RedditModel(
                    trace, selector, "none", preset=preset, cutoff=cutoff, hours=hours, rng=len(simulated)
                )
                model.run_model()
                comparison = model.comparison()
                if comparison.real is None:
                    raise typer.BadParameter("The data does not cover every window.")
                simulated.append(comparison.simulated)
                real += [comparison.real] if seed == 0 else []
        table |= {f"real, {users}": column(real), preset: column(simulated, real)}
        spreads |= {f"real, {users}": spread(real), preset: spread(simulated, seeds)}
    for shown in (pd.DataFrame(table), pd.concat(spreads, axis=1)):
        print(shown.astype(float).dropna(how="all").round(3).to_string(na_rep="-"), end="\n\n")


if __name__ == "__main__":
    typer.run(main)
