"""`mesa-gabm reddit`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from mesa_gabm.cli import options
from mesa_gabm.defaults import DEFAULT_LLM

if TYPE_CHECKING:
    import pandas as pd
    from rich.tree import Tree

_ITEMS_A_THREAD = 16


def reddit(
    out: options.Out,
    data: options.Data = None,
    selector: Annotated[str | None, Option(help="puppeteered, autonomous, informed or bayesian (default).")] = None,
    beta: options.Beta = None,
    llm: options.Llm = DEFAULT_LLM,
    writer: Annotated[str | None, Option(help="Another model, which writes the posts and comments.")] = None,
    backend: options.Backend = None,
    server: options.Server = None,
    engine: options.Engine = None,
    assignments: options.Set = None,
    token_cap: options.TokenCap = None,
    prompt_price: options.PromptPrice = None,
    written_price: options.WrittenPrice = None,
    seed: options.Seed = 0,
    since: options.Since = None,
    cutoff: options.Cutoff = None,
    hours: Annotated[float | None, Option(help="How long to simulate. Default: 24.")] = None,
    subreddit: options.Subreddit = None,
    preset: Annotated[str | None, Option(help="paper, for the set-up of the Reddit paper.")] = None,
) -> None:
    """Simulate a subreddit from a cutoff onward, and compare it with what really happened."""
    from mesa_gabm.cli.display import console, progress_bar, show, show_usage
    from mesa_gabm.reddit import RedditModel, RedditSettings
    from mesa_gabm.reddit.report.importing import cautions, describe_trace, readiness
    from mesa_gabm.reddit.report.summary import summarise_reddit
    from mesa_gabm.reddit.times import as_text
    from mesa_gabm.reporting.blocks import excerpt, figure, new_table
    from mesa_gabm.runs import RunFolder
    from mesa_gabm.runs.report import evidence

    parameters = options.parameters(
        assignments,
        beta=beta,
        since=since,
        cutoff=cutoff,
        hours=hours,
        subreddit=subreddit,
        preset=preset,
        writer=writer,
        token_cap=token_cap,
        prompt_price=prompt_price,
        written_price=written_price,
    )
    RedditSettings.check(parameters)
    folder = RunFolder(out)
    if not parameters.keys() & {"beta", "signals"}:
        selector = selector or folder.earlier_defaults().get("selector")
    parameters = options.deciding(parameters, folder, selector)
    with console.status("Reading the data and loading the model"):
        settings = options.engine_settings(engine)
        model = RedditModel(data or None, selector, llm, backend, settings, seed, server, **parameters)
        folder.attach(model)
    # No run folder holds them, and in a large community they take millions of rows.
    model.datacollector.agent_reporters.clear()
    training = model.training
    source = excerpt(f"r/{training.subreddit}" if training.subreddit else "The subreddit", 40) + (
        "" if data else " (the synthetic sample)"
    )
    facts = new_table("", "")
    for name, value in describe_trace(model.trace).items():
        facts.add_row(name, value if isinstance(value, str) else figure(value))
    show([facts, *cautions(model.trace), readiness(model.trace, training)])
    console.print(f"{source}: learning from {len(training.actions):,} actions since {as_text(training.since)}.")
    console.print(
        f"Left out: {figure(training.left_out['gap_days'])} days that look like missing data, and the "
        f"{training.left_out['not_by_people']:.0%} of items that are by bots or deleted accounts."
    )
    console.print(f"Cutoff: {as_text(training.cutoff)}. Simulating {model.settings.hours:g} hours.")
    with progress_bar("Simulating", model.settings.ticks, model.usage) as progress:
        model.run_model(lambda: progress.advance(progress.task_ids[0]))
    run = folder.save(model)
    if model.language:
        _show_threads(run.items)
    console.print()
    show(summarise_reddit(run.metrics))
    show(evidence(run))
    show_usage(model.usage, run.info["spent"])
    console.print(f"Saved in {out}. To read it, open {out / 'report.html'}")


def _show_threads(items: "pd.DataFrame") -> None:
    """In the threads where agents wrote most, their first items with the one that each replies to."""
    from mesa_gabm.cli.display import console
    from mesa_gabm.reddit.report.threads import conversation, sample_threads

    for thread in sample_threads(items):
        post, *comments = conversation(items, thread)
        written = [item for item in comments if item["simulated"]][:_ITEMS_A_THREAD]
        wanted = {item[key] for item in written for key in ("id", "parent_id")}
        branches = {thread: _branch(post)}
        for item in (item for item in comments if item["id"] in wanted):
            branches[item["id"]] = _branch(item)
            branches.get(item["parent_id"], branches[thread]).children.append(branches[item["id"]])
        console.print("", branches[thread])


def _branch(item: dict[str, Any]) -> "Tree":
    from rich.tree import Tree

    from mesa_gabm.reporting.blocks import excerpt

    text = excerpt(" | ".join(filter(None, [item["title"], item["text"]])), 280)
    if item["simulated"]:
        return Tree(f"agent: {text}", style="not dim")
    place = f", at depth {item['depth']}" if item["depth"] > 1 else ""
    return Tree(f"from the data{place}: {text}", style="dim")
