"""`mesa-gabm reddit`."""

from typing import Annotated, Any

import networkx as nx
from rich.tree import Tree
from typer import Option

from mesa_gabm.backends import DEFAULT_LLM
from mesa_gabm.cli import options
from mesa_gabm.cli.display import console, excerpt, figure, new_table, progress_bar, show_usage
from mesa_gabm.reddit import RedditModel, RedditSettings
from mesa_gabm.reddit.importing import cautions
from mesa_gabm.reddit.times import as_text
from mesa_gabm.studies import RunFolder

_THREADS_SHOWN = 3
_ITEMS_A_THREAD = 6


def reddit(
    out: options.Out,
    data: options.Data = None,
    selector: Annotated[str | None, Option(help="puppeteered, autonomous, informed or bayesian (default).")] = None,
    beta: options.Beta = None,
    llm: options.Llm = DEFAULT_LLM,
    backend: options.Backend = None,
    server: options.Server = None,
    engine: options.Engine = None,
    assignments: options.Set = None,
    seed: options.Seed = 0,
    since: options.Since = None,
    cutoff: options.Cutoff = None,
    hours: Annotated[float | None, Option(help="How long to simulate. Default: 24.")] = None,
    subreddit: options.Subreddit = None,
    preset: Annotated[str | None, Option(help="paper, for the set-up of the Reddit paper.")] = None,
) -> None:
    """Simulate a subreddit from a cutoff onward, and compare it with what really happened."""
    parameters = options.parameters(
        assignments, beta=beta, since=since, cutoff=cutoff, hours=hours, subreddit=subreddit, preset=preset
    )
    RedditSettings.check(parameters)
    folder = RunFolder(out)
    with console.status("Reading the data and loading the model"):
        settings = options.engine_settings(engine)
        model = RedditModel(data or None, selector, llm, backend, settings, seed, server, **parameters)
        folder.attach(model)
    training = model.training
    source = excerpt(f"r/{training.subreddit}" if training.subreddit else "The subreddit", 40) + (
        "" if data else " (the synthetic sample)"
    )
    console.print(f"{source}: learning from {len(training.actions):,} actions since {as_text(training.since)}.")
    console.print(
        f"Left out: {figure(training.left_out['gap_days'])} days that look like missing data, and the "
        f"{training.left_out['not_by_people']:.0%} of items that are by bots or deleted accounts."
    )
    for caution in cautions(model.trace):
        console.print(caution)
    console.print(f"Cutoff: {as_text(training.cutoff)}. Simulating {model.settings.hours:g} hours.")
    with progress_bar("Simulating", model.settings.ticks, model.usage) as progress:
        while model.running:
            model.step()
            progress.advance(progress.task_ids[0])
    run = folder.save(model)
    if model.language:
        _show_threads(run.thread_graph())
    _show_metrics(run.metrics)
    show_usage(model.usage)
    console.print(f"Saved in {out}")


def _show_threads(graph: nx.DiGraph) -> None:
    """The start of the threads in which agents wrote most."""
    posts = [node for node, depth in graph.nodes(data="depth") if depth == 0]
    threads = [list(nx.dfs_preorder_nodes(graph, post)) for post in posts]
    threads.sort(key=lambda thread: -sum(graph.nodes[node]["simulated"] for node in thread))
    for thread in threads[:_THREADS_SHOWN]:
        branches: dict[str, Tree] = {}
        for node in thread[:_ITEMS_A_THREAD]:
            item = graph.nodes[node]
            text = excerpt(" | ".join(filter(None, [item["title"], item["text"]])), 280)
            label, style = (f"agent: {text}", "not dim") if item["simulated"] else (f"from the data: {text}", "dim")
            parent = branches.get(item["parent_id"])
            branches[node] = Tree(label, style=style) if parent is None else parent.add(label, style=style)
        console.print("", branches[thread[0]])


def _show_metrics(metrics: dict[str, Any]) -> None:
    window = metrics["window"]
    title = f"{window['hours']:.3g} hours beside the real ones" if window["real"] else "A forecast: no real window"
    table = new_table("Measure", "Simulated", "Real", f"{window['training_windows']} training windows", title=title)
    rows = metrics["measures"] | {f"{name}, distance": gap for name, gap in (metrics["distances"] or {}).items()}
    for name, values in rows.items():
        if values["simulated"] is not None:
            span = values["training"] and f"{figure(values['training']['low'])} to {figure(values['training']['high'])}"
            table.add_row(name.replace("_", " "), figure(values["simulated"]), figure(values.get("real")), span or "-")
    console.print("", table)
    if (errors := metrics["per_user"]) and errors["users"]:
        console.print(
            f"Post rates of the {errors['users']} users active on both sides: mean absolute error "
            f"{figure(errors['post_rate_mae'])}, Jensen-Shannon divergence {figure(errors['js_divergence'])}."
        )
