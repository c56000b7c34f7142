"""A Mesa model's connection to its language model."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from mesa_gabm.backends import Backend, ResponseStore, StoredBackend, answer_wave, load_backend, probe_store
from mesa_gabm.backends.loading import can_score, check_choice, could_have_made
from mesa_gabm.backends.pairing import Pair
from mesa_gabm.backends.protocol import CANNOT_SCORE, gives_scores
from mesa_gabm.backends.store import Replay
from mesa_gabm.core.spending import Spending
from mesa_gabm.errors import InputError
from mesa_gabm.selection import ActionSelector
from mesa_gabm.turns import Answer, Request, Scores


def is_null(llm: str | Path | Backend | None) -> bool:
    return llm is None or (isinstance(llm, str) and llm.lower() == "none")


def require_served(selector: ActionSelector, llm: str | Path | Backend | None, backend: str | None) -> None:
    """Refuse a selector that needs more than this choice of a language model gives. Nothing is loaded."""
    if is_null(llm):
        selector.require_no_language()
    elif _only_writes(llm, backend):
        selector.require_no_scores()


def require_scores_of(llm: str | Path | Backend | None, backend: str | None, what: str, instead: str) -> None:
    """Refuse `what` on an engine that only writes, and say what to do `instead`."""
    if _only_writes(llm, backend):
        raise InputError(f"{what} needs the language model's scores, and {CANNOT_SCORE}. {instead}")


def _only_writes(llm: str | Path | Backend | None, backend: str | None) -> bool:
    return not is_null(llm) and not (can_score(backend) if isinstance(llm, str | Path) else gives_scores(llm))


class Language:
    """A backend behind its stores, or the null model, which is false and answers nothing.

    A request goes to the run's own store, then to the one that a study's runs share, and only then to the
    engine, which loads when it is first needed.

    Args:
        writer: Another model, by its hub name or folder, that writes the plain pages.
    """

    def __init__(
        self,
        llm: str | Path | Backend | None,
        backend: str | None,
        engine: Mapping[str, Any] | None,
        context: int,
        server: str | None = None,
        writer: str | None = None,
        token_cap: int | None = None,
    ) -> None:
        self._llm = None if is_null(llm) else str(llm) if isinstance(llm, Path) else llm
        if isinstance(self._llm, str):
            check_choice(backend, engine or {}, server)
        elif self and not hasattr(llm, "score"):
            raise InputError(f"llm takes a hub name, a folder, none or a Backend, not {llm!r}.")
        if writer is not None and (is_null(writer) or not self):
            raise InputError("Neither a writer nor its llm can be none. For a run with no text, give llm none alone.")
        self._writer = None if writer == self._llm else writer
        # A server runs one model, so the writer then runs here.
        self._writers_engine = (None, {}) if server else (backend, engine or {})
        self._kind, self._settings, self._context, self._server = backend, engine or {}, context, server
        self._own_store: ResponseStore | None = None
        self._shared_store: ResponseStore | None = None
        self._earlier_store: ResponseStore | None = None
        self._scores: dict[Request, Answer] | None = None
        self._token_counts: dict[str, int] = {}
        self.spending = Spending(token_cap)
        self.only_writes = _only_writes(llm, backend)

    def __bool__(self) -> bool:
        return self._llm is not None

    def __getstate__(self) -> dict[str, Any]:
        """A copy finds the engine loaded, or loads it anew, and keeps out of this run's folder."""
        stores = dict.fromkeys(["_own_store", "_shared_store", "_earlier_store"])
        return {name: value for name, value in vars(self).items() if name != "engine"} | stores

    @property
    def why_no_scores(self) -> str | None:
        """Why a run goes without the signals that ask the language model, if it does."""
        if not self:
            return "There is no language model."
        return f"{CANNOT_SCORE.capitalize()}." if self.only_writes else None

    def require_scores(self, what: str, instead: str) -> None:
        require_scores_of(self._llm, self._kind, what, instead)

    @cached_property
    def engine(self) -> Backend:
        if self._llm is None:
            raise InputError("This step needs a language model, and llm is none.")
        llm = self._llm
        if isinstance(llm, str):
            llm = load_backend(llm, self._kind, self._settings, self._context, self._server)
        engine = StoredBackend(llm, probe_store(), probes_only=True)
        return (
            Pair(engine, load_backend(self._writer, *self._writers_engine, self._context)) if self._writer else engine
        )

    @property
    def identity(self) -> dict[str, Any] | None:
        return dict(self.engine.identity) if self else None

    @property
    def shared(self) -> Backend:
        return StoredBackend(self.engine, self._shared_store) if self._shared_store else self.engine

    @property
    def backend(self) -> Backend:
        backend = self.shared
        for store in filter(None, (self._earlier_store, self._own_store)):
            backend = StoredBackend(backend, store)
        return backend

    def replay(self, identity: Mapping[str, Any]) -> None:
        """Answer from the stores alone, if the engine with that recorded identity is the one chosen."""
        llm, writer = self._llm, self._writer
        if writer and not could_have_made(identity.get("writer", {}), writer, *self._writers_engine, None):
            return
        if isinstance(llm, str) and could_have_made(identity, llm, self._kind, self._settings, self._server):
            self.engine = Replay(identity)

    def store_in(self, path: str | Path) -> None:
        """From now on keep every answer in this file, and use those that it holds."""
        self._own_store = ResponseStore(path)
        # A study has counted the tokens of all its runs already.
        if not self.spending.stored:
            self.spending.spent += self._own_store.spent().tokens
            self.spending.stored = True
        if self._token_counts:
            # Those counted so far are needed for a replay too.
            self.backend.count_tokens(list(self._token_counts))

    def share(self, store: ResponseStore, earlier: ResponseStore | None = None) -> None:
        """From now on get the same answer to the same request as every model that shares this store.

        Args:
            earlier: Answers that go before those, since this run or its fellow arms had them before.
        """
        self._shared_store, self._earlier_store = store, earlier

    def recall(self, requests: Sequence[Request]) -> dict[Request, Answer]:
        return StoredBackend(self.engine, self._earlier_store).recall(requests) if self._earlier_store else {}

    def keep(self, answers: Mapping[Request, Answer]) -> None:
        """Put answers that were got past it into the run's own store."""
        if self._own_store and answers:
            StoredBackend(self.engine, self._own_store).keep(answers)

    def remember_scores(self) -> None:
        """Keep every score in memory, for a model whose few prompts come back again and again."""
        self._scores = {}

    def answer(self, wave: Sequence[Request]) -> list[Answer]:
        known = self._scores or {}
        new = [request for request in wave if request not in known]
        answers = self._within_cap(new)
        if self._scores is not None:
            self._scores.update(
                (request, Scores(answer.logprobs)) for request, answer in answers.items() if isinstance(answer, Scores)
            )
        return [answers.get(request) or known[request] for request in wave]

    def serve(self, requests: Sequence[Request], backend: Backend) -> Iterator[dict[Request, Answer]]:
        """Distinct requests' answers from `backend` or `shared`, a commit at a time and within the cap."""
        return self.spending.serve(requests, backend, self.engine.count_tokens)

    def _within_cap(self, requests: Sequence[Request]) -> dict[Request, Answer]:
        backend = self.backend
        if self.spending.cap is None and self.spending.checkpoint is None:
            return dict(zip(requests, answer_wave(backend, requests), strict=True))
        # Stored answers are free, so a run that has used up its cap still replays.
        answers = backend.recall(requests) if isinstance(backend, StoredBackend) else {}
        for served in self.serve([one for one in dict.fromkeys(requests) if one not in answers], backend):
            answers |= served
        return answers

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._token_counts]:
            self._token_counts.update(zip(new, self.backend.count_tokens(new), strict=True))
        return [self._token_counts[text] for text in texts]
