"""One game's players beside real people, in words and tables."""

import re
from collections.abc import Iterator, Sequence

from mesa_gabm.games.players.populations import HUMANS
from mesa_gabm.games.report.rules import describe_differences, their_rules
from mesa_gabm.games.report.terms import capitalised, terms_of
from mesa_gabm.reporting.blocks import Json, Table, Words, figure, interval, new_table

_MEASURES = {"first": "Each player's very first move", "mean": "Each player's mean over all their moves"}
_COLUMNS = (
    "In the tables of players, Distance is how far the average player would have to move, in points out of 100, for "
    "the players to be spread as the real people are (the Wasserstein distance). Chance is the distance to expect "
    "between two such samples of real people, so one near it is as good as can be told. Variety is the players' "
    "standard deviation over the people's: below 1, players are more alike than people are."
)
_LOG_LOSS = (
    "Log loss is the surprise at what real people chose, so lower is better. The gain is how much lower it is than "
    "under puppeteered players, who know the rates alone. It is clear only if its interval lies above 0."
)
_PUBLISHED = {
    "opening_offer": "Mean opening offer, of the pie",
    "even_openings": "Openings that offer exactly half",
    "openings_accepted": "Openings that are accepted",
    "no_agreement": "Pairs that never agree",
}
_OFFER_STATE = re.compile(r"\d+% or more, about (\d+)%(.*)")


def explain_tables(humans: Json) -> Iterator[str]:
    """The columns of `summarise_humans`, said once for all games."""
    if any(one["measures"] for game in humans.values() for one in game["decisions"].values()):
        yield _COLUMNS


def summarise_humans(name: str, game: Json) -> Iterator[Words]:
    """`game` is the game's entry under `humans` in a run's metrics."""
    terms = terms_of(name)
    yield from game.get("caveats", ())
    for source, notes in game["reading"].items():
        yield f"Read from {source}: {'; '.join(f'{n:,} {note}' for note, n in notes.items()) or 'every row used'}."
    for kind, own in game["calibration"].items():
        compared = game["decisions"].get(kind, {})
        if any(own[key] != compared.get(key) for key in ("source", "extrapolation")):
            theirs = their_rules(name, own["extrapolation"])
            differs = theirs and f" Using them here is an extrapolation (in that experiment, {theirs})."
            yield f"The rates for {terms.amount(kind).noun} come from {own['source']}.{differs}"
    for kind, decision in game["decisions"].items():
        amount = terms.amount(kind)
        unseen = (
            "are taken to be unseen, and so to have given" if decision["split"] is None else "were held out, and gave"
        )
        compared = f"The players' {amount.noun} is compared with real people's from {decision['source']}."
        yield f"{compared} These people {unseen} none of the rates."
        yield from describe_differences(name, decision["extrapolation"])
        for measure, scores in decision["measures"].items():
            yield _players(scores, f"{_MEASURES[measure]}: {amount.label}")
            if measure == "first" and (note := openings_note(decision)):
                yield note
        if not decision["measures"]:
            yield _states(decision["by_state"], f"{capitalised(amount.label)}, with the number of moves in brackets")
    for kind, losses in game["log_loss"].items():
        title = f"Predicting {losses['decisions']:,} real decisions: {terms.amount(kind).noun}"
        table = new_table("Players", "Log loss (95% interval)", "Gain (95% interval)", title=title)
        for selector, loss in losses["selectors"].items():
            table.add_row(selector, interval(loss), interval(loss["gain"]))
        yield from (table, _LOG_LOSS)
    if published := game["published"]:
        yield f"{published['note']} The figures are from {published['source']}."
        yield from describe_differences(name, published["extrapolation"])
        yield _published(published["figures"])


def openings_note(decision: Json, most: int | None = None) -> str:
    """Why the first moves' mean is not that of round 1, with the figures of at `most` so many populations."""
    said = []
    for who, first in decision["measures"].get("first", {}).items():
        rounds = decision["by_round"][who]
        share, count = rounds[min(rounds, key=int)]
        if count > first["people"] and f"{first['mean']:.0f}" != f"{100 * share:.0f}":
            said.append(
                f"{_who(who)}: {first['mean']:.1f} in their first match and {100 * share:.1f} over all {count:,}"
            )
    if not said:
        return ""
    return (
        "The table of very first moves counts each player once, but round 1 in the plot by round counts the opening "
        f"of every match ({' openings; '.join(said[:most])} openings). People's play changes with experience, and "
        "those who played more matches count more there."
    )


def _who(population: str) -> str:
    return "real people" if population == HUMANS else population


def _players(scores: Json, title: str) -> Table:
    table = new_table("Who", "How many", "Mean", "Distance", "Chance", "Variety", title=title)
    for population, own in scores.items():
        figures = (figure(own.get(key)) for key in ("people", "mean", "wasserstein", "floor", "spread_ratio"))
        table.add_row(_who(population), *figures)
    return table


def _states(populations: Json, title: str) -> Table:
    table = new_table("Situation", *map(_who, populations), title=title)
    for state in sorted(populations[HUMANS]):
        cells = (
            f"{100 * own[state][0]:.0f} ({own[state][1]:,})" if state in own else "-" for own in populations.values()
        )
        table.add_row(state_in_words(state), *cells)
    return table


def state_in_words(state: str) -> str:
    """Offers are kept in steps of 5%, rounded down, and the lowest and the highest step take all beyond them."""
    if not (found := _OFFER_STATE.fullmatch(state)):
        return state or "Any"
    low = int(found[1])
    span = {5: "under 10%", 50: "50% or more"}.get(low, f"{low}% to under {low + 5}%")
    return f"Offered {span}{found[2]}"


def acceptance_by_offer(decision: Json) -> dict[str, dict[int, Sequence[float]]]:
    """By population and step of the offer, the share accepted and the count. Empty if more than the offer matters."""
    steps = {state: _OFFER_STATE.fullmatch(state) for own in decision["by_state"].values() for state in own}
    offers = {state: int(found[1]) for state, found in steps.items() if found and not found[2]}
    if not offers or len(offers) < len(steps):
        return {}
    return {
        who: {offers[state]: own[state] for state in sorted(own, key=offers.__getitem__)}
        for who, own in decision["by_state"].items()
    }


def _published(figures: Json) -> Table:
    table = new_table("Measure", *map(_who, figures), title="Beside the published figures, in percent")
    for measure in figures[HUMANS]:
        shares = (own.get(measure) for own in figures.values())
        label = _PUBLISHED.get(measure, measure.replace("_", " "))
        table.add_row(label, *("-" if share is None else f"{100 * share:.1f}" for share in shares))
    return table
