"""The signal test in words and tables."""

from collections.abc import Iterator

import pandas as pd

from mesa_gabm.core.tables import rows_of
from mesa_gabm.reporting.blocks import Json, Table, Words, interval, new_table


def uses_a_signal(found: Json) -> bool:
    return any(step["status"] in ("fitted", "assumed") for step in found["steps"])


def summarise_signals(findings: Json) -> Iterator[Words]:
    """The verdict on each decision comes first."""
    for name, found in findings.items():
        yield f"{name}: {_verdict(found)}"
    if tested := {name: found for name, found in findings.items() if found["cases"]}:
        yield from (_gains(name, found) for name, found in tested.items())
        yield (
            "Log loss is the surprise at a real choice, in nats. A gain is its fall from that of the rates, with the "
            "signals down to that row together. The signals were fitted before the cutoff and tested after it."
        )
        yield from _reasons(tested)
        yield _shares(tested)
        yield "Each row is a decision's first option. The signals keep the rates if its first two numbers are close."


def _verdict(found: Json) -> str:
    used = [step for step in found["steps"] if step["status"] in ("fitted", "assumed")]
    if not found["cases"]:
        return "the held-out hours have no such real decision to test on."
    if not used:
        return "no signal is in use, so agents follow the rates."
    gain, tested = found["gain"], f"{found['cases']:,} real decisions"
    names = " and ".join(step["signal"] + " (assumed)" * (step["status"] == "assumed") for step in used)
    if gain["low"] is None:
        return f"the {tested} are all by one user, which is too few to judge {names}."
    how = "better than" if gain["low"] > 0 else "worse than" if gain["high"] < 0 else "not clearly better than"
    partly = (
        f" {step['signal']} was read on only {step['cases']:,} of them (--cases)."
        for step in used
        if step["cases"] < found["cases"]
    )
    return f"with {names}, agents predict {tested} {how} the rates. The gain is {interval(gain)} nats.{''.join(partly)}"


def _gains(name: str, found: Json) -> Table:
    title = f"Held-out gains on {name}, where the rates' log loss is {found['log_loss']['puppeteered']['mean']:.3f}"
    table = new_table("Signal", "Status", "Cases", "Gain so far (95%)", "What it adds (95%)", title=title)
    for step in found["steps"]:
        gains = (interval(step[kind]) if step[kind] else "-" for kind in ("gain", "added"))
        table.add_row(step["signal"], step["status"], f"{step['cases']:,}" if step["cases"] else "-", *gains)
    return table


def _reasons(findings: Json) -> Iterator[str]:
    decisions: dict[tuple[str, str, str], list[str]] = {}
    for name, found in findings.items():
        for step in found["steps"]:
            if step["note"]:
                decisions.setdefault((step["signal"], step["status"], step["note"]), []).append(name)
    for (signal, status, note), names in decisions.items():
        yield f"{signal} is {status} in {', '.join(names)}. {note}"


def _shares(findings: Json) -> Table:
    table = new_table(
        "Decision", "Option", "Mean probability", "Mean rate", "Real share", title="Do the signals keep the rates?"
    )
    for name, found in findings.items():
        option, shares = next(iter(found["shares"].items()))
        table.add_row(name, option, *(f"{shares[kind]:.3f}" for kind in ("probability", "rate", "real")))
    return table


def summarise_weights(weights: pd.DataFrame) -> Iterator[Words]:
    yield (
        "A weight is the change in an option's log-odds for one unit of the number. An embedding has many numbers, "
        "so its row gives the standard deviation of what they add together. Weights are associations, not causes."
    )
    for name, own in weights.groupby("decision", sort=False):
        table = new_table("Signal", "Number", "Status", "Weight (95%)", title=str(name))
        for row in rows_of(own):
            table.add_row(row["signal"], row["number"], row["status"], interval(row | {"mean": row["weight"]}))
        yield table
