"""Single decisions and their rates, for any model. These draw the `decisions` table."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import softmax

from mesa_gabm.reporting.blocks import Json, excerpt
from mesa_gabm.reporting.style import COLOURS, literal, nothing_yet

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A column of the table, its name, and the selector that would go by it alone.
_STAGES = [
    ("raw", "Model's raw", "autonomous"),
    ("target", "Target", "puppeteered"),
    ("probabilities", "Final", "bayesian"),
]
_MOST_LABELS = 26
_MARKERS = "os^Dv<>P*X"


def _stages(decision: Json) -> list[tuple[str, np.ndarray, str]]:
    known = [(name, decision.get(column, np.nan), selector) for column, name, selector in _STAGES]
    return [(name, np.asarray(values), COLOURS[selector]) for name, values, selector in known if np.ndim(values)]


def moves_of(decision: Json) -> list[tuple[str, np.ndarray]]:
    """For each signal that the row records, its label and the probabilities once it has pushed, after those before."""
    if not np.ndim(decision.get("signals", np.nan)):
        return []
    with np.errstate(divide="ignore"):
        logits = np.log(decision["target"]) + np.cumsum(np.stack(list(decision["pushes"])), axis=0)
    return list(zip(decision["signals"], softmax(logits, axis=1), strict=True))


def plot_decision(decision: Json, ax: "Axes") -> "Axes":
    """A row of `decisions`: the model's raw probabilities, the target, and those that the choice was drawn from."""
    stages, options = _stages(decision), [literal(excerpt(option, 16)) for option in decision["options"]]
    for index, (name, values, colour) in enumerate(stages):
        places = np.arange(len(options)) + 0.8 * ((index + 0.5) / len(stages) - 0.5)
        ax.bar(places, values, 0.8 / len(stages), color=colour, label=name)
    chosen = list(decision["options"]).index(decision["choice"])
    ax.axvspan(chosen - 0.5, chosen + 0.5, color="#F0E442", alpha=0.35, zorder=0, linewidth=0, label="Chosen")
    every = 1 if len(options) < _MOST_LABELS else 10
    ax.set_xticks(range(0, len(options), every), options[::every], fontsize="x-small" if len(options) > 12 else None)
    ax.set(xlabel="Option", ylabel="Probability", title=literal(decision["decision"]))
    ax.margins(y=0.2)
    ax.legend(fontsize="small", ncols=4, loc="upper center", columnspacing=0.8, handlelength=1)
    return ax


def plot_decision_rates(decisions: pd.DataFrame, ax: "Axes", colour: str = COLOURS["bayesian"]) -> "Axes":
    """For each option of each decision, its mean probability against its mean target. Calibrated is the diagonal."""
    with_rates = decisions[decisions["target"].notna()]
    if with_rates.empty:
        return nothing_yet(ax, "No decision with rates yet")
    ax.plot([0, 1], [0, 1], color="0.6", linewidth=0.8)
    for index, (name, own) in enumerate(with_rates.groupby("decision", sort=False)):
        columns = {column: np.concatenate(own[column].to_numpy()) for column in ("options", "target", "probabilities")}
        means = pd.DataFrame(columns).groupby("options").mean()
        style: Json = {"marker": _MARKERS[index % len(_MARKERS)], "color": colour, "alpha": 0.7, "clip_on": False}
        ax.scatter(means["target"], means["probabilities"], label=f"{literal(name)} ({len(own):,})", **style)
    ax.set(xlabel="An option's mean target", ylabel="Its mean probability", title="Rates", xlim=(0, 1), ylim=(0, 1))
    ax.legend(fontsize="small")
    return ax
