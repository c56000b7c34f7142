"""How Reddit runs are saved and shown."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import networkx as nx

from mesa_gabm.reddit.data import thread_graph
from mesa_gabm.reddit.report import plots, wording
from mesa_gabm.reddit.report.anonymous import CLEARED, ItemAliases, cleared_texts
from mesa_gabm.reddit.report.summary import beside_the_real, data_of, how_close, subreddit_of
from mesa_gabm.reddit.report.threads import byline, conversation, plot_thread, sample_threads
from mesa_gabm.reddit.times import DAY, TICK
from mesa_gabm.reporting.blocks import Block, Conversation, Json, Message, figure
from mesa_gabm.reporting.figures import Panel, picture_of
from mesa_gabm.reporting.finding import Finding, Measure
from mesa_gabm.reporting.report import Sections
from mesa_gabm.runs import Anonymiser, Domain, Run
from mesa_gabm.runs.domain import rate_panels
from mesa_gabm.runs.finding import with_language
from mesa_gabm.runs.run import colour_of_run

_ITEMS_A_THREAD = 25
_REAL = "A real person (from the data, not shown)"


class RedditRun(Run):
    def thread_graph(self) -> nx.DiGraph:
        """`items` as a forest, with an edge from each item to each of its replies."""
        return thread_graph(self.items)


class RedditDomain(Domain):
    name = "reddit"
    run_type = RedditRun

    def extras(self, model: Any, run: Run) -> dict[str, Any]:
        """The folder has few of the real texts that agents could have read, so their own are checked now."""
        cleared = cleared_texts(run.items, model.training.items)
        return {CLEARED: cleared} if cleared else {}

    def cycle(self, model: Any) -> tuple[int, int]:
        return int(DAY // TICK), model.settings.ticks

    def recognises(self, run: Run) -> bool:
        return "measures" in run.metrics and "items" in run.tables

    def anonymiser(self) -> Anonymiser:
        return ItemAliases()

    def title(self, run: Run) -> str:
        return f"{subreddit_of(run.info)}, simulated"

    def finding(self, run: Run) -> Finding:
        return self.study_finding(run, [run.metrics])

    def study_finding(self, run: Run, controls: Sequence[Json]) -> Finding:
        parameters, hours = run.info["parameters"], sum(day["hours"] for day in run.metrics["by_day"])
        who = "the most active users of " * (parameters.get("preset") == "paper") + data_of(run.info)
        start = parameters["cutoff"][:16].replace("T", " ")
        simulated = (
            f"Agents that had learned from {who} up to {start} UTC simulated its next {figure(hours)} "
            f"hour{'s' * (hours != 1)}, {with_language(run)}{' and so without text' * (not run.info['engine'])}."
        )
        change = super().finding(run).change
        if (run.metrics.get("votes") or {}).get("seen"):
            change = f"{change.removesuffix('.')}, and the scores that they saw on assumed settings."
        return Finding(simulated, how_close(controls), change)

    def treatment(self, intervention: Json) -> str:
        return wording.treatment(intervention)

    def measure(self, outcome: str) -> Measure | None:
        return wording.MEASURES.get(outcome)

    def explain_decisions(self, names: Iterable[str]) -> Iterable[str]:
        return wording.explain_decisions(names)

    def closeness(self, run: Run) -> Iterable[Block]:
        return beside_the_real([run.metrics])

    def study_closeness(self, run: Run, controls: Sequence[Json]) -> Iterable[Block]:
        return beside_the_real(controls)

    def figures(self, run: Run) -> Mapping[str, Sequence[Panel]]:
        depths, activity, measures, days = (
            partial(plot, run.metrics, colour=colour_of_run(run))
            for plot in (plots.plot_depths, plots.plot_activity, plots.plot_measures, plots.plot_days)
        )
        is_long = len(run.metrics["by_day"]) > 2
        return {"figure-run": [activity, depths, *[days] * is_long, *rate_panels(run), measures]}

    def sections(self, run: Run) -> Sections:
        return {"Sample threads": _threads(run) if len(run.items) else ()}

    def real_value(self, outcome: str, metrics: Sequence[Json]) -> float | None:
        """The real value, if it is the same for all runs and covers all their hours."""
        values = {own["measures"].get(outcome, {}).get("real") for own in metrics}
        whole = all(day["real"] for own in metrics for day in own["by_day"])
        # Where comments are missing, some real values can be set only beside a run that has lost as many.
        comparable = not any(outcome in own.get("missing_comments", {}).get("thinned", {}) for own in metrics)
        return values.pop() if len(values) == 1 and whole and comparable else None

    def study_panels(self, metrics: Mapping[str, Sequence[Json]], colours: Mapping[str, str]) -> Sequence[Panel]:
        return [partial(plots.plot_depths_by_condition, _depths(metrics), colours=colours)]


def _threads(run: Run) -> Iterator[Block]:
    writes, threads = bool(run.info["engine"]), sample_threads(run.items)
    yield "The busiest of those with a title. Real items are placeholders, and agents are numbered. " + (
        "[...] stands for words that a real item has too, or for an agent's whole text where the folder holds no "
        "check of it."
        if writes
        else "Without a language model agents write no text, so only a text that you put in is shown."
    )
    yield picture_of([partial(plot_thread, run.items, thread, colour=colour_of_run(run)) for thread in threads[:1]])
    for thread in threads:
        rows = conversation(run.items, thread)
        with_words = [row for row in rows if writes or (row["simulated"] and (row["title"] or row["text"]))]
        if shown := list(map(_message, with_words[:_ITEMS_A_THREAD])):
            yield Conversation(shown, len(rows) - len(shown))


def _message(item: dict[str, Any]) -> Message:
    # A real item's time would lead to it.
    by = byline(item) if item["simulated"] else _REAL
    return Message(by, item["title"], item["text"] or "", item["depth"], item["simulated"])


def _depths(metrics_by_arm: Mapping[str, Sequence[Json]]) -> dict[str, list[int]]:
    counts = {
        arm: list(map(sum, zip_longest(*(one["distributions"]["depth"]["simulated"] for one in runs), fillvalue=0)))
        for arm, runs in metrics_by_arm.items()
    }
    real = {tuple(one["distributions"]["depth"]["real"] or ()) for runs in metrics_by_arm.values() for one in runs}
    return counts | ({"real": list(real.pop())} if len(real) == 1 else {})
