"""The transformers backend on CUDA. The weights are random, so only the times mean anything."""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import torch
from parts import presets
from parts.crowd import OUTPUT_CAP, Scenario
from parts.timing import LLM, TimedEngine, empty_stores, fresh_engine
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from mesa_gabm import Write

WORDS = ("the", "a", "of", "and", "my", "we", "read", "write", "paper", "year", "work", "school", "time", "good")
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


def unrelated_texts(count: int, words: int) -> list[Write]:
    """Prompts of half to all that many words, which share little but the chat template."""
    rng = random.Random(0)
    prompts = [" ".join(rng.choices(WORDS, k=rng.randint(words // 2, words))) for _ in range(count)]
    return [Write(prompt, seed, OUTPUT_CAP, OUTPUT_CAP) for seed, prompt in enumerate(prompts)]


def beside_generate(engine: TimedEngine) -> dict[str, float]:
    figures = {"requests": len(engine.requests), "computed tokens": engine.computed.total()}
    figures |= {f"seconds {kind}": spent for kind, spent in sorted(engine.seconds.items())}
    # `generate` is slow on shapes that it has not met. The ratio is to its faster call.
    first, again = engine.batched_seconds(), engine.batched_seconds()
    figures |= {"seconds writing with batched generate": first, "  when repeated": again}
    figures["our writing over generate's"] = engine.seconds["writing"] / min(first, again)
    print(figures, flush=True)
    return figures


def measure(data: Path, cutoff: str, hours: float, users: int = 100) -> pd.DataFrame:
    found = {}
    with TemporaryDirectory() as folder:
        save_random_model(folder)
        # The first calls load the kernels.
        fresh_engine(folder).write(unrelated_texts(8, 40))
        for words in (40, 600):
            engine = fresh_engine(folder)
            engine.write(unrelated_texts(256, words))
            found[f"256 prompts of up to {words} words"] = beside_generate(engine)
        engine = fresh_engine(folder)
        with empty_stores():
            Scenario(data, cutoff, users, steps=1, beta=1).run()
        found[f"{users} users at once"] = beside_generate(engine)
        engine = fresh_engine(folder)
        list(presets.simulate(engine, data, "default", cutoff, hours))
        found[f"{hours:g} hours"] = beside_generate(engine)
    print(torch.cuda.get_device_name())
    return pd.DataFrame(found)
