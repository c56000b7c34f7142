"""Who a run's players are, and what their play rests on."""

from collections.abc import Iterator

from mesa_gabm.games.players.populations import BASELINE
from mesa_gabm.games.rules.mind import MINDS
from mesa_gabm.runs import Run

YARDSTICK = f"The {BASELINE} is a yardstick: players who only choose as often as other real people did."
_KINDS = {
    "human-like": "follow fixed formulas, with varied traits that imitate people",
    "llm-like": "follow fixed formulas, with uniform traits that imitate a language model",
    "Puppeteered": "draw each choice at its rate",
    "Bayesian": "start from the rates, and tilt them by what else is known to matter, such as the rules",
    "Autonomous": "choose as the language model would after reading the rules",
    "Informed": "choose as the language model would after reading the rules and the rates",
}


def kinds_of_player(run: Run) -> dict[str, str]:
    """By population, its selector's name or its stylised traits."""
    return {name: own["name"] if own else name for name, own in run.info["parameters"]["players"].items()}


def describe_players(run: Run) -> str:
    said = [
        f"The {name} players {_KINDS.get(kind, f'decide by the selector {kind}')}."
        for name, kind in kinds_of_player(run).items()
    ]
    games = run.metrics["humans"].values()
    if len(run.tables.get("baseline", ())) and any(game["decisions"] or game["published"] for game in games):
        said.append(YARDSTICK)
    if any(game["calibration"] for game in games):
        said.append("A choice's rate is how often real people made it in the same situation.")
        if {"Puppeteered", "Bayesian"} & {*kinds_of_player(run).values()}:
            said.append("Under those people's rules, players who go by the rates should come close by construction.")
    return " ".join(said)


def grounds(run: Run) -> Iterator[str]:
    """What the play rests on, as parts of a sentence."""
    kinds = set(kinds_of_player(run).values())
    fitted = [name for name, game in run.metrics.get("prediction", {}).items() if game["weights"]]
    if kinds & MINDS.keys():
        yield "fixed formulas that were assumed and not fitted to people"
    if kinds & {"Puppeteered", "Bayesian"}:
        rates = {name: bool(game["calibration"]) for name, game in run.metrics["humans"].items()}
        if any(rates.values()):
            yield "how often real people made each choice"
        if any(not real and ("Puppeteered" in kinds or name not in fitted) for name, real in rates.items()):
            yield "rates that come from no human data"
    if fitted:
        yield "responses to the rules that were fitted on real experiments"
    if kinds & {"Autonomous", "Informed"}:
        yield "a language model's own choices"
    signals = {(one["signal"], one["status"]) for own in run.info.get("evidence", {}).values() for one in own}
    for signal, status in sorted(signals):
        if status == "assumed" or (status == "fitted" and signal != "Features"):
            what = "a language model's opinion" if signal == "Opinion" else f"the signal {signal}"
            yield f"{what} at {'a fitted' if status == 'fitted' else 'an assumed'} weight"
    if "Bayesian" in kinds and run.info["engine"] and "evidence" not in run.info:
        yield "a language model's opinion at an assumed weight"
    yield from (f"the selector {kind}" for kind in sorted(kinds - _KINDS.keys()))
