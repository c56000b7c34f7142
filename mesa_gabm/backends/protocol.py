"""What every backend offers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

from mesa_gabm.backends.refusals import is_refusal
from mesa_gabm.errors import InputError
from mesa_gabm.turns import Answer, Request, Score, Scores, Text, Write

REQUESTS_A_COMMIT = 256
CANNOT_SCORE = "this engine only writes and cannot score options"


class Backend(Protocol):
    """A language model. Each method answers a list, in order.

    It may have two further attributes. `can_score = False` says that it only writes. `requests_a_commit` is how
    many requests it is handed before their answers are stored, and so the most that a failure can lose.
    """

    @property
    def identity(self) -> Mapping[str, Any]:
        """Everything besides the request that can change an answer, as JSON values."""

    def score(self, requests: Sequence[Score]) -> list[Scores]:
        """Score each option's tokens and the end of the answer, so that `7` gets nothing from `70`."""

    def write(self, requests: Sequence[Write]) -> list[Text]:
        """Sample a text for each request, from the request's own seed."""

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        """The length of each text inside a prompt."""


def gives_scores(backend: object) -> bool:
    return getattr(backend, "can_score", True)


def commit_size(backend: object) -> int:
    size = getattr(backend, "requests_a_commit", REQUESTS_A_COMMIT)
    if not (isinstance(size, int) and size >= 1):
        raise InputError(f"A backend's requests_a_commit must be a whole number from 1 upward, not {size!r}.")
    return size


def answer_wave(backend: Backend, wave: Sequence[Request]) -> list[Answer]:
    """Answer a wave with one batch of each kind, identical requests once."""
    distinct = dict.fromkeys(wave)
    answers: dict[Request, Answer] = {}
    if scores := [request for request in distinct if isinstance(request, Score)]:
        if not gives_scores(backend):
            raise InputError(f"This step needs the language model's scores, and {CANNOT_SCORE}.")
        answers.update(zip(scores, backend.score(scores), strict=True))
    if writes := [request for request in distinct if isinstance(request, Write)]:
        answers.update(zip(writes, map(_judged, writes, backend.write(writes)), strict=True))
    return [answers[request] for request in wave]


def _judged(request: Write, text: Text) -> Text:
    """A model that continues a page was asked nothing, so there such words are a person's."""
    return replace(text, refused=True) if not request.plain and is_refusal(text.text) else text
