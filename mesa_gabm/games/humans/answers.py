"""Whose answer each cell is, where a row may hold two people's, or an offer beside the answer."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from mesa_gabm.games.humans.cells import WORDS, is_missing, numbers_in
from mesa_gabm.games.humans.columns import Columns


def one_answer_a_row(table: pd.DataFrame, columns: Columns, notes: Counter[str]) -> pd.DataFrame:
    """The table with all answers under `action`, and with `offer` only where it is what was responded to."""
    roles = [role for role in columns.roles if role in table]
    answer = columns.roles[-1] if roles else "action"
    if "offer" in table and "offer" not in columns.mapped and answer in columns.mapped:
        table = _without_own_offer(table, answer, columns.roles[1:], notes)
    if not roles:
        return table
    played = table["role"].str.lower() if "role" in table else None
    if played is None or not ("role" in columns.mapped or played.isin(columns.roles).all()):
        return pd.concat([table.assign(role=role, action=table[role]).drop(columns=roles) for role in roles])
    # Each of a pair's two rows may repeat the other's answer. An unknown role is kept, to be refused by name.
    own = {role: (played == role) | ~played.isin(columns.roles) for role in roles}
    return pd.concat([table.assign(action=table[role])[own[role]].drop(columns=roles) for role in roles])


def _without_own_offer(
    table: pd.DataFrame, answer: str, responders: Sequence[str], notes: Counter[str]
) -> pd.DataFrame:
    has_roles = answer == "action" and "role" in table
    if table[answer].equals(table["offer"]):
        if has_roles:
            responds = table["role"].str.lower().isin(responders)
            notes["responders' rows left out, as the answer read is the offer"] += int(responds.sum())
            table = table[~responds]
        return table.drop(columns="offer")
    answers = numbers_in(table[answer][~is_missing(table["offer"])], WORDS)
    # Responses are 0 and 1, or by mistake 1 and 2, which must still be refused.
    if has_roles or not (~answers[answers >= 0].isin([0, 1, 2])).mean() > 0.5:
        return table
    notes["amounts read as answers of their own, and not as responses to the column offer"] += int((answers >= 0).sum())
    return table.drop(columns="offer")
