"""z-Tree's data file, in which each line starts with its session, its treatment's number and its table."""

import csv
import io
import re
from collections import Counter, defaultdict

import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.games.humans.cells import is_missing, numbers_in
from mesa_gabm.games.humans.columns import Columns

_HEADER = re.compile(r'(?:^|[\r\n])[^\t;,\r\n]*([\t;,])"?[\d.e+]+"?\1"?subjects"?\1"?Period"?\1', re.IGNORECASE)
_TREATMENT = "z-tree treatment"
_PERIOD = ["session", _TREATMENT, "period"]

Rows = dict[int, dict[str, str]]


def is_ztree(text: str) -> bool:
    return _HEADER.search(text) is not None


def from_ztree(text: str, columns: Columns, app: str | None, notes: Counter[str]) -> pd.DataFrame:
    """The `subjects` table of the treatment that has the answers, indexed by line."""
    subjects, constants = _tables(text, columns)
    parts = {number: pd.DataFrame(list(rows.values()), list(rows), dtype="str") for number, rows in subjects.items()}
    played = {number: part for number, part in parts.items() if _has_answers(part, columns)}
    if not played:
        # The caller names the missing field, and lists those of all treatments.
        return pd.concat(parts.values()).fillna("") if parts else pd.DataFrame()
    table = pd.concat([played[app]] if app in played else played.values()).fillna("")
    stated = pd.DataFrame([constants.get(tuple(period), {}) for period in table[_PERIOD].to_numpy()], table.index)
    table = table.join(stated.drop(columns=table.columns, errors="ignore").astype("str").fillna(""))
    trial = numbers_in(table["period"]) <= 0
    notes["rows of practice periods left out"] += int(trial.sum())
    table = table[~trial]
    design = ["session", *columns.found(["match", *columns.parameters], table).values()]
    if _TREATMENT not in design and table.groupby(design)[_TREATMENT].nunique().max() > 1:
        raise InputError(
            f"z-Tree's treatments {', '.join(played)} all hold answers. Choose one with --app, or name a column that "
            f"tells them apart. --column 'match={_TREATMENT}' reads each as a match."
        )
    return table if columns.found(["round"], table) else table.assign(round=table["period"])


def _has_answers(part: pd.DataFrame, columns: Columns) -> bool:
    return any(not is_missing(part[name]).all() for name in columns.found(columns.answers, part).values())


def _tables(text: str, columns: Columns) -> tuple[dict[str, Rows], dict[tuple[str, str, str], dict[str, str]]]:
    """The subjects' rows by treatment, and the game's parameters among each period's globals."""
    delimiter = next(_HEADER.finditer(text))[1]
    subjects: dict[str, Rows] = defaultdict(dict)
    headers, constants = {}, {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), [])]
        if len(cells) < 4 or (table := cells[2].lower()) not in ("subjects", "globals"):
            continue
        session, treatment, values = cells[0].lstrip("\ufeff"), cells[1], cells[3:]
        if values[0].lower() == "period":
            headers[table] = [name.lower() for name in values]
            continue
        header = headers.get(table, [])
        if any(header[len(values) :]) or any(values[len(header) :]):
            raise InputError(f"line {number} does not fit the header of z-Tree's table {table}.")
        row = dict(zip(header, values, strict=False)) | {"session": session, _TREATMENT: treatment}
        if table == "subjects":
            subjects[treatment][number] = row
        else:
            names = columns.found(["match", "round", *columns.parameters], row).values()
            constants[session, treatment, row["period"]] = {name: row[name] for name in names}
    return subjects, constants
