"""A `llama-server`, through its own completion endpoint."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic_core import to_json
from transformers import AutoConfig

from mesa_gabm.backends.checkpoint import Checkpoint, Tokens
from mesa_gabm.backends.servers.connection import Ask, Calling, Connection
from mesa_gabm.backends.servers.token_server import SOURCE_SETTINGS, TokenServer, among
from mesa_gabm.backends.token_backend import Branches, Steps
from mesa_gabm.errors import InputError
from mesa_gabm.turns import Usage

_ADVICE = "It must be a llama-server that runs one model."
_LIKELIEST = 40
# Lifts the wanted tokens above all others, and leaves the odds among them as they were.
_LIFT = 100
# The server reads a seed of 2**32 - 1 as a wish for a random one.
_SEEDS = 2**32 - 1
# Left unsaid, these would come from the server's command line.
_NEUTRAL = {"cache_prompt": True, "presence_penalty": 0, "dynatemp_range": 0, "mirostat": 0, "stop": []}
_SAMPLE = "Le café coûte 1,250 €, doesn't it?\n\nYes."


class LlamaCppBackend(TokenServer):
    """Prompts are tokenised here, so `llm` must be the model from which the server's GGUF file was made."""

    def __init__(self, llm: str, url: str, **engine: Any) -> None:
        calling = Calling.among(engine, SOURCE_SETTINGS, key_variable="LLAMA_API_KEY")
        self._connection = Connection(url := url.rstrip("/").removesuffix("/v1"), calling)
        with self._connection.expecting("its properties and its model", _ADVICE):
            properties = self._connection.ask("/props", patient=False)
            (card,) = self._connection.ask("/v1/models")["data"]
            self._context, slots = properties["default_generation_settings"]["n_ctx"], properties["total_slots"]
            version, weights = properties["build_info"], {name: card["meta"][name] for name in ("n_params", "size")}
            width = card["meta"]["n_embd"]
        # With more calls than slots, a prompt's branches would wait while other prompts push it out of the cache.
        self._connection = Connection(url, calling.model_copy(update={"concurrency": min(slots, calling.concurrency)}))
        source = among(engine, SOURCE_SETTINGS)
        self._checkpoint = Checkpoint(llm, source)
        self._check_model(card["id"], width == AutoConfig.from_pretrained(llm, **source).get_text_config().hidden_size)
        (self._plain_token,) = self._checkpoint.encode_options(["a"])[0][:1]
        # The size of the weights tells one quantisation from another.
        self.identity = self._checkpoint.identity("llama.cpp", version, "unknown", "unknown") | {"weights": weights}
        self.fingerprint = self._answers_to_a_fixed_question()

    def _check_model(self, served: str, as_wide: bool) -> None:
        (tokens,) = self._checkpoint.encode_options([_SAMPLE])
        with self._connection.expecting("the text of some tokens", _ADVICE):
            text = self._connection.ask("/detokenize", to_json({"tokens": tokens[:-1]}))["content"] if as_wide else ""
        if text.strip() != _SAMPLE:
            raise InputError(
                f"The server at {self._connection.url} runs {served!r}, which was not made from "
                f"{self._checkpoint.name!r}. Name the original model as llm. Only its tokenizer is downloaded."
            )

    async def _steps_of(self, prompt: Tokens, tree: Branches, ask: Ask) -> tuple[Steps, Usage]:
        usage = Usage(len(prompt))
        with self._connection.expecting("the probabilities of the options", _ADVICE):
            steps = {prefix: await self._next(ask, prompt + prefix, wanted, usage) for prefix, wanted in tree.items()}
        return steps, usage

    async def _next(self, ask: Ask, prompt: Tokens, wanted: Sequence[int], usage: Usage) -> dict[int, float]:
        """The server gives the likeliest tokens alone. Any other is found from its odds against one of those."""
        # It reports nothing after sampling half a character, so it is made to sample a whole one.
        whole = {"logit_bias": [[self._plain_token, _LIFT]], "temperature": 0}
        answer = await self._complete(ask, prompt, usage, n_predict=1, n_probs=_LIKELIEST, **whole)
        logprobs = {one["id"]: one["logprob"] for one in answer["completion_probabilities"][0]["top_logprobs"]}
        if missing := [token for token in wanted if token not in logprobs]:
            known = next(token for token in logprobs if "\ufffd" not in self._checkpoint.decode([token]))
            lifted = {"logit_bias": [[token, _LIFT] for token in (known, *missing)], "n_probs": len(missing) + 1}
            sampling = {"samplers": ["temperature"], "temperature": 1, "post_sampling_probs": True, "seed": 0}
            answer = await self._complete(ask, prompt, usage, n_predict=1, **lifted, **sampling)
            shares = {one["id"]: one["prob"] for one in answer["completion_probabilities"][0]["top_probs"]}
            logprobs |= {token: logprobs[known] + math.log(shares[token] / shares[known]) for token in missing}
        return {token: logprobs[token] for token in wanted}

    async def _continue_one(
        self, prompt: Tokens, sampling: dict[str, Any], ask: Ask
    ) -> tuple[Sequence[int], bool, Usage]:
        """The server has no least length. So one call writes that much with the ends barred, and another the rest."""
        usage, stops = Usage(len(prompt)), sampling["stop_token_ids"]
        common, refunds = self._samplers(sampling), _refunds(prompt, sampling)
        barred = [[token, False] for token in stops]
        ends = [text for token in stops if (text := self._checkpoint.decode([token]))]
        parts = [
            (min(sampling["min_tokens"], sampling["max_tokens"]), {"logit_bias": refunds + barred, "ignore_eos": True}),
            (sampling["max_tokens"], {"logit_bias": refunds, "ignore_eos": False, "stop": ends}),
        ]
        tokens: list[int] = []
        with self._connection.expecting("a text and its tokens", _ADVICE):
            for part, (length, rules) in enumerate(parts):
                if length > len(tokens):
                    own = {"n_predict": length - len(tokens), "seed": (2 * sampling["seed"] + part) % _SEEDS}
                    answer = await self._complete(ask, (*prompt, *tokens), usage, **common, **rules, **own)
                    tokens += answer["tokens"]
                    usage.generated_tokens += answer["tokens_predicted"]
            end = next((place for place, token in enumerate(tokens) if token in stops), None)
            return tokens[: None if end is None else end + 1], end is None and answer["stop_type"] == "limit", usage

    def _samplers(self, sampling: dict[str, Any]) -> dict[str, Any]:
        return {name: sampling[name] for name in ("temperature", "min_p", "frequency_penalty")} | {
            "samplers": ["penalties", "temperature", "min_p"],
            "repeat_penalty": sampling["repetition_penalty"],
            "repeat_last_n": self._context,
            "return_tokens": True,
        }

    async def _complete(self, ask: Ask, prompt: Tokens, usage: Usage, **parameters: Any) -> Any:
        answer, retries = await ask("/completion", to_json({"prompt": prompt} | _NEUTRAL | parameters))
        usage.add(Usage(0, answer["timings"]["prompt_n"], retries=retries))
        return answer


def _refunds(prompt: Tokens, sampling: dict[str, Any]) -> list[list[Any]]:
    """The server's frequency penalty counts the prompt's tokens too. These biases give that part back.

    It divides a logit by the repetition penalty after adding the bias, so the bias is larger by that factor.
    """
    each = sampling["frequency_penalty"] * sampling["repetition_penalty"]
    return [[token, each * count] for token, count in Counter(prompt).items()] if each else []
