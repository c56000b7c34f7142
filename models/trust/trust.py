"""The trust game of Berg, Dickhaut and McCabe (1995), as a game of one's own.

Run it as `python models/trust/trust.py FILE` to set simulated players beside the people in FILE.
"""

import sys
from collections.abc import Mapping
from typing import ClassVar

import pandas as pd
from pydantic import Field

from mesa_gabm import Game, GameModel, Match, Move, Play, Turn

_PERCENT = 100


class Trust(Game):
    """An investor sends points, which are multiplied. A banker who was sent any returns a percentage of them."""

    roles: ClassVar[Mapping[str, str]] = {"investor": "investment", "banker": "return"}
    scale = "endowment"
    endowment: int = Field(100, ge=1, le=1000)
    multiplier: float = Field(3, gt=0, le=1000)

    def largest(self, kind: str) -> int:
        return self.endowment if kind == "investment" else _PERCENT

    def play(self, match: Match, round: int) -> Turn[list[Play]]:
        investor, banker = match.seats
        sent = yield from investor.act(Move("investment"))
        if not sent:
            return [Play(investor, "investor", 0, self.endowment)]
        percent = yield from banker.act(Move("return", offer=sent))
        returned = self.multiplier * sent * percent / _PERCENT
        return [
            Play(investor, "investor", sent, self.endowment - sent + returned),
            Play(banker, "banker", percent, self.multiplier * sent - returned, sent),
        ]

    def prompt(self, move: Move, memory: int) -> str:
        rules = (
            f"An investor has {self.endowment} points, which are paid in money, and sends any part of them to a "
            f"stranger, the banker. What is sent is multiplied by {self.multiplier:g}. The banker then returns any "
            "part of that, and keeps the rest."
        )
        if move.offer is None:
            return f"{rules}\n\nYou are the investor. How much do you send? Answer from 0 to {self.endowment}."
        return (
            f"{rules}\n\nYou are the banker. You were sent {move.offer:g} points, which became "
            f"{self.multiplier * move.offer:g}. What percentage do you return? Answer from 0 to 100."
        )


def people(file: str) -> pd.DataFrame:
    """A table with `subject`, `role`, `invested` and `returned`, all in points, as the game's plays."""
    table = pd.read_csv(file)
    banker = table["role"] == "banker"
    percent = (_PERCENT * table["returned"] / (Trust().multiplier * table["invested"])).round()
    return table[["subject", "role"]].assign(
        action=percent.where(banker, table["invested"]), offer=table["invested"].where(banker)
    )


def compared(file: str, agents: int = 2000) -> pd.DataFrame:
    """One half of the people gives the rates, and the players are compared with the other half."""
    plays = people(file)
    model = GameModel(Trust, "bayesian,human-like", llm="none", calibrate_on=plays, humans=plays, agents=agents, rng=0)
    model.run_model()
    rows = {
        (kind, who): own
        for kind, decision in model.metrics()["humans"]["trust"]["decisions"].items()
        for who, own in decision["measures"]["first"].items()
    }
    return pd.DataFrame(rows).T[["people", "mean", "wasserstein", "floor"]].astype(float)


if __name__ == "__main__":
    print(compared(sys.argv[1]).round(1))
