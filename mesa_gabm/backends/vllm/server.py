"""A vLLM server, through its completions endpoint."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from pydantic_core import to_json

from mesa_gabm.backends.checkpoint import Checkpoint, Tokens
from mesa_gabm.backends.vllm.connection import Ask, Connection
from mesa_gabm.backends.vllm.token_backend import Branches, Steps, TokenBackend
from mesa_gabm.errors import InputError
from mesa_gabm.turns import Score, Usage

# The most prompts, and the most tokens to score, in one call. vLLM 0.32 takes no more of the latter.
_CALL_SIZE = 128
# Left unsaid, these would come from the model's generation config on the server.
_NEUTRAL = {"top_p": 1, "top_k": 0, "min_p": 0, "presence_penalty": 0, "frequency_penalty": 0, "repetition_penalty": 1}
_SCORING = {"max_tokens": 1, "temperature": 0, "logprobs": 1, "return_tokens_as_token_ids": True}
_FINGERPRINT = Score("Name a colour.", ("red", "7", "umbrella", "Wednesday"))


class ServerBackend(TokenBackend):
    """Prompts are tokenised here, so `llm` must be the model that the server runs.

    Args:
        concurrency: The most calls in flight.
        timeout: Seconds to wait for one answer.
        retries: How often a call is repeated after a time-out, a lost connection or a passing fault.
        backoff: Seconds before the first retry. Each further pause is twice as long, up to 30.
        served_name: The server's name for the model, where that is not `llm`.
    """

    def __init__(
        self,
        llm: str,
        url: str,
        concurrency: int = 32,
        timeout: float = 600,
        retries: int = 8,
        backoff: float = 1,
        served_name: str | None = None,
        **tokenizer: Any,
    ) -> None:
        if unknown := sorted(tokenizer.keys() - {"revision", "trust_remote_code"}):
            raise InputError(f"A server takes no engine setting {unknown[0]!r}. Set it when you start the server.")
        if concurrency < 1 or timeout <= 0 or retries < 0 or backoff < 0:
            raise InputError("A server needs a concurrency from 1, a timeout above 0, and retries and backoff from 0.")
        self._connection = Connection(url, concurrency, timeout, retries, backoff)
        with self._expecting("a list of its models"):
            cards = self._connection.get("/v1/models", patient=False)["data"]
            card = next((card for card in cards if (served_name or llm) in (card["id"], card.get("root"))), None)
            if card is None:
                served = ", ".join(repr(card["id"]) for card in cards)
                raise InputError(
                    f"The server at {url} runs {served}, and not {served_name or llm!r}. Name its model as llm. "
                    "If the server has its own name for it, give that as the engine's served_name."
                )
            self._name, self._context = card["id"], card["max_model_len"]
        self._checkpoint = Checkpoint(llm, tokenizer | ({"served_name": served_name} if served_name else {}))
        (fingerprint,) = self.score([_FINGERPRINT])
        with self._expecting("its version"):
            version = self._connection.get("/version")["version"]
        self.identity = self._checkpoint.identity("server", version, "unknown", "unknown")
        # A server does not tell its precision. Its answers do, and they keep two servers' probes apart.
        self.fingerprint = [round(logprob, 1) for logprob in fingerprint.logprobs]

    def _steps(self, queries: Sequence[tuple[Tokens, Branches]]) -> list[tuple[Steps, Usage]]:
        return self._connection.carry_out([partial(self._steps_of, *query) for query in queries])

    def _continue(self, queries: Sequence[tuple[Tokens, dict[str, Any]]]) -> list[tuple[Sequence[int], bool, Usage]]:
        return self._connection.carry_out([partial(self._continue_one, *query) for query in queries])

    async def _steps_of(self, prompt: Tokens, tree: Branches, ask: Ask) -> tuple[Steps, Usage]:
        steps: Steps = defaultdict(dict)
        usage = Usage(len(prompt))
        for prefixes, tokens in _calls(tree):
            choices = await self._complete(ask, prompt, prefixes, usage, logprob_token_ids=tokens, **_SCORING)
            with self._expecting("the log-probabilities asked for in logprob_token_ids"):
                for prefix, choice in zip(prefixes, choices, strict=True):
                    (given,) = choice["logprobs"]["top_logprobs"]
                    wanted = set(tokens).intersection(tree[prefix])
                    steps[prefix].update({token: _logprob(given[f"token_id:{token}"]) for token in wanted})
        return steps, usage

    async def _continue_one(
        self, prompt: Tokens, sampling: dict[str, Any], ask: Ask
    ) -> tuple[Sequence[int], bool, Usage]:
        usage = Usage(len(prompt))
        choices = await self._complete(ask, prompt, [()], usage, return_token_ids=True, **sampling)
        with self._expecting("a whole text, and its tokens as asked for in return_token_ids"):
            (choice,) = choices
            usage.generated_tokens = len(choice["token_ids"])
            return choice["token_ids"], {"stop": False, "length": True}[choice["finish_reason"]], usage

    async def _complete(
        self, ask: Ask, prompt: Tokens, endings: Sequence[Tokens], usage: Usage, **parameters: Any
    ) -> list[Any]:
        """A choice for the prompt followed by each ending."""
        # The prompt is nearly all of the body, many times over, so it is spelled out once.
        start = to_json(prompt[:-1])[:-1]
        prompts = b",".join(b"%b,%b" % (start, to_json(prompt[-1:] + ending)[1:]) for ending in endings)
        body = b'{"prompt":[%b],%b' % (prompts, to_json({"model": self._name} | _NEUTRAL | parameters)[1:])
        answer, retries = await ask("/v1/completions", body)
        with self._expecting("a completion"):
            # The server counts cached tokens for a call's last prompt alone, and the others start the same.
            cached = (answer["usage"].get("prompt_tokens_details") or {}).get("cached_tokens") or 0
            usage.add(Usage(0, sum(max(len(prompt) + len(end) - cached, 1) for end in endings), retries=retries))
            return sorted(answer["choices"], key=lambda choice: choice["index"])

    @contextmanager
    def _expecting(self, what: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"The server at {self._connection.url} did not return {what}. It must be vLLM 0.32 or later, "
                "in its default logprobs mode."
            ) from error


def _calls(tree: Branches) -> Iterator[tuple[list[Tokens], list[int]]]:
    """Prefixes with the tokens to score after them. The bare prompt goes first, so that the rest find it cached."""
    root, *others = tree
    for prefixes in [[root], *(others[start : start + _CALL_SIZE] for start in range(0, len(others), _CALL_SIZE))]:
        tokens = sorted({token for prefix in prefixes for token in tree[prefix]})
        yield from ((prefixes, tokens[start : start + _CALL_SIZE]) for start in range(0, len(tokens), _CALL_SIZE))


def _logprob(value: float) -> float:
    # vLLM writes -9999 for a token that it masked.
    if not -9999 < value < 1e-3:
        raise ValueError(f"{value} is no log-probability")
    return value
