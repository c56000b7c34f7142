"""Any chat endpoint in OpenAI's form: Ollama, LM Studio or a hosted service."""

import math
import re
import warnings
from collections.abc import Mapping, Sequence, Set
from functools import partial
from typing import Any, NoReturn
from urllib.parse import urlsplit

from pydantic_core import to_json

from mesa_gabm.backends.refusals import is_refusal
from mesa_gabm.backends.servers.access import is_local, no_consent, openai_key_variable
from mesa_gabm.backends.servers.chat_messages import messages_for, text_of, without_thoughts
from mesa_gabm.backends.servers.connection import Ask, Calling, Connection, Rejected
from mesa_gabm.errors import InputError
from mesa_gabm.turns import Score, Text, Usage, Write

_ADVICE = "It must be a chat endpoint in OpenAI's form."
# There is no tokenizer to ask. English has about four bytes a token, so this errs toward too many.
_BYTES_A_TOKEN = 3
# Services differ in which of these they take. Each is left out once the server has objected to it by name.
_DISPENSABLE = ("reasoning_effort", "frequency_penalty", "seed", "temperature")
_FILTER_CODES = {"content_filter", "content_policy_violation", "invalid_prompt"}
_FILTERED = ("content_filter", "refusal")
# The cap on tokens rests on these.
_OUR_FIELDS = ("model", "messages", "stream", "n", "max_tokens", "max_completion_tokens")
# A long text with more bytes a token than this was hardly read whole.
_MOST_BYTES_A_TOKEN = 6
_CONTEXT_STEP = 256
_OLLAMA_CLOUD = re.compile(r"[:-]cloud$")


class ChatBackend:
    """It writes, and cannot score: such endpoints give the probabilities of the top 20 tokens at most.

    Args:
        request: Further fields for every call, such as `{"top_p": 0.9}`.
    """

    can_score = False

    def __init__(self, llm: str, url: str, **engine: Any) -> None:
        url = url.rstrip("/").removesuffix("/chat/completions")
        url += "" if urlsplit(url).path else "/v1"
        self._local = local = is_local(url)
        # A local server answers a few calls at a time, and those in its queue would time out.
        defaults = {"key_variable": openai_key_variable(url), "concurrency": 4 if local else 16}
        calling = Calling.among(engine, ["request"], **defaults)
        if _OLLAMA_CLOUD.search(llm) and not calling.allow_remote:
            raise no_consent(f"Ollama's model {llm!r}")
        self._name, self._extra = llm, engine.get("request", {})
        if not isinstance(self._extra, Mapping) or self._extra.keys() & _OUR_FIELDS:
            raise InputError(f"The engine's request takes a table of fields other than {', '.join(_OUR_FIELDS)}.")
        self._connection = Connection(url, calling)
        self._objected_to: set[str] = set()
        # Paid answers are stored a few calls at a time.
        self.requests_a_commit = 2 * calling.concurrency
        self._check_model()
        self.identity = {
            "backend": "openai",
            "model": llm,
            "host": "local" if local else urlsplit(url).hostname,
            "settings": {"request": dict(self._extra)} if self._extra else {},
        }

    def _check_model(self) -> None:
        """Some local servers answer with whatever model they have loaded. A hosted one refuses a wrong name itself."""
        try:
            listed = self._connection.ask("/models", patient=not self._local)
        except Rejected:
            return
        with self._connection.expecting("a list of its models", _ADVICE):
            names = [card["id"] for card in listed["data"] or []] if self._local else [self._name]
        if not {self._name.lower(), f"{self._name}:latest".lower()} & {name.lower() for name in names}:
            raise InputError(
                f"The server at {self._connection.url} has no model {self._name!r}. Give llm as one of its own: "
                f"{', '.join(map(repr, names)) or 'it has none yet'}. With Ollama, `ollama pull` fetches another."
            )

    def score(self, requests: Sequence[Score]) -> NoReturn:
        raise InputError("A chat endpoint cannot score options. Use the transformers, vllm or llama.cpp backend.")

    def write(self, requests: Sequence[Write]) -> list[Text]:
        """An error carries the texts that were finished, as `answered`, so that a store can keep them."""
        texts: dict[Write, Text] = {}

        async def write(request: Write, ask: Ask) -> None:
            texts[request] = await self._write_one(request, ask)

        try:
            self._connection.carry_out([partial(write, request) for request in requests])
        except BaseException as error:
            vars(error)["answered"] = texts
            raise
        return [texts[request] for request in requests]

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [math.ceil(len(text.encode(errors="replace")) / _BYTES_A_TOKEN) for text in texts]

    async def _write_one(self, request: Write, ask: Ask) -> Text:
        left_out = set(self._objected_to)
        while True:
            body = self._body(request, left_out)
            try:
                answer, retries = await ask("/chat/completions", to_json(body))
                break
            except Rejected as rejected:
                if rejected.error.get("code") in _FILTER_CODES or rejected.status == 403:
                    return Text("", refused=True)
                left_out.add(self._field_objected_to(rejected, body))
        # Only now is it known that those fields were the cause.
        for name in left_out - self._objected_to - {"max_tokens", "reasoning_effort"}:
            warnings.warn(f"{self._name} takes no {name}, so its texts are written without it.", stacklevel=1)
        self._objected_to |= left_out
        with self._connection.expecting("a chat completion and its tokens", _ADVICE):
            text = self._text(answer, request, retries)
            await self._check_read_whole(body, text.usage, ask)
        return text

    async def _check_read_whole(self, body: Mapping[str, Any], usage: Usage, ask: Ask) -> None:
        """Ollama cuts a prompt down to its context without a word. A longer one then has no more tokens."""
        read, sent = usage.prompt_tokens, len(to_json(body["messages"]))
        if read < 2 * _CONTEXT_STEP or (read % _CONTEXT_STEP and sent < read * _MOST_BYTES_A_TOKEN):
            return
        *opening, last = body["messages"]
        longer = {"messages": [*opening, last | {"content": last["content"] + " and so on"}]}
        shortest = dict.fromkeys(body.keys() & {"max_tokens", "max_completion_tokens"}, 1)
        answer, _ = await ask("/chat/completions", to_json({**body, **longer, **shortest}))
        usage.add(Usage(answer["usage"]["prompt_tokens"], generated_tokens=1))
        if answer["usage"]["prompt_tokens"] <= read:
            raise InputError(
                f"The server at {self._connection.url} read only {read} tokens of a longer prompt. "
                "Lower token_budget, or give the server a longer context: for Ollama, OLLAMA_CONTEXT_LENGTH."
            )

    def _body(self, request: Write, left_out: Set[str]) -> dict[str, Any]:
        # Thoughts would use up the tokens of the answer.
        wishes = {"reasoning_effort": "none", "frequency_penalty": request.frequency_penalty}
        wishes |= {"seed": request.seed % 2**31, "temperature": request.temperature}
        length = "max_completion_tokens" if "max_tokens" in left_out else "max_tokens"
        body = {"model": self._name, "messages": messages_for(request), "stream": False, length: request.max_tokens}
        return body | {name: value for name, value in wishes.items() if name not in left_out} | {**self._extra}

    def _field_objected_to(self, rejected: Rejected, body: Mapping[str, Any]) -> str:
        """The field to go without. Any other complaint is raised."""
        complaint = str(rejected) if rejected.status in (400, 422) else ""
        complaint = complaint.replace("reasoning.effort", "reasoning_effort").replace("think", "reasoning_effort")
        named = sorted(
            (name for name in _DISPENSABLE if name in complaint), key=lambda name: name != rejected.error.get("param")
        )
        named += ["max_tokens"] * ("max_completion_tokens" in complaint)
        name = next((name for name in named if name in body and name not in self._extra), None)
        if name is None:
            raise rejected
        return name

    def _text(self, answer: Any, request: Write, retries: int) -> Text:
        if "choices" not in answer or answer["choices"][0]["finish_reason"] == "error":
            raise InputError(f"The server at {self._connection.url} failed while it wrote. Repeat the command.")
        (choice,), counts = answer["choices"], answer["usage"]
        given, cached = counts["prompt_tokens"], (counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        # Some services leave the tokens of thoughts out of the completion's, and charge for them.
        written = max(counts.get("completion_tokens", 0), counts.get("total_tokens", 0) - given)
        usage = Usage(given, given - cached, written, retries=retries)
        message = choice.get("message") or {}
        reply = message.get("content") or ""
        if (
            message.get("refusal")
            or str(choice["finish_reason"]).startswith(_FILTERED)
            or is_refusal(without_thoughts(reply))
        ):
            return Text("", usage=usage, refused=True)
        return Text(text_of(reply, request), choice["finish_reason"] == "length", usage)
