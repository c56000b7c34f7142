"""A study from its plan to its folder."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mesa_gabm.core import GenerativeModel
from mesa_gabm.core.spending import Spending
from mesa_gabm.defaults import AT_ONCE
from mesa_gabm.errors import InputError
from mesa_gabm.runs import RunFolder, domain_of
from mesa_gabm.runs.folders import REPORT, changes
from mesa_gabm.studies.cluster import execute_on_ray
from mesa_gabm.studies.effects import paired_effects, summarise
from mesa_gabm.studies.execution import Result, execute, spent_by
from mesa_gabm.studies.inference.basis import Basis
from mesa_gabm.studies.nested import root
from mesa_gabm.studies.plan import Study, read_study
from mesa_gabm.studies.report import study_report
from mesa_gabm.studies.results import EVIDENCE_TABLES, TABLES, StudyFolder, StudyResults, load_study
from mesa_gabm.turns import Usage


def check_study(study: Study, out: Path | None = None) -> None:
    """Refuse what would fail, or mix two studies, before any engine loads."""
    study.outcome_functions()
    if out:
        held = {file.parent.relative_to(out).as_posix() for file in out.glob(f"runs/*/*/{RunFolder.record}")}
        if others := sorted(held - {run.folder for run in study.runs}):
            raise InputError(f"{out} holds a different study, which has the run {others[0]}. Choose another folder.")
    unused: dict[str, set[str]] = {}
    for run in study.runs:
        folder = RunFolder(out / run.folder) if out else None
        if run.seed == study.seeds[0] or (folder and folder.earlier()):
            try:
                model = study.build(run)
                model.timeline.check()
                unused[run.arm] = set(model.unused_settings)
                if own := sorted(unused[run.arm] & set(map(root, study.conditions[run.condition]))):
                    raise InputError(f"{own[0]} changes nothing, since this selector has no use for it.")
            except InputError as error:
                raise InputError(f"In the condition {run.arm}: {error}") from None
            if folder:
                folder.check(model, **study.purpose(run, model))
    if idle := sorted(set.intersection(*unused.values())):
        raise InputError(f"{idle[0]} changes nothing, since no condition's selector has a use for it.")


def run_study(
    study: Study | Mapping[str, Any] | str | Path,
    out: str | Path,
    at_once: int = AT_ONCE,
    ray: str | None = None,
    watch: Callable[[GenerativeModel], None] | None = None,
    on_result: Callable[[Result], None] | None = None,
) -> StudyResults:
    """Run a study, or continue or replay the one in `out`. A run that fails is listed in `failures`.

    Args:
        study: A TOML file, or a dictionary with the same keys.
        at_once: How many runs share batches in one process. 1 runs them one after another.
        ray: The address of a Ray cluster to spread the seeds over, or `local`.
        watch: Called with each model that starts in this process.
        on_result: Called as each run ends.
    """
    study, folder = read_study(study), StudyFolder(out)
    if at_once < 1:
        raise InputError(f"At least one run must go at once, not {at_once}.")
    check_study(study, folder.path)
    folder.claim()
    try:
        return _complete(study, folder, at_once, ray, watch, on_result)
    finally:
        folder.release()


def _complete(
    study: Study,
    folder: StudyFolder,
    at_once: int,
    ray: str | None,
    watch: Callable[[GenerativeModel], None] | None,
    on_result: Callable[[Result], None] | None,
) -> StudyResults:
    # A finished study stays whole until its new tables are.
    if not (earlier := folder.earlier()) or not earlier["finished"]:
        folder.write_json(folder.record, _info(study, [Result(run) for run in study.runs], finished=False))
    path, ended = folder.path.resolve(), {}
    spending = Spending(study.token_cap, spent_by(study.runs, path).tokens, stored=True)

    def collect(results: Iterable[Result]) -> None:
        for result in results:
            ended[result.run.folder] = result
            if on_result:
                on_result(result)

    # Finished runs replay first. If the code behind them has changed, no new run may join them.
    finished = [run for run in study.runs if (RunFolder(path / run.folder).earlier() or {}).get("finished")]
    collect(execute(study, finished, path, at_once, spending))
    if broken := next((result for result in ended.values() if result.error), None):
        raise InputError(f"{broken.run.folder} no longer replays, so the study is left as it was. {broken.error}")
    if earlier and earlier["finished"] and ended:
        _require_same_outcomes(folder, _tabulate(study, list(ended.values())).results)
    if rest := [run for run in study.runs if run.folder not in ended]:
        work = study, rest, path, at_once, spending
        collect(execute_on_ray(*work, ray) if ray else execute(*work, watch))
    results = _tabulate(study, [ended[run.folder] for run in study.runs])
    results.info["spent"] = _bill(study, path, earlier)
    if not (earlier and earlier["finished"] and _shows_the_same(folder, results)):
        (path / REPORT).unlink(missing_ok=True)
    for name in results.info["tables"]:
        folder.write_csv(f"{name}.csv", getattr(results, name))
        with folder.replacing(f"{name}.parquet") as file:
            getattr(results, name).to_parquet(file, index=False)
    folder.write_json(folder.record, results.info)
    if not (path / REPORT).exists():
        report = study_report(domain_of(study.model_class()), results, path)
        folder.write_report(report, keep="own_domain" in results.info)
    return results


def _shows_the_same(folder: StudyFolder, results: StudyResults) -> bool:
    """Whether the stored report still holds. The code of a user's own domain may have changed."""
    kept = load_study(folder.path)
    described = json.loads(json.dumps(results.info | {"usage": kept.info["usage"]}))
    if "own_domain" in described or described != kept.info:
        return False
    old, new = ([getattr(one, name).to_csv(index=False) for name in described["tables"]] for one in (kept, results))
    return old == new


def _bill(study: Study, path: Path, earlier: Mapping[str, Any] | None) -> dict[str, Any]:
    """The tokens of all the commands that the study took. One that names no prices keeps the recorded ones."""
    recorded = (earlier or {}).get("spent", {})
    prices = {name: recorded.get(name) for name in ("prompt_price", "written_price") if study.prompt_price is None}
    complete = all(RunFolder(path / run.folder).counts_all_tokens() for run in study.runs)
    return study.model_copy(update=prices).bill(spent_by(study.runs, path), complete)


def _require_same_outcomes(folder: StudyFolder, replayed: pd.DataFrame) -> None:
    """Code can change an outcome and leave every table of a run as it was."""
    kept = load_study(folder.path).results
    keys = [name for name in kept if name != "value"]
    both = kept.merge(replayed, "left", on=keys, suffixes=("", " now"), indicator=True)
    runs = both.groupby(keys[:-1])["_merge"].transform(lambda found: (found == "both").any()).astype(bool)
    same = np.isclose(both["value"], both["value now"], equal_nan=True) & (both["_merge"] == "both")
    if len(changed := both[runs & ~same]):
        outcome, was, now = changed.iloc[0][["outcome", "value", "value now"]]
        raise folder.refusal(f"holds a study with other results ({outcome} was {was:g} in a run, and is now {now:g})")


def _tabulate(study: Study, ended: Sequence[Result]) -> StudyResults:
    _require_one_engine(study, ended)
    grid = list(study.grid)
    labels = pd.DataFrame([result.run.labels for result in ended], columns=grid)
    labels = labels.astype({key: "str" for key in grid if labels[key].dtype == object})
    rows = []
    notes: dict[tuple[object, ...], str] = {}
    ranges: dict[tuple[object, ...], tuple[float, float]] = {}
    bases: dict[tuple[object, ...], Basis] = {}
    for result, cell in zip(ended, labels.astype(object).to_numpy(), strict=True):
        arm = (result.run.condition, *cell)
        rows += [(*arm, result.run.seed, name, value) for name, value in result.outcomes.items()]
        notes |= {(*arm, name): note for name, note in result.notes.items()}
        ranges |= {(*arm, name): bounds for name, bounds in result.ranges.items()}
        if result.basis:
            bases[*arm, result.run.seed] = result.basis
    results = pd.DataFrame(rows, columns=["condition", *grid, "seed", "outcome", "value"]).astype({"value": float})
    effects = paired_effects(results, grid, study.controls, notes, ranges, bases)
    summary = summarise(results, grid, ranges, bases)
    # Plots of either table give each condition the same colour by this.
    summary.attrs = effects.attrs = {"conditions": list(study.conditions)}
    evidence = (_by_arm(ended, table) for table in EVIDENCE_TABLES)
    return StudyResults(_info(study, ended, finished=True), results, summary, effects, *evidence)


def _by_arm(ended: Sequence[Result], table: str) -> pd.DataFrame:
    """The seeds of an arm share a fit, but a short run may not come to every decision."""
    parts = {(one.run.condition, one.run.arm, one.run.seed): one.evidence[table] for one in ended if one.evidence}
    if not parts:
        return pd.DataFrame()
    rows = pd.concat(parts, names=["condition", "arm", "seed", "row"]).reset_index(["condition", "arm"])
    return rows.drop_duplicates(list(rows.select_dtypes(exclude="float")), ignore_index=True)


def _require_one_engine(study: Study, ended: Sequence[Result]) -> None:
    """The machines of a cluster may differ."""
    first: dict[str, dict[str, Any]] = {}
    for result in ended:
        if (
            result.engine
            and (other := first.setdefault(study.engine_choice(result.run), result.engine)) != result.engine
        ):
            differences = "; ".join(changes(other, result.engine))
            raise InputError(f"{result.run.folder} ran on another engine than the runs before it ({differences}).")


def _info(study: Study, ended: Sequence[Result], finished: bool) -> dict[str, Any]:
    return {
        "format_version": StudyFolder.format_version,
        "finished": finished,
        "package": version("mesa-gabm"),
        **domain_of(study.model_class()).recorded(),
        "title": study.title,
        "grid": list(study.grid),
        "headline": study.headline,
        "precision": study.precision,
        "tables": [*TABLES, *EVIDENCE_TABLES],
        "usage": asdict(Usage.total(result.usage for result in ended)),
        "runs": [
            {"folder": one.run.folder, "condition": one.run.condition, "cell": one.run.labels, "seed": one.run.seed}
            | {"error": one.error}
            for one in ended
        ],
    }
