"""A vLLM server, through its completions endpoint."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from pydantic_core import to_json

from mesa_gabm.backends.checkpoint import Checkpoint, Tokens
from mesa_gabm.backends.servers.connection import Ask, Calling, Connection
from mesa_gabm.backends.servers.token_server import SOURCE_SETTINGS, TokenServer, among
from mesa_gabm.backends.token_backend import Branches, Steps
from mesa_gabm.errors import InputError
from mesa_gabm.turns import Usage

# The most prompts, and the most tokens to score, in one call. vLLM 0.32 takes no more of the latter.
_CALL_SIZE = 128
# Left unsaid, these would come from the model's generation config on the server.
_NEUTRAL = {"top_p": 1, "top_k": 0, "min_p": 0, "presence_penalty": 0, "frequency_penalty": 0, "repetition_penalty": 1}
_SCORING = {"max_tokens": 1, "temperature": 0, "logprobs": 1, "return_tokens_as_token_ids": True}
_LARGEST_VOCABULARY = 300_000
_ADVICE = (
    "It must be vLLM 0.32 or later, with its default --logprobs-mode. "
    "For another kind of server, choose the backend llama.cpp or openai."
)


class VllmServerBackend(TokenServer):
    """Prompts are tokenised here, so `llm` must be the model that the server runs.

    Args:
        served_name: The server's name for the model, where that is not `llm`.
    """

    def __init__(self, llm: str, url: str, **engine: Any) -> None:
        own = [*SOURCE_SETTINGS, "served_name"]
        calling = Calling.among(engine, own, key_variable="VLLM_API_KEY")
        self._connection = Connection(url.rstrip("/").removesuffix("/v1"), calling)
        wanted = engine.get("served_name") or llm
        with self._expecting("a list of its models"):
            cards = self._connection.ask("/v1/models", patient=False)["data"]
            sizes = {card["id"]: card["max_model_len"] for card in cards}
            name = next((card["id"] for card in cards if wanted in (card["id"], card.get("root"))), None)
        if name is None:
            raise InputError(
                f"The server at {url} runs {', '.join(map(repr, sizes))}, and not {wanted!r}. Name its model as llm. "
                "If the server has its own name for it, give that as the engine's served_name."
            )
        self._name, self._context = name, sizes[name]
        self._checkpoint = Checkpoint(llm, among(engine, own))
        self.fingerprint = self._answers_to_a_fixed_question()
        self._check_logprobs_mode()
        with self._expecting("its version"):
            version = self._connection.ask("/version")["version"]
        self.identity = self._checkpoint.identity("server", version, "unknown", "unknown")

    def _check_logprobs_mode(self) -> None:
        """A server does not tell its `logprobs_mode`, and negative logits would pass for log-probabilities.

        Its processed log-probabilities are the raw ones, since scoring asks for no processing.
        """
        ask = partial(self._complete, prompt=self._checkpoint.encode_prompt("?"), endings=[()], usage=Usage())
        ((choice,),) = self._connection.carry_out([partial(ask, **_SCORING | {"logprobs": 5})])
        with self._expecting("log-probabilities that add up"):
            likeliest = [math.exp(_logprob(value)) for value in choice["logprobs"]["top_logprobs"][0].values()]
            if not len(likeliest) / _LARGEST_VOCABULARY <= sum(likeliest) <= 1.01:
                raise ValueError("The likeliest tokens hold too much or too little.")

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

    def _expecting(self, what: str) -> AbstractContextManager[None]:
        return self._connection.expecting(what, _ADVICE)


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
