"""What every backend offers."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from mesa_gabm.turns import Answer, Request, Score, Scores, Text, Write


class Backend(Protocol):
    """A language model. Each method answers a list, in order."""

    @property
    def identity(self) -> Mapping[str, Any]:
        """Everything besides the request that can change an answer, as JSON values."""

    def score(self, requests: Sequence[Score]) -> list[Scores]:
        """Score each option's tokens and the end of the answer, so that `7` gets nothing from `70`."""

    def write(self, requests: Sequence[Write]) -> list[Text]:
        """Sample a text for each request, from the request's own seed."""

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        """The length of each text inside a prompt."""


def answer_wave(backend: Backend, wave: Sequence[Request]) -> list[Answer]:
    """Answer a wave with one batch of each kind, identical requests once."""
    distinct = dict.fromkeys(wave)
    answers: dict[Request, Answer] = {}
    if scores := [request for request in distinct if isinstance(request, Score)]:
        answers.update(zip(scores, backend.score(scores), strict=True))
    if writes := [request for request in distinct if isinstance(request, Write)]:
        answers.update(zip(writes, backend.write(writes), strict=True))
    return [answers[request] for request in wave]
