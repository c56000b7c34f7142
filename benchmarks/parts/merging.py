"""The paper's grid of 18 runs as one study, and each run on its own."""

import time
from pathlib import Path

import pandas as pd
from parts.timing import empty_stores, fresh_engine

from mesa_gabm import RunFolder, run_study
from mesa_gabm.studies import read_study

GRID = Path(__file__).parents[2] / "models" / "reddit_paper" / "laptop.toml"


def measure(data: Path, cutoff: str, hours: float) -> pd.DataFrame:
    study = read_study(GRID).with_parameters(data=data.resolve(), cutoff=cutoff, hours=hours, backend="transformers")
    engine = fresh_engine()
    with empty_stores() as scratch:
        start = time.perf_counter()
        actions = run_study(study, f"{scratch}/study").results.query("outcome == 'actions'")["value"].sum()
        merged = {
            "seconds": time.perf_counter() - start,
            "actions": actions,
            "computed tokens": engine.computed.total(),
        }
        merged |= {f"seconds {kind}": spent for kind, spent in engine.seconds.items()}
    print(merged, flush=True)
    alone = []
    for run in study.runs:
        # Loading is left out on both sides.
        engine = fresh_engine()
        with empty_stores() as scratch:
            start, model = time.perf_counter(), study.build(run)
            (folder := RunFolder(f"{scratch}/run")).attach(model)
            model.run_model()
            folder.save(model)
            figures = {"seconds": time.perf_counter() - start, "actions": len(model.simulated)}
        spent = {f"seconds {kind}": seconds for kind, seconds in engine.seconds.items()}
        alone.append(figures | {"computed tokens": engine.computed.total()} | spent)
    both = pd.DataFrame({"merged": merged, "each on its own": pd.DataFrame(alone).sum()})
    return both.assign(ratio=both["each on its own"] / both["merged"])
