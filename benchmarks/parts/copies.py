"""The null model's command on a real subreddit, and on many copies of it side by side."""

import compileall
import gzip
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import mesa_gabm
from mesa_gabm.reddit.data.names import is_deleted

_IDS = ("id", "name", "link_id", "parent_id")
_NULL = ("--selector", "puppeteered")


def write_copies(data: Path, count: int, folder: Path) -> None:
    """Copies of a folder of .jsonl.gz dumps, over the same period, each with ids and authors of its own."""
    for file in data.glob("*.jsonl.gz"):
        with gzip.open(file) as lines:
            records = list(map(json.loads, lines))
        with (folder / file.stem).open("w") as out:
            out.writelines(f"{json.dumps(_copy(record, copy))}\n" for copy in range(count) for record in records)


def _copy(record: dict, copy: int) -> dict:
    ids = {field: f"{record[field]}{copy:02}" for field in _IDS if record.get(field)}
    return record | ids | ({} if is_deleted(record["author"]) else {"author": f"{record['author']}_{copy}"})


def cost_of(checkout: Path, data: Path, hours: int, *options: str) -> dict[str, float]:
    """Of the whole command in a fresh process, with one thread, compiled code and nothing else cached."""
    compileall.compile_dir(checkout / "mesa_gabm", quiet=1)
    with TemporaryDirectory() as folder:
        arguments = ["reddit", data.resolve(), "--llm", "none", "--hours", str(hours), "--out", "run", *options]
        settings = {"PYTHONPATH": str(checkout.resolve()), "OMP_NUM_THREADS": "1", "MESA_GABM_CACHE": f"{folder}/cache"}
        command = [sys.executable, "-c", "from mesa_gabm.cli import main; main()", *arguments]
        process = subprocess.Popen(command, cwd=folder, env=os.environ | settings, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
    return {"processor seconds": usage.ru_utime + usage.ru_stime, "peak MB": usage.ru_maxrss / 1024}


def measure(data: Path, baseline: Path | None = None, copies: int = 40) -> pd.DataFrame:
    """`baseline` is another checkout of the project, such as that of an earlier release."""
    here = Path(mesa_gabm.__file__).parent.parent
    sides = {"baseline, puppeteered": (baseline, _NULL), "puppeteered": (here, _NULL), "fitted": (here, ())}
    with TemporaryDirectory() as folder:
        write_copies(data, copies, Path(folder))
        cases = {"a day": (data, 24), f"a week on {copies} copies": (Path(folder), 168)}
        found = {
            (case, side): cost_of(checkout, *given, *options)
            for case, given in cases.items()
            for side, (checkout, options) in sides.items()
            if checkout
        }
    return pd.DataFrame(found).T
