"""A calibration in three sentences."""

import math

from mesa_gabm.reddit.report.calibration.signals import uses_a_signal
from mesa_gabm.reddit.report.summary import data_of
from mesa_gabm.reporting.blocks import Json, figure
from mesa_gabm.reporting.finding import Finding, counted, listed
from mesa_gabm.runs import Run
from mesa_gabm.runs.finding import weights_in_words, with_language


def calibration_finding(run: Run) -> Finding:
    parameters, tests = run.info["parameters"], run.metrics.get("signal_test", {})
    cases = sum(found["cases"] for found in (tests or run.metrics["agency"] or {}).values())
    tested = (
        f"Nothing was simulated: agents that had learned from {data_of(run.info)} up to "
        f"{parameters['cutoff'][:10]} were asked, {with_language(run)}, to predict {counted(cases, 'real decision')} "
        f"of the {figure(parameters['hours'])} hours that followed."
    )
    names = [
        ", ".join(
            dict.fromkeys(one["signal"] for own in tests.values() for one in own["steps"] if one["status"] == status)
        )
        for status in ("fitted", "assumed")
    ]
    basis = listed(["the usual rates", *weights_in_words(*names)])
    rests = f"; a simulation with these settings would rest on {basis}" * bool(tests)
    change = f"This tests prediction, and says nothing about the effect of a change{rests}."
    return Finding(tested, _predictions(tests) if tests else _opinion(run.metrics["agency"] or {}), change)


def _predictions(tests: Json) -> str:
    if not any(map(uses_a_signal, tests.values())):
        return "No signal from their situation proved useful, so they predicted no better than people's usual rates do."
    verdicts: dict[str, list[str]] = {}
    for name, found in tests.items():
        gain, label = found["gain"], f"“{name}”"
        if not found["cases"]:
            verdict = "had nothing to be tested on in"
        elif not uses_a_signal(found):
            verdict = "had no signal to go by in"
        elif gain["low"] is None or gain["low"] <= 0 <= gain["high"]:
            verdict = "did not do clearly better in"
        else:
            verdict = "did better in" if gain["low"] > 0 else "did worse in"
            label += f" ({math.expm1(gain['mean']):+.1%})"
        verdicts.setdefault(verdict, []).append(label)
    clauses = ", and ".join(f"{verdict} {listed(names)}" for verdict, names in sorted(verdicts.items()))
    is_clear = verdicts.keys() & {"did better in", "did worse in"}
    percent = "; a percentage is the typical change in the probability given to the real choice" * bool(is_clear)
    return f"By kind of decision, and beside agents that know only people's usual rates, they {clauses}{percent}."


def _opinion(agency: Json) -> str:
    """An early release tested the language model's opinion alone."""
    if not agency:
        return "No real decision was tested, only whether agents keep to given rates."
    if helped := [f"“{name}”" for name, found in agency.items() if found["agency"]]:
        return f"The language model's opinion predicted them better than people's usual rates in {listed(helped)}."
    return "The language model's opinion did not predict them clearly better than people's usual rates."
