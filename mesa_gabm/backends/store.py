"""Keeping a backend's answers, so that none is computed twice."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_cache_path

from mesa_gabm.backends.protocol import Backend
from mesa_gabm.errors import InputError
from mesa_gabm.turns import Score, Scores, Text, Usage, Write

FORMAT_VERSION = 1
# A kill loses at most the requests of one such batch.
_REQUESTS_A_COMMIT = 256

Asked = TypeVar("Asked", Score, Write, str)
Got = TypeVar("Got")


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

    def add(self, answers: Mapping[str, Any]) -> None:
        """Store answers. Where another process was first, its answer stays."""
        rows = [(key, json.dumps(answer)) for key, answer in answers.items()]
        with self._transaction() as database:
            database.executemany("INSERT OR IGNORE INTO responses VALUES (?, ?)", rows)


def probe_store() -> ResponseStore:
    """The store that all runs of this user share, in `MESA_GABM_CACHE` or the usual cache folder."""
    folder = os.environ.get("MESA_GABM_CACHE") or user_cache_path("mesa-gabm")
    return ResponseStore(Path(folder) / "probes.sqlite")


class StoredBackend:
    """A backend that asks the one it wraps only what the store does not hold."""

    def __init__(self, backend: Backend, store: ResponseStore, *, probes_only: bool = False) -> None:
        self._backend = backend
        self._store = store
        self._probes_only = probes_only

    @property
    def identity(self) -> Mapping[str, Any]:
        return self._backend.identity

    def score(self, requests: Sequence[Score]) -> list[Scores]:
        return self._answer(
            requests,
            self._backend.score,
            encode=lambda scores: scores.logprobs,
            decode=lambda logprobs: Scores(tuple(logprobs), Usage(stored_responses_used=1)),
        )

    def write(self, requests: Sequence[Write]) -> list[Text]:
        return self._answer(
            requests,
            self._backend.write,
            encode=lambda text: [text.text, text.cut_off],
            decode=lambda stored: Text(stored[0], stored[1], Usage(stored_responses_used=1)),
        )

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        if self._probes_only:
            return self._backend.count_tokens(texts)
        return self._answer(texts, self._backend.count_tokens, encode=int, decode=int)

    def _key(self, request: Score | Write | str) -> str:
        content = {"text": request} if isinstance(request, str) else asdict(request)
        content.pop("probe", None)
        return sha256(json.dumps([dict(self.identity), content], sort_keys=True).encode()).hexdigest()

    def _keeps(self, request: Score | Write | str) -> bool:
        return not self._probes_only or getattr(request, "probe", False)

    def _answer(
        self,
        requests: Sequence[Asked],
        compute: Callable[[Sequence[Asked]], list[Got]],
        encode: Callable[[Got], Any],
        decode: Callable[[Any], Got],
    ) -> list[Got]:
        keys = {request: self._key(request) for request in requests if self._keeps(request)}
        if not keys:
            return compute(requests)
        stored = self._store.get(list(keys.values()))
        answers = {request: decode(stored[key]) for request, key in keys.items() if key in stored}
        missing = [request for request in dict.fromkeys(requests) if request not in answers]
        # Prompts that start alike must reach the engine together.
        missing.sort(key=lambda request: getattr(request, "prompt", ""))
        for start in range(0, len(missing), _REQUESTS_A_COMMIT):
            batch = missing[start : start + _REQUESTS_A_COMMIT]
            answers.update(zip(batch, compute(batch), strict=True))
            self._store.add({keys[request]: encode(answers[request]) for request in batch if request in keys})
        return [answers[request] for request in requests]
