"""Asking a server many things at once, with time-outs and bounded retries."""

import asyncio
import re
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar

import httpx2
import openai
from anyio.from_thread import start_blocking_portal
from pydantic import BaseModel, ConfigDict, Field, StrictBool, ValidationError
from pydantic_core import from_json

from mesa_gabm.backends.servers.access import is_local, key_in, no_consent
from mesa_gabm.errors import InputError, ServerUnavailable

T = TypeVar("T")
_LONGEST_PAUSE = 30
_RETRY_COUNT = "x-stainless-retry-count"
# The client would add the environment's OpenAI organisation, project and custom headers, whatever the server.
_SENT_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent", _RETRY_COUNT}


class Calling(BaseModel):
    """The engine settings that every server takes. None of them changes an answer.

    Attributes:
        concurrency: The most calls in flight.
        timeout: Seconds to wait for one answer.
        retries: How often a call is repeated after a time-out, a lost connection, a rate limit or a passing fault.
        backoff: Seconds before the first retry, unless the server names a time. Each pause doubles, up to 30.
        key_variable: The name of the environment variable that holds this server's key.
        allow_remote: The user's word that prompts may leave this machine.
    """

    model_config = ConfigDict(frozen=True)

    concurrency: int = Field(32, ge=1)
    timeout: float = Field(600, gt=0)
    retries: int = Field(8, ge=0)
    backoff: float = Field(1, ge=0)
    key_variable: str | None = None
    allow_remote: StrictBool = False

    @classmethod
    def among(cls, engine: Mapping[str, Any], others: Sequence[str], **defaults: Any) -> "Calling":
        """These settings, from an engine's whole table, in which `others` may stand too."""
        if unknown := sorted(engine.keys() - {*cls.model_fields, *others}):
            raise InputError(
                f"This server takes no engine setting {unknown[0]!r}. Set it when you start the server, "
                f"or choose from: {', '.join([*cls.model_fields, *others])}."
            )
        try:
            return cls(**defaults | dict(engine))
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"The engine's {fault['loc'][0]} cannot be used: {fault['msg']}.") from None


class Rejected(InputError):
    """A request that the server will not take, with its status and the `error` object of its answer."""

    status = 0
    error: Mapping[str, Any] = {}


class Ask(Protocol):
    async def __call__(self, path: str, content: bytes | None = None, patient: bool = True) -> tuple[Any, int]:
        """The answer, and how many retries it took. Raises `ServerUnavailable` once they are used up."""


class _Client(openai.AsyncOpenAI):
    """OpenAI's client, which obeys `Retry-After`. Its own pauses stop at 8 seconds, too few for a restart."""

    backoff: float

    def _calculate_retry_timeout(self, remaining_retries: int, options: Any, response_headers: Any = None) -> float:
        if response_headers and {"retry-after", "retry-after-ms"} & response_headers.keys():
            return super()._calculate_retry_timeout(remaining_retries, options, response_headers)
        return min(self.backoff * 2 ** min(self.max_retries - remaining_retries, 64), _LONGEST_PAUSE)


class Connection:
    """JSON over HTTP. Calls are coroutines on aiohttp, which cost far less time each than threads."""

    def __init__(self, url: str, calling: Calling) -> None:
        self.url, self._calling = url, calling
        if not (is_local(url) or calling.allow_remote):
            raise no_consent(f"The server at {url}")
        self._key = ""
        self._tls = httpx2.create_ssl_context()
        # Threads take turns, so that together they keep to the concurrency.
        self._in_use = threading.Lock()

    def ask(self, path: str, content: bytes | None = None, patient: bool = True) -> Any:
        return self.carry_out([lambda ask: ask(path, content, patient)])[0][0]

    def carry_out(self, jobs: Sequence[Callable[[Ask], Awaitable[T]]]) -> list[T]:
        """Each job's result. They start in order, and the first failure ends them all."""
        # In a thread of its own, since a notebook already runs an event loop in this one.
        with self._in_use, start_blocking_portal() as portal:
            return portal.call(self._carry_out, jobs)

    @contextmanager
    def expecting(self, what: str, advice: str) -> Iterator[None]:
        """Turn a failure to read an answer into a message about the server."""
        try:
            yield
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"The server at {self.url} did not return {what}. {advice}") from error

    async def _carry_out(self, jobs: Sequence[Callable[[Ask], Awaitable[T]]]) -> list[T]:
        # Anew each time, so that a key that was put right in a notebook is used.
        self._key = key_in(self._calling.key_variable)
        waiting, results = enumerate(jobs), {}

        async def work(ask: Ask) -> None:
            for index, job in waiting:
                results[index] = await job(ask)

        async with self._client() as client:
            try:
                async with asyncio.TaskGroup() as workers:
                    for _ in range(min(self._calling.concurrency, len(jobs))):
                        workers.create_task(work(partial(self._ask, client)))
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from failures.exceptions[0].__cause__
        return [results[index] for index in range(len(jobs))]

    def _client(self) -> _Client:
        transport = openai.DefaultAioHttpClient(
            verify=self._tls,
            # A proxy would carry a local server's prompts off the machine, and a redirect to any host at all.
            trust_env=not is_local(self.url),
            follow_redirects=False,
            event_hooks={"request": [self._sign]},
        )
        client = _Client(
            base_url=self.url,
            api_key="set as each call is sent",
            max_retries=self._calling.retries,
            timeout=httpx2.Timeout(self._calling.timeout, connect=min(self._calling.timeout, 10)),
            http_client=transport,
        )
        client.backoff = self._calling.backoff
        return client

    async def _sign(self, request: httpx2.Request) -> None:
        for name in request.headers.keys() - _SENT_HEADERS:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    async def _ask(
        self, client: _Client, path: str, content: bytes | None = None, patient: bool = True
    ) -> tuple[Any, int]:
        send = client.get if content is None else partial(client.post, content=content)
        try:
            response = await send(path, cast_to=httpx2.Response, options={} if patient else {"max_retries": 0})
        except openai.APIStatusError as error:
            raise self._failure(path, error) from None
        except openai.APIConnectionError as error:
            cause = error.__cause__ or error
            raise self._silence(error.request, f"{type(cause).__name__}: {cause}".removesuffix(": ")) from None
        with self.expecting(f"JSON for {path}", "Check its URL."):
            return from_json(response.content), _retries(response.request)

    def _failure(self, path: str, error: openai.APIStatusError) -> Exception:
        status, wait = error.status_code, error.response.headers.get("retry-after")
        fault = f"{path}: status {status}, {self._without_secrets(error.response.text)[:300]!r}"
        details = error.body if isinstance(error.body, Mapping) else {}
        # OpenRouter answers 403 to a prompt that it flags.
        if status == 401 or (status == 403 and "flagged_input" not in (details.get("metadata") or {})):
            variable = self._calling.key_variable or "an environment variable, and its name as --engine key_variable"
            return ServerUnavailable(
                f"The server at {self.url} refused the key ({fault}). Give the right one as {variable}."
            )
        if status == 500:
            attempts = _retries(error.request) + 1
            return InputError(f"The server at {self.url} failed on one request {attempts} times ({fault}).")
        if status > 500 or status in (402, 408, 429):
            return self._silence(error.request, fault + (f"; it asks to wait {wait!r}" if wait else ""))
        rejected = Rejected(f"The server at {self.url} refused a request ({fault}).")
        rejected.status, rejected.error = status, details
        return rejected

    def _silence(self, request: httpx2.Request, fault: str) -> ServerUnavailable:
        return ServerUnavailable(
            f"The server at {self.url} gave no answer in {_retries(request) + 1} attempts "
            f"({self._without_secrets(fault)}). Repeat the command once it is up."
        )

    def _without_secrets(self, text: str) -> str:
        # A study keeps its failures' messages, and a proxy's error page may echo the request, or an error its password.
        text = re.sub(r"(?<=://)\S*@", "", text)
        return text.replace(self._key, "[key]") if self._key else text


def _retries(request: httpx2.Request) -> int:
    return int(request.headers[_RETRY_COUNT])
