"""A Mesa model's connection to its language model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mesa_gabm.backends import Backend, ResponseStore, StoredBackend, answer_wave, load_backend, probe_store
from mesa_gabm.errors import InputError
from mesa_gabm.turns import Answer, Request, Scores


def is_null(llm: str | Path | Backend | None) -> bool:
    return llm is None or (isinstance(llm, str) and llm.lower() == "none")


class Language:
    """A backend with its stores, or the null model, which is false and answers nothing."""

    def __init__(
        self, llm: str | Path | Backend | None, backend: str | None, engine: Mapping[str, Any] | None, context: int
    ) -> None:
        self._backend: Backend | None
        if is_null(llm):
            self._backend = None
        elif isinstance(llm, str | Path):
            loaded = load_backend(str(llm), backend, engine, context)
            self._backend = StoredBackend(loaded, probe_store(), probes_only=True)
        else:
            self._backend = llm
        self._scores: dict[Request, Answer] | None = None
        self._token_counts: dict[str, int] = {}

    def __bool__(self) -> bool:
        return self._backend is not None

    @property
    def identity(self) -> dict[str, Any] | None:
        return None if self._backend is None else dict(self._backend.identity)

    @property
    def backend(self) -> Backend:
        if self._backend is None:
            raise InputError("This step needs a language model, and llm is none.")
        return self._backend

    def store_in(self, path: str | Path) -> None:
        """From now on keep every answer in this file, and use those that it holds."""
        store = ResponseStore(path)
        if self._backend is not None:
            self._backend = StoredBackend(self._backend, store)

    def remember_scores(self) -> None:
        """Keep every score in memory, for a model whose few prompts come back again and again."""
        self._scores = {}

    def answer(self, wave: Sequence[Request]) -> list[Answer]:
        known = self._scores or {}
        new = [request for request in wave if request not in known]
        answers = dict(zip(new, answer_wave(self.backend, new), strict=True))
        if self._scores is not None:
            self._scores.update(
                (request, Scores(answer.logprobs)) for request, answer in answers.items() if isinstance(answer, Scores)
            )
        return [answers.get(request) or known[request] for request in wave]

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._token_counts]:
            self._token_counts.update(zip(new, self.backend.count_tokens(new), strict=True))
        return [self._token_counts[text] for text in texts]
