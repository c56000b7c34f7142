"""What a kind of model tells the run folder, the report, a study and the app."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from mesa_gabm.core import GenerativeModel
from mesa_gabm.reporting.blocks import Block, Json, table_of_values
from mesa_gabm.reporting.decisions import plot_decision_rates
from mesa_gabm.reporting.figures import Panel
from mesa_gabm.reporting.finding import Finding, Measure
from mesa_gabm.reporting.report import Sections
from mesa_gabm.reporting.reporters import plot_reporter
from mesa_gabm.reporting.style import caption, legend
from mesa_gabm.runs.finding import NO_REAL_DATA, SEE_BELOW, treatments_of, what_changed, what_ran
from mesa_gabm.runs.recording import as_json, is_ours, reporter_tables
from mesa_gabm.runs.run import Run, colour_of_run
from mesa_gabm.runs.treatments import action_of, time_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_REPORTERS_DRAWN = 11


class Anonymiser:
    """Takes what points to real people out of one report, which is the file that is passed on. This one takes none."""

    def text(self, text: str) -> str:
        return text

    def run(self, run: Run) -> Run:
        """The run as the report may see it."""
        return replace(run, info=self.within(run.info))

    def within(self, value: Any) -> Any:
        """A JSON value or a table, with `text` applied to all its strings."""
        if isinstance(value, pd.DataFrame):
            texts = value.select_dtypes(include=["str", "object"])
            return value.assign(**{name: column.map(self.within) for name, column in texts.items()})
        if isinstance(value, Mapping):
            return {self.within(name): self.within(part) for name, part in value.items()}
        if isinstance(value, list):
            return list(map(self.within, value))
        return self.text(value) if isinstance(value, str) else value


class Domain:
    """How the runs of a kind of model are saved and shown. A model names its own in the class attribute `domain`.

    This class serves any model. A subclass overrides what it knows better.

    Attributes:
        name: By this a stored run finds the domain again.
        run_type: The class of its runs, which may have further methods.
        csv_tables: The tables that are also written as CSV.
    """

    name: ClassVar[str] = "general"
    run_type: ClassVar[type[Run]] = Run
    csv_tables: ClassVar[Sequence[str]] = ()

    def tables(self, model: Any) -> dict[str, pd.DataFrame]:
        """With the series of Mesa's reporters, except in the package's models, where they only sum up a table."""
        if is_ours(type(model)) and type(model) is not GenerativeModel:
            return model.tables()
        return reporter_tables(model.datacollector) | model.tables()

    def extras(self, model: Any, run: Run) -> dict[str, Any]:
        """What the report needs and only the model has, as JSON values. It is kept as `run.extras`."""
        return {}

    def run_of(self, model: Any, info: dict[str, Any]) -> Run:
        """The model's results so far."""
        return self.run_type(info, as_json(model.metrics()), self.tables(model))

    def cycle(self, model: Any) -> tuple[int, int] | None:
        """The steps after which a run's work repeats itself, and those of the whole run. A dry run plays one cycle."""
        return None

    def recognises(self, run: Run) -> bool:
        """Whether a run whose record names no domain is one of this."""
        return False

    def recorded(self) -> dict[str, str]:
        """What a run's record says of it. `own_domain` marks code that may not be at hand when the folder is read."""
        return {"domain": self.name} | ({} if is_ours(type(self)) else {"own_domain": type(self).__name__})

    def anonymiser(self) -> Anonymiser:
        """A new one for each report. The methods below get the run that it lets through."""
        return Anonymiser()

    def title(self, run: Run) -> str:
        return str(run.info["model"])

    def finding(self, run: Run) -> Finding:
        """The three sentences with which the report begins. `super().finding(run)._replace(...)` changes some."""
        closeness = NO_REAL_DATA if type(self).closeness is Domain.closeness else SEE_BELOW
        treatments = map(self.treatment, treatments_of(run.info["parameters"]))
        return Finding(what_ran(run), closeness, what_changed(run, treatments))

    def treatment(self, intervention: Json) -> str:
        """What an intervention does, as a clause such as "after 3 steps the price is doubled", from its record."""
        return time_of(intervention, "step") + action_of(intervention)

    def measure(self, outcome: str) -> Measure | None:
        """The unit and the meaning of a study's outcome, for its plots."""
        return None

    def explain_decisions(self, names: Iterable[str]) -> Iterable[str]:
        """What these kinds of decision are about, for the table of their signals."""
        return ()

    def closeness(self, run: Run) -> Iterable[Block]:
        """The run beside real behaviour."""
        if run.metrics:
            return [table_of_values("The model's metrics", run.metrics)]
        return ["This model has no real data to compare with, besides the rates of its decisions."]

    def figures(self, run: Run) -> Mapping[str, Sequence[Panel]]:
        """The panels of each figure, by the name of its PNG file. The app shows the first."""
        series = run.tables.get("model_reporters", pd.DataFrame()).select_dtypes(["number", "bool"])
        reporters = [partial(plot_reporter, series[name], colour=colour_of_run(run)) for name in series.columns[1:]]
        return {"figure-run": [*rate_panels(run), *reporters[:_REPORTERS_DRAWN]]}

    def sections(self, run: Run) -> Sections:
        """Further parts of the report, by heading."""
        return {}

    def parameters(self, run: Run) -> Json:
        """The parameters as the report lists them."""
        return run.info["parameters"]

    def sources(self, run: Run) -> Iterable[str]:
        """What a paper that uses the run should cite, besides the package and its method."""
        return ()

    def real_value(self, outcome: str, metrics: Sequence[Json]) -> float | None:
        """The real value of a study's outcome, from the metrics of all its runs."""
        return None

    def study_finding(self, run: Run, controls: Sequence[Json]) -> Finding:
        """The finding of a study's control. The study adds its design, and puts its effects in place of `change`.

        Args:
            run: The control's first run.
            controls: The metrics of all its runs, which `closeness` should speak of.
        """
        own = self.finding(run)
        if len(controls) == 1 or own.closeness in (NO_REAL_DATA, SEE_BELOW):
            return own
        return own._replace(
            closeness=f"In the first of {len(controls)} runs alone, {own.closeness[:1].lower()}{own.closeness[1:]}"
        )

    def study_closeness(self, run: Run, controls: Sequence[Json]) -> Iterable[Block]:
        """A study's control beside real behaviour, from the same arguments."""
        return ["These figures are of its first run alone."] * (len(controls) > 1) + [*self.closeness(run)]

    def study_panels(self, metrics: Mapping[str, Sequence[Json]], colours: Mapping[str, str]) -> Sequence[Panel]:
        """Further plots of a study, from the metrics of each arm's runs."""
        return ()


def domain_of(kind: type) -> Domain:
    """The domain that a model's class names, or else the general one."""
    named = getattr(kind, "domain", None)
    if isinstance(named, type) and issubclass(named, Domain):
        return named()
    return named if isinstance(named, Domain) else Domain()


def rate_panels(run: Run) -> Iterator[Panel]:
    if "decisions" in run.tables:
        yield partial(_plot_rates, run)


def _plot_rates(run: Run, ax: "Axes") -> None:
    if plot_decision_rates(run.decisions, ax, colour=colour_of_run(run)).axison:
        ax.set(xlabel="An option's usual rate (share)", ylabel="Its mean probability in the run", title="Rates kept")
        caption(
            legend(ax),
            "Each mark is one option of a decision. On the diagonal, agents were as likely to choose it as their "
            "rates say. In brackets is how often the decision came up.",
        )
