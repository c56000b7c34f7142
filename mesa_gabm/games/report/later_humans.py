"""Scoring a finished run against people who played later."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mesa_gabm.errors import InputError
from mesa_gabm.games.evaluation import against_humans
from mesa_gabm.games.humans import HumanData, comparison_with, read_humans
from mesa_gabm.games.rules import AnyGame
from mesa_gabm.games.settings import chosen_games
from mesa_gabm.runs import read_run


def compare_run(
    path: str | Path,
    humans: HumanData,
    game: AnyGame | None = None,
    columns: Mapping[str, str] | None = None,
    app: str | None = None,
    **design: Any,
) -> dict[str, Any]:
    """Score a finished run's plays against new human data. Nothing is refitted, and no model is loaded.

    Args:
        game: Which of the run's games the data belongs to, if there are several. A game of your own is
            always given, as its class or an object.
        **design: The experiment's parameters, where they are not the run's and the data does not give them.

    Returns:
        The game's name, and under it what `metrics.json` has under `humans`, but no log loss, which needs the
        language model.
    """
    run = read_run(path)
    played = run.info["parameters"].get("games", {})
    chosen = chosen_games(game or list(played)) if game or len(played) == 1 else {}
    if len(chosen) != 1 or not chosen.keys() <= played.keys():
        raise InputError(
            f"Name the one game that the data belongs to. {path} holds: {', '.join(played) or 'no games'}."
        )
    ((name, one),) = chosen.items()
    rules = one.rules.check(played[name])
    data = read_humans(humans, rules, columns, app, **design)
    calibration = run.metrics["humans"][name]["calibration"]
    experiments = comparison_with(data, rules, calibration, **design)
    scores = against_humans(rules, run.plays, run.baseline, experiments)
    return {name: scores | {"calibration": calibration, "reading": {data.source: data.notes}, "log_loss": {}}}
