"""A study's report."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mesa_gabm.reporting.blocks import Block, Heading, Json, Table
from mesa_gabm.reporting.evidence import EVIDENCE
from mesa_gabm.reporting.finding import FINDING, Finding, counted, listed
from mesa_gabm.reporting.report import CLOSENESS, METHODS, Report, Sections
from mesa_gabm.reporting.style import palette
from mesa_gabm.runs import Anonymiser, Domain, Run, RunFolder, read_run
from mesa_gabm.runs.finding import NO_REAL_DATA, SEE_BELOW, treatments_of
from mesa_gabm.runs.report import caution, explain_terms, methods
from mesa_gabm.runs.treatments import differences
from mesa_gabm.selection.terms import DRAWS
from mesa_gabm.studies.display.comparisons import CONDITIONS, EFFECTS, MEANS, show_effects, show_means
from mesa_gabm.studies.display.evidence import compare_wordings, summarise_arms, summarise_precision
from mesa_gabm.studies.display.finding import what_was_found
from mesa_gabm.studies.display.summary import arm_name
from mesa_gabm.studies.results import StudyResults

_BASELINES_SHOWN = 12
_TREATMENTS_NAMED = 2
_OTHER_RUNS = "For the report of any run, give its folder to the command mesa-gabm report."
_DRAWN_WEIGHTS = (
    f" Where weights are fitted, seeds take turns among {DRAWS} draws of them, and an interval comes instead from a "
    "random-effects model that covers the variance between draws in full."
)


@dataclass(frozen=True)
class _Arm:
    """A condition at one cell of the grid: its whole runs, their metrics, and the record of the first."""

    name: str
    runs: list[Json]
    metrics: list[Json]
    info: Json

    @property
    def condition(self) -> str:
        return self.runs[0]["condition"]


def study_finding(domain: Domain, study: StudyResults, path: Path) -> Finding:
    """The three sentences with which the report of a study that has a whole run begins."""
    return _Reading(domain, study, path).finding()


def study_report(domain: Domain, study: StudyResults, path: Path) -> Report:
    """From the study's tables and the folders of its runs."""
    return _Reading(domain, study, path).report()


class _Reading:
    """One study, as its report may see it.

    Attributes:
        baselines: The arms to set beside real people: those of the control, or else those without an intervention.
    """

    def __init__(self, domain: Domain, study: StudyResults, path: Path) -> None:
        self.domain, self.study, self.path = domain, study, path
        self.hidden: Anonymiser = domain.anonymiser()
        self.effects = self.hidden.within(study.effects)
        self.arms = list(self._arms())
        self.control = next(iter(study.effects["control"]), "control")
        self.controls = [arm for arm in self.arms if arm.condition == self.control]
        untreated = [arm for arm in self.arms if not treatments_of(arm.info["parameters"])]
        self.baselines = self.controls or untreated or self.arms
        self._first_runs: dict[str, Run] = {}

    def _name(self, run: Json) -> str:
        """A run is named by its arm, since its folder's name may hold a part of an id, which no pattern would find."""
        return self.hidden.text(arm_name({**run, **run["cell"]}, self.study.info["grid"]))

    def _arms(self) -> Iterator[_Arm]:
        arms: dict[str, list[Json]] = defaultdict(list)
        for run in self.study.whole_runs:
            arms[self._name(run)].append(run)
        for name, runs in arms.items():
            folders = [self.path / run["folder"] for run in runs]
            metrics = [json.loads((folder / "metrics.json").read_bytes()) for folder in folders]
            yield _Arm(name, runs, metrics, self.hidden.within(RunFolder.read_record(folders[0])))

    def _first_run(self, arm: _Arm) -> Run:
        if arm.name not in self._first_runs:
            run = self.domain.run_type(**vars(read_run(self.path / arm.runs[0]["folder"])))
            self._first_runs[arm.name] = self.hidden.run(run)
        return self._first_runs[arm.name]

    def report(self) -> Report:
        title, study = self.hidden.text(self.study.info["title"]), self.study
        failures = [
            f"{self._name(run)}, seed {run['seed']} failed, and is left out: {self.hidden.text(run['error'])}"
            for run in study.info["runs"]
            if run["error"]
        ]
        if not self.arms:
            return Report.of(title, {FINDING: ["Every run failed, so the study has no finding."], CONDITIONS: failures})
        first = self._first_run(arm := self.baselines[0])
        name = f"{arm.name}, seed {arm.runs[0]['seed']}"
        seeds = ", ".join(map(str, sorted({run["seed"] for run in study.info["runs"]})))
        design = f"{len(study.info['runs'])} runs, with the seeds {seeds}. Intervals are Student's, over seeds."
        if "status" in study.signals and (study.signals["status"] == "fitted").any():
            design += _DRAWN_WEIGHTS
        own = Report.of(title, self.domain.sections(first)).sections
        return Report.of(
            title,
            {FINDING: self.finding(), CONDITIONS: [self._conditions(), *failures]},
            self._comparisons(),
            {heading: [f"From one run: {name}. {_OTHER_RUNS}", *blocks] for heading, blocks in own.items()},
            {METHODS: [design, f"The tables are those of {name}.", *methods(self.domain, first)]},
        )

    def finding(self) -> Finding:
        arm = self.baselines[0]
        simulated, closeness, _ = self.domain.study_finding(self._first_run(arm), arm.metrics)
        if len(self.arms) > 1 and closeness not in (NO_REAL_DATA, SEE_BELOW):
            which = "the control" if len(self.controls) == 1 else f"“{arm.name}”"
            others = f" (the first of {len(self.baselines)} that are compared below)" * (len(self.baselines) > 1)
            closeness = f"For {which} alone{others}: {closeness[:1].lower()}{closeness[1:]}"
        simulated = f"{simulated.removesuffix('.')}, {self._design(arm)}."
        return Finding(simulated, closeness, what_was_found(self.effects, self.study.headline))

    def _design(self, described: _Arm) -> str:
        least, most = (pick(len(arm.runs) for arm in self.arms) for pick in (min, max))
        runs = "in " + f"{least} to " * (least < most) + counted(most, "run")
        failed = f" ({len(self.study.failures):,} more failed)" * bool(self.study.failures)
        treated = [arm for arm in self.arms if arm not in self.controls]
        if len(self.arms) == 1:
            return runs + failed
        if len(self.controls) != 1 or len(treated) > _TREATMENTS_NAMED:
            # They may differ in the very game, data or hours that the sentence names.
            listing = f"{runs}{failed} under each of the {len(self.arms)} conditions listed below"
            return f"as set up for “{described.name}”; the simulation was made {listing}"
        others = listed(f"under “{arm.name}”, in which {self._treatment(arm)}" for arm in treated)
        return f"{runs}{failed} each as a control and {others}"

    def _treatment(self, arm: _Arm) -> str:
        """Against the control of its cell. Without one, against the first arm."""
        control = next((one for one in self.controls if one.runs[0]["cell"] == arm.runs[0]["cell"]), self.baselines[0])
        if control is arm:
            own = map(self.domain.treatment, arm.info["parameters"].get("interventions") or ())
            return listed(own) or "nothing is done from outside"
        clauses = differences(arm.info, control.info, self.domain.treatment)
        return listed(clauses) or f"no recorded setting differs from “{control.name}”"

    def _conditions(self) -> Table:
        table = Table(("Condition", "Runs", "What is different in it"))
        for arm in sorted(self.arms, key=lambda arm: arm not in (self.controls or self.baselines[:1])):
            role = "The control. " if arm in self.controls else ""
            role = role or "The others are described against this one. " * (arm is self.baselines[0])
            words = self._treatment(arm)
            table.add_row(arm.name, len(arm.runs), f"{role}Here {words}.")
        return table

    def _comparisons(self) -> Sections:
        domain, study, outcomes = self.domain, self.study, self.study.headline
        every = [own for arm in self.arms for own in arm.metrics]
        colours = palette([*dict.fromkeys(run["condition"] for run in study.info["runs"]), "real"])
        colours |= {arm.name: colours[arm.condition] for arm in self.arms}
        further = domain.study_panels({arm.name: arm.metrics for arm in self.arms}, colours)
        real = {name: domain.real_value(name, every) for name in outcomes}
        return {
            EFFECTS: [
                *show_effects(domain, self.effects, outcomes),
                *compare_wordings(self.effects, outcomes),
                *map(self.hidden.text, summarise_precision(study.seeds_asked_for())),
            ],
            MEANS: show_means(domain, self.hidden.within(study.summary), real, further),
            CLOSENESS: self._closeness(),
            EVIDENCE: [*explain_terms(domain, study.signals), *summarise_arms(self.hidden.within(study.signals))]
            if "tables" in study.info
            else [],
        }

    def _closeness(self) -> Iterator[Block]:
        for arm in self.baselines[:_BASELINES_SHOWN]:
            yield Heading(f"{arm.name}: {counted(len(arm.runs), 'run')}")
            yield from caution(arm.info)
            yield from self.domain.study_closeness(self._first_run(arm), arm.metrics)
        if (more := len(self.baselines) - _BASELINES_SHOWN) > 0:
            yield f"{more:,} more are left out. {_OTHER_RUNS}"
