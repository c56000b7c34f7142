"""The transformers backend on CUDA. The weights are random, so only the times mean anything."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import torch
from parts import presets
from parts.crowd import Scenario
from parts.timing import LLM, TimedEngine, empty_stores, fresh_engine
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from mesa_gabm import Write

# 3.8 billion parameters with SmolLM2's vocabulary.
SHAPE = {
    "hidden_size": 2560,
    "intermediate_size": 9728,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "tie_word_embeddings": True,
}


def save_random_model(folder: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(LLM)
    tokenizer.save_pretrained(folder)
    ends = dict.fromkeys(["eos_token_id", "pad_token_id"], tokenizer.eos_token_id)
    config = AutoConfig.for_model("qwen3", vocab_size=len(tokenizer), **SHAPE, **ends)
    torch.manual_seed(0)
    with torch.device("cuda"):
        AutoModelForCausalLM.from_config(config, dtype="bfloat16").save_pretrained(folder)


def beside_generate(engine: TimedEngine) -> dict[str, float]:
    ours, plain = engine.seconds.total(), engine.plain_seconds()
    figures = {"requests": len(engine.requests), "computed tokens": engine.computed.total(), "seconds": ours}
    figures |= {f"  of them {kind}": spent for kind, spent in sorted(engine.seconds.items())}
    return figures | {"seconds with one generate call a request": plain, "ratio": plain / ours}


def measure(data: Path, cutoff: str, hours: float, users: int = 100) -> pd.DataFrame:
    with TemporaryDirectory() as folder:
        save_random_model(folder)
        # The first calls load the kernels.
        fresh_engine(folder).write([Write("Begin.", seed=0, max_tokens=8)])
        engine = fresh_engine(folder)
        list(presets.simulate(engine, data, "default", cutoff, hours))
        found = {f"{hours:g} hours": beside_generate(engine)}
        engine = fresh_engine(folder)
        with empty_stores():
            Scenario(data, cutoff, users, steps=1).run()
        found[f"{users} users at once"] = beside_generate(engine)
    print(torch.cuda.get_device_name())
    return pd.DataFrame(found)
