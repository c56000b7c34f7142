"""What decisions rested on, in words and as a plot. These show the tables `signals` and `weights`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from mesa_gabm.reporting.blocks import Json, Words, excerpt, new_table
from mesa_gabm.reporting.style import COLOURS, caption, label_rows, legend, literal, nothing_yet

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EVIDENCE = "What the decisions rest on"
NO_SIGNALS = "No decision weighed a signal. Each followed its rates, or a rule of its own."
_MEANINGS = {
    "fitted": "A fitted signal has the weights that real decisions from before the run support.",
    "assumed": "An assumed weight was not learned from real decisions, so what it causes is a what-if.",
}
_GAIN = (
    "The gain is the fall in log loss, in nats a decision, on real decisions that the weights had not seen: at 0.1 "
    "the real choice gets about a tenth more probability than from the rates alone."
)
SIGNALS = (
    "An agent starts from its usual rate of each choice. A signal is something in its situation that can move it from "
    "there, such as a thread's age or a game's payoffs. Cases are the real decisions that a signal was tried on."
)
_STYLES = {"fitted": (COLOURS["bayesian"], "o"), "assumed": (COLOURS["autonomous"], "D")}
_MOST_WEIGHTS = 30


def in_brief(signals: pd.DataFrame) -> dict[str, list[Json]]:
    """For a run's record: by decision, each signal's status and gain, and why it is not in use."""
    brief: dict[str, list[Json]] = {}
    for row in signals.to_dict("records"):
        gain = None if pd.isna(row["gain"]) else round(row["gain"], 4)
        entry = {"signal": row["signal"], "status": row["status"], "gain": gain, "note": row["note"]}
        brief.setdefault(row["decision"], []).append(entry)
    return brief


def summarise_signals(signals: pd.DataFrame, title: str = "Signals") -> Iterator[Words]:
    """A row for each decision and signal, and below it why a signal is not in use."""
    if signals.empty:
        yield NO_SIGNALS
        return
    table = new_table("Decision", "Signal", "Status", "Cases", "Held-out gain (95%)", "Why", title=title)
    notes: dict[str, int] = {}
    for decision, own in signals.groupby("decision", sort=False):
        for index, row in enumerate(own.to_dict("records")):
            mark = notes.setdefault(row["note"], len(notes) + 1) if row["note"] else ""
            gain = "-" if pd.isna(row["gain"]) else f"{row['gain']:.3f} ({row['low']:.3f} to {row['high']:.3f})"
            table.add_row("" if index else decision, row["signal"], row["status"], f"{row['cases']:,}", gain, mark)
    yield table
    yield from (f"{number}. {note}" for note, number in notes.items())
    if idle := [name for name, own in signals.groupby("decision")["status"] if not own.isin(_MEANINGS).any()]:
        yield f"With no signal in use, these follow their rates alone: {', '.join(map(str, idle))}."


def explain_signals(signals: pd.DataFrame) -> Iterator[str]:
    """The terms that these rows use."""
    terms = [meaning for status, meaning in _MEANINGS.items() if (signals["status"] == status).any()]
    if terms := terms + [_GAIN] * bool(signals["gain"].notna().any()):
        yield " ".join(terms)


def plot_weights(weights: pd.DataFrame, ax: "Axes", decision: str | None = None) -> "Axes":
    """The weights of one decision or of all, with their 95% intervals. Of more than 30, the clearest are drawn."""
    own = weights if decision is None else weights[weights["decision"] == decision]
    if own.empty:
        return nothing_yet(ax, "No signal is in use")
    own = own.reset_index(drop=True)
    doubt = (own["high"] - own["low"]) / own["weight"].abs()
    rows = own.loc[doubt.fillna(0).nsmallest(_MOST_WEIGHTS).index].sort_index().reset_index(drop=True)
    for status, alike in rows.groupby("status"):
        colour, marker = _STYLES[str(status)]
        ax.hlines(alike.index, alike["low"], alike["high"], color=colour, linewidth=2)
        ax.scatter(alike["weight"], alike.index, color=colour, marker=marker, label=status, zorder=3)
    names = rows[["decision"] * (decision is None) + ["signal"] * (own["signal"].nunique() > 1) + ["number"]].to_numpy()
    labels = [": ".join(excerpt(part, 64) for part in dict.fromkeys(name)) for name in names]
    label_rows(ax, labels, letters=34)
    ax.axvline(0, color="0.4", linewidth=0.8)
    title = "Weights" if decision is None else f"Weights of\n“{excerpt(decision, 40)}”"
    title += f" ({len(rows)} of {len(own)})" * (len(rows) < len(own))
    ax.set(title=literal(title), xlabel="Change in log-odds for one unit")
    ax.locator_params(axis="x", nbins=5)
    if (rows["status"] == "assumed").any():
        legend(ax)
    return caption(
        ax,
        "Right of 0 makes an option likelier, and left of it less likely. Lines are 95% intervals. Units differ, so "
        "weights cannot be ranked by size."
        + " For Meaning, the dot is the spread of what its many numbers add."
        * ("Meaning" in set(rows["signal"])),
    )
