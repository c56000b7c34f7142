"""A games run beside real people, and the games paper's analysis."""

from collections.abc import Iterator

from mesa_gabm.reporting.blocks import Heading, Json, Table, Words, figure, interval, new_table


def summarise_paper(paper: Json) -> Iterator[Words]:
    for population, trend in paper["trend"].items():
        title = f"{population} against {paper['reference']}"
        scores = new_table("Game", "Means", "Gap / range", "KS", "Fidelity (95%)", title=title)
        divergences = new_table("Game", "Wasserstein", "Jensen-Shannon", "Cohen's d", "Spread ratio")
        for name, game in paper["games"].items():
            if own := game["distances"].get(population):
                means = f"{figure(game['means'][population])} vs {figure(game['means'][paper['reference']])}"
                span = " ({:.2f} to {:.2f})".format(*own["intervals"]["fidelity"]) if own["intervals"] else ""
                scores.add_row(
                    name, means, f"{own['mean_gap']:.3f}", f"{own['ks']:.3f}", f"{own['fidelity']:.3f}{span}"
                )
                divergences.add_row(
                    name, *(figure(own[key]) for key in ("wasserstein", "jensen_shannon", "cohens_d", "spread_ratio"))
                )
        yield from (scores, divergences)
        if trend:
            yield f"Fidelity against complexity: r = {trend['r']:.3f}, p = {trend['p']:.2f}."
    for population, own in paper["dilemma"].items():
        converged = f"converge in round {own['convergence_round']}" if own["convergence_round"] else "do not converge"
        accuracy = f", with a belief accuracy of {own['belief_accuracy']:.3f}" if own["belief_accuracy"] else ""
        yield f"In the dilemma, {population} players {converged}{accuracy}."


def summarise_humans(humans: Json) -> Iterator[Words]:
    for name, game in humans.items():
        yield Heading(name)
        yield from game.get("caveats", ())
        for source, notes in game["reading"].items():
            yield f"{source}: {'; '.join(f'{count:,} {note}' for note, count in notes.items()) or 'every row used'}."
        for kind, own in game["calibration"].items():
            if _origin(own) != _origin(game["decisions"].get(kind, {"source": "", "extrapolation": []})):
                yield f"Rates for {kind}: {_origin(own)}"
        for kind, decision in game["decisions"].items():
            people = "Humans, taken to be unseen," if decision["split"] is None else "Held-out humans"
            yield f"{people} for {kind}: {_origin(decision)}"
            yield _measures(decision) if decision["measures"] else _states(decision)
        for kind, losses in game["log_loss"].items():
            table = new_table(
                "Selector",
                "Log loss (95%)",
                "Gain over puppeteered",
                title=f"{kind}: {losses['decisions']:,} real decisions",
            )
            for selector, loss in losses["selectors"].items():
                table.add_row(selector, interval(loss), interval(loss["gain"]))
            yield table
        if published := game["published"]:
            yield f"{published['note']} {_origin(published)}"
            table = new_table("", *(measure.replace("_", " ") for measure in published["figures"]["humans"]))
            for population, figures in published["figures"].items():
                table.add_row(population, *map(figure, figures.values()))
            yield table


def _origin(data: Json) -> str:
    return f"{data['source']}." + (
        f" Extrapolation: {'; '.join(data['extrapolation'])}." if data["extrapolation"] else ""
    )


def _measures(decision: Json) -> Table:
    table = new_table("Measure", "Players", "n", "Mean %", "Wasserstein", "Human floor", "Spread ratio")
    for measure, scores in decision["measures"].items():
        for population, own in scores.items():
            figures = (figure(own.get(key)) for key in ("people", "mean", "wasserstein", "floor", "spread_ratio"))
            table.add_row(measure if population == "humans" else "", population, *figures)
    return table


def _states(decision: Json) -> Table:
    populations = decision["by_state"]
    table = new_table("Offer", *populations)
    for state in sorted(populations["humans"]):
        table.add_row(
            state.rpartition(", ")[2] if state.endswith("%") else state,
            *(figure(own[state][0] if state in own else None) for own in populations.values()),
        )
    return table
