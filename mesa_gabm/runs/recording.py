"""A model's settings, metrics and reporters in the forms that a folder can keep."""

import json
from collections.abc import Mapping, Set
from dataclasses import is_dataclass
from datetime import date
from enum import Enum
from inspect import signature
from numbers import Real
from pathlib import Path
from typing import Any

import mesa
import numpy as np
import pandas as pd
from pyarrow import ArrowException
from pydantic import BaseModel
from pydantic_core import to_json

from mesa_gabm.core import GenerativeModel, Intervention
from mesa_gabm.core.interventions import name_of
from mesa_gabm.selection import ActionSelector, Signal, describe


def is_ours(kind: type) -> bool:
    """Whether the class comes with the package, so that its code is at hand wherever a folder is opened."""
    return kind.__module__.startswith("mesa_gabm.")


def described(value: Any) -> Any:
    """A setting as JSON values that are the same in every process. Code is known by its name."""
    if isinstance(value, Intervention):
        return value.described()
    if isinstance(value, ActionSelector | Signal):
        return describe(value)
    if isinstance(value, Mapping):
        return {str(name): described(part) for name, part in value.items()}
    if isinstance(value, np.ndarray | np.bool_):
        return described(value.tolist())
    if isinstance(value, Set):
        return sorted(map(described, value), key=json.dumps)
    if isinstance(value, list | tuple | range):
        return list(map(described, value))
    if isinstance(value, str | int | None) or (isinstance(value, float) and np.isfinite(value)):
        return value
    if isinstance(value, Path | date | Real | Enum):
        return str(value)
    if not callable(value) and not is_ours(type(value)) and (is_dataclass(value) or isinstance(value, BaseModel)):
        return described({name: part for name, part in getattr(value, "__dict__", {}).items() if name[0] != "_"})
    return name_of(value)


def own_arguments(model: GenerativeModel) -> dict[str, Any]:
    """The arguments of a user's constructor that the model keeps under their names, as scikit-learn's do."""
    own = [kind for kind in type(model).__mro__ if issubclass(kind, GenerativeModel) and not is_ours(kind)]
    ours = [kind for kind in type(model).__mro__ if is_ours(kind)]
    names = {name for kind in own for name in signature(kind).parameters}
    names -= {name for kind in ours for name in signature(kind).parameters}
    kept = {name: vars(model)[name] for name in sorted(names & vars(model).keys())}
    # In `self.voters = [Voter(self) for _ in range(voters)]` the attribute is not the argument.
    return {name: described(value) for name, value in kept.items() if not _holds_agents(value)}


def _holds_agents(value: object) -> bool:
    parts = value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple | Set) else ()
    return any(isinstance(part, mesa.Agent) for part in parts)


def as_json(results: Any) -> Any:
    """Results as they will be read back: with numpy's values as Python's, and None for what is not a number."""
    return json.loads(to_json(results, inf_nan_mode="null", fallback=_plain))


def _plain(value: Any) -> Any:
    if isinstance(value, pd.Series | pd.DataFrame):
        return value.to_dict()
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else described(value)


def reporter_tables(collector: mesa.DataCollector) -> dict[str, pd.DataFrame]:
    """The series of Mesa's reporters."""
    tables = {}
    if collector.model_reporters:
        series = collector.get_model_vars_dataframe()
        # Mesa does not note the step in which it read the model's reporters.
        tables["model_reporters"] = pd.DataFrame({"collection": series.index + 1, **series})
    if collector.agent_reporters:
        tables["agent_reporters"] = _by_agent(collector.get_agent_vars_dataframe())
    for kind in collector.agenttype_reporters:
        tables[f"{kind.__name__.lower()}_reporters"] = _by_agent(collector.get_agenttype_vars_dataframe(kind))
    return {name: table.rename(columns=str).apply(_storable) for name, table in tables.items()}


def _by_agent(series: pd.DataFrame) -> pd.DataFrame:
    places = series.index.to_frame(index=False, name=["step", "agent_id"])
    return pd.DataFrame({**places, **series.reset_index(drop=True)})


def _storable(column: pd.Series) -> pd.Series:
    """A reporter may return anything. What Parquet has no type for is kept as JSON text."""
    try:
        if column.dtype == object:
            column.to_frame().to_parquet()
    except (ArrowException, OverflowError):
        return column.map(lambda value: json.dumps(described(value)))
    return column
