"""Do Bayesian players keep the rates that they are given? This checks the plumbing, and not the model.

python benchmarks/games_plumbing.py SOURCE_FOLDER
"""

import runpy
from pathlib import Path
from typing import Any

import pandas as pd
import typer

from mesa_gabm import GameModel, read_humans
from mesa_gabm.games.evaluation.distances import wasserstein
from mesa_gabm.games.evaluation.plays import by_population
from mesa_gabm.games.humans.experiments import treatments_of, with_halves
from mesa_gabm.games.humans.summary import per_person

SOURCES = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "make_human_tables.py"))["SOURCES"]


def first_moves(name: str, folder: Path, splits: int, **how: Any) -> list[dict[str, object]]:
    """For each split, one half of the humans and as many players, each against the other half."""
    source, rows = SOURCES[name], []
    table = source.table(folder)
    game = GameModel(source.game, llm="none", calibrate_on=table).setups[source.game].game
    treatments = treatments_of(read_humans(table, source.game), game)
    for split in range(splits):
        humans = pd.concat([with_halves(treatments, kind, split)[0][1] for kind in game.kinds])
        halves = humans["held_out"]
        people = humans["subject"][~halves].nunique()
        agents = -(-people // game.seats) * game.seats
        model = GameModel(
            source.game, "bayesian", calibrate_on=table, humans=table, split=split, agents=agents, rng=split, **how
        )
        model.step()
        players = by_population(game, model.plays())["bayesian"]
        for kind in game.kinds:
            theirs, seen, ours = (
                per_person(game, side, kind)["first"]["share"] for side in (humans[halves], humans[~halves], players)
            )
            rows.append(
                {
                    "first": kind,
                    "players": wasserstein(ours[:people], theirs, 1),
                    "humans": wasserstein(seen, theirs, 1),
                }
            )
    return rows


def free_play(game: str, **parameters: Any) -> dict[str, dict]:
    model = GameModel(game, "bayesian", preset="humans", rng=0, **parameters)
    model.run_model()
    (decision,) = model.metrics()["humans"][game]["decisions"].values()
    return decision


def main(folder: Path, llm: str = "HuggingFaceTB/SmolLM2-135M-Instruct", splits: int = 20, memory: int = 3) -> None:
    # The opinion is given its full weight, since a dropped one could not move the rates.
    how = {"llm": llm} if llm == "none" else {"llm": llm, "beta": 1}
    rows = [
        row for name in ("thresholds", "guesses", "contributions") for row in first_moves(name, folder, splits, **how)
    ]
    means = pd.DataFrame(rows).groupby("first", sort=False).mean()
    print(means.assign(ratio=means["players"] / means["humans"]).round(2), flush=True)
    states = free_play("prisoners-dilemma", memory=memory, reward=40, continuation=0.75, **how)["by_state"]
    print(
        pd.DataFrame({name: {state: mean for state, (mean, _) in own.items()} for name, own in states.items()})
        .round(2)
        .to_string(),
        flush=True,
    )
    rounds = free_play("public-goods", memory=memory, **how)["by_round"]
    print(
        pd.DataFrame({name: {number: 20 * mean for number, (mean, _) in own.items()} for name, own in rounds.items()})
        .round(1)
        .T.to_string()
    )


if __name__ == "__main__":
    typer.run(main)
