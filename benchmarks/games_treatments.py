"""What does a language model add? Leaves out each treatment of Dal Bó and Fréchette's dilemma in turn.

python benchmarks/games_treatments.py SOURCE_FOLDER
"""

import runpy
from pathlib import Path

import pandas as pd
import typer

from mesa_gabm import GameModel

SOURCES = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "make_human_tables.py"))["SOURCES"]
SELECTORS = "puppeteered,autonomous,informed,bayesian"


def main(folder: Path, llm: str = "HuggingFaceTB/SmolLM2-135M-Instruct", agents: int = 32, memory: int = 3) -> None:
    table = SOURCES["dilemma"].table(folder)
    losses, rates = {}, {}
    for treatment, unseen in table.groupby(["continuation", "reward"]):
        model = GameModel(
            "prisoners-dilemma",
            SELECTORS,
            llm=llm,
            beta=1,
            calibrate_on=table.drop(unseen.index),
            humans=unseen,
            agents=agents,
            memory=memory,
            scored_decisions=len(unseen),
            rng=0,
        )
        model.run_model()
        scores = model.metrics()["humans"]["prisoners-dilemma"]["log_loss"]["cooperation"]["selectors"]
        losses[treatment] = {selector: score["mean"] for selector, score in scores.items()}
        rates[treatment] = {
            "humans": unseen["action"].mean(),
            **model.plays().groupby("population", sort=False)["action"].mean(),
        }
        print(treatment, losses[treatment], rates[treatment], flush=True)
    for title, figures in (("Log loss", losses), ("Cooperation in free play", rates)):
        rows = pd.DataFrame(figures).T.rename_axis(["continuation", "reward"])
        print(title, rows.round(3).to_string(), f"Mean: {rows.mean().round(3).to_dict()}", sep="\n")


if __name__ == "__main__":
    typer.run(main)
