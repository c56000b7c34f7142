"""The default against the paper's set-up on one engine, and that engine against plain `generate` calls."""

import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from parts.timing import LLM, TimedEngine, empty_stores, fresh_engine

from mesa_gabm import RedditModel, RunFolder, Write
from mesa_gabm.reddit.times import HOUR, TICK

# Calibration is mostly a fixed cost, so the figures so far are taken this often.
STEPS_A_READING = 24


def simulate(engine: TimedEngine, data: Path, preset: str, cutoff: str, hours: float) -> Iterator[dict[str, float]]:
    with empty_stores() as scratch:
        start = time.perf_counter()
        model = RedditModel(
            data, "bayesian", LLM, "transformers", rng=0, beta=1, preset=preset, cutoff=cutoff, hours=hours
        )
        (folder := RunFolder(f"{scratch}/run")).attach(model)
        readings = []

        def read() -> None:
            if not model.running:
                folder.save(model)
            if not model.running or model.step_number % STEPS_A_READING == 0:
                model.carry_out(model.backlog.write_all())
                readings.append(figures_of(model, engine, time.perf_counter() - start))

        model.run_model(read)
        yield from readings


def figures_of(model: RedditModel, engine: TimedEngine, seconds: float) -> dict[str, float]:
    actions = len(model.simulated)
    figures = {"hours": model.step_number * TICK / HOUR, "actions": actions, "seconds an action": seconds / actions}
    figures |= {f"  of them {kind}": spent / actions for kind, spent in sorted(engine.seconds.items())}
    figures |= {
        f"computed tokens an action, {kind}": count / actions for kind, count in sorted(engine.computed.items())
    }
    figures |= {
        "written tokens an action": model.usage.generated_tokens / actions,
        "texts a batch": sum(isinstance(one, Write) for one in engine.requests) / engine.batches_written,
        "prompt tokens over computed ones": model.usage.prompt_tokens / model.usage.computed_prompt_tokens,
        "% of the time outside the engine": 100 * (1 - engine.seconds.total() / seconds),
        "engine seconds": engine.seconds.total(),
    }
    print(figures, flush=True)
    return figures


def measure(data: Path, cutoff: str, hours: float) -> pd.DataFrame:
    found = {}
    for preset in ("default", "paper"):
        engine = fresh_engine()
        readings = list(simulate(engine, data, preset, cutoff, hours))
        if preset == "default":
            readings[-1]["seconds with one generate call a request"] = engine.plain_seconds()
            print(readings[-1], flush=True)
        found[preset] = pd.DataFrame(readings).set_index("hours")
    return pd.concat(found | {"ratio": found["paper"] / found["default"]}).T
