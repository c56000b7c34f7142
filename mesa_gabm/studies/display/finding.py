"""What a study found, in one sentence."""

from collections.abc import Sequence

import pandas as pd

from mesa_gabm.reporting.blocks import Json, figure
from mesa_gabm.reporting.finding import counted, listed
from mesa_gabm.runs.finding import weights_in_words
from mesa_gabm.studies.display.summary import arm_name, grid_of
from mesa_gabm.studies.effects import ENOUGH_SEEDS
from mesa_gabm.studies.inference.basis import NOT_ESTIMABLE

NO_CONTROL = "No condition stands beside a control, so there are means but no effects."
_EFFECTS_NAMED = 3


def what_was_found(effects: pd.DataFrame, outcomes: Sequence[str], unit: str = "seed") -> str:
    """The first few clear effects in the order of `outcomes`, a count of all, and what they rest on.

    Args:
        unit: What the column `pairs` counts.
    """
    rows = [row for name in outcomes for row in effects[effects["outcome"] == name].to_dict("records") if row["pairs"]]
    if not rows:
        return NO_CONTROL if effects.empty else "No outcome has a value in both a condition and its control."
    grid = grid_of(effects)
    not_estimable = sum(NOT_ESTIMABLE in row["note"] for row in rows)
    if not_estimable == len(rows):
        return "No effect can be estimated, since nothing in the model could carry the treatment to these outcomes."
    judged = [row for row in rows if pd.notna(row["low"])]
    if not judged:
        return f"With a single {unit} there is no interval, so no difference from the control can be told from chance."
    clear = [row for row in judged if row["low"] > 0 or row["high"] < 0]
    if clear:
        named = _first(clear, grid)
        arms = [f"“{arm_name(row, grid)}” " for row in named]
        # A single arm is named once.
        subjects = arms if len(set(arms)) > 1 else [arms[0], *[""] * (len(arms) - 1)]
        clauses = (subject + _effect(row, effects) for subject, row in zip(subjects, named, strict=True))
        found = "Against the control, " + listed(clauses)
        if len(judged) > 1:
            found += f"; {len(clear)} of the {len(judged)} effects tested {'is' if len(clear) == 1 else 'are'} clear"
            found += " (chance alone can make 1 in 20 so)" * (len(clear) < len(judged) and len(judged) >= 10)
    else:
        one = judged[0]
        found = (
            f"No effect is clear, which does not show that there is none: for {one['outcome'].replace('_', ' ')} in "
            f"“{arm_name(one, grid)}”{', for one,' * (len(judged) > 1)} the 95% interval goes from "
            f"{figure(one['low'])} to {figure(one['high'])}"
        )
    found += f", and {not_estimable} more cannot be estimated" * bool(not_estimable)
    return f"{found}; this rests on {_basis(judged, unit)}."


def _first(clear: Sequence[Json], grid: Sequence[str]) -> list[Json]:
    """Every arm's first clear effect comes before any arm's second."""
    arms = pd.Series([arm_name(row, grid) for row in clear])
    places = arms.groupby(arms).cumcount().sort_values(kind="stable").index[:_EFFECTS_NAMED]
    return [clear[place] for place in places]


def _effect(row: Json, effects: pd.DataFrame) -> str:
    low, high = sorted(map(abs, (row["low"], row["high"])))
    beside = f" beside “{row['control']}”" * (effects["control"].nunique() > 1)
    return (
        f"{'raised' if row['effect'] > 0 else 'lowered'} {row['outcome'].replace('_', ' ')} "
        f"by {figure(abs(row['effect']))}{beside} (95% interval {figure(low)} to {figure(high)})"
    )


def _basis(rows: Sequence[Json], unit: str) -> str:
    least, most = min(row["pairs"] for row in rows), max(row["pairs"] for row in rows)
    count = f"{least} to " * (least < most) + counted(most, unit) + " (too few to trust)" * (least < ENOUGH_SEEDS)
    parts = [part.partition(": ") for row in rows for part in row.get("rests_on", "").split("; ")]
    fitted, assumed = (
        ", ".join(dict.fromkeys(name for kind, _, names in parts if kind == status for name in names.split(", ")))
        for status in ("fitted", "assumed")
    )
    rates = ["agents that weigh no signal from their situation"] * all(row.get("rests_on") == "none" for row in rows)
    noted = ", and the effects' notes name its limits" * any(row["note"] for row in rows)
    return listed([count, *weights_in_words(fitted, assumed), *rates]) + noted
