"""From the form's answers to a run or a study, and to the command that repeats it."""

import shlex
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from mesa_gabm.app.forms import fields as forms
from mesa_gabm.app.forms.fields import Values, answers
from mesa_gabm.core import GenerativeModel
from mesa_gabm.core.settings import Budget
from mesa_gabm.errors import InputError
from mesa_gabm.games.settings import GameSettings
from mesa_gabm.reddit import RedditSettings
from mesa_gabm.runs.folders import expanded
from mesa_gabm.studies import Study
from mesa_gabm.studies.models import MODELS
from mesa_gabm.studies.references import resolved

_ARGUMENTS = ("data", "game")
_OPTIONS = ("cutoff", "hours", "selector", "players", "agents", "preset", "beta", "llm", "backend", "server")
_REDDIT_HEADLINE = ["actions", "users", "thread_size", "mean_depth"]


@dataclass(frozen=True)
class Recipe:
    """One run or, with a `design`, a study around it.

    Attributes:
        model: `reddit` or `games`.
        design: The keys of a study's file, besides its model and parameters.
        token_cap: It changes no result, so a run goes on under another.
    """

    model: str
    parameters: Mapping[str, Any]
    seed: int = 0
    design: Mapping[str, Any] | None = None
    token_cap: int | None = field(default=None, compare=False)

    def build(self) -> GenerativeModel:
        signals = {key: resolved(value, Path.cwd(), key) for key, value in self.parameters.items() if key == "signals"}
        return MODELS[self.model](**{**self.parameters, **signals}, rng=self.seed, token_cap=self.token_cap)

    def study_file(self) -> str:
        cap = {} if self.token_cap is None else {"token_cap": self.token_cap}
        return tomlkit.dumps({"model": self.model, **cap, **(self.design or {}), "parameters": dict(self.parameters)})

    def study(self, folder: Path) -> Study:
        """Read from the file's own text, so that the file is sure to repeat it."""
        return Study.check(tomllib.loads(self.study_file()) | {"folder": folder})

    def command(self) -> str:
        """The command for one run, less its `--out`."""
        words = ["mesa-gabm", self.model]
        for name, value in self.parameters.items():
            if name in _ARGUMENTS:
                words.insert(2, value)
            elif name == "engine":
                words += [word for key, own in value.items() for word in ("--engine", f"{key}={own}")]
            else:
                words += [f"--{name}", str(value)] if name in _OPTIONS else ["--set", f"{name}={value}"]
        cap = [] if self.token_cap is None else ["--token-cap", str(self.token_cap)]
        return shlex.join([*words, *cap, "--seed", str(self.seed)])


def recipe_of(mode: str, comparing: bool, values: Values) -> Recipe:
    parameters = answers(forms.world_fields(mode, values), values)
    parameters |= _without_prefixes(answers(forms.rule_fields(mode, values), values))
    if "data" in parameters:
        parameters["data"] = str(expanded(parameters["data"]).absolute())
    language = _language(answers(forms.language_fields(mode, values), values))
    cap = Budget.check({"token_cap": language.pop("token_cap", None)}).token_cap
    others = answers([*forms.other_fields(comparing), forms.SEEDS], values)
    parameters |= language | _further(mode, others.get("further", ""), values)
    model = "reddit" if mode == forms.REDDIT else "games"
    if model == "games":
        # Scoring real decisions would take longer than a round.
        parameters.setdefault("scored_decisions", "0")
    if not comparing:
        return Recipe(model, parameters, _whole(others.get("seed", ""), "The seed", 0), token_cap=cap)
    change = _without_prefixes(answers(forms.change_fields(mode, values), values))
    design = _intervention(change) if model == "reddit" else _new_rule(change, parameters)
    seeds = _whole(others.get("seeds", ""), "The number of pairs", 2)
    return Recipe(model, parameters, design={"seeds": seeds, **design}, token_cap=cap)


def _without_prefixes(given: Values) -> dict[str, Any]:
    return {name.rpartition(".")[2]: value for name, value in given.items()}


def _whole(text: str, what: str, least: int) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 20 and int(text) >= least):
        raise InputError(f"{what} must be a whole number from {least} upward, not {text!r}.")
    return int(text)


def _language(given: dict[str, Any]) -> dict[str, Any]:
    if "llm" not in given:
        raise InputError("Name a language model, or write none to go without one.")
    if given.get("beta") == "fit":
        del given["beta"]
    if given["llm"].startswith((".", "~")):
        given["llm"] = str(expanded(given["llm"]).absolute())
    if not (backend := forms.ENGINES.get(given.pop("backend", ""))):
        return given
    if "server" not in given:
        raise InputError("Give the server's address.")
    if forms.is_remote(given["server"]) and "allow_remote" not in given:
        raise InputError(
            "That server is not on this computer, and prompts hold real people's texts. "
            "If you may send those there, tick the box under its address."
        )
    engine = {name: given.pop(name) for name in ("key_variable", "allow_remote") if name in given}
    return given | {"backend": backend} | ({"engine": engine} if engine else {})


def _further(mode: str, text: str, values: Values) -> dict[str, str]:
    try:
        given = dict(word.split("=", 1) for word in shlex.split(text))
    except ValueError:
        raise InputError("Further settings take NAME=VALUE, with spaces between them and none within.") from None
    settings = RedditSettings if mode == forms.REDDIT else GameSettings
    asked = {"beta", *Budget.model_fields, *(one.name for one in forms.world_fields(mode, values))}
    known = [name for name in settings.model_fields if name not in asked]
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"{unknown[0]!r} is none of the further settings: {', '.join(known)}.")
    return given


def _design(title: str, condition: str, treatment: Values, **more: Any) -> dict[str, Any]:
    return {"title": title, **more, "conditions": {"control": {}, condition: treatment}}


def _intervention(given: dict[str, Any]) -> dict[str, Any]:
    title = given.pop("intervention")
    kind, _ = forms.INTERVENTIONS[title]
    if "texts" in given:
        given["texts"] = [given["texts"]]
    try:
        given["at"] = float(given.get("at", 0))
    except ValueError:
        raise InputError(f"Hours after the start must be a number, not {given['at']!r}.") from None
    return _design(title, kind, {"interventions": [{"kind": kind, **given}]}, headline=_REDDIT_HEADLINE)


def _new_rule(given: dict[str, Any], parameters: Values) -> dict[str, Any]:
    if (rule := given.pop("rule")) not in given:
        raise InputError(f"Give the new value of {rule}.")
    title = f"{parameters['game']} with " + " and ".join(f"{name} {value}" for name, value in given.items())
    return _design(title, "new-rule", given)
