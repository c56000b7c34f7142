"""oTree's exports: the long one of a single app, and the wide one of all."""

import re
from collections import Counter
from collections.abc import Mapping

import pandas as pd

from mesa_gabm.errors import InputError

MARK = "participant.code"
_WIDE_COLUMN = re.compile(r"(\w+)\.(\d+)\.((?:player|group|subsession)\..+)")
_OURS = {
    "subject": MARK,
    "session": "session.code",
    "group": "group.id_in_subsession",
    "round": "subsession.round_number",
}
_SEATS = {"action": "1", "proposer": "1", "responder": "2"}


def from_otree(
    cells: pd.DataFrame, columns: Mapping[str, str], app: str | None, notes: Counter[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """A row for each real participant and round, and the column map with oTree's own names filled in."""
    table = _lengthened(cells, app)
    for flag, note in (("session.is_demo", "demo rows left out"), ("participant._is_bot", "bot rows left out")):
        if flag in table:
            flagged = table[flag].str.lower().isin(["1", "1.0", "true"])
            notes[note] += int(flagged.sum())
            table = table[~flagged]
    found = {ours: _field(theirs, table) for ours, theirs in columns.items()}
    for ours, seat in _SEATS.items():
        # oTree repeats a group's field in every member's row, and only one of them chose it.
        if found.get(ours, "").startswith("group.") and "player.id_in_group" in table:
            theirs = table["player.id_in_group"].str.removesuffix(".0") == seat
            table = table.assign(**{f"{ours} alone": table[found[ours]].where(theirs, None)})
            found[ours] = f"{ours} alone"
    return table, {ours: theirs for ours, theirs in _OURS.items() if theirs in table} | found


def _field(name: str, table: pd.DataFrame) -> str:
    name = match[3] if (match := _WIDE_COLUMN.fullmatch(name)) else name
    return next((full for full in (name, f"player.{name}", f"group.{name}") if full in table), name)


def _lengthened(cells: pd.DataFrame, app: str | None) -> pd.DataFrame:
    fields = [match for column in cells.columns if (match := _WIDE_COLUMN.fullmatch(column))]
    apps = list(dict.fromkeys(field[1] for field in fields))
    if not apps:
        return cells
    app = app.lower() if app else apps[0] if len(apps) == 1 else None
    if app not in apps:
        raise InputError(f"This wide oTree export needs one of its apps chosen, with app: {', '.join(apps)}.")
    common = cells.drop(columns=[field[0] for field in fields])
    rounds = [
        common.assign(**{field[3]: cells[field[0]] for field in fields if field.group(1, 2) == (app, number)})
        for number in dict.fromkeys(field[2] for field in fields if field[1] == app)
    ]
    table = pd.concat(rounds)
    # Sessions that did not run this app, or not this many rounds, leave its cells empty.
    return table[table["subsession.round_number"] != ""] if "subsession.round_number" in table else table
