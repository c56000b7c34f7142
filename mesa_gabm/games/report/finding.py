"""The three sentences with which a games report begins."""

from collections.abc import Iterator, Sequence

from mesa_gabm.games.report.averages import Average, averages
from mesa_gabm.games.report.players import grounds, kinds_of_player
from mesa_gabm.games.report.terms import capitalised, terms_of
from mesa_gabm.reporting.blocks import Json
from mesa_gabm.reporting.finding import Finding, listed
from mesa_gabm.runs import Run
from mesa_gabm.runs.finding import treatments_of
from mesa_gabm.runs.treatments import action_of, time_of


def games_finding(run: Run, metrics: Sequence[Json]) -> Finding:
    """`metrics` are the run's, or those of all the runs that differ from it only in their seed."""
    alone = len(metrics) == 1 and run.info["finished"]
    simulated = _simulated(run) + (_predicted(run.metrics) if alone else "") + "."
    if not run.info["finished"]:
        close = "The run is not finished and the real people played to the end, so it is too early to compare them."
    elif found := averages([one["humans"] for one in metrics]):
        close = how_close(found, len(metrics))
        if treatments_of(run.info["parameters"]):
            close = f"{close[:-1]}; the people had none of the run's interventions."
    else:
        close = _unmeasured(run.metrics)
    return Finding(simulated, close, _change(run))


def treatment(intervention: Json) -> str:
    return time_of(intervention, "round") + action_of(intervention)


def _simulated(run: Run) -> str:
    games, names = run.info["parameters"]["games"], list(kinds_of_player(run))
    sizes = run.plays.groupby(["game", "population"])["player"].nunique()
    size = f"{_span(sizes.tolist())} " if len(sizes) else ""
    who = listed(f"{size}{name}" for name in names)
    played = listed(f"the {terms_of(name).name}{_sanctions(own)}" for name, own in games.items())
    mixed = " in mixed groups" * (run.info["parameters"]["mixed"] and len(names) > 1)
    return f"In this simulation, {who} players played {played}{mixed}"


def _sanctions(parameters: Json) -> str:
    kinds = [kind for kind in ("punishment", "reward") if parameters.get(f"{kind}_cost")]
    return f" with {listed(kinds)}" if kinds else ""


def _predicted(metrics: Json) -> str:
    """One game's answer, if fitted weights carry its rules."""
    if len(metrics["humans"]) > 1:
        return ""
    for name, kind, who, own in _weighted(metrics):
        amount, whose = terms_of(name).amount(kind), f"the {who} players'" if metrics["paper"]["trend"] else "their"
        span = "" if own["low"] is None else f" (95% interval {100 * own['low']:.0f} to {100 * own['high']:.0f})"
        return f", and {whose} prediction for people's {amount.noun} is {amount.of(100 * own['mean'])}{span}"
    return ""


def _weighted(metrics: Json) -> Iterator[tuple[str, str, str, Json]]:
    for name, game in metrics.get("prediction", {}).items():
        for kind, decision in game["decisions"].items():
            yield from ((name, kind, who, own) for who, own in decision["means"].items() if own["design_error"])


def how_close(found: Sequence[Average], runs: int = 1) -> str:
    """One game's first decision in full, or else the range of the gaps."""
    over = f"over {runs} runs, " * (runs > 1)
    if len({one.game for one in found}) == 1:
        return capitalised(over + _one_decision(found[0]))
    spans = []
    for name in dict.fromkeys(name for one in found for name in one.gaps):
        gaps = [one.gaps[name] for one in found if name in one.gaps]
        spans.append(f"from the {name} players' by {_span(gaps)} points")
    other = sum(one.other_rules for one in found)
    rules = "under the same rules"
    if other:
        rules = f"but in {'all' if other == len(found) else other} of these the people played by other rules"
    return capitalised(
        f"{over}in {len(found)} kinds of decision, each on a scale from 0 to 100, real people's average differed "
        f"{listed(spans)}, {rules}."
    )


def _span(values: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(f"{value:,.0f}" for value in (min(values), max(values))))


def _one_decision(one: Average) -> str:
    players = listed(f"{one.amount.of(one.means[name])} for the {name} players" for name in one.gaps)
    people = f"{one.people:,} real people" if one.people else "real people"
    said = f"the average {one.amount.noun} was {players}, against {one.amount.of(one.real)} for {people} who played by"
    if one.other_rules:
        return f"{said} other rules, so a gap need not be an error."
    if len(one.gaps) == 1 and (pair := one.distances.get(next(iter(one.gaps)))):
        return (
            f"{said} the same rules; the two distributions lie {pair[0]:.1f} points apart, where chance alone would "
            f"put two such samples of people about {pair[1]:.1f} apart."
        )
    return f"{said} the same rules."


def _unmeasured(metrics: Json) -> str:
    if any(game["decisions"] or game["published"] for game in metrics["humans"].values()):
        return "The real people's play allows no comparison of averages, so see the tables for how close the run came."
    said = "No real people's play was at hand to compare with, so how close this run came is not measured"
    if errors := [own["design_error"] for *_, own in _weighted(metrics)]:
        return (
            f"{said}; on other real experiments such predictions erred by about {100 * max(errors):.0f} points in 100."
        )
    return f"{said}."


def _change(run: Run) -> str:
    change = "One run alone shows no effect, which takes a study with a control"
    if treatments := listed(map(treatment, treatments_of(run.info["parameters"]))):
        change = capitalised(f"{treatments}, but with no control beside it the effect cannot be told")
    outside = any(game["outside"] for game in run.metrics.get("prediction", {}).values())
    beyond = ", though the run's rules lie outside the range of those experiments" * outside
    return f"{change}; its play rests {listed(f'on {ground}' for ground in grounds(run))}{beyond}."
