"""The processor seconds of every interface: beside another checkout, and on a small input and ten times as much."""

import compileall
import gzip
import json
import os
import resource
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

import numpy as np
import pandas as pd

import mesa_gabm

_COMMANDS = ("reddit", "games", "compare", "calibration", "study", "import", "app", "report", "check-engine")
_NULL = ("--llm", "none", "--selector", "puppeteered")
_STUDY = """
model = "reddit"
seeds = {seeds}
[conditions.control]
[conditions.active]
feed = "most-active"
[parameters]
"""
_THIRD_ARM = '[[conditions.warned.interventions]]\nkind = "inject-post"\nat = 6\ntitle = "Search first"\npinned = true'
_FORTNIGHTS = _STUDY.format(seeds=3) + "hours = 336\n" + _THIRD_ARM
_NULL_STUDY = _STUDY + 'llm = "none"\nselector = "puppeteered"'
_LARGER_INPUT = 20_000

# Each of these runs in a process of its own, with the data as its argument. It sets `start` after what is not timed.
_START_UP = "start = 0; from mesa_gabm import RedditModel"
_SIMULATING = """
from mesa_gabm import RedditModel
models = [
    RedditModel(None, "puppeteered", "none", rng=seed, feed=feed)
    for seed in range(1, 11) for feed in ("newest", "most-active")
]
start = time.process_time()
for model in models:
    model.run_model()
"""
_PROBES = """
from mesa_gabm import GameModel
model = GameModel("ultimatum", "puppeteered", llm="none")
start = time.process_time()
for kind in ("offer", "response"):
    model.probe_contexts(f"ultimatum {kind}").context((), 0)
"""
_API = """
from mesa_gabm import RedditModel
start = time.process_time()
model = RedditModel(sys.argv[1], "puppeteered", "none", rng=0)
model.run_model()
model.tables(), model.metrics()
"""
_BATCH_RUN = """
import mesa
from mesa_gabm import RedditModel
start = time.process_time()
grid = {"data": sys.argv[1], "llm": "none", "selector": "puppeteered", "feed": ["newest", "most-active"]}
if mesa.__version__.startswith("3.3"):
    mesa.batch_run(RedditModel, grid | {"rng": [1, 2]}, display_progress=False)
else:
    mesa.batch_run(RedditModel, grid, rng=[1, 2], display_progress=False)
"""
_APP_STEP = """
from pathlib import Path
from mesa_gabm.app.forms.recipes import Recipe
from mesa_gabm.app.worker import Order, Worker
from mesa_gabm.reporting.figures import picture_of
worker = Worker(Recipe("reddit", {"data": sys.argv[1], "llm": "none", "selector": "puppeteered"}), Path("live"))
for _ in range(3):
    start = time.process_time()
    worker.give(Order.STEP)
    while worker.progress.moving:
        time.sleep(0.01)
    assert not worker.progress.error, worker.progress.error
    picture_of(worker.state.domain.figures(worker.state.run)["figure-run"])
"""


@dataclass(frozen=True)
class _Installed:
    """A compiled copy of a checkout's package, as pip would leave it. Its folder is also the working folder."""

    folder: Path

    def command(self, *words: object) -> float:
        before = _children_seconds()
        self._run("from mesa_gabm.cli import main; main()", words)
        return _children_seconds() - before

    def script(self, code: str, *words: object) -> float:
        return float(self._run(f"import sys, time\n{code}\nprint(time.process_time() - start)", words).split()[-1])

    def study(self, design: str, *words: object) -> float:
        (self.folder / "study.toml").write_text(design)
        return self.command("study", "study.toml", *words)

    def _run(self, code: str, words: Sequence[object]) -> str:
        with TemporaryDirectory() as cache:
            own = {"PYTHONPATH": str(self.folder), "OMP_NUM_THREADS": "1", "MESA_GABM_CACHE": cache}
            command = [sys.executable, "-c", code, *map(str, words)]
            return subprocess.check_output(command, cwd=self.folder, env=os.environ | own, text=True)


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@contextmanager
def _installed(checkout: Path | None = None) -> Iterator[_Installed]:
    package = checkout / "mesa_gabm" if checkout else Path(mesa_gabm.__file__).parent
    with TemporaryDirectory() as folder:
        compileall.compile_dir(shutil.copytree(package, Path(folder) / "mesa_gabm"), quiet=1)
        yield _Installed(Path(folder))


_SMALL_JOBS: dict[str, Callable[[_Installed], float]] = {
    "--help": lambda own: own.command("--help"),
    "the slowest --help of a command": lambda own: max(own.command(name, "--help") for name in _COMMANDS),
    "start-up: importing a model": lambda own: own.script(_START_UP),
    "a null Reddit day": lambda own: own.command("reddit", *_NULL, "--out", "day"),
    "games --llm none": lambda own: own.command("games", "--llm", "none", "--out", "games"),
    "the ultimatum game's probes": lambda own: own.script(_PROBES),
    "a study of 20 null days": lambda own: own.study(_NULL_STUDY.format(seeds=10), "--out", "study"),
    "the same, repeated": lambda own: own.study(_NULL_STUDY.format(seeds=10), "--out", "study"),
    "its simulating alone": lambda own: own.script(_SIMULATING),
    "--dry-run of nine fortnights": lambda own: own.study(_FORTNIGHTS, "--dry-run"),
    "one null fortnight": lambda own: own.command("reddit", *_NULL, "--hours", 336, "--out", "fortnight"),
}


def overheads(baseline: Path | None = None, repeats: int = 3) -> pd.DataFrame:
    """The least time of small jobs on the synthetic sample. The two checkouts take turns, as a machine's load varies.

    Args:
        baseline: Another checkout, such as that of an earlier release.
    """
    checkouts, rows = ({"baseline": baseline} if baseline else {}) | {"now": None}, []
    for _ in range(repeats):
        with ExitStack() as copies:
            sides = {side: copies.enter_context(_installed(checkout)) for side, checkout in checkouts.items()}
            rows += [
                {"job": name} | {side: job(own) for side, own in sides.items()} for name, job in _SMALL_JOBS.items()
            ]
    table = pd.DataFrame(rows).groupby("job", sort=False).min()
    return table.assign(share=table["now"] / table["baseline"]) if baseline else table


def _write_threads(data: Path, items: int, folder: Path) -> int:
    """Whole threads of a folder of .jsonl.gz dumps, with about so many items over the same period. Gives how many."""
    records = []
    for file in sorted(data.glob("*.jsonl.gz")):
        with gzip.open(file) as lines:
            records += map(json.loads, lines)
    share = items / len(records)
    kept = [one for one in records if crc32(one.get("link_id", f"t3_{one['id']}").encode()) < share * 2**32]
    (folder / "items.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in kept))
    return len(kept)


def _write_contributions(people: int, folder: Path) -> None:
    subjects, rounds = np.divmod(np.arange(10 * people), 10)
    actions = np.random.default_rng(0).integers(11, size=len(subjects))
    table = pd.DataFrame({"subject": subjects, "group": subjects // 4, "round": rounds + 1, "action": actions})
    table.to_csv(folder / "people.csv", index=False)


def _every_interface(package: _Installed, data: Path, tenths: int) -> dict[str, float]:
    items, people = _write_threads(data, _LARGER_INPUT * tenths // 10, package.folder), 48 * tenths
    _write_contributions(people, package.folder)
    file, study = "items.jsonl", _NULL_STUDY.format(seeds=2)
    return {
        "items": items,
        "players in a population": people,
        "import": package.command("import", file, "--out", "items.parquet"),
        "reddit, puppeteered": package.command("reddit", file, *_NULL, "--out", "null"),
        "reddit, with fitted signals": package.command("reddit", file, "--llm", "none", "--out", "fitted"),
        "calibration": package.command("calibration", file, "--llm", "none", "--set", "signals=features", "--out", "c"),
        "report": package.command("report", "null"),
        "study, 4 null runs": package.study(study, "--data", file, "--out", "study"),
        "study --dry-run": package.study(_STUDY.format(seeds=2), "--data", file, "--dry-run"),
        "games": package.command("games", "--llm", "none", "--agents", people, "--out", "games"),
        "compare": package.command("compare", "games", "--game", "public-goods", "--humans", "people.csv"),
        "Python: a null day and its metrics": package.script(_API, file),
        "batch_run, 4 null runs": package.script(_BATCH_RUN, file),
        "a step of the app, with its plots": package.script(_APP_STEP, file),
    }


def growth(data: Path) -> pd.DataFrame:
    """`data` is a folder of .jsonl.gz dumps with 20,000 items or more. Commands include their start-up."""
    found = {}
    for name, tenths in [("small", 1), ("ten times larger", 10)]:
        with _installed() as package:
            found[name] = _every_interface(package, data, tenths)
    return pd.DataFrame(found).assign(ratio=lambda table: table["ten times larger"] / table["small"])
