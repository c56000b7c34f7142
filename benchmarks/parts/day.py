"""A day of a subreddit at the default settings and from empty caches, in this release and in an earlier one."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

HERE = Path(__file__).resolve().parent


def by_hour(checkout: Path, data: Path, day: str) -> pd.DataFrame:
    """Totals so far, at the end of each hour."""
    with TemporaryDirectory() as cache:
        command = [sys.executable, HERE / "one_day.py", data.resolve(), day, "24"]
        environment = os.environ | {"PYTHONPATH": str(checkout.resolve()), "MESA_GABM_CACHE": cache}
        lines = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    return pd.DataFrame(map(json.loads, lines.splitlines())).set_index("hour")


def measure(data: Path, day: str, earlier: Path | None) -> pd.DataFrame:
    checkouts = {"now": HERE.parents[1]} | ({"earlier": earlier} if earlier else {})
    return pd.concat({name: by_hour(checkout, data, day) for name, checkout in checkouts.items()})
