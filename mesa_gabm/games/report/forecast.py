"""A games run's answer: what people would do under its rules."""

from collections.abc import Iterator

from mesa_gabm.games.report.rules import their_rules
from mesa_gabm.games.report.terms import terms_of
from mesa_gabm.reporting.blocks import Json, Words, figure, new_table


def summarise_forecast(metrics: Json, name: str) -> Iterator[Words]:
    if not (game := metrics.get("prediction", {}).get(name)):
        return
    yield from warnings_of(game)
    for kind, decision in game["decisions"].items():
        title = f"Prediction for {terms_of(name).amount(kind).label}, over all moves"
        table = new_table("Who", "Mean (95% interval)", "Their rules, where they differ", title=title)
        for population, own in decision["means"].items():
            span = "" if own["low"] is None else f" ({100 * own['low']:.1f} to {100 * own['high']:.1f})"
            table.add_row(f"{population} players", f"{100 * own['mean']:.1f}{span}", "")
        for real in decision["nearest"]:
            differs = their_rules(name, real["differs"])
            source = f" ({real['name']})" if real["name"] else ""
            table.add_row(f"{figure(real['people'])} real people{source}", f"{100 * real['mean']:.1f}", differs)
        if not any(row[-1] for row in table.rows):
            table.headers, table.rows = table.headers[:-1], [row[:-1] for row in table.rows]
        yield table
        yield from (f"About the {who} prediction: {own['note']}" for who, own in decision["means"].items())
    if game["weights"]:
        yield (
            "Weights say how much each rule moves people's choices, and a design is one set of rules. The weights were "
            f"fitted on real experiments, of which the nearest are listed here. Source: {game['weights']}."
        )


def warnings_of(prediction: Json) -> Iterator[str]:
    """What one game's prediction cannot be trusted for."""
    if prediction["outside"]:
        outside = "; ".join(prediction["outside"])
        yield f"Outside the fitted range, so the error may be larger than the interval says: {outside}."
    if prediction["wording"]:
        yield prediction["wording"]
