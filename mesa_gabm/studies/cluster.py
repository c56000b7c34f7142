"""Spreading a study's seeds over a Ray cluster."""

import os
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

from mesa_gabm.core.language import is_null
from mesa_gabm.core.spending import Spending
from mesa_gabm.errors import InputError, TokenCapReached
from mesa_gabm.studies.execution import Result, execute, spent_by
from mesa_gabm.studies.plan import PlannedRun, Study

_RETRIES = 3


def execute_on_ray(
    study: Study, runs: Sequence[PlannedRun], out: Path, at_once: int, spending: Spending, address: str
) -> Iterator[Result]:
    """A task takes whole seeds, since a seed's arms must share their answers.

    When a worker dies, Ray starts its task again, and the runs continue from their folders.
    Each task gets its part of the tokens that are left, so that together they cannot pass the cap.
    """
    if find_spec("ray") is None:
        raise InputError('Ray is an extra. In the project\'s folder, run: pip install ".[ray]"')
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    joined = not ray.is_initialized()
    if joined:
        try:
            ray.init(address, logging_level="warning", **{"include_dashboard": False} if address == "local" else {})
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise InputError(f"Cannot join a Ray cluster at {address}: {error}") from error
    tasks: dict[Any, list[PlannedRun]] = {}
    try:
        needs, slots = _needs(study, ray.cluster_resources())
        # With max_calls 0 a worker lives on after its task, and keeps its engine loaded.
        remote = ray.remote(max_retries=_RETRIES, max_calls=0)(_on_worker).options(**needs)
        for share in _shares(runs, slots, at_once):
            tasks[remote.remote(study, share, out, at_once, _cap_of(share, len(runs), out, spending))] = share
        capped = False
        while tasks:
            (done,), _ = ray.wait(list(tasks))
            share = tasks.pop(done)
            try:
                yield from ray.get(done)
            except ray.exceptions.RayTaskError as error:
                if not isinstance(error.cause, TokenCapReached):
                    raise error.cause from None
                # To cancel the others would lose the answers that they are waiting for.
                capped = True
            except ray.exceptions.RayError as error:
                yield from (Result(run, error=f"Its worker was lost {_RETRIES + 1} times: {error}") for run in share)
        if capped:
            raise Spending(spending.cap, spent_by(study.runs, out).tokens, stored=True).reached()
    finally:
        for task in tasks:
            ray.cancel(task, force=True)
        if joined:
            ray.shutdown()


def _cap_of(share: Sequence[PlannedRun], of_runs: int, out: Path, spending: Spending) -> int | None:
    """It includes what these runs have spent, so that a task which starts again gets no more."""
    if spending.cap is None:
        return None
    return spent_by(share, out).tokens + max(0, spending.cap - spending.spent) * len(share) // of_runs


def _on_worker(study: Study, runs: Sequence[PlannedRun], out: Path, at_once: int, cap: int | None) -> list[Result]:
    if not (out / "study.json").exists():
        raise InputError(f"A worker cannot see {out}. Every machine needs the study's folder at the same path.")
    return list(execute(study, runs, out, at_once, Spending(cap, spent_by(runs, out).tokens, stored=True)))


def _needs(study: Study, resources: dict[str, float]) -> tuple[dict[str, Any], int]:
    """What a task asks for, and how many tasks the cluster can hold."""
    choices = (study.arguments(run) for run in study.runs)
    own_engine = any(not (is_null(choice.get("llm", "")) or choice.get("server")) for choice in choices)
    needs: dict[str, Any] = {"num_cpus": 1, "num_gpus": int(own_engine and resources.get("GPU", 0) > 0)}
    needs.update(study.ray.items())
    room = [
        resources.get(kind, 0) // needs[key] for key, kind in (("num_cpus", "CPU"), ("num_gpus", "GPU")) if needs[key]
    ]
    # An autoscaling cluster may have no worker yet.
    return needs, int(min(room, default=0)) or len(study.seeds)


def _shares(runs: Sequence[PlannedRun], slots: int, at_once: int) -> list[list[PlannedRun]]:
    """As many seeds a task as fill the cluster, and no more than go at once."""
    seeds = [list(arms) for _, arms in groupby(runs, key=attrgetter("seed"))]
    size = max(1, min(-(-len(seeds) // slots), at_once // max(map(len, seeds))))
    return [list(chain(*seeds[start : start + size])) for start in range(0, len(seeds), size)]
