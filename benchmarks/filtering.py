"""Filtering one subreddit out of a monthly dump, beside a bare loop that only decompresses and parses it.

python benchmarks/filtering.py
"""

import io
import json
import random
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from mesa_gabm import read_trace
from mesa_gabm.reddit.data.archives import zstd

WANTED = 5000


def generate(path: Path, records: int) -> None:
    """Synthetic comments in 100,000 subreddits. The same number are wanted, whatever the size."""
    draw = random.Random(0)
    bodies = [" ".join(f"word{draw.randrange(3000)}" for _ in range(draw.randrange(5, 40))) for _ in range(5000)]
    with io.TextIOWrapper(zstd.open(path, "wb", level=1)) as file:
        for n in range(records):
            subreddit = "wanted" if n % (records // WANTED) == 0 else f"sub{n * 7919 % 100_000}"
            file.write(
                f'{{"id":"c{n:x}","author":"name{n % 99991}","subreddit":"{subreddit}","link_id":"t3_p{n // 20:x}",'
                f'"parent_id":"t1_c{n - 1:x}","created_utc":{1_600_000_000 + n // 2},"score":{n % 40},"edited":false,'
                f'"distinguished":null,"body":"{bodies[n % 5000]}"}}\n'
            )


def bare(path: Path) -> int:
    with io.TextIOWrapper(zstd.open(path, "rb"), "utf-8") as lines:
        return sum(json.loads(line)["subreddit"] == "wanted" for line in lines)


def ours(path: Path) -> int:
    return len(read_trace(path, "wanted").items)


def measured(reader: Callable[[Path], int], path: Path) -> tuple[int, float, float]:
    start = time.perf_counter()
    kept = reader(path)
    return kept, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(records: int = 5_000_000) -> None:
    with TemporaryDirectory() as folder:
        for size, readers in [(records // 10, [ours]), (records, [ours, bare])]:
            generate(path := Path(folder) / "RC.zst", size)
            for reader in readers:
                with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                    kept, seconds, megabytes = fresh.submit(measured, reader, path).result()
                print(f"{reader.__name__}: {kept:,} of {size:,} records in {seconds:.1f} s, peak {megabytes:.0f} MB")


if __name__ == "__main__":
    typer.run(main)
