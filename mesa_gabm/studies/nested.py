"""Dotted keys, such as `signals.hostile.weight`, which set one value inside a parameter."""

from collections.abc import Mapping, Sequence
from typing import Any


def root(key: str) -> str:
    return key.partition(".")[0]


def flattened(tables: object) -> object:
    """TOML reads a dotted key without quotes as tables in tables."""
    if not isinstance(tables, Mapping):
        return tables
    flat: dict[str, object] = {}
    for key, value in tables.items():
        inner = flattened(value)
        if value and isinstance(inner, dict):
            flat |= {f"{key}.{name}": part for name, part in inner.items()}
        else:
            flat[key] = value
    return flat


def with_value(whole: Any, path: Sequence[str], value: Any) -> Any:
    """A copy with that value set, or None if the path leads to no table. In a list, a step is a name or a place."""
    step, *rest = path
    if isinstance(whole, Mapping) and not rest:
        return {**whole, step: value}
    if isinstance(whole, Mapping):
        part = with_value(whole.get(step), rest, value)
        return part and {**whole, step: part}
    for place, one in enumerate(whole if rest and isinstance(whole, list | tuple) else ()):
        if isinstance(one, Mapping) and step in (str(place + 1), one.get("name")):
            part = with_value(one, rest, value)
            return part and [*whole[:place], part, *whole[place + 1 :]]
    return None
