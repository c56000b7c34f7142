"""vLLM in this process."""

import gc
import threading
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import vllm
from vllm.platforms import current_platform
from vllm.sampling_params import MAX_LOGPROB_TOKEN_IDS

from mesa_gabm.backends.checkpoint import Checkpoint, Tokens
from mesa_gabm.backends.token_backend import Branches, Steps, TokenBackend
from mesa_gabm.backends.vllm.settings import EngineSettings
from mesa_gabm.turns import Usage

_running: list["VllmBackend"] = []
_in_use = threading.RLock()


class VllmBackend(TokenBackend):
    """A model served by `vllm.LLM`, which receives `engine` as its arguments.

    An engine that does not fit beside those that are running closes them. A closed one starts again when it is asked.
    """

    def __init__(self, llm: str, context: int, **engine: Any) -> None:
        self._checkpoint = Checkpoint(llm, engine)
        self._settings = EngineSettings(llm, engine)
        self._reserved = context
        self._llm: Any = None
        with _in_use:
            dtype = self._start().dtype
        self.identity = self._checkpoint.identity("vllm", vllm.__version__, dtype, current_platform.device_type)

    def reserve(self, context: int) -> None:
        """Have the engine running, with room for that many tokens as far as the model allows."""
        with _in_use:
            if context > self._reserved:
                if self._settings.arguments(context) != self._settings.arguments(self._reserved):
                    self.close()
                self._reserved = context
            if self._llm is None:
                self._start()

    def close(self) -> None:
        """Free the engine's memory."""
        with _in_use:
            if self._llm is not None:
                _running.remove(self)
                self._llm.llm_engine.engine_core.shutdown()
                self._llm = None
                gc.collect()

    def _start(self) -> Any:
        """Start the engine, and give its model's configuration."""
        if self._displaces_others():
            for other in list(_running):
                other.close()
        self._llm = vllm.LLM(self._checkpoint.name, **self._settings.arguments(self._reserved))
        _running.append(self)
        config = self._llm.llm_engine.model_config
        self._context = config.max_model_len
        return config

    def _displaces_others(self) -> bool:
        return sum(backend._settings.memory_share for backend in (self, *_running)) > 1

    def _steps(self, queries: Sequence[tuple[Tokens, Branches]]) -> list[tuple[Steps, Usage]]:
        forks = [
            (index, prefix, following[start : start + MAX_LOGPROB_TOKEN_IDS])
            for index, (_, tree) in enumerate(queries)
            for prefix, following in tree.items()
            for start in range(0, len(following), MAX_LOGPROB_TOKEN_IDS)
        ]
        outputs = self._generate(
            [
                (queries[index][0] + prefix, {"max_tokens": 1, "temperature": 0, "logprob_token_ids": tokens})
                for index, prefix, tokens in forks
            ]
        )
        outcomes: list[tuple[Steps, Usage]] = [(defaultdict(dict), Usage(len(prompt))) for prompt, _ in queries]
        for (index, prefix, tokens), output in zip(forks, outputs, strict=True):
            (steps, usage), logprobs = outcomes[index], output.outputs[0].logprobs[0]
            steps[prefix].update({token: logprobs[token].logprob for token in tokens})
            usage.computed_prompt_tokens += _computed(output)
        return outcomes

    def _continue(self, queries: Sequence[tuple[Tokens, dict[str, Any]]]) -> list[tuple[Sequence[int], bool, Usage]]:
        return [_written(output) for output in self._generate(queries)]

    def _generate(self, queries: Sequence[tuple[Tokens, dict[str, Any]]]) -> list[Any]:
        inputs = [{"prompt_token_ids": list(prompt)} for prompt, _ in queries]
        sampling = [vllm.SamplingParams(**parameters, detokenize=False) for _, parameters in queries]
        with _in_use:
            if self._llm is None:
                if self._displaces_others():
                    warnings.warn(
                        f"vLLM loads {self._checkpoint.name!r} again, since another model took its memory. To keep "
                        "two models loaded, set the engine's gpu_memory_utilization to 0.45.",
                        stacklevel=1,
                    )
                self._start()
            return self._llm.generate(inputs, sampling, use_tqdm=False)


def _written(output: Any) -> tuple[Sequence[int], bool, Usage]:
    (text,) = output.outputs
    usage = Usage(len(output.prompt_token_ids), _computed(output), len(text.token_ids))
    return text.token_ids, text.finish_reason == "length", usage


def _computed(output: Any) -> int:
    return len(output.prompt_token_ids) - (output.num_cached_tokens or 0)
