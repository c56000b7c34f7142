"""A study's design: which runs it has, and how each one's model is built."""

import json
import math
import re
import tomllib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from inspect import signature
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from mesa_gabm.core import GenerativeModel
from mesa_gabm.core.settings import Budget, Settings
from mesa_gabm.errors import InputError, UnusedSetting
from mesa_gabm.runs.recording import described
from mesa_gabm.studies.inference.intervals import MOST_SEEDS
from mesa_gabm.studies.inference.precision import checked
from mesa_gabm.studies.models import DECIDERS, MODELS
from mesa_gabm.studies.nested import flattened, root, with_value
from mesa_gabm.studies.references import is_reference, load, resolved

_COLUMNS = {"condition", "control", "outcome", "value", "runs", "pairs", "mean", "effect", "low", "high", "note"}
_COLUMNS |= {"rests_on"}
_MOST_RUNS = 100_000
_DECIDERS = {*DECIDERS, *Settings.model_fields}
# The kinds of intervention that keep a field out of sight, such as usernames.
_CONFIDENTIAL = {
    kind.kind: kind
    for model in MODELS.values()
    for kind in model.intervention_kinds
    if not all(field.repr for field in kind.model_fields.values())
}
_SECRET = {name for kind in _CONFIDENTIAL.values() for name, field in kind.model_fields.items() if not field.repr}
_Bound = Annotated[float, Field(allow_inf_nan=True)]
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][\w.,=+ -]{0,79}(?<![. ])", re.ASCII)


@dataclass(frozen=True)
class PlannedRun:
    """One condition, at one cell of the grid, with one seed. `labels` are the cell's values in a table."""

    condition: str
    cell: dict[str, Any]
    labels: dict[str, str | float | bool]
    seed: int

    @property
    def arm(self) -> str:
        return ", ".join([self.condition, *(f"{key}={label}" for key, label in self.labels.items())])

    @property
    def folder(self) -> str:
        """Its place in the study's folder, under a name that every file system takes."""
        name = self.arm.replace(", ", ",")
        if not _PLAIN_NAME.fullmatch(name):
            name = re.sub(r"[^\w.,=-]+", "_", name, flags=re.ASCII)[:64] + "-" + sha256(name.encode()).hexdigest()[:8]
        return f"runs/{name}/seed-{self.seed}"


def _count_as_seeds(seeds: object) -> object:
    if not isinstance(seeds, int | float | range) or isinstance(seeds, bool):
        return seeds
    count = len(seeds) if isinstance(seeds, range) else seeds
    if count > MOST_SEEDS or count % 1:
        raise ValueError(f"a study takes a whole number of seeds, up to {MOST_SEEDS:,}")
    return seeds if isinstance(seeds, range) else list(range(1, int(count) + 1))


def _seed(seed: object) -> object:
    if isinstance(seed, bool):
        raise ValueError("a seed is a whole number")
    return seed


def _one_as_list(names: object) -> object:
    return [names] if isinstance(names, str) else names


class Study(Budget):
    """Every condition runs at every cell of the grid with every seed. docs/topics/studies.md explains the fields.

    Attributes:
        folder: Where relative paths start.
    """

    model: str | type[GenerativeModel]
    title: str = "Study"
    seeds: Annotated[
        list[Annotated[int, BeforeValidator(_seed), Field(ge=0)]],
        Field(min_length=1, max_length=MOST_SEEDS),
        BeforeValidator(_count_as_seeds),
    ]
    steps: int | None = Field(None, ge=1, le=10_000_000)
    parameters: dict[str, Any] = Field({})
    grid: Annotated[dict[str, Annotated[list[Any], Field(min_length=1)]], BeforeValidator(flattened)] = Field({})
    conditions: dict[str, dict[str, Any]] = Field({"all": {}}, min_length=1)
    control: Annotated[list[str], BeforeValidator(_one_as_list)] = Field([])
    probes: Literal["control", "own"] = "control"
    outcomes: dict[str, Any] = Field({})
    ranges: dict[str, tuple[_Bound, _Bound]] = Field({})
    headline: list[str] = Field([])
    precision: Annotated[float | dict[str, float], BeforeValidator(checked)] = Field({})
    ray: dict[Literal["num_cpus", "num_gpus"], Annotated[float, Field(ge=0)]] = Field({})
    folder: Path = Field(default_factory=Path.cwd)

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if isinstance(self.model, str) and self.model not in MODELS and not is_reference(self.model):
            raise ValueError(f"The model must be {', '.join(MODELS)} or FILE.py:CLASS, not {self.model!r}")
        if self.steps is None and self.model not in (*MODELS, *MODELS.values()):
            raise ValueError("A model of your own needs steps: the most that a run may take")
        if odd := [name for name in self.conditions if not _PLAIN_NAME.fullmatch(name)]:
            raise ValueError(f"A condition names a folder, so it takes letters, digits and _ - . only, not {odd[0]!r}")
        if unknown := [name for name in self.control if name not in self.conditions]:
            raise ValueError(f"The control {unknown[0]!r} is none of the conditions: {', '.join(self.conditions)}")
        fixed = {key for own in (self.parameters, *self.conditions.values()) for key in own}
        if twice := sorted(fixed & self.grid.keys()):
            raise ValueError(f"{twice[0]} is in the grid, and is also given a single value")
        if taken := sorted(self.grid.keys() & _COLUMNS):
            raise ValueError(f"The results have a column {taken[0]!r} of their own, so vary that in conditions")
        if {"rng", "seed", "seeds"} & (fixed | self.grid.keys()):
            raise ValueError("Give the seeds as seeds, above the first [table]")
        if misplaced := sorted(Budget.model_fields.keys() & (fixed | self.grid.keys())):
            option = "--" + misplaced[0].replace("_", "-")
            raise ValueError(
                f"{misplaced[0]} is for the whole study, so give it as {option} or above the first [table]"
            )
        if (count := math.prod(map(len, [self.seeds, self.conditions, *self.grid.values()]))) > _MOST_RUNS:
            raise ValueError(f"The study has {count:,} runs, and the limit is {_MOST_RUNS:,}")
        if odd := [name for name, (low, high) in self.ranges.items() if not low < high]:
            raise ValueError(f"The range of {odd[0]} must go from its least value to its greatest")
        folders = [run.folder.lower() for run in self.runs]
        if len(set(folders)) < len(folders):
            raise ValueError("A seed, a condition or a value in the grid is there twice")
        arms = [self.arguments(run) for run in self.runs if run.seed == self.seeds[0]]
        for key in sorted(key for key in fixed | self.grid.keys() if "." in key):
            if not any(with_value(arguments, key.split("."), None) for arguments in arms):
                raise ValueError(f"{key} sets a value in the table {key.rpartition('.')[0]}, which no condition has")
        return self

    @property
    def runs(self) -> list[PlannedRun]:
        """By seed, so that the runs which have most in common lie together."""
        cells = [dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())]
        labels = [
            dict(zip(self.grid, values, strict=True))
            for values in product(*map(_labels, self.grid, self.grid.values()))
        ]
        return [
            PlannedRun(name, cell, own, seed)
            for seed in self.seeds
            for cell, own in zip(cells, labels, strict=True)
            for name in self.conditions
        ]

    @property
    def controls(self) -> list[str]:
        return self.control or [name for name in self.conditions if name == "control"]

    def with_parameters(self, **parameters: Any) -> Self:
        """The same study with other values under `parameters`."""
        if set_apart := sorted(parameters.keys() & {key for own in self.conditions.values() for key in own}):
            raise InputError(f"{set_apart[0]} is set by a condition, so change it in the study's file.")
        return self.check(dict(self) | {"parameters": self.parameters | parameters})

    def build(self, run: PlannedRun) -> GenerativeModel:
        """A run's model, checked. Its engine has yet to load."""
        model = self._model(self.arguments(run), run.seed)
        if self.steps is not None and any(steps >= self.steps for steps in model.timeline.check().values()):
            raise InputError(f"An intervention comes after the study's {self.steps} steps.")
        if (untreated := self._untreated(run)) is not None:
            model.take_probes_from(partial(self._model, untreated, run.seed))
        return model

    def _untreated(self, run: PlannedRun) -> dict[str, Any] | None:
        """The arguments of the control, with this run's deciders. None if its probes could not differ."""
        if self.probes == "own" or not self.controls:
            return None
        own, control = self.arguments(run), self.arguments(replace(run, condition=self.controls[0]))
        settings = set(map(root, self.conditions[run.condition] | self.conditions[self.controls[0]]))
        if run.condition == self.controls[0] or settings <= {*_DECIDERS, "interventions"}:
            return None
        deciders = {name: value for name, value in own.items() if name in _DECIDERS}
        return {name: value for name, value in control.items() if name not in {*_DECIDERS, "interventions"}} | deciders

    def calibration_of(self, run: PlannedRun) -> str:
        """The same for runs that calibrate on the same model, whatever their interventions."""
        arguments = self._untreated(run) or self.arguments(run)
        return repr([(name, arguments[name]) for name in sorted(arguments.keys() - {"interventions"})])

    def model_class(self) -> type[GenerativeModel]:
        kind = MODELS.get(self.model) if isinstance(self.model, str) else self.model
        kind = kind or load(self.model, self.folder)
        if not (isinstance(kind, type) and issubclass(kind, GenerativeModel)):
            raise InputError(f"{self.model} is no subclass of GenerativeModel.")
        return kind

    def _model(self, given: Mapping[str, Any], seed: int) -> GenerativeModel:
        kind = self.model_class()
        arguments = resolved(given, self.folder) | {"rng": seed}
        try:
            signature(kind).bind(**arguments)
        except TypeError as error:
            raise InputError(f"{kind.__name__} does not take these parameters: {error}.") from None
        # A setting that all conditions share need not serve each. `check_study` sees that it serves one.
        with warnings.catch_warnings(action="ignore", category=UnusedSetting):
            model = kind(**arguments)
        if model.seed != seed or (arguments.get("interventions") and not model.timeline.interventions):
            raise InputError(f"{kind.__name__} must pass rng and interventions on to GenerativeModel.")
        conditions = self.conditions.values() if len(self.conditions) > 1 else ()
        model.compare_across(set(self.grid).union(*conditions))
        return model

    def purpose(self, run: PlannedRun, model: GenerativeModel) -> dict[str, Any]:
        """What tells this run from others and its model does not record: its length, and arguments of one's own."""
        base = next((kind for kind in MODELS.values() if isinstance(model, kind)), GenerativeModel)
        recorded = {*signature(base).parameters, *type(model.settings).model_fields, *model.description()["parameters"]}
        own = set() if type(model) is base else self.arguments(run).keys() - recorded
        given = {name: self.arguments(run)[name] for name in sorted(own)}
        purpose = {"steps": self.steps, "arguments": _described(given), "probes": self.probes == "own" and "own"}
        return {name: value for name, value in purpose.items() if value}

    def measure(self, model: GenerativeModel) -> dict[str, float | None]:
        own = {name: function(model) for name, function in self.outcome_functions().items()}
        own = {name: None if value is None else float(value) for name, value in own.items()}
        return model.outcomes() | model.survey_log.outcomes | own

    def outcome_functions(self) -> dict[str, Any]:
        functions = {name: load(function, self.folder) for name, function in self.outcomes.items()}
        if odd := [name for name, function in functions.items() if not callable(function)]:
            raise InputError(f"The outcome {odd[0]!r} must be a function of the model, given as FILE.py:NAME.")
        return functions

    def engine_choice(self, run: PlannedRun) -> str:
        """The same for runs that ask for the same engine."""
        arguments = self.arguments(run)
        return repr([arguments.get(name) for name in ("llm", "writer", "backend", "engine", "server")])

    def arguments(self, run: PlannedRun) -> dict[str, Any]:
        arguments = self.parameters | run.cell | self.conditions[run.condition]
        # Interventions that all conditions share come on top of a condition's own.
        shared, own = (
            (self.parameters | run.cell).get("interventions"),
            self.conditions[run.condition].get("interventions"),
        )
        if shared and own:
            arguments["interventions"] = [
                one for part in (shared, own) for one in (part if isinstance(part, list) else [part])
            ]
        plain = {key: value for key, value in arguments.items() if "." not in key}
        for key in (key for key in arguments if "." in key):
            # A condition may lack the table, as a control lacks an intervention.
            plain = with_value(plain, key.split("."), arguments[key]) or plain
        return plain


def _labels(key: str, values: list[Any]) -> list[Any]:
    """Values that differ only in what a label may not show, such as usernames, are numbered."""
    if root(key) == "interventions" and key.rpartition(".")[2] in _SECRET:
        return list(range(1, len(values) + 1))
    labels = [value if isinstance(value, str | int | float) else json.dumps(_described(value)) for value in values]
    return [
        f"{label} ({index + 1})" if labels.count(label) > values.count(value) else label
        for index, (label, value) in enumerate(zip(labels, values, strict=True))
    ]


def _described(value: Any) -> Any:
    """JSON values that are the same in every process, and hold no username."""
    if isinstance(value, list | tuple):
        return list(map(_described, value))
    if not isinstance(value, Mapping):
        return described(value)
    if kind := _CONFIDENTIAL.get(str(value.get("kind"))):
        return described(kind.check({name: part for name, part in value.items() if name != "kind"}))
    return {str(name): _described(part) for name, part in value.items()}


def read_study(source: Study | Mapping[str, Any] | str | Path) -> Study:
    """A study from its TOML file, or from a dictionary with the same keys."""
    if isinstance(source, Study):
        return source
    if isinstance(source, Mapping):
        return Study.check(source)
    path = Path(source).expanduser()
    try:
        return Study.check(tomllib.loads(path.read_text(encoding="utf-8-sig")) | {"folder": path.resolve().parent})
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None
