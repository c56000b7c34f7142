"""`mesa-gabm games` and `mesa-gabm compare`."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mesa_gabm.cli import options
from mesa_gabm.defaults import DEFAULT_LLM
from mesa_gabm.errors import InputError

_GAMES = "prisoners-dilemma, ultimatum, public-goods, beauty-contest, bargaining, matrix"
Columns = Annotated[
    list[str] | None, Option("--column", metavar="NAME=THEIRS", help="The human data's name for a column.")
]
App = Annotated[str | None, Option(help="The oTree app, z-Tree treatment or sheet to read, where a file has several.")]


def games(
    out: options.Out,
    game: Annotated[
        list[str] | None, Argument(help=f"Any of {_GAMES}, or FILE.py:CLASS. Default: the first five.")
    ] = None,
    players: Annotated[str | None, Option(help="Populations, with commas: human-like, llm-like or selectors.")] = None,
    agents: Annotated[
        int | None, Option(help="Players in a population. Default: 48, or 240 if none needs a model.")
    ] = None,
    selector: Annotated[str | None, Option(help="One population's selector, in place of --players.")] = None,
    beta: options.Beta = None,
    llm: options.Llm = DEFAULT_LLM,
    backend: options.Backend = None,
    server: options.Server = None,
    engine: options.Engine = None,
    assignments: options.Set = None,
    token_cap: options.TokenCap = None,
    prompt_price: options.PromptPrice = None,
    written_price: options.WrittenPrice = None,
    seed: options.Seed = 0,
    preset: Annotated[
        str | None, Option(help="paper (default), or humans for the shipped experiments' designs.")
    ] = None,
    calibrate_on: Annotated[
        Path | None, Option(help="Human play that gives the rates. Default: the shipped tables.")
    ] = None,
    humans: Annotated[Path | None, Option(help="Human play to compare with. Default: the shipped tables.")] = None,
    columns: Columns = None,
    app: App = None,
    personas: Annotated[Path | None, Option(help="A table of who the players are, with a row a person.")] = None,
) -> None:
    """Predict what people would do in a game, and compare the players with each other and with real people."""
    from mesa_gabm.cli.display import console, progress_bar, show, show_usage
    from mesa_gabm.games import GameModel
    from mesa_gabm.games.report.summary import summarise_run
    from mesa_gabm.games.settings import split_parameters
    from mesa_gabm.runs import RunFolder
    from mesa_gabm.runs.report import evidence
    from mesa_gabm.studies.references import resolved

    parameters = options.parameters(
        assignments,
        beta=beta,
        agents=agents,
        preset=preset,
        token_cap=token_cap,
        prompt_price=prompt_price,
        written_price=written_price,
    )
    chosen = resolved(game, Path.cwd(), "game")
    split_parameters(chosen, parameters)
    folder, settings, names = (RunFolder(out), options.engine_settings(engine), options.pairs(columns, "--column"))
    parameters = options.deciding(parameters, folder, players or selector)
    with console.status("Reading the data and loading the model"):
        model = GameModel(
            chosen,
            players,
            selector,
            llm,
            backend,
            settings,
            seed,
            calibrate_on,
            humans,
            names,
            app,
            server,
            personas=personas,
            **parameters,
        )
        folder.attach(model)
    with progress_bar("Rounds", None, model.usage) as progress:
        while model.running:
            model.step()
            progress.advance(progress.task_ids[0])
        progress.update(progress.task_ids[0], description="Scoring")
        run = folder.save(model)
    show(summarise_run(run))
    show(evidence(run))
    show_usage(model.usage, run.info["spent"])
    console.print(f"Saved in {out}. To read it, open {out / 'report.html'}")


def compare(
    run: Annotated[Path, Argument(metavar="DIR", help="The folder of a finished games run.")],
    humans: Annotated[Path, Option(help="Human play that the run never saw.")],
    game: Annotated[
        str | None, Option(help="The game that it belongs to, if the run has several, or FILE.py:CLASS.")
    ] = None,
    columns: Columns = None,
    app: App = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="The experiment's parameter, where it is not the run's."),
    ] = None,
) -> None:
    """Score a finished games run against new human data, refitting nothing."""
    from mesa_gabm import compare_run
    from mesa_gabm.cli.display import console, show
    from mesa_gabm.games.report.summary import summarise_comparison
    from mesa_gabm.games.settings import chosen_games
    from mesa_gabm.runs import RunFolder
    from mesa_gabm.studies.references import resolved

    design = options.pairs(assignments, "--set")
    chosen = resolved(game, Path.cwd(), "game")
    known = {key for one in chosen_games(chosen).values() for key in one.rules.model_fields}
    if unknown := [key for key in design if key not in known]:
        raise InputError(f"{unknown[0]!r} is no parameter of a game.")
    scores = compare_run(run, humans, chosen, options.pairs(columns, "--column"), app, **design)
    show(summarise_comparison(scores))
    content = json.dumps(scores, indent=2, allow_nan=False).encode()
    # Named by its content, so that no comparison replaces another.
    name = f"comparison-{sha256(content).hexdigest()[:8]}.json"
    with RunFolder(run).replacing(name) as file:
        file.write_bytes(content)
    console.print(f"Saved in {run / name}")
