"""What a run's decisions rested on, as tables."""

import pandas as pd

from mesa_gabm.selection.learning import Learning

_SIGNALS = {"decision": "str", "signal": "str", "status": "str", "reads_words": "bool", "cases": "int64"}
_SIGNALS |= dict.fromkeys(["gain", "low", "high"], "float") | {"note": "str"}
_WEIGHTS = dict.fromkeys(["decision", "signal", "number", "status"], "str")
_WEIGHTS |= dict.fromkeys(["weight", "low", "high"], "float")
_Z = 1.96


def _with_interval(value: float | None, error: float | None) -> tuple[float | None, ...]:
    return (value, None, None) if value is None or error is None else (value, value - _Z * error, value + _Z * error)


def evidence_of(learning: Learning) -> dict[str, pd.DataFrame]:
    """`signals` has a row for each decision and signal, and `weights` for each number of those in use."""
    signals, weights = [], []
    for (_, name), response in sorted(learning.responses.items(), key=lambda pair: pair[0][1]):
        for one in response.findings:
            gain = _with_interval(one.gain, one.gain_error)
            signals.append((name, one.signal.label, one.status, one.signal.reads_words, one.cases, *gain, one.note))
            given = one.signal.weight
            for number, estimate in one.weights.items():
                status = "fitted" if isinstance(given, dict) and number not in given else one.status
                weights.append((name, one.signal.label, number, status, *_with_interval(*estimate)))
    return {
        name: pd.DataFrame(list(dict.fromkeys(rows)), columns=list(types)).astype(types)
        for name, rows, types in [("signals", signals, _SIGNALS), ("weights", weights, _WEIGHTS)]
    }
