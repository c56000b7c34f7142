"""The list of the players' moves in a games run."""

from collections.abc import Callable
from functools import partial

import solara

from mesa_gabm.app.inspector import named, show_row
from mesa_gabm.app.paging import page_of
from mesa_gabm.app.why import Occasion
from mesa_gabm.app.why.rounds import round_of, rounds_played, what_was_played
from mesa_gabm.core.tables import rows_of
from mesa_gabm.runs import Run

_MOVES_A_PAGE = 20


@solara.component
def Moves(run: Run, ask: Callable[[Occasion], None]) -> None:
    """A row for each player and round, oldest first."""
    player, in_round, start = solara.use_reactive(""), solara.use_reactive(""), solara.use_reactive(0)
    rounds = solara.use_memo(lambda: rounds_played(run.plays), [run])

    def change(field: solara.Reactive[str], value: str) -> None:
        start.set(0)
        field.set(value)

    with solara.Div(classes=["filters"]):
        solara.InputText("Player's name", player.value, partial(change, player), hide_details=True)
        solara.InputText("In round", in_round.value, partial(change, in_round), hide_details=True)
    found = rounds[named(rounds["player"], player.value)]
    if number := in_round.value.strip():
        found = found[found["round"].astype("str") == number]
    if found.empty:
        solara.Text("Nobody has moved yet." if rounds.empty else "No move fits these filters.")
    with page_of(len(found), start.value, _MOVES_A_PAGE, start.set, "Moves") as page:
        for row in rows_of(found[page]):
            occasion = Occasion(row["player"], row["step"])
            show_row(f"{round_of(row)}, {row['player']}", what_was_played(run, row), partial(ask, occasion))
