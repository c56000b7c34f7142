"""What a methods section needs: parameters, versions and sources."""

from collections.abc import Iterator

from mesa_gabm.views.blocks import Block, Json, Table, new_table

_METHOD = (
    "Lazzaroni, R. M., Prattes, L. and Lasser, J. Calibrated but Autonomous: Inference-Time Bayesian Logit "
    "Correction for LLM Social Simulations. (The selectors, and the Reddit set-up.)"
)
_GAMES = (
    "Anonymous. Behavioral Fidelity of LLM-like Agents in Complex Decision-Making Environments. (The games' analysis.)"
)
_MESA = (
    "ter Hoeven, E. et al. (2025). Mesa 3: Agent-based modeling with Python in 2025. Journal of Open Source "
    "Software 10(107), 7668."
)


def _flat(values: Json, prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        if isinstance(value, list) and any(isinstance(part, dict) for part in value):
            value = {str(number): part for number, part in enumerate(value, start=1)}
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, str(value)


def _table(title: str, values: Json) -> Table:
    table = new_table("Name", "Value", title=title)
    table.rows += _flat(values)
    return table


def describe_methods(info: Json, metrics: Json) -> Iterator[Block]:
    parameters = dict(info["parameters"])
    if isinstance(players := parameters.get("players"), dict):
        parameters["players"] = {name: selector or "stylised" for name, selector in players.items()}
    yield _table("Parameters", {"model": info["model"], **parameters, **info.get("purpose", {})})
    engine = {"engine": info["engine"] or "none: the null model"}
    yield _table(
        "Versions", {"mesa-gabm": info["package"], **info["versions"], **engine, "data hash": info.get("data_hash")}
    )
    yield _table("Work done, and retries and truncations", info["usage"] | info["counts"])
    sources = new_table("Cite", title="Sources")
    games = metrics["humans"].values() if "paper" in metrics and "humans" in metrics else ()
    data = [
        own for game in games for own in (*game["calibration"].values(), *game["decisions"].values(), game["published"])
    ]
    human_data = dict.fromkeys(f"{own['source']}. (Human data.)" for own in data if own)
    for source in (f"mesa-gabm {info['package']}.", _METHOD, *[_GAMES] * bool(games), *human_data, _MESA):
        sources.add_row(source)
    yield sources
