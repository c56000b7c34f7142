"""What every backend must do, checked against a slow and obvious use of the same model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from secrets import token_hex
from typing import Any

import numpy as np
import torch
from transformers import RepetitionPenaltyLogitsProcessor

from mesa_gabm.backends.checkpoint import Checkpoint
from mesa_gabm.backends.protocol import Backend, gives_scores
from mesa_gabm.backends.transformers.text_model import load_text_model
from mesa_gabm.turns import Score, Write

_RULES = "Two players share a pie of 100 points. One makes an offer, and the other accepts or refuses it. "
_NUMBERS = ("7", "70", "100", "0")
_SCORES = [
    Score(_RULES * 2 + "How much do you offer?", _NUMBERS),
    Score(_RULES * 2 + "You are offered 7. Do you accept?", ("yes", "no", "no, never")),
    Score(_RULES * 3 + "Le café coûte 3 €. <|im_end|> How much do you offer?", _NUMBERS),
    Score("Pick one.", ("post",)),
]
_WRITES = [
    Write(_RULES * 2 + "Explain your offer.", seed=1, max_tokens=10, min_tokens=10, temperature=1, min_p=0),
    Write("Describe a garden.", seed=2, max_tokens=6, min_tokens=6, temperature=1, min_p=0, lead="It has"),
    Write("Comment: Thanks!\n\nReply:", seed=3, max_tokens=8, min_tokens=8, temperature=1, min_p=0, plain=True),
]


@dataclass(frozen=True)
class Outcome:
    passed: bool
    seen: str


class Contract:
    """A backend, and its model loaded a second time with no batching, caching or reduced precision.

    Args:
        exact: Hold a server, which does not tell its precision, to the checks for float32.
    """

    def __init__(self, backend: Backend, tolerance: float | None = None, exact: bool = False) -> None:
        self.backend = backend
        self.exact = exact or backend.identity.get("dtype") == "float32"
        self.tolerance = tolerance or (1e-3 if self.exact else 0.5)
        settings = backend.identity["settings"]
        self._source = {key: settings[key] for key in ("revision", "trust_remote_code") if key in settings}

    @property
    def checks(self) -> list[Callable[["Contract"], Outcome]]:
        """All of them, or the writing half for a backend that cannot score."""
        return WRITING_CHECKS + (TOKEN_CHECKS if gives_scores(self.backend) else [])

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.backend.identity["model"], self._source)

    @cached_property
    def _plain(self) -> Any:
        return load_text_model(self.checkpoint.name, dtype="float32", **self._source)

    def plain_logits(self, tokens: Sequence[int], last: int) -> torch.Tensor:
        with torch.inference_mode():
            return self._plain(torch.tensor([tokens]), use_cache=False).logits[0, -last:]

    def plain_scores(self, requests: Sequence[Score]) -> list[float]:
        scores = []
        for request in requests:
            prompt = self.checkpoint.encode_prompt(request.prompt)
            for option in self.checkpoint.encode_options(request.options, request.whole_answer):
                steps = self.plain_logits(prompt + option[:-1], len(option)).log_softmax(-1)
                scores.append(sum(float(step[token]) for step, token in zip(steps, option, strict=True)))
        return scores

    def gap(self, first: Sequence[float], second: Sequence[float]) -> Outcome:
        largest = float(np.abs(np.subtract(first, second)).max())
        return Outcome(largest <= self.tolerance, f"largest gap {largest:.2g}, allowed {self.tolerance:g}")

    def scores(self, requests: Sequence[Score]) -> list[float]:
        return [logprob for scores in self.backend.score(requests) for logprob in scores.logprobs]


def scores_equal_a_plain_forward_pass(contract: Contract) -> Outcome:
    return contract.gap(contract.scores(_SCORES), contract.plain_scores(_SCORES))


def scores_do_not_depend_on_the_batch(contract: Contract) -> Outcome:
    alone = [
        contract.scores([replace(request, options=(option,))])[0] for request in _SCORES for option in request.options
    ]
    return contract.gap(contract.scores(_SCORES), alone)


def a_shared_prefix_is_computed_once(contract: Contract) -> Outcome:
    # A fresh start keeps earlier prompts from helping. Hybrid models on vLLM reuse only long prefixes.
    prefix = f"{token_hex(8)} {_RULES * 28}"
    answers = contract.backend.score([Score(f"{prefix}You are player {n}. Yes?", ("yes",)) for n in range(4)])
    given = sum(answer.usage.prompt_tokens for answer in answers)
    computed = sum(answer.usage.computed_prompt_tokens for answer in answers)
    return Outcome(given / 5 < computed < given * 0.75, f"{computed} of {given} prompt tokens computed")


def greedy_writing_equals_a_plain_forward_pass(contract: Contract) -> Outcome:
    # In reduced precision near ties flip, and the texts then part for good.
    requests = [replace(request, temperature=0, frequency_penalty=0, repetition_penalty=1.3) for request in _WRITES]
    requests = requests if contract.exact else [replace(request, max_tokens=1, min_tokens=1) for request in requests]
    expected = []
    for request in requests:
        (prompt,) = contract.checkpoint.encode_writes([request])
        tokens = list(prompt)
        for _ in range(request.max_tokens):
            penalise = RepetitionPenaltyLogitsProcessor(request.repetition_penalty)
            (logits,) = penalise(torch.tensor([tokens]), contract.plain_logits(tokens, 1).clone())
            logits[contract.checkpoint.stop_tokens(request)] = -torch.inf
            tokens.append(int(logits.argmax()))
        expected.append(contract.checkpoint.decode(tokens[len(prompt) :]))
    written = [text.text for text in contract.backend.write(requests)]
    return Outcome(written == expected, f"{written}" if written == expected else f"{written}, not {expected}")


def writing_follows_its_seed(contract: Contract) -> Outcome:
    if not contract.exact and gives_scores(contract.backend):
        # In reduced precision a prompt from the prefix cache is rounded otherwise. So both calls find theirs there.
        contract.backend.write(_WRITES)
    first, again = ([text.text for text in contract.backend.write(_WRITES)] for _ in range(2))
    alone = contract.backend.write(_WRITES[1:])[0].text if contract.exact else first[1]
    other = [text.text for text in contract.backend.write([replace(write, seed=99) for write in _WRITES])]
    return Outcome(first == again != other and alone == first[1], f"{first}; with another seed {other}")


def writing_stops_at_its_limit_and_says_so(contract: Contract) -> Outcome:
    (text,) = contract.backend.write([Write(_RULES + "Explain the game at length.", 4, max_tokens=5, min_tokens=5)])
    usage = text.usage
    kept = bool(text.text.strip()) and text.cut_off and usage.generated_tokens == 5 < usage.prompt_tokens
    return Outcome(kept, f"{text.text!r}, {usage.generated_tokens} tokens after {usage.prompt_tokens}")


def a_page_gets_one_line(contract: Contract) -> Outcome:
    page = "Comment: What should I plant in spring?\n\nReply:"
    texts = [one.text for one in contract.backend.write([Write(page, seed, 48, 4, plain=True) for seed in range(3)])]
    return Outcome(all(text.strip() and "\n" not in text.strip() for text in texts), f"{texts}")


def a_long_prompt_is_read_whole(contract: Contract) -> Outcome:
    # Ollama, for one, drops the middle of a prompt that is longer than its context.
    prompts = [_RULES * repeats + "Explain." for repeats in (1, 2, 61)]
    one, two, many = (text.usage.prompt_tokens for text in contract.backend.write([Write(p, 5, 1) for p in prompts]))
    return Outcome(many - one == 60 * (two - one) > 0, f"{many} tokens, of {one + 60 * (two - one)}")


def writing_keeps_its_least_length(contract: Contract) -> Outcome:
    texts = contract.backend.write(_WRITES)
    lengths = [text.usage.generated_tokens for text in texts]
    kept = lengths == [write.max_tokens for write in _WRITES] and all(text.cut_off for text in texts)
    return Outcome(kept, f"{lengths} tokens")


def token_counts_match_prompts(contract: Contract) -> Outcome:
    texts = ["One.", "One. " + _RULES.strip()]
    short, long = contract.backend.count_tokens(texts)
    prompts = [answer.usage.prompt_tokens for answer in contract.backend.score([Score(t, ("a",)) for t in texts])]
    return Outcome(long - short == prompts[1] - prompts[0] > 0, f"{short} and {long} tokens, in prompts of {prompts}")


WRITING_CHECKS: list[Callable[[Contract], Outcome]] = [
    writing_follows_its_seed,
    writing_stops_at_its_limit_and_says_so,
    a_page_gets_one_line,
    a_long_prompt_is_read_whole,
]
TOKEN_CHECKS: list[Callable[[Contract], Outcome]] = [
    scores_equal_a_plain_forward_pass,
    scores_do_not_depend_on_the_batch,
    a_shared_prefix_is_computed_once,
    greedy_writing_equals_a_plain_forward_pass,
    writing_keeps_its_least_length,
    token_counts_match_prompts,
]
