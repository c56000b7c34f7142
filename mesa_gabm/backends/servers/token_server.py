"""What the servers that take tokens have in common."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from mesa_gabm.backends.checkpoint import Tokens
from mesa_gabm.backends.servers.connection import Ask, Connection
from mesa_gabm.backends.token_backend import Branches, Steps, TokenBackend
from mesa_gabm.turns import Score, Usage

SOURCE_SETTINGS = ("revision", "trust_remote_code")
_FIXED_QUESTION = Score("Name a colour.", ("red", "7", "umbrella", "Wednesday"))


class TokenServer(TokenBackend):
    """Prompts are tokenised here, and each is one job of the connection."""

    _connection: Connection

    @abstractmethod
    async def _steps_of(self, prompt: Tokens, tree: Branches, ask: Ask) -> tuple[Steps, Usage]: ...

    @abstractmethod
    async def _continue_one(
        self, prompt: Tokens, sampling: dict[str, Any], ask: Ask
    ) -> tuple[Sequence[int], bool, Usage]: ...

    def _steps(self, queries: Sequence[tuple[Tokens, Branches]]) -> list[tuple[Steps, Usage]]:
        return self._connection.carry_out([partial(self._steps_of, *query) for query in queries])

    def _continue(self, queries: Sequence[tuple[Tokens, dict[str, Any]]]) -> list[tuple[Sequence[int], bool, Usage]]:
        return self._connection.carry_out([partial(self._continue_one, *query) for query in queries])

    def _answers_to_a_fixed_question(self) -> list[float]:
        """A server does not tell its precision. Its answers do, and they keep two servers' probes apart."""
        return [round(logprob, 1) for logprob in self.score([_FIXED_QUESTION])[0].logprobs]


def among(engine: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: engine[name] for name in names if name in engine}
