"""Turning a table of text into checked plays, with a count of everything left out."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from mesa_gabm.errors import InputError
from mesa_gabm.games.humans import otree
from mesa_gabm.games.humans.answers import one_answer_a_row
from mesa_gabm.games.humans.cells import WORDS, is_missing, numbers_in, spelt_alike
from mesa_gabm.games.humans.columns import Columns
from mesa_gabm.games.humans.files import HumanData, name_of, read_cells
from mesa_gabm.games.humans.plausibility import check_plausible
from mesa_gabm.games.rules import AnyGame, ChosenGame, Game
from mesa_gabm.games.rules.game import ROUND

_SUMMARY_ROW = r"(grand )?(totals?|sum|mean|average|avg|median|std ?dev):?"
# More answers above the range than this are no slips, but another scale.
_MOST_TOO_LARGE = 0.05


@dataclass(frozen=True)
class HumanPlay:
    """Human data for one game.

    Attributes:
        treatments: For each treatment, the parameters that the data gives, and its plays. Those have the
            columns `subject`, `session`, `group`, `match`, `round`, `kind`, `action` and `offer`.
        columns: The parameters that have a column.
        notes: How many rows were left out or are unusual, by reason.
    """

    source: str
    treatments: list[tuple[dict[str, Any], pd.DataFrame]]
    columns: list[str]
    notes: dict[str, int]


def read_humans(
    data: HumanData, game: AnyGame, columns: Mapping[str, str] | None = None, app: str | None = None, **parameters: Any
) -> HumanPlay:
    """Read a long table, or an export of oTree or z-Tree.

    Args:
        game: A game, or the name of one of ours.
        columns: For each of our column names, the data's.
        app: The oTree app, z-Tree treatment or sheet to read, where the file has several.
        **parameters: The experiment's, where the data has no column for them.
    """
    chosen, source, notes = ChosenGame.of(game).with_given(parameters), name_of(data), Counter[str]()
    assumed = chosen.game()
    sought = Columns.of(assumed, columns or {})
    cells = read_cells(data, sought, app, notes)
    try:
        if otree.MARK in cells:
            cells, sought = otree.from_otree(cells, sought, app, notes)
        table = _plays(one_answer_a_row(_without_summary(sought.renamed(cells), notes), sought, notes), assumed, notes)
        varied = [name for name in sought.parameters if name in table]
        treatments = []
        for values, plays in table.groupby(varied) if varied else [((), table)]:
            stated = {name: value for name, value in zip(varied, values, strict=True) if value}
            design = chosen.with_given(stated).game()
            design.check_sense()
            plays = _legal(plays.drop(columns=varied), design, notes)
            check_plausible(plays, design, stated, chosen.given)
            unknown_views = len(plays) - sum(1 for _ in design.moves(plays))
            notes["answers give no rates, as the round before is missing or has no group"] += unknown_views
            treatments.append(({name: getattr(design, name) for name in stated} | _evident(plays, design), plays))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    if "treatment" in cells and cells["treatment"].nunique() > max(1, len(treatments)):
        notes["values of the column treatment pooled, as no parameter tells them apart"] = cells["treatment"].nunique()
    if not (treatments := [(design, plays) for design, plays in treatments if len(plays)]):
        raise InputError(f"{source} holds no usable answers. Left out: {dict(+notes) or 'nothing'}.")
    return HumanPlay(source, treatments, varied, dict(+notes))


def _without_summary(table: pd.DataFrame, notes: Counter[str]) -> pd.DataFrame:
    """Totals and means below a table are nobody's answers."""
    labels = table[table.columns.intersection(["subject", "session", "group"])]
    named = labels.apply(lambda cells: cells.str.fullmatch(_SUMMARY_ROW, case=False)).any(axis="columns")
    # SD alone may be somebody's initials.
    spread = labels.apply(lambda cells: cells.str.fullmatch("sd|se", case=False)).any(axis="columns")
    summary = ((named | spread)[::-1].cummin()[::-1] & named.cummax()).to_numpy(dtype=bool)
    notes["rows of totals or means left out"] += int(summary.sum())
    return table[~summary]


def _check_filled(table: pd.DataFrame, names: list[str]) -> None:
    """An empty cell may mean the value above it or the run's, and either guess could mix treatments."""
    for name in table.columns.intersection(names):
        if (empty := table[name] == "").any() and not empty.all():
            raise InputError(f"line {table[empty].index[0]}: {name} is empty here, but not in other rows. Fill it in.")


def _check_spelling(labels: pd.Series) -> None:
    distinct = labels.drop_duplicates()
    plain = distinct.str.casefold().str.rstrip(".")
    if (alike := plain.duplicated()).any():
        first, second = distinct[plain == plain[alike].iloc[0]].iloc[:2]
        raise InputError(f"{first!r} and {second!r} may or may not be one {labels.name}. Spell them alike, or apart.")


def _plays(table: pd.DataFrame, game: Game, notes: Counter[str]) -> pd.DataFrame:
    table = table[table["action"].notna()]
    if (nameless := table["subject"] == "").any():
        raise InputError(f"line {table[nameless].index[0]}: the subject is empty.")
    for name in table.columns.intersection(["subject", "session", "group"]):
        _check_spelling(table[name])
    fields = type(game).model_fields
    parameters = list(table.columns.intersection(list(fields)))
    table = table.assign(**{name: spelt_alike(table[name], fields[name].annotation) for name in parameters})
    # A parameter may be unset, and the plays themselves show the number of rounds.
    needed = [name for name in parameters if fields[name].default is not None and name != "rounds"]
    _check_filled(table[~is_missing(table["action"])], ["session", *needed])
    session = table.get("session", "")
    table = table.assign(
        session=session, subject=session + "/" + table["subject"], action=numbers_in(table["action"], WORDS)
    )
    # Without a group, nobody is known to have met anybody.
    table["group"] = (
        table["group"].mask(is_missing(table["group"]), table["subject"]) if "group" in table else table["subject"]
    )
    table["offer"] = numbers_in(table["offer"]) if "offer" in table else float("nan")
    for name in ("match", "round"):
        numbers = numbers_in(table[name]) if name in table else pd.Series(1.0, table.index)
        if (bad := numbers.isna() | (numbers % 1 != 0) | (numbers.abs() > 2**53)).any():
            raise InputError(f"line {table[bad].index[0]}: the {name} is not a whole number.")
        table[name] = numbers.astype(int)
    # Numbering may start anywhere, and run on from match to match or from treatment to treatment.
    parts = ["session", *parameters]
    for name, within in (("round", [*parts, "match"]), ("match", parts)):
        table[name] = table[name].to_numpy() - table.groupby(within)[name].transform("min").to_numpy() + 1
    answered = table["action"] >= 0
    notes["missing or negative answers left out"] += int((~answered).sum())
    return game.with_kinds(table[answered], notes).drop(columns="role", errors="ignore")


def _legal(plays: pd.DataFrame, game: Game, notes: Counter[str]) -> pd.DataFrame:
    largest = plays["kind"].map(game.largest).astype(float)
    binary = (largest == 1) & ~plays["action"].isin([0, 1])
    illegal = (plays["action"] > largest) | binary | (plays["offer"] > game.largest(game.kinds[0]))
    if illegal.sum() > max(1, _MOST_TOO_LARGE * len(plays)):
        advice = f"Set {game.scale} to the experiment's. " if game.scale else ""
        raise InputError(
            f"{illegal.sum():,} of {len(plays):,} answers are out of range, such as that on "
            f"line {plays[illegal].index[0]}. {advice}Cooperate and accept are 1, and their opposites 0."
        )
    notes["answers out of range left out"] += int(illegal.sum())
    plays = plays[~illegal]
    again = plays.duplicated(["subject", "match", "round", "kind"])
    only_copies = again.equals(plays.duplicated(["subject", "match", "round", "kind", "action"]))
    if again.mean() > 0.4 and not only_copies:
        raise InputError("most people answer several times in one round. Name the round, match and session columns.")
    notes["a person's further answers in one round left out"] += int(again.sum())
    notes["fractional answers kept"] += int((plays["action"][~again] % 1 != 0).sum())
    return plays[~again].reset_index(drop=True)


def _evident(plays: pd.DataFrame, game: Game) -> dict[str, Any]:
    """The parameters that the plays themselves show."""
    if plays.empty:
        return {}
    largest = plays.groupby(ROUND)["subject"].nunique().max()
    if "group_size" not in type(game).model_fields and largest > game.seats:
        raise InputError(
            f"a group has {largest} members in one round of a game for {game.seats}. "
            "Name the session and match columns."
        )
    return game.evident(plays)
