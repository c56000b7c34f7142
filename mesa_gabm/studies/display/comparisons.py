"""The sections of a report that compare conditions, for a study and for a `batch_run` alike."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from mesa_gabm.reporting.blocks import Block
from mesa_gabm.reporting.figures import Panel, picture_of
from mesa_gabm.runs import Domain
from mesa_gabm.studies.display.plots import plot_effects, plot_outcome
from mesa_gabm.studies.display.summary import summarise_effects, summarise_means

EFFECTS, MEANS, CONDITIONS = "Effects", "Each condition's outcomes", "What was compared"
_OUTCOMES_DRAWN = 12
_CLEAR = (
    "It is called clear where its 95% interval, in brackets, leaves out 0. The intervals are not corrected for the "
    "number of effects. They tell what the change does in the model, which may not be what it would do to people."
)
_PAIRED = (
    "An effect is a condition's outcome less its control's in the run with the same seed, averaged over such pairs."
)
_UNPAIRED = "An effect is the mean outcome of a condition's runs less that of its control's."
_OF_MEANS = "Two of these intervals can overlap although the effect between them is clear, so judge by the effects."


def show_effects(
    domain: Domain, effects: pd.DataFrame, outcomes: Sequence[str], paired: bool = True
) -> Iterator[Block]:
    if effects.empty:
        return
    yield f"{_PAIRED if paired else _UNPAIRED} {_CLEAR}"
    known = [name for name in outcomes if name in set(effects["outcome"])]
    yield from _drawn([partial(plot_effects, effects, name, measure=domain.measure(name)) for name in known])
    yield from summarise_effects(effects, outcomes, paired)


def show_means(
    domain: Domain, summary: pd.DataFrame, real: dict[str, float | None], further: Sequence[Panel] = ()
) -> Iterator[Block]:
    """`real` has the outcomes to show, each with its real value or None."""
    yield "Each is the mean over a condition's runs, with its 95% interval. " + _OF_MEANS
    means = [partial(plot_outcome, summary, name, real=real[name], measure=domain.measure(name)) for name in real]
    yield from _drawn(means, further)
    yield from summarise_means(summary, list(real))


def _drawn(by_outcome: Sequence[Panel], further: Sequence[Panel] = ()) -> Iterator[Block]:
    if by_outcome:
        yield picture_of([*by_outcome[:_OUTCOMES_DRAWN], *further])
    if len(by_outcome) > _OUTCOMES_DRAWN:
        yield f"The first {_OUTCOMES_DRAWN} outcomes are drawn, and the table has all."
