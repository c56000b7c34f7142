"""Keeping a backend's answers, so that none is computed twice."""

import json
import os
import sqlite3
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, NoReturn, Protocol, TypeVar

from filelock import FileLock
from platformdirs import user_cache_path

from mesa_gabm.backends.protocol import REQUESTS_A_COMMIT, Backend, commit_size, gives_scores
from mesa_gabm.errors import InputError
from mesa_gabm.turns import Score, Scores, Text, Usage, Write
from mesa_gabm.turns.requests import Count

FORMAT_VERSION = 1


class Storable(Protocol):
    """A request, which knows its own key and the stored form of its answer."""

    @property
    def prompt(self) -> str: ...

    @property
    def probe(self) -> bool: ...

    def contents(self) -> list[dict[str, Any]]: ...

    def stored(self, answer: Any) -> Any: ...

    def restored(self, stored: Any) -> Any: ...


Asked = TypeVar("Asked", bound=Storable)


class ResponseStore:
    """JSON values by key in one SQLite file, safe across threads and processes."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(f"{path} was written by a later release of mesa-gabm. Upgrade to open it.")
            if version == 0:
                database.execute("CREATE TABLE IF NOT EXISTS responses (key TEXT PRIMARY KEY, answer TEXT)")
                database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=120)) as database, database:
                yield database
        except sqlite3.DatabaseError as error:
            raise InputError(f"Cannot use the response store {self.path}: {error}.") from error

    def get(self, keys: Sequence[str]) -> dict[str, Any]:
        query = "SELECT key, answer FROM responses WHERE key IN (SELECT value FROM json_each(?))"
        with self._transaction() as database:
            return {key: json.loads(answer) for key, answer in database.execute(query, [json.dumps(keys)])}

    def add(self, answers: Mapping[str, Any], paid: Usage | None = None) -> None:
        """Store answers, and with them the tokens that they took. Where another process was first, its answer stays."""
        rows = [(key, json.dumps(answer)) for key, answer in answers.items()]
        with self._transaction() as database:
            database.executemany("INSERT OR IGNORE INTO responses VALUES (?, ?)", rows)
            if paid and paid.tokens:
                database.execute("CREATE TABLE IF NOT EXISTS spent (prompt_tokens INTEGER, generated_tokens INTEGER)")
                database.execute(
                    "INSERT INTO spent VALUES (?, ?)", [int(paid.prompt_tokens), int(paid.generated_tokens)]
                )

    def spent(self) -> Usage:
        """The tokens of all the answers that were computed for this store, by any process."""
        with self._transaction() as database:
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'spent'").fetchone():
                return Usage()
            read, written = database.execute("SELECT sum(prompt_tokens), sum(generated_tokens) FROM spent").fetchone()
        return Usage(prompt_tokens=read, generated_tokens=written)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Processes that start together wait for each other's answers, and do not all compute them."""
        with FileLock(f"{self.path}.lock"):
            yield

    def absorb(self, other: "ResponseStore") -> None:
        with self._transaction() as database:
            database.execute("ATTACH ? AS other", [str(other.path)])
            database.execute("INSERT OR IGNORE INTO responses SELECT key, answer FROM other.responses")


class Cache(ResponseStore):
    """A store that only saves time, so a run goes on without it where it cannot be read or written."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        with self._dispensable():
            super().__init__(path)

    @contextmanager
    def _dispensable(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError):
            warnings.warn(
                f"The cache {self.path} is damaged or read-only, which slows runs. Delete it or set MESA_GABM_CACHE.",
                stacklevel=1,
            )

    def get(self, keys: Sequence[str]) -> dict[str, Any]:
        with self._dispensable():
            return super().get(keys)
        return {}

    def add(self, answers: Mapping[str, Any], paid: Usage | None = None) -> None:
        """It serves all runs, so it counts the tokens of none."""
        with self._dispensable():
            super().add(answers)

    @contextmanager
    def alone(self) -> Iterator[None]:
        with ExitStack() as held:
            with self._dispensable():
                held.enter_context(super().alone())
            yield


def cache_folder() -> Path:
    """What all runs of this user share: `MESA_GABM_CACHE`, or the usual cache folder."""
    return Path(os.environ.get("MESA_GABM_CACHE") or user_cache_path("mesa-gabm")).expanduser()


def probe_store() -> Cache:
    return Cache(cache_folder() / "probes.sqlite")


def batches(requests: Iterable[Asked], size: int) -> Iterator[list[Asked]]:
    """So many requests at a time, sorted so that prompts which start alike stay together."""
    ordered = sorted(requests, key=lambda request: request.prompt)
    return (ordered[start : start + size] for start in range(0, len(ordered), size))


def _paid(answers: Iterable[Any]) -> Usage:
    return Usage.total(answer.usage for answer in answers if isinstance(answer, Scores | Text))


@dataclass(frozen=True)
class Replay:
    """Stands behind a finished run's store, in place of the engine that filled it."""

    identity: Mapping[str, Any]

    def score(self, requests: Sequence[Any]) -> NoReturn:
        raise InputError(
            "The folder holds a finished run that made other requests than this one, so it cannot be re-simulated: "
            "the release, your code or the stored responses have changed. Its tables and its report still open."
        )

    write = count_tokens = score


class StoredBackend:
    """A backend that asks the one it wraps only what the store does not hold."""

    def __init__(self, backend: Backend, store: ResponseStore, *, probes_only: bool = False) -> None:
        self._backend = backend
        self._store = store
        self._probes_only = probes_only
        self._identity = dict(backend.identity)
        self.can_score = gives_scores(backend)
        self.requests_a_commit = commit_size(backend)
        if probes_only and (fingerprint := getattr(backend, "fingerprint", None)):
            self._identity["fingerprint"] = fingerprint

    @property
    def identity(self) -> Mapping[str, Any]:
        return self._backend.identity

    def score(self, requests: Sequence[Score]) -> list[Scores]:
        return self._answer(requests, self._backend.score, self.requests_a_commit)

    def write(self, requests: Sequence[Write]) -> list[Text]:
        return self._answer(requests, self._backend.write, self.requests_a_commit)

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return self._answer(
            list(map(Count, texts)),
            lambda batch: self._backend.count_tokens([one.prompt for one in batch]),
            REQUESTS_A_COMMIT,
        )

    def recall(self, requests: Iterable[Asked]) -> dict[Asked, Any]:
        """The answers that the store holds."""
        return self._recall(self._keys_of(requests))

    def keep(self, answers: Mapping[Any, Any]) -> None:
        self._store.add(
            {self._keys(request)[0]: request.stored(answer) for request, answer in answers.items()},
            _paid(answers.values()),
        )

    def _keys_of(self, requests: Iterable[Asked]) -> dict[Asked, list[str]]:
        return {one: self._keys(one) for one in requests if one.probe or not self._probes_only}

    def _keys(self, request: Storable) -> list[str]:
        hashed = (json.dumps([self._identity, content], sort_keys=True) for content in request.contents())
        return [sha256(content.encode()).hexdigest() for content in hashed]

    def _answer(
        self, requests: Sequence[Asked], compute: Callable[[Sequence[Asked]], list[Any]], size: int
    ) -> list[Any]:
        keys = self._keys_of(requests)
        if not keys:
            return compute(requests)
        answers = self._recall(keys)
        with ExitStack() as held:
            if self._probes_only and len(answers) < len(keys):
                held.enter_context(self._store.alone())
                answers = self._recall(keys)
            # A probe and a live request can have one key. They get one answer, or a replay would differ.
            missing = {own[0]: request for request, own in keys.items() if request not in answers}
            for batch in batches(
                [*missing.values(), *(one for one in dict.fromkeys(requests) if one not in keys)], size
            ):
                computed: Mapping[Asked, Any] = {}
                try:
                    computed = dict(zip(batch, compute(batch), strict=True))
                except BaseException as error:
                    # A service that fails on one request has been paid for the others.
                    computed = getattr(error, "answered", {})
                    raise
                finally:
                    stored = {keys[one][0]: one.stored(answer) for one, answer in computed.items() if one in keys}
                    self._store.add(stored, _paid(computed.values()))
                answers.update(computed)
        for request in keys.keys() - answers.keys():
            answers[request] = request.restored(request.stored(answers[missing[keys[request][0]]]))
        return [answers[request] for request in requests]

    def _recall(self, keys: Mapping[Asked, list[str]]) -> dict[Asked, Any]:
        stored = self._store.get([key for own in keys.values() for key in own])
        return {one: one.restored(stored[key]) for one, own in keys.items() for key in reversed(own) if key in stored}
