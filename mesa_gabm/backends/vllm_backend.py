"""vLLM in this process."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import vllm
from vllm.platforms import current_platform
from vllm.sampling_params import MAX_LOGPROB_TOKEN_IDS

from mesa_gabm.backends.checkpoint import Checkpoint, Tokens, branches, sum_along
from mesa_gabm.errors import InputError
from mesa_gabm.turns import Score, Scores, Text, Usage, Write

# Each branch of the options recomputes the prompt's last, partial block, so blocks are kept small.
_CPU_SETTINGS = {"dtype": "float32", "enforce_eager": True, "block_size": 32}


class VllmBackend:
    """A model served by `vllm.LLM`, which receives `engine` as its arguments."""

    def __init__(self, llm: str, context: int, **engine: Any) -> None:
        self._checkpoint = Checkpoint(llm, engine)
        defaults = {"max_model_len": context, "enable_prefix_caching": True}
        self._llm = vllm.LLM(llm, **defaults | (_CPU_SETTINGS if current_platform.is_cpu() else {}) | engine)
        config = self._llm.llm_engine.model_config
        self._context = config.max_model_len
        self.identity = self._checkpoint.identity("vllm", vllm.__version__, config.dtype, current_platform.device_type)

    def score(self, requests: Sequence[Score]) -> list[Scores]:
        prompts = [self._checkpoint.encode_prompt(request.prompt) for request in requests]
        options = [self._checkpoint.encode_options(request.options) for request in requests]
        # One engine request for each branching point. The prefix cache computes the prompt once.
        queries = [
            (index, prefix, following[start : start + MAX_LOGPROB_TOKEN_IDS])
            for index in range(len(requests))
            for prefix, following in branches(options[index]).items()
            for start in range(0, len(following), MAX_LOGPROB_TOKEN_IDS)
        ]
        outputs = self._generate(
            [prompts[index] + prefix for index, prefix, _ in queries],
            [
                vllm.SamplingParams(max_tokens=1, temperature=0, logprob_token_ids=tokens, detokenize=False)
                for _, _, tokens in queries
            ],
        )
        steps: list[dict[Tokens, dict[int, float]]] = [defaultdict(dict) for _ in requests]
        usage = [Usage(prompt_tokens=len(prompt)) for prompt in prompts]
        for (index, prefix, tokens), output in zip(queries, outputs, strict=True):
            logprobs = output.outputs[0].logprobs[0]
            steps[index][prefix].update({token: logprobs[token].logprob for token in tokens})
            usage[index].computed_prompt_tokens += _computed(output)
        return [Scores(sum_along(options[index], steps[index]), usage[index]) for index in range(len(requests))]

    def write(self, requests: Sequence[Write]) -> list[Text]:
        outputs = self._generate(
            [self._checkpoint.encode_prompt(request.prompt, request.lead) for request in requests],
            [
                vllm.SamplingParams(
                    seed=request.seed,
                    max_tokens=request.max_tokens,
                    min_tokens=request.min_tokens,
                    temperature=request.temperature,
                    min_p=request.min_p,
                    frequency_penalty=request.frequency_penalty,
                    repetition_penalty=request.repetition_penalty,
                    stop_token_ids=self._checkpoint.stop_tokens,
                    detokenize=False,
                )
                for request in requests
            ],
        )
        return [self._text(output) for output in outputs]

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return self._checkpoint.count_tokens(texts)

    def _text(self, output: Any) -> Text:
        written = output.outputs[0]
        usage = Usage(len(output.prompt_token_ids), _computed(output), len(written.token_ids))
        return Text(self._checkpoint.decode(written.token_ids), written.finish_reason == "length", usage)

    def _generate(self, prompts: Sequence[Tokens], sampling: Sequence[Any]) -> list[Any]:
        for prompt, settings in zip(prompts, sampling, strict=True):
            if (needed := len(prompt) + settings.max_tokens) > self._context:
                raise InputError(
                    f"A prompt and its answer need {needed} tokens, and the engine holds {self._context}. "
                    "Lower token_budget, or raise the engine's max_model_len."
                )
        inputs = [{"prompt_token_ids": list(prompt)} for prompt in prompts]
        return self._llm.generate(inputs, sampling, use_tqdm=False)


def _computed(output: Any) -> int:
    return len(output.prompt_token_ids) - (output.num_cached_tokens or 0)
