"""The figures of a games run, a panel for each plot."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from mesa_gabm.games.players.populations import BASELINE, HUMANS
from mesa_gabm.games.report import plots
from mesa_gabm.games.report.averages import shared_measure
from mesa_gabm.games.report.humans import acceptance_by_offer, openings_note
from mesa_gabm.games.report.paper import DISTANCES
from mesa_gabm.games.report.players import YARDSTICK
from mesa_gabm.games.report.terms import capitalised, terms_of
from mesa_gabm.reporting.blocks import Json
from mesa_gabm.reporting.figures import Panel
from mesa_gabm.reporting.style import caption, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OTHER_RULES = "The people played by other rules, so a gap need not be an error."


def _labelled(panel: Panel, *notes: str, **labels: str) -> Panel:
    """With these labels, and with the notes after its own caption."""

    def draw(ax: "Axes") -> None:
        panel(ax)
        ax.set(**{name: literal(capitalised(text)) for name, text in labels.items()})
        caption(ax, " ".join(filter(None, [str(ax.get_label()), *notes])))

    return draw


def game_panels(metrics: Json) -> dict[str, Sequence[Panel]]:
    """By name, the run beside the humans, its prediction, and those of the paper's six figures that add to them."""
    paper = metrics["paper"]
    figures: dict[str, Sequence[Panel]] = {
        "humans": list(human_panels(metrics["humans"])),
        "responses": list(_response_panels(metrics["humans"])),
        "prediction": list(_prediction_panels(metrics.get("prediction", {}))),
    }
    compared = any(game["distances"] for game in paper["games"].values())
    ranked = any(game["complexity"] is not None for game in paper["games"].values())
    believes = any(own["belief_accuracy"] for own in paper["dilemma"].values())
    distance = [partial(plots.plot_distance, paper, distance=name) for name in DISTANCES]
    # With no second population, a game that is drawn beside people needs no second histogram.
    drawn = {name for name, game in metrics["humans"].items() if any(map(shared_measure, game["decisions"].values()))}
    drawn |= {name for name, game in metrics.get("prediction", {}).items() if game["weights"]}
    return figures | {
        "1-fidelity": [partial(plots.plot_fidelity, paper)] * (compared and ranked),
        "2-means": [partial(plots.plot_means, paper), distance[0]] * compared,
        "3-cooperation": [partial(plots.plot_cooperation, paper)] * bool(paper["dilemma"]),
        "4-beliefs": [partial(plots.plot_beliefs, paper)] * believes,
        "5-distributions": [
            _labelled(
                partial(plots.plot_histograms, game["histograms"], largest=game["range"]),
                title=f"{terms_of(name).name}: players",
                xlabel=terms_of(name).measured,
            )
            for name, game in paper["games"].items()
            if compared or name not in drawn
        ],
        "6-divergences": distance[1:] * compared,
    }


def human_panels(humans: Json, finished: bool = True) -> Iterator[Panel]:
    """People played to the end, so of a game in progress only first moves and rounds are compared."""
    yardstick = iter([YARDSTICK])
    for name, game in humans.items():
        for kind, decision in game["decisions"].items():
            terms, rules = terms_of(name), _OTHER_RULES * bool(decision["extrapolation"])
            amount = terms.amount(kind)
            measure = (shared_measure(decision) if finished else None) or "first"
            if scores := decision["measures"].get(measure):
                yield _labelled(
                    partial(plots.plot_histograms, {who: own["histogram"] for who, own in scores.items()}),
                    f"Each counts once, by their {'very first' if measure == 'first' else 'mean'} move.",
                    f"The bars are {scores[HUMANS]['people']:,} real people.",
                    next(yardstick, "") if BASELINE in scores else "",
                    rules,
                    title=f"{terms.name}: players and people",
                    xlabel=amount.label,
                )
            if kind != "response" and len(decision["by_round"][HUMANS]) > 1:
                yield _labelled(
                    partial(plots.plot_rounds, decision),
                    openings_note(decision, most=1),
                    rules,
                    title=f"{terms.name}: by round",
                    ylabel=amount.label,
                )


def _response_panels(humans: Json) -> Iterator[Panel]:
    for name, game in humans.items():
        for decision in game["decisions"].values():
            if populations := acceptance_by_offer(decision):
                rules, title = _OTHER_RULES * bool(decision["extrapolation"]), f"{terms_of(name).name}: responses"
                yield _labelled(partial(plots.plot_acceptance, populations), rules, title=title)


def _prediction_panels(prediction: Json) -> Iterator[Panel]:
    for name, game in prediction.items():
        for kind, decision in game["decisions"].items() if game["weights"] else ():
            yield _labelled(
                partial(plots.plot_prediction, decision),
                title=f"{terms_of(name).name}: prediction",
                xlabel=terms_of(name).amount(kind).label,
            )
