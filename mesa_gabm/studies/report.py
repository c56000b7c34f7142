"""A study's report."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from mesa_gabm.reporting.blocks import Block, Json
from mesa_gabm.reporting.evidence import EVIDENCE
from mesa_gabm.reporting.figures import Panel, picture_of
from mesa_gabm.reporting.report import CLOSENESS, METHODS, Report, Sections
from mesa_gabm.reporting.style import palette
from mesa_gabm.runs import Anonymiser, Domain, read_run
from mesa_gabm.runs.report import closeness, methods
from mesa_gabm.selection.terms import DRAWS
from mesa_gabm.studies.display.evidence import compare_wordings, summarise_arms, summarise_precision
from mesa_gabm.studies.display.plots import plot_effects, plot_outcome
from mesa_gabm.studies.display.summary import arm_name, summarise_effects, summarise_means
from mesa_gabm.studies.results import StudyResults

_OUTCOMES_DRAWN = 12
_OTHER_RUNS = "For the report of any run, give its folder to the command mesa-gabm report."
_DRAWN_WEIGHTS = (
    f" Where weights are fitted, seeds take turns among {DRAWS} draws of them, and an interval comes instead from a "
    "random-effects model that covers the variance between draws in full."
)


def study_report(domain: Domain, study: StudyResults, path: Path) -> Report:
    """From the study's tables and the folders of its runs."""
    hidden = domain.anonymiser()
    # A run is named by its arm, since its folder's name may hold a part of an id, which no pattern would find.
    arms = {run["folder"]: hidden.text(arm_name(run | run["cell"], study.info["grid"])) for run in study.info["runs"]}
    names = {run["folder"]: f"{arms[run['folder']]}, seed {run['seed']}" for run in study.info["runs"]}
    title = hidden.text(study.info["title"])
    failures = [f"{names[run]} failed, and is left out: {hidden.text(why)}" for run, why in study.failures.items()]
    if not study.whole_runs:
        return Report.of(title, {CLOSENESS: failures})
    folder = study.whole_runs[0]["folder"]
    first, name = hidden.run(domain.run_type(**vars(read_run(path / folder)))), names[folder]
    lead = [*failures, f"The first run: {name}. {_OTHER_RUNS}", *closeness(domain, first)]
    seeds = ", ".join(map(str, sorted({run["seed"] for run in study.info["runs"]})))
    design = f"{len(names)} runs, with the seeds {seeds}. Intervals are Student's, over seeds."
    if "status" in study.signals and (study.signals["status"] == "fitted").any():
        design += _DRAWN_WEIGHTS
    own = Report.of(title, domain.sections(first)).sections
    return Report.of(
        title,
        {CLOSENESS: lead},
        _comparisons(domain, study, path, arms, hidden),
        {heading: [f"From the first run: {name}.", *blocks] for heading, blocks in own.items()},
        {METHODS: [design, f"The tables are those of {name}.", *methods(domain, first)]},
    )


def _comparisons(domain: Domain, study: StudyResults, path: Path, arms: dict[str, str], hidden: Anonymiser) -> Sections:
    """The means of the conditions and their effects. `arms` has the arm of each run's folder."""
    metrics: dict[str, list[Json]] = defaultdict(list)
    for run in study.whole_runs:
        metrics[arms[run["folder"]]].append(json.loads((path / run["folder"] / "metrics.json").read_bytes()))
    every = [own for runs in metrics.values() for own in runs]
    colours = palette([*dict.fromkeys(run["condition"] for run in study.info["runs"]), "real"])
    colours |= {arms[run["folder"]]: colours[run["condition"]] for run in study.info["runs"]}
    summary, effects, outcomes = hidden.within(study.summary), hidden.within(study.effects), study.headline
    drawn = outcomes[:_OUTCOMES_DRAWN]
    means = [partial(plot_outcome, summary, name, real=domain.real_value(name, every)) for name in drawn]
    differences = [partial(plot_effects, effects, name) for name in drawn if name in set(effects["outcome"])]
    return {
        "Conditions": [*_drawn([*means, *domain.study_panels(metrics, colours)]), *summarise_means(summary, outcomes)],
        "Effects": [
            *_drawn(differences),
            *summarise_effects(effects, outcomes),
            *compare_wordings(effects, outcomes),
            *map(hidden.text, summarise_precision(study.seeds_asked_for())),
        ],
        EVIDENCE: summarise_arms(hidden.within(study.signals)) if "tables" in study.info else [],
    }


def _drawn(panels: Sequence[Panel]) -> Iterator[Block]:
    if panels:
        yield picture_of(panels)
