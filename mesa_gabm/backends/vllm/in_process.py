"""vLLM in this process."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import vllm
from vllm.platforms import current_platform
from vllm.sampling_params import MAX_LOGPROB_TOKEN_IDS

from mesa_gabm.backends.checkpoint import Checkpoint, Tokens
from mesa_gabm.backends.vllm.token_backend import Branches, Steps, TokenBackend
from mesa_gabm.turns import Usage

# Each branch of the options recomputes the prompt's last, partial block, so blocks are kept small.
# On a CPU, vLLM 0.32 dies when it splits the prompt of a request that has a seed.
_CPU_SETTINGS = {"dtype": "float32", "enforce_eager": True, "block_size": 32, "enable_chunked_prefill": False}


class VllmBackend(TokenBackend):
    """A model served by `vllm.LLM`, which receives `engine` as its arguments."""

    def __init__(self, llm: str, context: int, **engine: Any) -> None:
        self._checkpoint = Checkpoint(llm, engine)
        defaults = {"max_model_len": context, "enable_prefix_caching": True}
        self._llm = vllm.LLM(llm, **defaults | (_CPU_SETTINGS if current_platform.is_cpu() else {}) | engine)
        config = self._llm.llm_engine.model_config
        self._context = config.max_model_len
        self.identity = self._checkpoint.identity("vllm", vllm.__version__, config.dtype, current_platform.device_type)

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
        return self._llm.generate(inputs, sampling, use_tqdm=False)


def _written(output: Any) -> tuple[Sequence[int], bool, Usage]:
    (text,) = output.outputs
    usage = Usage(len(output.prompt_token_ids), _computed(output), len(text.token_ids))
    return text.token_ids, text.finish_reason == "length", usage


def _computed(output: Any) -> int:
    return len(output.prompt_token_ids) - (output.num_cached_tokens or 0)
