"""What the engines that continue lists of tokens have in common: vLLM and llama.cpp."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from mesa_gabm.backends.checkpoint import Checkpoint, Tokens, branches, sum_along
from mesa_gabm.errors import InputError
from mesa_gabm.turns import Score, Scores, Text, Usage, Write

# For each prefix of an option, the tokens that may follow it, and their log-probabilities.
Branches = dict[Tokens, list[int]]
Steps = dict[Tokens, dict[int, float]]


class TokenBackend(ABC):
    """Scores options with one query for each branching point. The prefix cache computes a prompt once."""

    _checkpoint: Checkpoint
    _context: int

    @abstractmethod
    def _steps(self, queries: Sequence[tuple[Tokens, Branches]]) -> list[tuple[Steps, Usage]]:
        """For each prompt, the log-probabilities at its branching points."""

    @abstractmethod
    def _continue(self, queries: Sequence[tuple[Tokens, dict[str, Any]]]) -> list[tuple[Sequence[int], bool, Usage]]:
        """For each prompt and its sampling parameters, the tokens written and whether they were cut off."""

    def score(self, requests: Sequence[Score]) -> list[Scores]:
        prompts = self._checkpoint.encode_prompts([(request.prompt, "") for request in requests])
        options = [self._checkpoint.encode_options(request.options, request.whole_answer) for request in requests]
        for prompt, answers in zip(prompts, options, strict=True):
            self._check_length(prompt, max(map(len, answers)))
        outcomes = self._steps(list(zip(prompts, map(branches, options), strict=True)))
        return [Scores(sum_along(own, steps), usage) for own, (steps, usage) in zip(options, outcomes, strict=True)]

    def write(self, requests: Sequence[Write]) -> list[Text]:
        prompts = self._checkpoint.encode_writes(requests)
        for prompt, request in zip(prompts, requests, strict=True):
            self._check_length(prompt, request.max_tokens)
        outcomes = self._continue(list(zip(prompts, map(self._sampling, requests), strict=True)))
        return [Text(self._checkpoint.decode(tokens), cut_off, usage) for tokens, cut_off, usage in outcomes]

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return self._checkpoint.count_tokens(texts)

    def _sampling(self, request: Write) -> dict[str, Any]:
        names = ("seed", "max_tokens", "min_tokens", "temperature", "min_p", "frequency_penalty", "repetition_penalty")
        stops = self._checkpoint.stop_tokens(request)
        return {name: getattr(request, name) for name in names} | {"stop_token_ids": stops}

    def _check_length(self, prompt: Tokens, answer_length: int) -> None:
        if (needed := len(prompt) + answer_length) > self._context:
            raise InputError(
                f"A prompt and its answer need {needed} tokens, and the engine holds {self._context}. "
                "Lower token_budget, or raise the engine's max_model_len."
            )
