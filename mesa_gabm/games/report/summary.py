"""A games run in words, for the report and the terminal."""

from collections.abc import Iterator

from mesa_gabm.games.report.averages import averages, summarise_averages
from mesa_gabm.games.report.finding import games_finding, how_close
from mesa_gabm.games.report.forecast import summarise_forecast, warnings_of
from mesa_gabm.games.report.humans import explain_tables, summarise_humans
from mesa_gabm.games.report.paper import summarise_paper
from mesa_gabm.games.report.players import describe_players
from mesa_gabm.games.report.rules import describe_rules
from mesa_gabm.games.report.terms import terms_of
from mesa_gabm.reporting.blocks import Heading, Json, Words, new_table
from mesa_gabm.runs import Run


def overview(run: Run) -> Iterator[Words]:
    yield describe_players(run)
    yield from summarise_averages(averages([run.metrics["humans"]]))


def game_by_game(run: Run) -> Iterator[Words]:
    yield from explain_tables(run.metrics["humans"])
    for name, game in run.metrics["humans"].items():
        yield Heading(terms_of(name).title)
        yield from describe_rules(name, run.info["parameters"]["games"][name])
        yield from summarise_forecast(run.metrics, name)
        yield from _sanctions(run, name)
        yield from summarise_humans(name, game)


def summarise_run(run: Run) -> Iterator[Words]:
    """For the terminal. Of several games, the details are left to the report."""
    yield from games_finding(run, [run.metrics])
    yield ""
    yield from overview(run)
    if len(run.metrics["humans"]) == 1:
        yield from game_by_game(run)
    else:
        for name, game in run.metrics["humans"].items():
            prediction = run.metrics.get("prediction", {}).get(name)
            notes = [*game.get("caveats", ()), *(warnings_of(prediction) if prediction else ())]
            yield from (f"{terms_of(name).title}: {note}" for note in notes)
        yield "The report has each game's tables, and the intervals of any predictions."
    yield from summarise_paper(run.metrics["paper"], brief=True)


def summarise_comparison(humans: Json) -> Iterator[Words]:
    """What `compare_run` returns."""
    if found := averages([humans]):
        yield f"The run's plays are set beside new people, and nothing is refitted. {how_close(found)}"
    for name, game in humans.items():
        yield Heading(terms_of(name).title)
        yield from summarise_humans(name, game)
    yield from explain_tables(humans)


def _sanctions(run: Run, name: str) -> Iterator[Words]:
    given = run.tables.get("sanctions")
    if given is None or not {"kind", "cost", "impact"} <= set(given) or (own := given[given["game"] == name]).empty:
        return
    turns = run.plays[run.plays["game"] == name].groupby("population").size()
    title = "Punishment and reward, for one player in one round"
    table = new_table("Who", "Kind", "Gives any (%)", "Points spent", "Change in others' points", title=title)
    for (population, kind), rows in own.groupby(["population", "kind"], sort=False):
        givers = len(rows.drop_duplicates(["player", "match", "round"]))
        totals = 100 * givers, rows["cost"].sum(), rows["impact"].sum()
        table.add_row(population, kind, *(f"{total / turns[population]:.3g}" for total in totals))
    yield table
    yield "These sanctions are compared with no real people's."
