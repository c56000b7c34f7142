"""The sentences of a finding that hold for any model's run."""

from collections.abc import Iterable

import numpy as np

from mesa_gabm.reporting.blocks import Json
from mesa_gabm.reporting.finding import listed
from mesa_gabm.runs.run import Run

NO_REAL_DATA = (
    "The report has no real data to set it beside, so it cannot say how close the model comes to real people."
)
SEE_BELOW = "How close it came to real people is told below, in the model's own terms."


def what_ran(run: Run) -> str:
    return f"The model {run.info['model']} was simulated {with_language(run)}."


def with_language(run: Run) -> str:
    engine = run.info["engine"]
    return f"with the language model {engine.get('model', 'given')}" if engine else "without a language model"


def treatments_of(parameters: Json) -> list[Json]:
    """A survey is listed with the interventions, and changes nothing."""
    return [one for one in parameters.get("interventions") or () if one["kind"] != "survey"]


def what_changed(run: Run, treatments: Iterable[str] = ()) -> str:
    """`treatments` are the run's interventions in words, if they are to be named."""
    if treatments_of(run.info["parameters"]):
        what = listed(treatments) or "something is changed from outside"
        change = f"In this run {what}, but with no control beside it the effect cannot be told"
    else:
        change = "One run alone says nothing about effects, which take a study with a control"
    return f"{change}; the agents' choices rest on {basis}." if (basis := _basis(run)) else f"{change}."


def weights_in_words(fitted: str, assumed: str) -> list[str]:
    """From the names of the signals that have such weights."""
    kinds = {f"weights fitted to real decisions ({fitted})": fitted, f"mere assumptions ({assumed})": assumed}
    return [words for words, names in kinds.items() if names]


def _basis(run: Run) -> str:
    """Empty where the run's tables cannot tell."""
    if "decisions" not in run.tables or run.decisions.empty:
        return ""
    if (
        run.info["parameters"].get("selector", {}).get("name") == "Autonomous"
        and "players" not in run.info["parameters"]
    ):
        return "the language model alone, unchecked by real rates"
    rated = run.decisions[run.decisions["target"].notna()]
    unrated = ["the language model where a decision has no rates"] * bool(
        run.info["engine"] and len(rated) < len(run.decisions)
    )
    if "signals" in run.tables and "status" in run.signals:
        names = {status: ", ".join(own.unique()) for status, own in run.signals.groupby("status")["signal"]}
        if weights := weights_in_words(names.get("fitted", ""), names.get("assumed", "")):
            return listed(["their usual rates", *weights, *unrated])
    chances, rates = (np.concatenate([[], *rated[name]]) for name in ("probabilities", "target"))
    if len(rated) and chances.shape == rates.shape and np.allclose(chances, rates):
        return listed(["their usual rates" + " alone" * (not unrated), *unrated])
    return ""
