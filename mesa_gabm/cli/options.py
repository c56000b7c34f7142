"""Options that several commands share."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mesa_gabm.errors import InputError

if TYPE_CHECKING:
    from mesa_gabm.runs import RunFolder

Data = Annotated[list[Path] | None, Argument(help="Files and folders of Reddit data. Default: the synthetic sample.")]
Out = Annotated[Path, Option(help="The folder for the results. Repeat a command to continue it.")]
Llm = Annotated[str, Option(help="A hub name, a folder, a chat server's name for its model, or none.")]
Backend = Annotated[
    str | None,
    Option(
        help="transformers, vllm, llama.cpp, or openai for Ollama and other chat servers. Default: vLLM if it runs."
    ),
]
Server = Annotated[str | None, Option(metavar="URL", help="The server that runs the model.")]
Engine = Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="A setting of the engine, such as dtype.")]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any parameter of the model.")]
Beta = Annotated[str | None, Option(help="fit (default), or an assumed weight for the language model's opinion.")]
TokenCap = Annotated[
    int | None, Option(help="Stop before passing so many tokens in all. Repeat with a higher cap to go on.")
]
PromptPrice = Annotated[float | None, Option(help="The price of a million tokens in prompts, to report the cost.")]
WrittenPrice = Annotated[float | None, Option(help="The price of a million written tokens.")]
Seed = Annotated[int, Option(help="The seed of every random choice.")]
Subreddit = Annotated[str | None, Option(help="The subreddit to keep, where the data holds several.")]
Since = Annotated[str | None, Option(help="The start of training, in UTC. Default: the data's start.")]
Cutoff = Annotated[
    str | None, Option(help="The end of training, in UTC. Default: hold out the end of the last whole day.")
]


def pairs(assignments: list[str] | None, option: str) -> dict[str, str]:
    values = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not (key and equals):
            raise InputError(f"{option} takes KEY=VALUE, not {assignment!r}.")
        values[key.strip().replace("-", "_")] = value
    return values


def engine_settings(assignments: list[str] | None) -> dict[str, Any]:
    """Values are read as JSON where they are, so that numbers and booleans reach the engine as such."""
    return {key: json_or_text(value) for key, value in pairs(assignments, "--engine").items()}


def parameters(assignments: list[str] | None, **options: Any) -> dict[str, Any]:
    """The model's parameters, from `--set` and from those options of their own that were given."""
    values = pairs(assignments, "--set")
    given = {name: value for name, value in options.items() if value is not None}
    if twice := sorted(values.keys() & given.keys()):
        raise InputError(f"{twice[0]} is given both by its own option and by --set.")
    return values | given


def deciding(parameters: dict[str, Any], folder: "RunFolder", selectors: str | None) -> dict[str, Any]:
    """The parameters with their signals loaded, or else with the beta that a stored run had by default."""
    from mesa_gabm.studies.references import resolved

    if "signals" in parameters:
        return parameters | {"signals": resolved(parameters["signals"], Path.cwd(), "signals")}
    beta = folder.earlier_defaults().get("beta") if "bayesian" in (selectors or "bayesian") else None
    return parameters if beta is None else {"beta": beta} | parameters


def json_or_text(value: str) -> Any:
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
    except ValueError:
        return value
