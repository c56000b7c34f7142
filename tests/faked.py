"""Models with a fake backend inside, for studies that run in other processes."""

import os
import signal
from hashlib import sha256
from pathlib import Path

from mesa_gabm import RedditModel, Scores, Text
from mesa_gabm.turns import KeyedRandom, Usage


class Logged:
    """Deterministic. It logs each batch that it finishes, and kills its process on the batches in `kill_at`."""

    identity = {"model": "logged"}  # noqa: RUF012

    def __init__(self, log, kill_at=(), tokens=1):
        self.log, self.kill_at, self.tokens = Path(log), kill_at, tokens
        self.fingerprint = str(log)

    def score(self, requests):
        self._note(requests)
        return [
            Scores(tuple(-3 * KeyedRandom.of(r.prompt, o).uniform() for o in r.options), Usage(self.tokens))
            for r in requests
        ]

    def write(self, requests):
        self._note(requests)
        return [Text(f"Text {KeyedRandom.of(r.prompt, r.seed).seed()}.", False, Usage(self.tokens)) for r in requests]

    def count_tokens(self, texts):
        return [len(text.split()) for text in texts]

    def _note(self, requests):
        batches = len(self.log.read_text().splitlines()) if self.log.exists() else 0
        dies = batches in self.kill_at
        keys = [] if dies else [sha256(repr(request).encode()).hexdigest()[:16] for request in requests]
        with self.log.open("a") as file:
            print(os.getpid(), *keys, file=file)
        if dies:
            os.kill(os.getpid(), signal.SIGKILL)


class Faked(RedditModel):
    def __init__(self, **arguments):
        log, kill_at = arguments.pop("log"), arguments.pop("kill_at", ())
        tokens = arguments.pop("tokens", 1)
        super().__init__(
            llm=Logged(f"{log}-{arguments['rng']}" if arguments.pop("by_seed", False) else log, kill_at, tokens),
            **arguments,
        )
