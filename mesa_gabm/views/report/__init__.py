"""`report.html`: one page with no script, no link to anything outside it, and nothing of a real person's."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import Any

import pandas as pd

from mesa_gabm.views.blocks import Block, Json
from mesa_gabm.views.figures import Panel, as_png, colour_of_run, figure_of, kind_of, run_panels
from mesa_gabm.views.html import render
from mesa_gabm.views.methods import describe_methods
from mesa_gabm.views.reddit import plot_depths_by_condition
from mesa_gabm.views.report.anonymous import Aliases, anonymous_thread
from mesa_gabm.views.studies import plot_effects, plot_outcome
from mesa_gabm.views.style import palette
from mesa_gabm.views.summaries.calibration import summarise_calibration
from mesa_gabm.views.summaries.games import summarise_humans, summarise_paper
from mesa_gabm.views.summaries.reddit import summarise_reddit
from mesa_gabm.views.summaries.study import arm_name, summarise_effects, summarise_means
from mesa_gabm.views.threads import busiest_threads, byline, conversation, plot_thread

_THREADS = 3
_ITEMS_A_THREAD = 25
_OUTCOMES_DRAWN = 12
_REAL = "A real person (from the data, not shown)"
_CLOSENESS = "How close it came"


@dataclass(frozen=True)
class Picture:
    png: str
    panels: int


@dataclass(frozen=True)
class Thread:
    posts: Sequence[dict[str, Any]]
    left_out: int


def _pictures(*groups: Sequence[Panel]) -> list[Picture]:
    return [Picture(b64encode(as_png(figure_of(panels))).decode(), len(panels)) for panels in groups if panels]


def closeness(info: Json, metrics: Json, tables: Mapping[str, pd.DataFrame], quoting: bool = True) -> Iterator[Block]:
    """A run beside real behaviour. With `quoting` it may hold real text."""
    if info["parameters"].get("interventions"):
        yield "This run has interventions that the real people did not, so a gap from them need not be an error."
    match kind_of(metrics, tables):
        case "reddit":
            yield from summarise_reddit(metrics)
        case "games":
            yield from summarise_humans(metrics["humans"])
        case "calibration":
            yield from summarise_calibration(metrics, quoting)
        case _:
            yield "This model has no real data to compare with, besides the rates of its decisions."


def title_of(info: Json, metrics: Json, tables: Mapping[str, pd.DataFrame]) -> str:
    parameters = info["parameters"]
    subreddit = f"r/{parameters['subreddit']}" if parameters.get("subreddit") else "A subreddit"
    titles = {"reddit": f"{subreddit}, simulated", "calibration": f"{subreddit}: calibration", "games": "Games"}
    return titles.get(kind_of(metrics, tables), str(info["model"]))


def _threads(info: Json, tables: Mapping[str, pd.DataFrame], aliases: Aliases) -> Iterator[object]:
    chosen = {one: anonymous_thread(tables, one, aliases) for one in busiest_threads(tables["items"])[:_THREADS]}
    yield (
        "The busiest of those with a title. Real items are placeholders, and agents are numbered. [...] stands for "
        "words that an agent copied from what it read, or for its whole text where the run kept no prompt to check."
    )
    colour = colour_of_run(info)
    yield from _pictures([partial(plot_thread, items, thread, colour=colour) for thread, items in chosen.items()])
    for thread, items in chosen.items():
        rows = conversation(items, thread)
        # A real item's time would lead to it.
        shown = [row | {"byline": byline(row) if row["simulated"] else _REAL} for row in rows[:_ITEMS_A_THREAD]]
        yield Thread(shown, len(rows) - len(shown))


def _page(title: str, sections: Mapping[str, Iterable[object]]) -> str:
    filled = {heading: content for heading, blocks in sections.items() if (content := list(blocks))}
    return render("report.html", title=title, sections=filled)


def run_report(info: Json, metrics: Json, tables: Mapping[str, pd.DataFrame]) -> str:
    """The report of a run or a calibration, from the content of its folder."""
    kind, aliases = kind_of(metrics, tables), Aliases()
    info = aliases.within(info)
    sections: dict[str, Iterable[object]] = {
        _CLOSENESS: closeness(info, metrics, tables, quoting=False),
        "Figures": _pictures(*run_panels(info, metrics, tables)),
        "The games paper's analysis": summarise_paper(metrics["paper"]) if kind == "games" else (),
        "Sample threads": _threads(info, tables, aliases) if kind == "reddit" and len(tables["items"]) else (),
        "For a methods section": describe_methods(info, metrics),
    }
    return _page(title_of(info, metrics, tables), sections)


def study_report(
    info: Json,
    tables: Mapping[str, pd.DataFrame],
    outcomes: Sequence[str],
    first: tuple[str, Json, Json, Mapping[str, pd.DataFrame]] | None,
    metrics_by_arm: Mapping[str, Sequence[Json]],
) -> str:
    """The report of a study.

    Args:
        first: The folder, info, metrics and tables of its first finished run.
        metrics_by_arm: The metrics of every finished run.
    """
    aliases = Aliases()
    # A folder's name may hold a part of an id, which no pattern would find.
    names = {run["folder"]: f"{arm_name(run | run['cell'], info['grid'])}, seed {run['seed']}" for run in info["runs"]}
    info = aliases.within({**info, "runs": [run | {"folder": names[run["folder"]]} for run in info["runs"]]})
    first = first and (aliases.within(names[first[0]]), aliases.within(first[1]), first[2], first[3])
    metrics_by_arm = {aliases.within(arm): runs for arm, runs in metrics_by_arm.items()}
    summary, effects = aliases.within(tables["summary"]), aliases.within(tables["effects"])
    drawn = outcomes[:_OUTCOMES_DRAWN]
    is_reddit = first is not None and kind_of(*first[2:]) == "reddit"
    every = [metrics for runs in metrics_by_arm.values() for metrics in runs] if is_reddit else []
    means: list[Panel] = [partial(plot_outcome, summary, name, real=_real(every, name)) for name in drawn]
    by_condition = palette([*dict.fromkeys(run["condition"] for run in info["runs"]), "real"])
    colours = by_condition | {
        arm_name(run | run["cell"], info["grid"]): by_condition[run["condition"]] for run in info["runs"]
    }
    means += [partial(plot_depths_by_condition, _depths(metrics_by_arm), colours=colours)] if is_reddit else []
    differences = [partial(plot_effects, effects, name) for name in drawn if name in set(effects["outcome"])]
    failures = [f"{run['folder']} failed, and is left out: {run['error']}" for run in info["runs"] if run["error"]]
    seeds = sorted({run["seed"] for run in info["runs"]})
    design = (
        f"{len(info['runs'])} runs, with the seeds {', '.join(map(str, seeds))}. Intervals are Student's, over seeds."
    )
    lead = (
        [f"The first run: {first[0]}. Every run's folder has its own report.", *closeness(*first[1:], quoting=False)]
        if first
        else []
    )
    sections: dict[str, Iterable[object]] = {
        _CLOSENESS: [*failures, *lead],
        "Conditions": [*_pictures(means), *summarise_means(summary, outcomes)],
        "Effects": [*_pictures(differences), *summarise_effects(effects, outcomes)],
        "Sample threads": _threads(first[1], first[3], aliases)
        if first and is_reddit and len(first[3]["items"])
        else (),
        "For a methods section": [design, f"The tables are those of {first[0]}.", *describe_methods(*first[1:3])]
        if first
        else [],
    }
    return _page(info["title"], sections)


def _real(every: Sequence[Json], outcome: str) -> float | None:
    """The real value, if it is the same for all runs and covers all their hours."""
    values = {metrics["measures"].get(outcome, {}).get("real") for metrics in every}
    whole = all(day["real"] for metrics in every for day in metrics["by_day"])
    # Where comments are missing, some real values can be set only beside a run that has lost as many.
    comparable = not any(outcome in metrics.get("missing_comments", {}).get("thinned", {}) for metrics in every)
    return values.pop() if len(values) == 1 and whole and comparable else None


def _depths(metrics_by_arm: Mapping[str, Sequence[Json]]) -> dict[str, list[int]]:
    counts = {
        arm: list(map(sum, zip_longest(*(one["distributions"]["depth"]["simulated"] for one in runs), fillvalue=0)))
        for arm, runs in metrics_by_arm.items()
    }
    real = {tuple(one["distributions"]["depth"]["real"] or ()) for runs in metrics_by_arm.values() for one in runs}
    return counts | ({"real": list(real.pop())} if len(real) == 1 else {})
