"""Keeping within a cap on tokens."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from mesa_gabm.backends import Backend, answer_wave
from mesa_gabm.backends.protocol import commit_size
from mesa_gabm.backends.store import batches
from mesa_gabm.errors import TokenCapReached
from mesa_gabm.turns import Answer, Request, Score, Write

# What a chat template may put around a prompt, with its system message.
_TEMPLATE_TOKENS = 256
_HOW_TO_GO_ON = {
    True: "Every answer so far is stored. Repeat the command with a higher --token-cap (token_cap in Python) to go on.",
    False: "Start again with a higher token_cap. A run that is attached to a RunFolder goes on where it stopped.",
}


@dataclass
class Spending:
    """The tokens that a run, or all runs of a study, may spend and have spent.

    Attributes:
        stored: Whether the answers are kept, so that the work can be continued.
        checkpoint: Called between batches, and between a study's steps, when no answer is unstored and no cache is
            locked. It may wait, or raise to stop the work.
        batch_size: The most requests between two checkpoints, if that is fewer than the engine takes.
    """

    cap: int | None = None
    spent: int = 0
    stored: bool = False
    checkpoint: Callable[[], None] | None = None
    batch_size: int | None = None
    # An engine with no tokenizer at hand may charge more for a prompt than it had counted.
    _undercount: float = 1.0

    def serve(
        self, requests: Sequence[Request], backend: Backend, count_tokens: Callable[[Sequence[str]], list[int]]
    ) -> Iterator[dict[Request, Answer]]:
        """The answers, a commit at a time, until not one more request is sure to fit."""
        size = min(commit_size(backend), self.batch_size or sys.maxsize)
        for kind in (Score, Write):
            for waiting in batches([one for one in requests if isinstance(one, kind)], size):
                self.pass_checkpoint()
                if self.cap is None:
                    served = answer_wave(backend, waiting)
                    self.spent += sum(answer.usage.tokens for answer in served)
                    yield dict(zip(waiting, served, strict=True))
                    continue
                counted = count_tokens([one.prompt + getattr(one, "lead", "") for one in waiting])
                prompts = {one: count + _TEMPLATE_TOKENS for one, count in zip(waiting, counted, strict=True)}
                while prompts:
                    batch = self._affordable(prompts, self.cap - self.spent)
                    answers = dict(zip(batch, answer_wave(backend, batch), strict=True))
                    for request, answer in answers.items():
                        self._charge(request, answer, prompts.pop(request))
                    yield answers

    def pass_checkpoint(self) -> None:
        if self.checkpoint:
            self.checkpoint()

    def reached(self) -> TokenCapReached:
        return TokenCapReached(
            f"Stopped to stay within the cap of {self.cap:,} tokens, of which {self.spent:,} are spent. "
            + _HOW_TO_GO_ON[self.stored]
        )

    def _most(self, request: Request, prompt_tokens: int) -> int:
        return round(prompt_tokens * self._undercount) + getattr(request, "max_tokens", 0)

    def _affordable(self, prompts: dict[Request, int], room: int) -> list[Request]:
        """Several requests take at most half the room, in case their prompts are longer than counted."""
        batch: list[Request] = []
        most = 0
        for request, tokens in prompts.items():
            most += self._most(request, tokens)
            if most > (room / 2 if batch else room):
                break
            batch.append(request)
        if not batch:
            raise self.reached()
        return batch

    def _charge(self, request: Request, answer: Answer, prompt_tokens: int) -> None:
        usage = answer.usage
        # An engine that does not say what it used is taken to have used the most.
        self.spent += (
            usage.tokens if usage.tokens or usage.stored_responses_used else self._most(request, prompt_tokens)
        )
        self._undercount = max(self._undercount, usage.prompt_tokens / (prompt_tokens - _TEMPLATE_TOKENS / 2))
