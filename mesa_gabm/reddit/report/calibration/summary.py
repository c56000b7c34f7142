"""A calibration in words: the signal test, then the rate test and the agency test."""

from collections.abc import Iterator

from mesa_gabm.reddit.report.calibration.signals import summarise_signals, uses_a_signal
from mesa_gabm.reporting.blocks import Heading, Json, Words, excerpt, figure, interval, new_table


def summarise_calibration(metrics: Json) -> Iterator[Words]:
    """With the real text that moved decisions most, unless the metrics have been rid of it."""
    yield from summarise_signals(metrics.get("signal_test", {}))
    yield from metrics.get("notes", ())
    if metrics["rate_test"]:
        yield Heading("The language model's opinion alone, as in the paper")
        yield from _rates(metrics["rate_test"])
    if metrics["agency"]:
        yield (
            "Log loss and the Brier score measure how badly real choices were predicted, so lower is better. "
            "Puppeteered agents know only the rates. A shuffled context is that of another decision."
        )
    for name, found in (metrics["agency"] or {}).items():
        yield from _agency(name, found, metrics["beta"])
        yield from _most_moved(found) if "most_moved" in found else ()
    if metrics["agency"]:
        yield _best_beta(metrics["best_beta"])
    if "signal_test" in metrics:
        yield _advice(metrics["signal_test"], bool(metrics["rate_test"]))


def _rates(test: Json) -> Iterator[Words]:
    table = new_table(
        "Method", "Beta", "Mean probability", "Sampled rate", "p against informed", title="Rates: mean absolute error"
    )
    for row in test["errors"]:
        errors = (f"{row[column]:.3f}" for column in ("mae_expected", "mae_observed"))
        table.add_row(row["method"], figure(row["beta"]), *errors, figure(row["wilcoxon_observed"]))
    counted, solved = test["probes"]["counted"], test["probes"]["solved"]
    yield table
    yield (
        "An error is the mean gap between an agent's share of posts and its user's real one. Autonomous agents leave "
        "the choice to the language model, and informed ones are told the rate. Counted and solved are two ways of "
        "correcting the model toward the rate, where beta is the weight that its opinion keeps."
    )
    yield (
        f"{test['contexts']} draws alone give a sampled error of {test['noise_floor']:.3f}. "
        f"Probes that were not yet stored took {counted['computed_prompt_tokens']:,} computed tokens "
        f"counted, and {solved['computed_prompt_tokens']:,} solved. Solved offsets rest on "
        f"{solved['contexts']} contexts, {solved['own_contexts']} of them a user's own, with a standard "
        f"error of {solved['standard_error']:.2f} in log-odds."
    )


def _agency(name: str, found: Json, beta: float) -> Iterator[Words]:
    title = f"{name}: {found['cases']} real decisions of {found['users']} users"
    table = new_table("Selector", "Log loss (95%)", "Brier score (95%)", title=title)
    for selector, loss in found["log_loss"].items():
        label = selector.replace("bayesian", f"beta {beta:g}").replace("best", f"best beta, {found['best_beta']:g}")
        table.add_row(label.replace("_", ", "), interval(loss), interval(found["brier"][selector]))
    yield table
    tested, at = ("best", found["best_beta"]) if found["best_beta"] else ("bayesian", beta)
    gains = found["gains"][tested]
    yield (
        ("Its opinion helps. " if found["agency"] else "No evidence that its opinion helps. ")
        + f"At beta {at:g} the gain in log loss is {interval(gains['over_puppeteered'])} over "
        f"puppeteered, and {interval(gains['over_shuffled'])} over a shuffled context. "
        f"At beta {beta:g} context moves choices by {found['mutual_information_bits']['mean']:.4f} bits."
    )
    for rewording, shifts in found["robustness"].items():
        yield (
            f"Options {rewording}: probabilities move by {shifts['autonomous_shift']:.3f} autonomous and "
            f"{shifts['bayesian_shift']:.3f} Bayesian. Context moves them by {shifts['context_shift']:.3f}."
        )


def _most_moved(found: Json) -> Iterator[Words]:
    yield "Moved most (metrics.json holds the prompts):"
    for moved in found["most_moved"]:
        last_seen = moved["prompt"].split("\n\n")[-2].splitlines()[-1]
        yield (
            f"  {moved['options'][0]} {moved['target'][0]:.2f} -> {moved['probabilities'][0]:.2f}, "
            f"really {moved['choice']}. Last seen: {excerpt(last_seen, 110)}"
        )


def _best_beta(beta: float) -> str:
    if beta:
        return f"The best beta on the validation data is {beta:g}. --beta {beta:g} runs that opinion alone."
    return (
        "The best beta is 0: on the validation data, this model's reading of the context adds nothing that "
        "stands out from noise. A small gain can hide in few decisions, so try more with --cases."
    )


def _advice(findings: Json, has_language: bool) -> str:
    if worse := [name for name, found in findings.items() if found["gain"] and (found["gain"]["high"] or 0) < 0]:
        return (
            f"The signals did worse than the rates on {', '.join(worse)}. Leave some out with --set signals=..., "
            "or simulate with --selector puppeteered."
        )
    if not any(map(uses_a_signal, findings.values())):
        return "No signal is in use, so a simulation's choices follow the rates. More training data may show one."
    advice = "A simulation with the same signals and cutoff fits these weights by itself, so it needs no --beta."
    return advice if has_language else f"{advice} With --llm none it writes no text, and so goes without Meaning."
