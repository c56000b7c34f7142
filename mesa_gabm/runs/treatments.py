"""In words, what an intervention does and how one run's set-up differs from another's."""

import json
from collections.abc import Callable, Iterator

from mesa_gabm.reporting.blocks import Json, excerpt, flat
from mesa_gabm.reporting.finding import listed

_LONGEST_VALUE = 60


def quoted(text: str) -> str:
    return f"“{excerpt(text, 80)}”"


def action_of(intervention: Json) -> str:
    """A clause for an intervention as a run records it, without its time."""
    match intervention:
        case {"kind": "scale-rates", "decision": decision, "option": option, "factor": factor}:
            return (
                f"the rate of choosing {quoted(option)} in the decision {quoted(decision)} is multiplied by {factor:g}"
            )
        case {"kind": "call", "function": function}:
            return f"the function {function} is applied"
        case {"kind": "survey", "question": question}:
            return f"agents are asked {quoted(question)}"
        case {"kind": "change-game", "parameters": parameters}:
            values = listed(f"{name} becomes {_short(value)}" for name, value in parameters.items())
            return values + f" in {intervention['game']}" * bool(intervention["game"])
    fields = [f"{name} {_short(value)}" for name, value in flat(intervention) if name not in ("kind", "at")]
    return f"the intervention {intervention['kind']} is applied" + f" with {listed(fields)}" * bool(fields)


def time_of(intervention: Json, unit: str) -> str:
    """The words that come before the clause."""
    at = intervention["at"]
    if isinstance(at, str):
        return "at the end " if at == "end" else f"from {at} "
    return f"after {at:g} {unit}{'s' * (at != 1)} " if at else "from the start "


def differences(run: Json, control: Json, in_words: Callable[[Json], str]) -> Iterator[str]:
    """A clause for each thing in which two runs' records differ. Code is known by its name alone."""
    own, other = (one["parameters"].get("interventions") or [] for one in (run, control))
    yield from (in_words(one) for one in own if one not in other)
    yield from (f"it is not so that {in_words(one)}" for one in other if one not in own)
    if run.get("data_hash") != control.get("data_hash"):
        yield "other data is used"
    now, was = _settings(run), _settings(control)
    # Another selector has other settings too, which would bury the change itself.
    changed = [name for name in now | was if now.get(name) != was.get(name)]
    replaced = tuple(name.removesuffix("name") for name in changed if name.endswith(".name"))
    for name in changed:
        if name.endswith(".name") or not name.startswith(replaced):
            new, old = (_short(one.get(name, "not set")) for one in (now, was))
            yield f"{name.removesuffix('.name')} is {new} instead of {old}"


def _settings(info: Json) -> dict[str, str]:
    arguments = info.get("arguments", {}) | info.get("purpose", {}).get("arguments", {})
    model = {"the language model": (info["engine"] or {"model": "none"}).get("model")}
    return dict(flat(info["parameters"] | arguments | model | {"interventions": None, "seed": None}))


def _short(value: object) -> str:
    return excerpt(value if isinstance(value, str) else json.dumps(value), _LONGEST_VALUE)
