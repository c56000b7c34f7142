"""What a study's effects rest on, and how far they can be trusted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd

from mesa_gabm.reporting.blocks import Words, figure, new_table
from mesa_gabm.reporting.evidence import NO_SIGNALS, explain_signals, summarise_signals
from mesa_gabm.studies.display.summary import contrast_name, effect_in_words, grid_of

_WORDING = "wording"
_TRY_REWORDING = (
    "The language model's opinion is in use, and it can depend on how the options are put. "
    "To see whether the effects do, vary wording in the grid."
)


def summarise_arms(signals: pd.DataFrame) -> Iterator[Words]:
    """The signals of each arm. Arms that have the same share a table."""
    if signals.empty:
        yield NO_SIGNALS
        return
    alike = defaultdict(list)
    for arm, own in signals.groupby("arm", sort=False):
        alike[own.drop(columns=["condition", "arm"]).round(6).to_csv(index=False)].append(str(arm))
    for arms in alike.values():
        yield from summarise_signals(signals[signals["arm"] == arms[0]], f"Signals in {'; '.join(arms)}")
    yield from explain_signals(signals)


def compare_wordings(effects: pd.DataFrame, outcomes: Sequence[str]) -> Iterator[Words]:
    """Each effect under each wording, side by side."""
    shown = effects[effects["outcome"].isin(outcomes)]
    if _WORDING not in shown:
        if "rests_on" in shown and any("Opinion" in basis for basis in shown["rests_on"]):
            yield _TRY_REWORDING
        return
    grid, wordings = [key for key in grid_of(shown) if key != _WORDING], list(shown[_WORDING].unique())
    rows: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for row in shown.to_dict("records"):
        rows[row["outcome"], contrast_name(row, grid)][row[_WORDING]] = effect_in_words(row)
    table = new_table("Outcome", "Contrast", *map(str, wordings), title="Effects under each wording (95%)")
    for names, cells in rows.items():
        table.add_row(*names, *(cells.get(wording, "-") for wording in wordings))
    if rows:
        yield table


def summarise_precision(needed: pd.DataFrame) -> Iterator[str]:
    for row in needed.to_dict("records"):
        answer = row["note"] or f"It takes about {row['seeds']:,} seeds, and the study has {row['pairs']:,}."
        contrast = contrast_name(row, grid_of(needed))
        yield f"To know {row['outcome']} ({contrast}) within {figure(row['precision'])} either way: {answer}"
