"""What a study file points to: data beside it, and code as `file.py:name`."""

import re
import runpy
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from mesa_gabm.errors import InputError
from mesa_gabm.studies.models import CODE, PATHS

_REFERENCE = re.compile(r"(.+\.py):(\w+)")


def is_path(key: str, value: object) -> bool:
    return isinstance(value, str) and (key in PATHS or (key in ("llm", "writer") and value.startswith(".")))


def is_reference(value: object) -> bool:
    return isinstance(value, str) and _REFERENCE.fullmatch(value) is not None


def load(reference: Any, folder: Path) -> Any:
    """The object that `file.py:name` names. Anything else is itself."""
    if not (match := isinstance(reference, str) and _REFERENCE.fullmatch(reference)):
        return reference
    file = folder / Path(match[1]).expanduser()
    if not file.is_file():
        raise InputError(f"{file} does not exist.")
    names = _names_in(file, file.stat().st_mtime_ns)
    if match[2] not in names:
        raise InputError(f"{file} defines no {match[2]!r}.")
    return names[match[2]]


@cache
def _names_in(file: Path, stamp: int) -> dict[str, Any]:
    return runpy.run_path(str(file), run_name=file.stem)


def resolved(value: Any, folder: Path, key: str = "") -> Any:
    """A parameter with its paths taken from the study's folder, and its code loaded."""
    if key == "signals":
        return _signals(value, folder)
    if isinstance(value, Mapping) and key in ("", "interventions"):
        return {name: resolved(part, folder, name) for name, part in value.items()}
    if isinstance(value, Mapping) and key == "players":
        return {name: resolved(part, folder, key) for name, part in value.items()}
    # A list of personas holds their texts, and no paths.
    if isinstance(value, list) and key != "personas":
        return [resolved(part, folder, key) for part in value]
    if is_path(key, value):
        return (folder / Path(value).expanduser()).resolve()
    if key in CODE and is_reference(value):
        found = load(value, folder)
        return found() if isinstance(found, type) else found
    return value


def _signals(given: Any, folder: Path) -> Any:
    """In any of the forms that `make_signals` takes."""
    if isinstance(given, Mapping):
        return {name: _signal(one, folder) for name, one in given.items()}
    if isinstance(given, str):
        given = [name.strip() for name in given.split(",") if name.strip()]
    return [_signal(one, folder) for one in given] if isinstance(given, list | tuple) else given


def _signal(given: Any, folder: Path) -> Any:
    if not isinstance(given, Mapping):
        return load(given, folder)
    table = {name: load(value, folder) if name == "kind" else value for name, value in given.items()}
    if isinstance(model := table.get("model"), str) and (model.startswith(".") or (folder / model).is_dir()):
        table["model"] = str((folder / model).resolve())
    return table
