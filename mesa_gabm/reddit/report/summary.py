"""Reddit runs beside the real hours. The functions take the metrics of one run, or of all the seeds of one set-up."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from mesa_gabm.reddit.report.wording import MEASURES
from mesa_gabm.reporting.blocks import Json, Table, Words, figure, new_table
from mesa_gabm.reporting.finding import counted, listed

# The correction for missing comments is tested up to about a third.
_MOST_MISSING = 0.36
_MISSES_NAMED = 3
_SAMPLE = "SyntheticGardening"


def subreddit_of(info: Json) -> str:
    name = info["parameters"].get("subreddit")
    return f"r/{name}" if name else "A subreddit"


def data_of(info: Json) -> str:
    """The subreddit within a sentence."""
    name = info["parameters"].get("subreddit")
    if name == _SAMPLE:
        return f"r/{name} (a made-up sample, which here stands in for real people)"
    return f"r/{name}" if name else "a subreddit"


def summarise_reddit(metrics: Json) -> Iterator[Words]:
    """For the terminal."""
    yield how_close([metrics])
    yield from beside_the_real([metrics], explained=False)


def comparable(metrics: Json) -> dict[str, Json]:
    """The measures, with those that cannot be corrected for missing comments taken from a run that lost as many."""
    thinned = metrics.get("missing_comments", {}).get("thinned", {})
    return {name: own | {"simulated": thinned.get(name, own["simulated"])} for name, own in metrics["measures"].items()}


def earlier_days(window: Json) -> str:
    return counted(window["training_windows"], "earlier real " + ("day" if window["hours"] <= 24 else "period"))


def how_close(runs: Sequence[Json]) -> str:
    """One sentence."""
    window, actions = runs[0]["window"], [run["measures"]["actions"] for run in runs]
    on_average = f" on average over {len(runs)} runs" * (len(runs) > 1)
    written = f"agents wrote {fmean(own['simulated'] for own in actions):,.0f} posts and comments{on_average}"
    if window["real"]:
        is_whole = all(day["real"] for day in runs[0]["by_day"])
        hours = "those hours" if is_whole else f"the first {figure(window['hours'])} hours, where the real data ends,"
        estimated = "an estimated " * bool(runs[0].get("missing_comments", {}).get("corrected"))
        start = f"In {hours} {written} where real users wrote {estimated}{fmean(own['real'] for own in actions):,.0f}"
    else:
        start = f"There is no real data for those hours, so this is an untested forecast, in which {written}"
    return f"{start}{_within_range(runs)}."


def _within_range(runs: Sequence[Json]) -> str:
    """Counted in each run, since a mean over runs would lie within the range more easily than any run does."""
    window = runs[0]["window"]
    tested = [_inside(run, "simulated") for run in runs]
    if window["training_windows"] < 2 or not tested[0]:
        return "; there are too few earlier days to tell how large a gap is normal"
    if len(runs) > 1:
        share = fmean(inside for own in tested for inside in own.values())
        found, misses = f"{share:.0%} of the runs' measures lie", []
    else:
        found = f"{sum(tested[0].values())} of {len(tested[0])} measures lie"
        misses = [name.replace("_", " ") for name, inside in tested[0].items() if not inside]
    remarks = [f"outside it: {listed(misses)}"] * (0 < len(misses) <= _MISSES_NAMED)
    if real := [inside for name, inside in _inside(runs[0], "real").items() if name in tested[0]]:
        count = f"{fmean(real):.0%}" if len(runs) > 1 else f"{sum(real)} of {len(real)}"
        remarks.append(f"for the real hours it is {count}")
    return f", and {found} within the range of {earlier_days(window)}" + f" ({'; '.join(remarks)})" * bool(remarks)


def _inside(metrics: Json, side: str) -> dict[str, bool]:
    return {
        name: own["training"]["low"] <= own[side] <= own["training"]["high"]
        for name, own in comparable(metrics).items()
        if own[side] is not None and own["training"]
    }


def beside_the_real(runs: Sequence[Json], explained: bool = True) -> Iterator[Words]:
    """If `explained`, each measure has its meaning under its name."""
    first, window = runs[0], runs[0]["window"]
    if missing := first.get("missing_comments", {}):
        yield _missing_comments(missing)
    yield _table(runs, explained)
    if len(runs) > 1:
        yield f"A simulated value is the mean of {len(runs)} runs. In brackets are the lowest and the highest of them."
    if missing.get("thinned"):
        yield "* Weights cannot correct these, so here the simulation has lost as many comments as the data."
    if window["training_windows"]:
        yield (
            f"The last column goes from the lowest to the highest value of {earlier_days(window)}, over the same "
            "hours. It shows how much real life varies by itself. The model learned from those days, so lying within "
            "their range is the least that it should do."
        )
    if aucs := [run["text_auc"] for run in runs if run.get("text_auc")]:
        earlier = aucs[0]["training"] and f" For earlier real comments it gets {aucs[0]['training']['median']:.2f}."
        yield (
            "A classifier tells simulated from real comments with an AUC of "
            f"{fmean(auc['simulated'] for auc in aucs):.2f} (0.5 is chance, and 1 is always).{earlier or ''}"
        )
    if votes := first.get("votes"):
        yield _votes(votes)
    if errors := [run["per_user"] for run in runs if run["per_user"] and run["per_user"]["users"]]:
        users, error, divergence = (
            _mean(own[key] for own in errors) for key in ("users", "post_rate_mae", "js_divergence")
        )
        yield (
            f"For the {figure(users)} users who wrote both in the simulation and in reality, the share of posts in "
            f"what they wrote is off by {figure(error)} on average (Jensen-Shannon divergence {figure(divergence)})."
        )


def _table(runs: Sequence[Json], explained: bool) -> Table:
    window, thinned = runs[0]["window"], runs[0].get("missing_comments", {}).get("thinned", {})
    title = f"Simulated against real, in {figure(window['hours'])} hours" if window["real"] else "A forecast"
    table = new_table("Measure", "Simulated", "Real", earlier_days(window), title=title)
    rows = [
        comparable(run) | {f"{name}_distance": gap for name, gap in (run["distances"] or {}).items()} for run in runs
    ]
    for name, first in rows[0].items():
        if values := [own[name]["simulated"] for own in rows if own[name]["simulated"] is not None]:
            label = name.replace("_", " ") + " *" * (name in thinned)
            label += f"\n{MEASURES[name].in_words()}" if explained and name in MEASURES else ""
            spread = f"\n({figure(min(values))} to {figure(max(values))})" * (len(runs) > 1)
            span = first["training"] and f"{figure(first['training']['low'])} to {figure(first['training']['high'])}"
            real = _mean(own[name].get("real") for own in rows)
            table.add_row(label, figure(fmean(values)) + spread, figure(real), span or "-")
    return table


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _votes(votes: Json) -> str:
    assumed = ", ".join(f"{name} {value:g}" for name, value in votes["assumed"].items())
    reach = "Scores were used during the run, so all its results rest" if votes["seen"] else "The scores alone rest"
    return (
        f"Scores are compared as final ones, and were fitted on {votes['fitted_on']:,} items whose voting was over "
        f"before the cutoff. {reach} on assumed settings: {assumed}."
    )


def _missing_comments(missing: Json) -> str:
    found = (
        f"About {missing['share']:.1%} of the comments are missing ({missing['with_accounts']:.1%} with whole "
        f"accounts, the rest singly), since {missing['orphans']:,} before the cutoff reply to one that the data lacks."
    )
    if not missing["corrected"]:
        return f"{found} The paper's set-up does not correct for that, so the real volume and depth are too low."
    return (
        f"{found} The rates of visiting, answering and replying at depth are corrected for that. So are the real "
        "actions, shares and depths, which are therefore estimates."
    ) + " With over a third missing, the correction is untested." * (missing["share"] > _MOST_MISSING)
