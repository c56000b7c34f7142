"""`mesa-gabm calibration`."""

from typing import Annotated, Any

from typer import Option

from mesa_gabm.backends import DEFAULT_LLM
from mesa_gabm.cli import options
from mesa_gabm.cli.display import console, excerpt, figure, interval, new_table, progress_bar, show_usage
from mesa_gabm.core.language import is_null
from mesa_gabm.errors import InputError
from mesa_gabm.reddit import RedditModel, RedditSettings, read_trace
from mesa_gabm.reddit.held_out import held_out_period, require_real_data
from mesa_gabm.reddit.times import as_text
from mesa_gabm.studies import RunFolder
from mesa_gabm.studies.calibration import CASES, FEEDS, USERS, calibrate


def calibration(
    out: options.Out,
    data: options.Data = None,
    beta: Annotated[float | None, Option(help="The beta to report beside the best one. Default: 1.")] = None,
    llm: options.Llm = DEFAULT_LLM,
    backend: options.Backend = None,
    server: options.Server = None,
    engine: options.Engine = None,
    assignments: options.Set = None,
    seed: options.Seed = 0,
    since: options.Since = None,
    cutoff: Annotated[str | None, Option(help="The end of training, in UTC. Default: near the data's end.")] = None,
    hours: Annotated[
        float | None, Option(help="Held-out hours. Default: a quarter of the data, up to 14 days.")
    ] = None,
    subreddit: options.Subreddit = None,
    users: Annotated[int, Option(min=1, help="Users in the rate test.")] = USERS,
    feeds: Annotated[int, Option(min=1, help="Feeds that each of them sees.")] = FEEDS,
    cases: Annotated[
        int, Option(min=0, help="Real decisions of each kind, for validation and again for the test.")
    ] = CASES,
) -> None:
    """Test whether a model hits the rates and whether its reading of the context helps, and choose beta."""
    parameters = options.parameters(
        assignments, beta=beta, since=since, cutoff=cutoff, hours=hours, subreddit=subreddit
    )
    settings, folder = RedditSettings.check(parameters), RunFolder(out)
    if is_null(llm) or settings.preset == "paper":
        raise InputError(
            "Calibration tests a language model on the default preset, so it takes neither none nor paper."
        )
    with console.status("Reading the data and loading the model"):
        trace = read_trace(data or None, settings.subreddit, settings.keep_usernames)
        start, length = held_out_period(trace, settings.cutoff, settings.hours if "hours" in parameters else None)
        require_real_data(trace, start)
        parameters |= {"cutoff": start, "hours": length}
        model = RedditModel(
            trace, "bayesian", llm, backend, options.engine_settings(engine), seed, server, **parameters
        )
        folder.attach(model, command="calibration", users=users, feeds=feeds, cases=cases)
    console.print(f"Cutoff: {as_text(start)}. Testing on the {length:g} hours after it.")
    with progress_bar("Probing", None, model.usage) as bar:

        def progress(stage: str, done: int, total: int) -> None:
            bar.update(bar.task_ids[0], description=stage, completed=done, total=total)

        results = calibrate(model, users, feeds, cases, progress)
    results.save(folder, model)
    metrics = results.metrics()
    _show_rates(metrics["rate_test"])
    for name, found in (metrics["agency"] or {}).items():
        _show_agency(name, found, results.beta)
    if results.agency:
        console.print("", _advice(results.agency.choice.beta))
    show_usage(model.usage)
    console.print(f"Saved in {out}")


def _show_rates(test: dict[str, Any]) -> None:
    table = new_table(
        "Method", "Beta", "Mean probability", "Sampled rate", "p against informed", title="Rates: mean absolute error"
    )
    for row in test["errors"]:
        errors = (f"{row[column]:.3f}" for column in ("mae_expected", "mae_observed"))
        table.add_row(row["method"], figure(row["beta"]), *errors, figure(row["wilcoxon_observed"]))
    counted, solved = test["probes"]["counted"], test["probes"]["solved"]
    console.print("", table)
    console.print(
        f"{test['contexts']} draws alone give a sampled error of {test['noise_floor']:.3f}. "
        f"Probes that were not yet stored took {counted['computed_prompt_tokens']:,} computed tokens "
        f"counted, and {solved['computed_prompt_tokens']:,} solved. Solved offsets rest on "
        f"{solved['contexts']} contexts, {solved['own_contexts']} of them a user's own, with a standard "
        f"error of {solved['standard_error']:.2f} in log-odds."
    )


def _show_agency(name: str, found: dict[str, Any], beta: float) -> None:
    title = f"{name}: {found['cases']} real decisions of {found['users']} users"
    table = new_table("Selector", "Log loss (95%)", "Brier score (95%)", title=title)
    for selector, loss in found["log_loss"].items():
        label = selector.replace("bayesian", f"beta {beta:g}").replace("best", f"best beta, {found['best_beta']:g}")
        table.add_row(label.replace("_", ", "), interval(loss), interval(found["brier"][selector]))
    console.print("", table)
    tested, at = ("best", found["best_beta"]) if found["best_beta"] else ("bayesian", beta)
    gains = found["gains"][tested]
    console.print(
        ("Context helps. " if found["agency"] else "No evidence that context helps. ")
        + f"At beta {at:g} the gain in log loss is {interval(gains['over_puppeteered'])} over "
        f"puppeteered, and {interval(gains['over_shuffled'])} over a shuffled context. "
        f"At beta {beta:g} context moves choices by {found['mutual_information_bits']['mean']:.4f} bits."
    )
    for rewording, shifts in found["robustness"].items():
        console.print(
            f"Options {rewording}: probabilities move by {shifts['autonomous_shift']:.3f} autonomous and "
            f"{shifts['bayesian_shift']:.3f} Bayesian. Context moves them by {shifts['context_shift']:.3f}."
        )
    console.print("Moved most (metrics.json holds the prompts):")
    for moved in found["most_moved"]:
        last_seen = moved["prompt"].split("\n\n")[-2].splitlines()[-1]
        console.print(
            f"  {moved['options'][0]} {moved['target'][0]:.2f} -> {moved['probabilities'][0]:.2f}, "
            f"really {moved['choice']}. Last seen: {excerpt(last_seen, 110)}"
        )


def _advice(beta: float) -> str:
    if beta:
        return f"The best beta on the validation data is {beta:g}. Simulate with --beta {beta:g}."
    return (
        "The best beta is 0: on the validation data, this model's reading of the context adds nothing that "
        "stands out from noise. A small gain can hide in few decisions, so try more with --cases."
    )
