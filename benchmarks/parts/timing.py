"""An engine that starts empty and keeps account of its time."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from tempfile import TemporaryDirectory
from typing import Any

import torch

from mesa_gabm import Score, Scores, Text, Write
from mesa_gabm.backends import loading
from mesa_gabm.backends.transformers.backend import TransformersBackend
from mesa_gabm.backends.transformers.decoding import padding_mask

LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Plain calls reuse nothing, so a sample of them stands for all.
SAMPLE_EVERY = 5
_SAMPLING = ("temperature", "min_p", "repetition_penalty")


class TimedEngine(TransformersBackend):
    """`seconds` and `computed` (prompt tokens) are by kind of work: probing, deciding or writing."""

    def __init__(self, llm: str) -> None:
        super().__init__(llm)
        self.empty()

    def empty(self) -> None:
        self._runner._prefixes._blocks.clear()
        self.seconds: Counter[str] = Counter()
        self.computed: Counter[str] = Counter()
        self.requests: list[Score | Write] = []
        self.batches_written = 0
        self._batches: list[tuple[Sequence[Write], int]] = []

    def score(self, requests: Sequence[Score]) -> list[Scores]:
        return self._timed("probing" if requests[0].probe else "deciding", super().score, requests)

    def write(self, requests: Sequence[Write]) -> list[Text]:
        self.batches_written += 1
        texts = self._timed("writing", super().write, requests)
        self._batches.append((requests, max(text.usage.generated_tokens for text in texts)))
        return texts

    def batched_seconds(self) -> float:
        """The same texts with one `generate` call for each call of `write`, which runs as long as our longest text."""
        torch.manual_seed(0)
        start = time.perf_counter()
        for requests, length in self._batches:
            prompts = self._checkpoint.encode_writes(requests)
            mask = padding_mask(prompts, self._model.device)
            tokens = torch.tensor([(0,) * (mask.shape[1] - len(prompt)) + prompt for prompt in prompts]).to(mask.device)
            settings = {name: getattr(requests[0], name) for name in _SAMPLING}
            settings |= {"max_new_tokens": length, "min_new_tokens": length, "do_sample": True}
            self._model.generate(tokens, attention_mask=mask, **settings).tolist()
        return time.perf_counter() - start

    def plain_seconds(self) -> float:
        """The same requests with one `generate` call each. A score gets a single token, which favours this side."""
        sample = self.requests[SAMPLE_EVERY // 2 :: SAMPLE_EVERY]
        torch.manual_seed(0)
        start = time.perf_counter()
        for request in sample:
            prompt = self._encoded(request)
            tokens, settings = torch.tensor([prompt], device=self._model.device), {"max_new_tokens": 1}
            if isinstance(request, Write):
                settings = {name: getattr(request, name) for name in _SAMPLING}
                settings |= {"max_new_tokens": request.max_tokens, "min_new_tokens": request.min_tokens}
                settings |= {"do_sample": True, "stopping_criteria": [partial(self._is_enough, request, len(prompt))]}
                settings |= {"eos_token_id": self._checkpoint.stop_tokens(request)}
            self._model.generate(tokens, attention_mask=torch.ones_like(tokens), **settings).tolist()
        return (time.perf_counter() - start) * len(self.requests) / len(sample)

    def _encoded(self, request: Score | Write) -> tuple[int, ...]:
        if isinstance(request, Write):
            return self._checkpoint.encode_writes([request])[0]
        return self._checkpoint.encode_prompt(request.prompt)

    def _is_enough(self, request: Write, start: int, tokens: torch.Tensor, *_: Any) -> torch.Tensor:
        enough = request.is_enough(self._checkpoint.decode(tokens[0, start:].tolist()))
        return torch.tensor([enough], device=tokens.device)

    def _timed(self, kind: str, work: Callable[[Any], list[Any]], requests: Sequence[Any]) -> list[Any]:
        start = time.perf_counter()
        answers = work(requests)
        self.seconds[kind] += time.perf_counter() - start
        self.computed[kind] += sum(answer.usage.computed_prompt_tokens for answer in answers)
        self.requests += requests
        return answers


@contextmanager
def empty_stores() -> Iterator[str]:
    """A scratch folder, which also holds the probes."""
    with TemporaryDirectory() as folder:
        os.environ["MESA_GABM_CACHE"] = f"{folder}/cache"
        yield folder


@cache
def _engine(llm: str) -> TimedEngine:
    return TimedEngine(llm)


def fresh_engine(llm: str = LLM) -> TimedEngine:
    """The engine with an empty prefix cache, which every model on transformers will now get."""
    engine = _engine(llm)
    engine.empty()
    loading._loaded.clear()
    loading._ENGINES["transformers"] = lambda *_: engine
    return engine
