"""oTree's exports: the long one of a single app, and the wide one of all."""

import re
from collections import Counter
from dataclasses import replace

import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.games.humans.cells import is_missing
from mesa_gabm.games.humans.columns import Columns, find, plain

MARK = "participant.code"
_WIDE_COLUMN = re.compile(r"(\w+)\.(\d+)\.((?:player|group|subsession)\..+)")
_OURS = {
    "subject": MARK,
    "session": "session.code",
    "group": "group.id_in_subsession",
    "round": "subsession.round_number",
}
_READ = (
    *_OURS.values(),
    "player.id_in_group",
    "session.is_demo",
    *(
        f"participant.{name}"
        for name in ("_is_bot", "visited", "_index_in_pages", "_max_page_index", "_current_app_name")
    ),
)
# Whose field a name may be, from the narrowest to the widest.
_OWNERS = ("", "player.", "group.", "subsession.", "participant.", "session.config.", "session.")


def is_mark(name: str) -> bool:
    return plain(name) == plain(MARK)


def with_own_names(cells: pd.DataFrame) -> pd.DataFrame:
    """An export with oTree's names again, where Stata or R took out their dots. Other tables stay as they are."""
    spelt = set(map(plain, cells.columns))
    if MARK not in cells and not {plain(MARK), plain(_OURS["round"])} <= spelt:
        return cells
    own = {plain(name): name for name in _READ}

    def restored(name: str) -> str:
        field = match[3] if (match := _WIDE_COLUMN.fullmatch(name)) else name
        whole = name.removesuffix(field) + own.get(plain(field), re.sub(r"^group[\s_]?(?=\w)", "group.", field))
        return name if whole in cells else whole

    return cells.rename(columns=restored)


def from_otree(
    cells: pd.DataFrame, columns: Columns, app: str | None, notes: Counter[str]
) -> tuple[pd.DataFrame, Columns]:
    """A row for each real participant and round, and the column map with oTree's own names filled in."""
    table, earlier_apps = _lengthened(cells, app)
    for flag, note in (("session.is_demo", "demo rows left out"), ("participant._is_bot", "bot rows left out")):
        if flag in table:
            flagged = table[flag].str.lower().isin(["1", "1.0", "true"])
            notes[note] += int(flagged.sum())
            table = table[~flagged]
    # oTree makes every row in advance, so those of people who never played hold each field's default.
    for absent, note in _absences(table, earlier_apps):
        notes[note] += table.loc[table[MARK].isin(absent), MARK].nunique()
        table = table[~table[MARK].isin(absent)]
    found = {ours: _field([theirs], table) or theirs for ours, theirs in columns.mapped.items()}
    unused = table.drop(columns=[found[name] for name in columns.answers if name in found], errors="ignore")
    for name in columns.parameters:
        if name not in found and (theirs := _field(columns.names(name), unused)):
            found[name] = theirs
    seats = {"action": "1"} | {role: str(seat) for seat, role in enumerate(columns.roles, 1)}
    for ours, seat in seats.items():
        # oTree repeats a group's field in every member's row, and only one of them chose it.
        if found.get(ours, "").startswith("group.") and "player.id_in_group" in table:
            theirs = table["player.id_in_group"].str.removesuffix(".0") == seat
            table = table.assign(**{f"{ours} alone": table[found[ours]].where(theirs, None)})
            found[ours] = f"{ours} alone"
    return table, replace(columns, mapped={ours: theirs for ours, theirs in _OURS.items() if theirs in table} | found)


def _absences(table: pd.DataFrame, earlier_apps: list[str]) -> list[tuple[pd.Series, str]]:
    def having(column: str, values: list[str]) -> pd.Series:
        return table[MARK][table[column].str.lower().isin(values)] if column in table else table[MARK][:0]

    progress = table.reindex(columns=["participant._index_in_pages", "participant._max_page_index"])
    page, last_page = (pd.to_numeric(progress[name], errors="coerce") for name in progress)
    stopped = having("participant._current_app_name", earlier_apps)
    return [
        (having("participant.visited", ["0", "0.0", "false"]), "participants who never arrived left out"),
        (stopped[stopped.isin(table[MARK][page < last_page])], "participants who stopped in an earlier app left out"),
    ]


def _field(names: list[str], table: pd.DataFrame) -> str | None:
    """The narrowest field of such a name, and one with values before one without."""
    names = [match[3] if (match := _WIDE_COLUMN.fullmatch(name)) else name for name in names]
    fields = [field for name in names for owner in _OWNERS if (field := find([owner + name], table))]
    return min(fields, key=lambda field: is_missing(table[field]).all(), default=None)


def _lengthened(cells: pd.DataFrame, app: str | None) -> tuple[pd.DataFrame, list[str]]:
    """The app's rows, and the apps that come before it."""
    fields = [match for column in cells.columns if (match := _WIDE_COLUMN.fullmatch(column))]
    apps = list(dict.fromkeys(field[1] for field in fields))
    if not apps:
        return cells, []
    app = app.lower() if app else apps[0] if len(apps) == 1 else None
    if app not in apps:
        raise InputError(f"This wide oTree export needs one of its apps chosen, with app: {', '.join(apps)}.")
    common = cells.drop(columns=[field[0] for field in fields])
    rounds = [
        common.assign(**{field[3]: cells[field[0]] for field in fields if field.group(1, 2) == (app, number)})
        for number in dict.fromkeys(field[2] for field in fields if field[1] == app)
    ]
    table = pd.concat(rounds).fillna("")
    # Sessions that did not run this app, or not this many rounds, leave its cells empty.
    ran = table[~is_missing(table["subsession.round_number"])] if "subsession.round_number" in table else table
    return ran, apps[: apps.index(app)]
