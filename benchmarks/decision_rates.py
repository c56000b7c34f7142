"""Do Bayesian agents keep their rates while they simulate? Pools the decisions of several runs.

python benchmarks/decision_rates.py DATA --cutoff 2021-10-05T14:00 --cutoff 2021-11-16T14:00 --out runs/rates
"""

from pathlib import Path

import pandas as pd
import typer

from mesa_gabm import RedditModel, RunFolder


def main(
    data: list[Path],
    cutoff: list[str] = typer.Option(...),  # noqa: B008
    out: Path = typer.Option(...),  # noqa: B008
    hours: float = 6,
    llm: str = "HuggingFaceTB/SmolLM2-135M-Instruct",
    backend: str | None = None,
) -> None:
    runs = []
    for index, start in enumerate(cutoff):
        folder = RunFolder(out / f"run-{index}")
        model = RedditModel(data, "bayesian", llm, backend, rng=0, cutoff=start, hours=hours)
        folder.attach(model)
        model.run_model()
        runs.append(folder.save(model))
        print(
            start, len(model.simulated), "actions; mean depth", runs[-1].metrics["measures"]["mean_depth"], flush=True
        )
        print(runs[-1].signals.drop(columns="note").round(3).to_string())
    decisions = pd.concat([run.decisions for run in runs])
    options = decisions.explode(["options", "target", "probabilities"]).astype(
        {"target": float, "probabilities": float}
    )
    counts = decisions["decision"].value_counts()
    means = options.groupby(["decision", "options"])[["target", "probabilities"]].sum().div(counts, axis=0, level=0)
    means["gap"] = (means["probabilities"] - means["target"]).abs()
    # Decisions in which the option was not on offer have a gap of 0.
    squares = ((options["probabilities"] - options["target"]) ** 2).groupby([options["decision"], options["options"]])
    variance = squares.sum().div(counts, level=0) - means["gap"] ** 2
    means["standard error"] = variance.div(counts, level=0) ** 0.5
    worst = means.loc[means.groupby("decision")["gap"].idxmax()].reset_index("options")
    print("The option furthest from its mean target:", worst.assign(decisions=counts).round(3), sep="\n")
    depths = pd.concat([run.actions["depth"] for run in runs])
    print(f"{len(depths)} actions, mean depth {depths[depths > 0].mean():.2f}")


if __name__ == "__main__":
    typer.run(main)
