"""What a player did in a round, in words, and the step in which they did it."""

from collections.abc import Iterator

import pandas as pd

from mesa_gabm.app.why.occasion import Occasion
from mesa_gabm.app.why.wording import percent, wording_of
from mesa_gabm.core.tables import rows_of
from mesa_gabm.reporting.blocks import Block, Json, Table
from mesa_gabm.runs import Run

_MATCH = ["game", "session", "match"]
_MOST_PLAYERS = 12


def rounds_played(plays: pd.DataFrame) -> pd.DataFrame:
    """A row for each player and round, with its `step`. A session plays a round a step, one match after another."""
    lengths = plays.groupby(_MATCH)["round"].max()
    before = (lengths.groupby(_MATCH[:2]).cumsum() - lengths).rename("before")
    plays = plays.join(before, on=_MATCH)
    # Under the strategy method a player has two plays a round.
    payoffs = plays.groupby(["player", "match", "round"])["payoff"].transform("sum")
    plays = plays.assign(step=plays["before"] + plays["round"], payoff=payoffs)
    return plays.drop_duplicates(["player", "step"])


def round_of(play: Json) -> str:
    return f"Match {play['match']}, round {play['round']}"


def _choices(run: Run, play: Json) -> str:
    own = rows_of(Occasion(play["player"], play["step"]).rows(run.decisions))
    return ", ".join(wording_of("games", row["decision"]).option(row["choice"]) for row in own)


def what_was_played(run: Run, play: Json) -> str:
    return f"Choice: {_choices(run, play)}. Payoff: {play['payoff']:g}."


def round_played(run: Run, occasion: Occasion) -> Iterator[Block]:
    """The player's round, and what the group did in it and in the one before."""
    rounds = rounds_played(run.plays)
    for play in rows_of(rounds[(rounds["player"] == occasion.agent) & (rounds["step"] == occasion.step)]):
        yield f"{round_of(play)}. {what_was_played(run, play)}"
        if play["belief"] is not None:
            yield (
                "This is a stylised player, whose rates come from a formula and not from real people. "
                f"Their belief about the others, as a share, was {percent(play['belief'])}."
            )
        group = rounds[(rounds[[*_MATCH, "group"]] == [play[name] for name in [*_MATCH, "group"]]).all(axis=1)]
        yield _group_table(run, group[group["round"].between(play["round"] - 1, play["round"])], play["player"])


def _group_table(run: Run, plays: pd.DataFrame, player: str) -> Table:
    players = list(dict.fromkeys([player, *plays["player"]]))
    shown, numbers = players[:_MOST_PLAYERS], plays["round"].unique()
    cells = {(one["player"], one["round"]): _choices(run, one) for one in rows_of(plays[plays["player"].isin(shown)])}
    rows = [
        ("This player" if name == player else name, *(cells.get((name, number), "") for number in numbers))
        for name in shown
    ]
    title = "The group's choices" + f" ({len(shown)} of {len(players)} players)" * (len(shown) < len(players))
    return Table(("Player", *(f"Round {number}" for number in numbers)), title, rows)
