"""A games run's answer: what people would do under its rules."""

from collections.abc import Iterator

from mesa_gabm.reporting.blocks import Heading, Json, Words, figure, new_table


def summarise_forecast(metrics: Json) -> Iterator[Words]:
    for name, game in metrics.get("prediction", {}).items():
        yield Heading(f"Prediction for {name}")
        if game["outside"]:
            outside = "; ".join(game["outside"])
            yield f"Outside the fitted range, so the error may be larger than the interval says: {outside}."
        for kind, decision in game["decisions"].items():
            title = f"Mean {kind}, in percent of {decision['largest']}"
            if decision["largest"] == 1:
                title = f"{kind}: the percentage of choices that are {decision['label']}"
            table = new_table("Who", "Mean (95%)", "People", "How the design differs", title=title)
            for population, own in decision["means"].items():
                span = "" if own["low"] is None else f" ({100 * own['low']:.1f} to {100 * own['high']:.1f})"
                table.add_row(population, f"{100 * own['mean']:.1f}{span}", "", "")
            for real in decision["nearest"]:
                people, differs = figure(real["people"]), "; ".join(real["differs"])
                table.add_row(f"Real: {real['name'] or 'a treatment'}", f"{100 * real['mean']:.1f}", people, differs)
            yield table
        notes = ((who, own["note"]) for one in game["decisions"].values() for who, own in one["means"].items())
        yield from (f"{who}: {note}" for who, note in dict.fromkeys(notes))
        if game["weights"]:
            yield f"The weights and the real treatments are from {game['weights']}."
        if game["wording"]:
            yield game["wording"]
