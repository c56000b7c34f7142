"""The null model on a large synthetic subreddit, and on a tenth of it."""

import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from mesa_gabm import RedditModel

START, DAYS = 1_700_006_400, 8


def synthetic_subreddit(users: int) -> pd.DataFrame:
    """Two items a user over eight days: a tenth are posts, and a quarter answer a reply to their author."""
    draw, count = np.random.default_rng(0), 2 * users
    regulars = (users * draw.random(users) ** 3).astype(int)
    # Answers take no author from this list, so everybody is in the part of it that is sure to be used.
    everybody = draw.permutation(np.concatenate([np.arange(users), regulars[: int(0.4 * users)]]))
    authors = np.concatenate([everybody, regulars[int(0.4 * users) :]])
    rows: list[tuple] = []
    posts: list[int] = []
    parents, unused = {}, iter(authors.tolist())
    for number, (moment, kind, back) in enumerate(
        zip(np.sort(draw.uniform(0, DAYS * 86400, count)), draw.random(count), draw.geometric(0.05, count), strict=True)
    ):
        if kind < 0.1 or not posts:
            posts.append(number)
            rows.append((f"t3_{number}", None, f"t3_{number}", f"name{next(unused)}", moment, f"Post {number}"))
            continue
        parent = posts[-min(back // 3 + 1, len(posts))] if kind < 0.6 else max(0, number - back)
        parents[number] = parent
        author = rows[parents[parent]][3] if kind > 0.73 and parent in parents else f"name{next(unused)}"
        rows.append((f"t1_{number}", rows[parent][0], rows[parent][2], author, moment, None))
    table = pd.DataFrame(rows, columns=["id", "parent_id", "thread_id", "author", "time", "title"])
    return table.assign(time=table["time"] + START, text="Some words that somebody wrote here.")


def simulate(file: Path, actions: int) -> dict[str, float]:
    start = time.perf_counter()
    model = RedditModel(file, "puppeteered", llm="none", cutoff=START + DAYS * 86400, hours=24 * 30, rng=0)
    ready = time.perf_counter()
    while len(model.simulated) < actions and model.running:
        model.step()
    end = time.perf_counter()
    return {
        "users in the data": model.trace.items["author"].nunique(),
        "actions": len(model.simulated),
        "seconds reading and fitting": ready - start,
        "seconds simulating": end - ready,
        "actions a second, simulating": len(model.simulated) / (end - ready),
        "actions a second, in all": len(model.simulated) / (end - start),
        # Not getrusage, whose peak a process inherits from its parent.
        "peak MB": int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024,
    }


def measure(size: int = 100_000) -> pd.DataFrame:
    found = {}
    for name, users in [("a tenth", size // 10), ("full", size)]:
        # A fresh process each, so that peak memory is the run's own.
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            synthetic_subreddit(users).to_parquet(file := Path(folder) / "items.parquet")
            found[name] = fresh.submit(simulate, file, users).result()
    return pd.DataFrame(found).assign(ratio=lambda table: table["full"] / table["a tenth"])
