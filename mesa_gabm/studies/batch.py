"""A report from the rows of `mesa.batch_run`."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from numbers import Real
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import special

from mesa_gabm.core.interventions import Intervened, Timeline
from mesa_gabm.errors import InputError
from mesa_gabm.reporting.blocks import Block, Table, excerpt
from mesa_gabm.reporting.finding import FINDING, Finding, counted, listed
from mesa_gabm.reporting.report import METHODS, Report, Sections
from mesa_gabm.runs import Domain, domain_of
from mesa_gabm.runs.folders import replacing
from mesa_gabm.runs.recording import described
from mesa_gabm.studies.display.comparisons import CONDITIONS, EFFECTS, MEANS, show_effects, show_means
from mesa_gabm.studies.display.finding import what_was_found
from mesa_gabm.studies.effects import ENOUGH_SEEDS, TOO_FEW, paired_effects, summarise

# Releases of Mesa count the thousandth step differently.
_DEFAULT_LAST_STEPS = (999, 1000, 1001)
_SEEDS = ("rng", "seed")
_MESAS = ("RunId", "iteration", "Step", *_SEEDS)
_NO_REAL_DATA = (
    "The rows of a batch_run hold no real data, so they cannot say how close the model comes to real people."
)
_PAIRED = "Every condition ran with the same seeds, so runs are paired by seed, and intervals are Student's."
_UNPAIRED = (
    "The rows do not show the same seeds in every condition, so runs are not paired, and an effect's interval is "
    "Welch's. It takes the runs to be independent."
)
_LIMITS = (
    "The rows do not say what agents' decisions rested on. So the intervals cover chance in the simulation, but not "
    "in full the doubt about fitted weights, and an effect of 0 may only mean that nothing in the model could carry "
    "it. Each condition was calibrated on its own situations, which can cancel a treatment. A study guards against "
    "all three."
)


def report_batch(
    model: type,
    parameters: Mapping[str, Any],
    rows: Iterable[Mapping[str, Any]] | pd.DataFrame,
    out: str | Path,
    control: Mapping[str, Any] | None = None,
    outcomes: Sequence[str] | None = None,
) -> Path:
    """Write a report of what `mesa.batch_run(model, parameters)` returned, and give its path.

    Args:
        out: An HTML file, which is replaced if it exists.
        control: The values that make a run a control, such as `{"feed": "newest"}`. Without it there are no effects.
        outcomes: The model reporters to show, each at a run's last step. Default: all that are numbers.
    """
    out, domain, control = Path(out).expanduser(), domain_of(model), control or {}
    if out.suffix != ".html" or out.is_dir():
        raise InputError(f"The report needs a file whose name ends in .html, not {out}.")
    runs = _last_rows(rows, parameters)
    outcomes = _outcomes(runs, parameters, outcomes)
    settings = {name: _Setting(model, domain, name, given) for name, given in parameters.items() if name not in _SEEDS}
    varied = {name: own for name, own in settings.items() if len(own.labels) > 1}
    if unknown := sorted(control.keys() - varied.keys()):
        raise InputError(f"The control names {unknown[0]}, which is not varied. Varied: {listed(varied) or 'nothing'}.")
    results, cells, paired = _results(runs, varied, list(control) or list(varied), outcomes)
    baseline = ", ".join(varied[name].label(value) for name, value in control.items())
    if control and baseline not in set(results["condition"]):
        raise InputError(f"No row is of the control, {baseline}.")
    summary = summarise(results, cells)
    effects = paired_effects(results, cells, [baseline] * (bool(control) and paired), {})
    if control and not paired:
        effects = pd.DataFrame(_unpaired_effects(results, cells, baseline), columns=effects.columns)
    summary.attrs = effects.attrs = {"conditions": list(results["condition"].unique())}
    arms = results.drop_duplicates(["condition", *cells, "seed"]).groupby(["condition", *cells])
    varying = f", in {counted(len(arms), 'condition')} that differ in {listed(varied)}" * bool(varied)
    finding = Finding(
        f"The model {model.__name__} was simulated in {counted(len(runs), 'run')}{varying}, {_length(runs)}.",
        _NO_REAL_DATA,
        what_was_found(effects, outcomes, "paired seed" if paired else "unpaired run"),
    )
    repeats = len(runs) - arms.size().sum()
    design: list[Block] = [
        Table(("Parameter", "Values"), rows=[(name, own.in_words()) for name, own in settings.items()]),
        *[f"The control is {baseline}. {_PAIRED if paired else _UNPAIRED}"] * bool(control),
        *[f"{repeats:,} runs repeat another's parameters and seed. Such runs count as one, with their mean."]
        * bool(repeats),
        _LIMITS,
    ]
    sections: Sections = {
        FINDING: finding,
        CONDITIONS: design,
        EFFECTS: show_effects(domain, effects, outcomes, paired),
        MEANS: show_means(domain, summary, dict.fromkeys(outcomes)),
        METHODS: [
            f"Each outcome is a model reporter at a run's last step. Reported by mesa-gabm {version('mesa-gabm')}."
        ],
    }
    page = Report.of(f"{model.__name__}: a batch run", sections).html()
    with replacing(out) as file:
        file.write_text(page, encoding="utf-8")
    return out


def _length(runs: pd.DataFrame) -> str:
    """`max_steps` may have ended runs before the time that their parameters name."""
    first, last = runs["Step"].min(), runs["Step"].max()
    at_the_limit = ", where batch_run's max_steps ends a run by default" * int(last in _DEFAULT_LAST_STEPS)
    return f"and measured at step {f'{first:,} to ' * int(first < last)}{last:,}{at_the_limit}"


class _Setting:
    """One parameter's values. Rows from other processes hold copies, so a value is known by its description."""

    def __init__(self, model: type, domain: Domain, name: str, given: Any) -> None:
        self._name, self._model, self._domain, self._hidden = name, model, domain, domain.anonymiser()
        # As batch_run splits them.
        values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        self._values = {_key(value): value for value in values}
        if any(value is not (other := self._values[_key(value)]) and not _equal(value, other) for value in values):
            raise InputError(f"Two values of {name} cannot be told apart in the rows. Give each function its own name.")
        self.labels = {
            key: f"{name}={excerpt(self._hidden.text(str(value)), 60)}" if _is_plain(value) else f"{name} {number}"
            for number, (key, value) in enumerate(self._values.items(), start=1)
        }
        if len(set(self.labels.values())) < len(self.labels):
            self.labels = {key: f"{name} {number}" for number, key in enumerate(self._values, start=1)}

    def label(self, value: Any) -> str:
        if _key(value) not in self.labels:
            raise InputError(f"A row or the control has a value of {self._name} that the parameters do not list.")
        return self.labels[_key(value)]

    def in_words(self) -> str:
        words = [self._hidden.text(self._said(value)) for value in self._values.values()]
        named = zip(self.labels.values(), words, strict=True)
        return "; ".join(said if "=" in label or len(words) == 1 else f"{label}: {said}" for label, said in named)

    def _said(self, value: Any) -> str:
        if self._name == "interventions" and hasattr(self._model, "intervention_kinds"):
            recorded = Timeline(cast(Intervened, self._model), value).recorded().get("interventions", ())
            return listed(map(self._domain.treatment, recorded)) or "none"
        if _is_plain(value):
            return excerpt(str(value), 200)
        # A list or a table may hold real people's names or texts.
        if isinstance(value, Iterable) and not all(isinstance(part, Real) for part in value):
            return f"a {type(value).__name__}"
        return excerpt(_key(value).strip('"'), 200)


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | Real | np.bool_ | Path | None)


def _equal(one: Any, other: Any) -> bool:
    return _is_plain(one) or (isinstance(one, list | tuple | dict) and repr(one) == repr(other))


def _key(value: Any) -> str:
    """A table of rows turns 1 into 1.0, and None into NaN."""
    if isinstance(value, Real | np.bool_):
        return "null" if np.isnan(float(value)) else repr(float(value))
    return json.dumps(described(value), sort_keys=True)


def _last_rows(rows: Iterable[Mapping[str, Any]] | pd.DataFrame, parameters: Mapping[str, Any]) -> pd.DataFrame:
    """One row a run, without the agent reporters."""
    table = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows), dtype=object)
    if missing := [name for name in ("RunId", "Step", *parameters) if name not in table]:
        raise InputError(f"These are not the rows of a batch_run with these parameters: they lack {missing[0]}.")
    table = table.iloc[:, : list(table).index("AgentID")] if "AgentID" in table else table
    settings = [table[name].map(_key) for name in (*parameters, *_SEEDS) if name in table]
    if any((own.groupby(table["RunId"].to_numpy()).nunique() > 1).any() for own in settings):
        raise InputError("Several runs have the same RunId. Rows from two calls of batch_run need RunIds of their own.")
    return (
        table.sort_values(["RunId", "Step"], kind="stable").drop_duplicates("RunId", keep="last").reset_index(drop=True)
    )


def _outcomes(runs: pd.DataFrame, parameters: Mapping[str, Any], asked: Sequence[str] | None) -> list[str]:
    known = {name: runs[name].dropna() for name in runs.columns if name not in (*_MESAS, *parameters)}
    numeric = [name for name, own in known.items() if len(own) and all(isinstance(one, Real | np.bool_) for one in own)]
    wanted = numeric if asked is None else [asked] if isinstance(asked, str) else list(dict.fromkeys(asked))
    if not wanted or not set(wanted) <= set(numeric):
        raise InputError(
            f"An outcome must be a model reporter that is a number. The rows have {listed(numeric) or 'none'}."
        )
    return wanted


def _results(
    runs: pd.DataFrame, varied: Mapping[str, _Setting], contrasted: Sequence[str], outcomes: Sequence[str]
) -> tuple[pd.DataFrame, list[str], bool]:
    """A table like a study's `results`, its columns for the grid, and whether all arms have the same seeds."""
    labels = {name: runs[name].map(own.label) for name, own in varied.items()}
    rest = [name for name in varied if name not in contrasted]

    def joined(names: Sequence[str]) -> list[str]:
        return [", ".join(labels[name][row] for name in names) or "all" for row in runs.index]

    arms = pd.DataFrame({"condition": joined(contrasted)} | ({"": joined(rest)} if rest else {}))
    seeds = next((runs[name] for name in _SEEDS if name in runs), pd.Series(None, runs.index))
    # A run without a seed, or with a generator for one, is its own.
    given = seeds.map(lambda seed: isinstance(seed, Real) and not np.isnan(float(seed)))
    table = arms.assign(seed=seeds.map(str).where(given, "run " + runs["RunId"].astype(str)))
    paired = table.groupby(list(arms))["seed"].agg(frozenset).nunique() == 1 and bool(given.all())
    values = [table.assign(outcome=name, value=runs[name].astype(float)) for name in outcomes]
    results = pd.concat(values).groupby([*table, "outcome"], sort=False, as_index=False)[["value"]].mean()
    return results, list(arms)[1:], paired


def _unpaired_effects(results: pd.DataFrame, cells: Sequence[str], control: str) -> Iterator[tuple[Any, ...]]:
    """Rows like those of `paired_effects`, with Welch's interval, and the smaller count of runs as `pairs`."""
    arms = dict(iter(results.dropna(subset="value").groupby(["condition", *cells, "outcome"], sort=False)))
    for (condition, *rest), treated in arms.items():
        if condition != control and (untreated := arms.get((control, *rest))) is not None:
            sides = treated["value"], untreated["value"]
            counts, errors = np.array([len(one) for one in sides]), np.array([one.var() / len(one) for one in sides])
            effect, margin = sides[0].mean() - sides[1].mean(), errors.sum()
            if margin > 0:
                margin = special.stdtrit(margin**2 / (errors**2 / (counts - 1)).sum(), 0.975) * margin**0.5
            count = int(counts.min())
            note = TOO_FEW * (count < ENOUGH_SEEDS)
            yield condition, control, *rest, count, effect, effect - margin, effect + margin, note, ""
