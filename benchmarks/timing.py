"""An engine that starts empty and keeps account of its time."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any

from mesa_gabm import Score, Scores, Text, Write
from mesa_gabm.backends import loading
from mesa_gabm.backends.transformers_backend import TransformersBackend

LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


class TimedEngine(TransformersBackend):
    """`seconds` and `computed` (prompt tokens) are by kind of work: probing, deciding or writing."""

    def __init__(self) -> None:
        super().__init__(LLM)
        self.empty()

    def empty(self) -> None:
        self._runner._prefixes._blocks.clear()
        self.seconds: Counter[str] = Counter()
        self.computed: Counter[str] = Counter()
        self.requests: list[Score | Write] = []
        self.batches_written = 0

    def score(self, requests: Sequence[Score]) -> list[Scores]:
        return self._timed("probing" if requests[0].probe else "deciding", super().score, requests)

    def write(self, requests: Sequence[Write]) -> list[Text]:
        self.batches_written += 1
        return self._timed("writing", super().write, requests)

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
def _engine() -> TimedEngine:
    return TimedEngine()


def fresh_engine() -> TimedEngine:
    """The engine with an empty prefix cache, which models that ask for `LLM` on transformers will now get."""
    engine = _engine()
    engine.empty()
    loading._loaded.clear()
    loading._ENGINES["transformers"] = lambda *_: engine
    return engine
