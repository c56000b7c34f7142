"""The default against the paper's set-up on one engine, and that engine against plain `generate` calls."""

import time
from pathlib import Path

import pandas as pd
import torch
from timing import LLM, TimedEngine, empty_stores, fresh_engine
from transformers import AutoModelForCausalLM

from mesa_gabm import RedditModel, RunFolder, Score

# Plain calls reuse nothing, so a sample of them stands for all.
SAMPLE_EVERY = 5


def simulate(data: Path, preset: str, cutoff: str, hours: float) -> tuple[dict[str, float], TimedEngine]:
    engine = fresh_engine()
    with empty_stores() as scratch:
        start = time.perf_counter()
        model = RedditModel(data, "bayesian", LLM, "transformers", rng=0, preset=preset, cutoff=cutoff, hours=hours)
        (folder := RunFolder(f"{scratch}/run")).attach(model)
        model.run_model()
        folder.save(model)
        seconds = time.perf_counter() - start
    actions = len(model.simulated)
    figures = {"actions": actions, "seconds an action": seconds / actions}
    figures |= {f"  of them {kind}": spent / actions for kind, spent in sorted(engine.seconds.items())}
    figures |= {
        f"computed tokens an action, {kind}": count / actions for kind, count in sorted(engine.computed.items())
    }
    return figures | {
        "written tokens an action": model.usage.generated_tokens / actions,
        "texts a batch": sum(not isinstance(one, Score) for one in engine.requests) / engine.batches_written,
        "prompt tokens over computed ones": model.usage.prompt_tokens / model.usage.computed_prompt_tokens,
        "% of the time outside the engine": 100 * (1 - engine.seconds.total() / seconds),
    }, engine


def plain_seconds(engine: TimedEngine) -> float:
    """One call a request. A score gets a single token, which favours this side: it scores no whole option."""
    model, checkpoint = AutoModelForCausalLM.from_pretrained(LLM, dtype="float32"), engine._checkpoint
    sample = engine.requests[SAMPLE_EVERY // 2 :: SAMPLE_EVERY]
    torch.manual_seed(0)
    start = time.perf_counter()
    for request in sample:
        tokens = torch.tensor([checkpoint.encode_prompt(request.prompt, getattr(request, "lead", ""))])
        settings = {"max_new_tokens": 1}
        if not isinstance(request, Score):
            settings = {"max_new_tokens": request.max_tokens, "min_new_tokens": request.min_tokens, "do_sample": True}
            settings |= {name: getattr(request, name) for name in ("temperature", "min_p", "repetition_penalty")}
        model.generate(tokens, attention_mask=torch.ones_like(tokens), **settings)
    return (time.perf_counter() - start) * len(engine.requests) / len(sample)


def measure(data: Path, cutoff: str, hours: float) -> pd.DataFrame:
    default, engine = simulate(data, "default", cutoff, hours)
    plain = plain_seconds(engine)
    default |= {"engine seconds": engine.seconds.total(), "seconds with one generate call a request": plain}
    print(default, flush=True)
    paper, _ = simulate(data, "paper", cutoff, hours)
    return pd.DataFrame({"default": default, "paper": paper}).assign(ratio=lambda both: both["paper"] / both["default"])
