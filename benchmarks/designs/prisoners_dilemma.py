"""How well is cooperation predicted in dilemmas that the weights have not seen?

python benchmarks/designs/prisoners_dilemma.py SOURCE_FOLDER
"""

import runpy
from operator import attrgetter
from pathlib import Path

import pandas as pd
import typer

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "weights" / "prisoners_dilemma.py"))


def main(folder: Path, agents: int = 1200, agents_who_learn: int = 96) -> None:
    """Where the data has people's matches, `agents_who_learn` also play as many as they did."""
    treatments, play = SCRIPT["read"](folder), SCRIPT["cooperation"]
    rows = {id(real): {"humans": real.cooperation} for real in treatments}
    for title, by in (("treatment left out", id), ("study left out", attrgetter("study"))):
        for real, weights in SCRIPT["left_out"](treatments, by):
            rows[id(real)][title] = play(real.one_match, weights, agents)
            if by is id and real.game.matches > 1:
                rows[id(real)]["treatment left out, all matches"] = play(real.game, weights, agents_who_learn)
    table = pd.DataFrame(rows.values())
    designs = pd.DataFrame({"study": real.study, **real.game.design_numbers()} for real in treatments)
    print(designs.join(table).round(3).to_string(index=False))
    humans = table.pop("humans")
    errors = (table.sub(humans, axis="index") ** 2).mean() ** 0.5
    print(pd.DataFrame({"treatments": table.count(), "r": table.corrwith(humans), "RMSE": errors}).round(3).to_string())


if __name__ == "__main__":
    typer.run(main)
