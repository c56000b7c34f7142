"""`mesa-gabm calibration`."""

from typing import Annotated

from typer import Option

from mesa_gabm.cli import options
from mesa_gabm.defaults import CASES, DEFAULT_LLM, FEEDS, USERS
from mesa_gabm.errors import InputError


def calibration(
    out: options.Out,
    data: options.Data = None,
    beta: Annotated[
        str | None, Option(help="fit (default), or the weight at which the paper's selector is tested in place of 1.")
    ] = None,
    llm: options.Llm = DEFAULT_LLM,
    backend: options.Backend = None,
    server: options.Server = None,
    engine: options.Engine = None,
    assignments: options.Set = None,
    token_cap: options.TokenCap = None,
    prompt_price: options.PromptPrice = None,
    written_price: options.WrittenPrice = None,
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
        int, Option(min=0, help="Held-out decisions of each kind that a language model reads in a test.")
    ] = CASES,
) -> None:
    """Test which signals predict real decisions, and whether a language model hits the rates."""
    from mesa_gabm.calibration.bench import require_scores_to_test
    from mesa_gabm.cli.display import console, progress_bar, show, show_usage
    from mesa_gabm.reddit import RedditModel, RedditSettings, read_trace
    from mesa_gabm.reddit.evaluation.held_out import held_out_period, require_real_data
    from mesa_gabm.reddit.report.calibration.summary import summarise_calibration
    from mesa_gabm.reddit.report.calibration.testing import calibrate
    from mesa_gabm.reddit.times import as_text
    from mesa_gabm.runs import RunFolder

    parameters = options.parameters(
        assignments,
        beta=beta,
        since=since,
        cutoff=cutoff,
        hours=hours,
        subreddit=subreddit,
        token_cap=token_cap,
        prompt_price=prompt_price,
        written_price=written_price,
    )
    settings, folder = RedditSettings.check(parameters), RunFolder(out)
    if settings.preset == "paper":
        raise InputError("Calibration tests the default preset, so it does not take paper.")
    with console.status("Reading the data and loading the model"):
        trace = read_trace(data or None, settings.subreddit, settings.keep_usernames)
        start, length = held_out_period(trace, settings.cutoff, settings.hours if "hours" in parameters else None)
        require_real_data(trace, start)
        parameters |= {"cutoff": start, "hours": length}
        model = RedditModel(
            trace, "bayesian", llm, backend, options.engine_settings(engine), seed, server, **parameters
        )
        require_scores_to_test(model)
        folder.attach(model, command="calibration", users=users, feeds=feeds, cases=cases)
    console.print(f"Cutoff: {as_text(start)}. Testing on the {length:g} hours after it.")
    with progress_bar("Finding real decisions", None, model.usage) as bar:

        def progress(stage: str, done: int, total: int) -> None:
            bar.update(bar.task_ids[0], description=stage, completed=done, total=total)

        results = calibrate(model, users, feeds, cases, progress)
    results.save(folder, model)
    show(summarise_calibration(results.metrics()))
    if model.language:
        show_usage(model.usage, folder.read_record(folder.path)["spent"])
    console.print(f"Saved in {out}, with the weights in weights.csv. To read it all, open {out / 'report.html'}")
