"""Each decision's average beside real people's, on which the finding and the report's first table are built."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from mesa_gabm.games.players.populations import BASELINE, HUMANS
from mesa_gabm.games.report.terms import Amount, terms_of
from mesa_gabm.reporting.blocks import Json, Words, new_table


@dataclass(frozen=True)
class Average:
    """One decision of one game, on a scale from 0 to 100.

    Attributes:
        distances: By population, the Wasserstein distance from the people, and the one to expect by chance.
    """

    game: str
    amount: Amount
    real: float
    people: int | None
    other_rules: bool
    means: dict[str, float]
    distances: dict[str, tuple[float, float]]

    @property
    def gaps(self) -> dict[str, float]:
        """Those of the run's own populations."""
        return {name: abs(mean - self.real) for name, mean in self.means.items() if name != BASELINE}


def averages(runs: Sequence[Json]) -> list[Average]:
    """From the `humans` of one run's metrics, or the mean over runs that differ only in their seed."""
    alike: dict[tuple[str, Amount], list[Average]] = {}
    for one in (one for humans in runs for one in _averages(humans)):
        alike.setdefault((one.game, one.amount), []).append(one)
    return [_pooled(own) if len(own) > 1 else own[0] for own in alike.values()]


def _pooled(runs: Sequence[Average]) -> Average:
    means = {name: fmean(one.means[name] for one in runs if name in one.means) for name in runs[0].means}
    return replace(runs[0], real=fmean(one.real for one in runs), means=means, distances={})


def shared_measure(decision: Json) -> str | None:
    """A player's mean action if both sides have one, or else their first."""
    return next((name for name, scores in reversed(decision["measures"].items()) if len(scores) > 1), None)


def _averages(humans: Json) -> Iterator[Average]:
    for name, game in humans.items():
        for kind, decision in game["decisions"].items():
            if measure := shared_measure(decision):
                scores, amount = dict(decision["measures"][measure]), terms_of(name).amount(kind)
                real = scores.pop(HUMANS)
                repeated = any(len(rounds) > 1 for rounds in decision["by_round"].values())
                yield Average(
                    name,
                    amount._replace(noun=f"first {amount.noun}") if measure == "first" and repeated else amount,
                    real["mean"],
                    real["people"],
                    bool(decision["extrapolation"]),
                    {who: own["mean"] for who, own in scores.items()},
                    {who: (own["wasserstein"], own["floor"]) for who, own in scores.items() if own["floor"]},
                )
        if (published := game["published"]) and not game["decisions"]:
            offers = {who: own.get("opening_offer") for who, own in published["figures"].items()}
            means = {who: 100 * share for who, share in offers.items() if share is not None}
            if HUMANS in means and len(means) > 1:
                amount, real = Amount("opening offer", "% of the pie"), means.pop(HUMANS)
                yield Average(name, amount, real, None, bool(published["extrapolation"]), means, {})


def summarise_averages(found: Sequence[Average], runs: int = 1) -> Iterator[Words]:
    if not found:
        return
    names = list(dict.fromkeys(name for one in found for name in one.means))
    title = "The average player beside the average real person" + f", over {runs} runs" * (runs > 1)
    table = new_table("Decision", "Real people", *names, title=title)
    for one in found:
        label = f"{terms_of(one.game).title}{'*' * one.other_rules}: {one.amount.label}"
        table.add_row(label, f"{one.real:.1f}", *(f"{one.means[n]:.1f}" if n in one.means else "-" for n in names))
    yield table
    if any(one.other_rules for one in found):
        yield "* Extrapolation: these people played by other rules than the run's, so a gap need not be an error."
