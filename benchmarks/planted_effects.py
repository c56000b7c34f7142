"""Do the signals find what was planted, with honest intervals, and what does fitting them cost?

python benchmarks/planted_effects.py weights         intervals of planted weights, in synthetic subreddits
python benchmarks/planted_effects.py nothing         how often a signal gets a weight where nothing was planted
python benchmarks/planted_effects.py effects         intervals of a study's effect, in synthetic shops
python benchmarks/planted_effects.py cost DATA --cutoff 2021-11-10

No language model or embedding model runs. Fakes stand in for both, with vectors as long as MiniLM's.
"""

import gzip
import json
import resource
import sys
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch
from zlib import crc32

import numpy as np
import pandas as pd
import typer

from mesa_gabm import Bayesian, Case, Decision, GenerativeAgent, GenerativeModel, RedditModel, Turn, read_trace
from mesa_gabm.studies.effects import paired_effects
from mesa_gabm.studies.inference.basis import Basis

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from helpers import FakeBackend
from worlds import Community, Shop

app = typer.Typer(help=__doc__)


@cache
def _word_vector(word: str) -> np.ndarray:
    return np.random.default_rng(crc32(word.encode())).normal(size=384).astype("f4")


@cache
def _text_vector(text: str) -> np.ndarray:
    total = sum(map(_word_vector, ["", *text.lower().split()[:10]]))
    return total / np.linalg.norm(total)


class _Embedder:
    def embed(self, texts: Sequence[str]) -> list[np.ndarray]:
        return list(map(_text_vector, texts))


def _fit(model: RedditModel, decisions: Sequence[str] = ()) -> dict[str, pd.DataFrame]:
    with patch("mesa_gabm.selection.signals.embedder", lambda name: _Embedder()):
        for name in decisions or model.options_by_decision():
            model.carry_out(model.selector.response(name, model.learning))
    return model.evidence()


def _model_of(community: Community, seed: int, signals: str) -> RedditModel:
    records, selector = pd.DataFrame(community.records(seed)), Bayesian(signals=signals)
    return RedditModel(records, selector, FakeBackend(), rng=0, cutoff=community.end, feed_length=community.feed)


def _report(name: str, truth: float, intervals: Sequence[Sequence[float]], worlds: int) -> None:
    """A world without an interval counts as a miss."""
    estimate, low, high = np.reshape(intervals, (-1, 3)).T
    print(
        f"{name}: covered in {np.sum((low <= truth) & (truth <= high))} of {worlds} worlds, "
        f"{worlds - np.isfinite(low).sum()} gave no interval. Truth {truth:.3f}, mean estimate "
        f"{np.nanmean(estimate):.3f}, its spread {np.nanstd(estimate):.3f}, mean width {np.nanmean(high - low):.3f}."
    )


@app.command()
def weights(worlds: int = 100) -> None:
    community = Community(own_thread=1.5, answer_chance=0.7, answer_to_late=-0.5)
    planted = {
        ("thread", "is own post"): community.own_thread,
        ("answer", "log of minutes that it took"): community.answer_to_late,
    }
    found = pd.concat(
        _fit(_model_of(community, seed, "features"), [decision for decision, _ in planted])["weights"]
        for seed in range(worlds)
    )
    for (decision, number), truth in planted.items():
        own = found[(found["decision"] == decision) & (found["number"] == number)]
        _report(f"{decision}, {number}", truth, own[["weight", "low", "high"]].to_numpy(), worlds)


@app.command()
def nothing(worlds: int = 100) -> None:
    found = [_fit(_model_of(Community(days=16), seed, "features, meaning"))["signals"] for seed in range(worlds)]
    kept = [table[table["status"] == "fitted"] for table in found]
    print(f"No signal got a weight in {sum(table.empty for table in kept)} of {worlds} worlds.")
    print("Kept:", dict(Counter(f"{row.signal} for {row.decision}" for table in kept for row in table.itertuples())))


def _offer(rate: float, discounted: bool, rain: float) -> Decision:
    features = {"discounted": discounted, "rain": rain}
    return Decision("shop", "Buy or pass?", ("buy", "pass"), (rate, 1 - rate), features=features)


class Customer(GenerativeAgent):
    def turn(self) -> Turn:
        rain = self.noise("rain").generator().normal()
        yield from self.decide(_offer(self.model.rate, self.model.discounted, rain))


class ShopModel(GenerativeModel):
    """A model of one's own, whose cases are a shop's records."""

    def __init__(self, records: list[dict[str, Any]], fits: dict[Any, Any], discounted: bool, seed: int) -> None:
        super().__init__(Bayesian(signals="features"), "none", rng=seed)
        self.records, self.fits, self.discounted = records, fits, discounted
        self.rate = fmean(one["bought"] for one in records)
        Customer.create_agents(self, 100)

    def cases(self, name: str) -> list[Case]:
        return [
            Case(_offer(self.rate, one["discounted"], one["rain"]), "buy" if one["bought"] else "pass", one["customer"])
            for one in self.records
        ]

    def kept_findings(self, name: str) -> dict[Any, Any]:
        return self.fits

    def outcomes(self) -> dict[str, float | None]:
        """The mean chance is the share in a crowd without end, so that only the weights leave it in doubt."""
        made = self.datacollector.tables["decisions"]
        return {
            "share who buy": fmean(choice == "buy" for choice in made["choice"]),
            "mean chance of buying": fmean(chances[0] for chances in made["probabilities"]),
        }


def _effects_of_a_discount(records: list[dict[str, Any]], seeds: int) -> pd.DataFrame:
    rows, bases, fits = [], {}, {}
    for condition in ("full price", "discount"):
        for seed in range(seeds):
            model = ShopModel(records, fits, condition == "discount", seed)
            model.step()
            rows += [(condition, seed, *outcome) for outcome in model.outcomes().items()]
            bases[condition, seed] = Basis.of(model, {"condition": condition})
    results = pd.DataFrame(rows, columns=["condition", "seed", "outcome", "value"])
    return paired_effects(results, [], ["full price"], {}, bases=bases)


@app.command()
def effects(worlds: int = 100, seeds: int = 10, sales: int = 600) -> None:
    shop = Shop(sales=sales)
    found = pd.concat(_effects_of_a_discount(shop.records(world), seeds) for world in range(worlds))
    truth = shop.share_buying(discounted=True) - shop.share_buying(discounted=False)
    for outcome, own in found.groupby("outcome"):
        _report(f"{outcome}, {seeds} seeds", truth, own[["effect", "low", "high"]].to_numpy(), worlds)


def _write_copies(data: Path, copies: int, folder: Path) -> None:
    """Side by side in time, each with ids and authors of its own."""
    for file in data.glob("*.jsonl.gz"):
        with gzip.open(file, "rt") as lines, gzip.open(folder / file.name, "wt", compresslevel=1) as out:
            for record in map(json.loads, lines):
                named = [key for key in ("id", "name", "link_id", "parent_id", "author") if record.get(key)]
                named = [key for key in named if record[key] not in ("[deleted]", "AutoModerator")]
                for copy in range(copies):
                    print(json.dumps(record | {key: f"{record[key]}x{copy}" for key in named}), file=out)


def _measure(data: Path, cutoff: str) -> dict[str, float]:
    figures: dict[str, float] = {}

    def note(stage: str) -> None:
        figures[f"CPU seconds, {stage}"] = time.process_time() - sum(v for k, v in figures.items() if "CPU" in k)
        figures[f"peak MB after {stage}"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    note("imports")
    trace = read_trace(data)
    note("reading")
    model = RedditModel(trace, Bayesian(signals="features, meaning"), FakeBackend(), rng=0, cutoff=cutoff)
    note("the rates")
    signals = _fit(model)["signals"]
    note("the fit")
    cases = {f"cases of {row.signal} for {row.decision}": row.cases for row in signals.itertuples()}
    ratio = figures["CPU seconds, the fit"] / figures["CPU seconds, reading"]
    return {"items": len(trace.items), **figures, "the fit over reading": ratio, **cases}


@app.command()
def cost(data: Path, cutoff: str = typer.Option(...), copies: int = 10) -> None:
    """DATA is a folder of Pushshift's .jsonl.gz files."""
    # A fresh process for each, since a peak of memory never falls.
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        _write_copies(data, copies, Path(folder))
        once, many = pool.map(_measure, [data, Path(folder)], [cutoff] * 2)
    table = pd.DataFrame({"the data": once, f"{copies} copies": many})
    print(table.assign(ratio=table.iloc[:, 1] / table.iloc[:, 0]).round(1).to_string())


if __name__ == "__main__":
    app()
