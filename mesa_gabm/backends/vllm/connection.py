"""Asking a server many things at once, with time-outs and bounded retries."""

import asyncio
import os
import re
import ssl
import threading
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Protocol, TypeVar
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import certifi
from anyio.from_thread import start_blocking_portal
from pydantic_core import from_json

from mesa_gabm.errors import InputError, ServerUnavailable

T = TypeVar("T")
KEY_VARIABLE = "VLLM_API_KEY"
_LONGEST_PAUSE = 30
_WORTH_RETRYING = {408, 429, 500, 502, 503, 504}


class Ask(Protocol):
    async def __call__(self, path: str, content: bytes | None = None, patient: bool = True) -> tuple[Any, int]:
        """The answer, and how many retries it took. Raises `ServerUnavailable` once they are used up."""


class Connection:
    """JSON over HTTP. Calls are coroutines, which cost far less time each than threads."""

    def __init__(self, url: str, concurrency: int, timeout: float, retries: int, backoff: float) -> None:
        self.url = url.rstrip("/").removesuffix("/v1")
        self._concurrency, self._retries, self._backoff = concurrency, retries, backoff
        self._timeout = aiohttp.ClientTimeout(total=timeout, connect=min(timeout, 10))
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds characters that no key has.")
        self._headers = {"Content-Type": "application/json"}
        self._headers |= {"Authorization": f"Bearer {self._key}"} if self._key else {}
        self._proxy = _proxy_for(url)
        authorities = os.environ.get("SSL_CERT_FILE") or certifi.where()
        self._tls = ssl.create_default_context(cafile=authorities, capath=os.environ.get("SSL_CERT_DIR"))
        # Threads take turns, so that together they keep to the concurrency.
        self._in_use = threading.Lock()

    def get(self, path: str, patient: bool = True) -> Any:
        return self.carry_out([lambda ask: ask(path, None, patient)])[0][0]

    def carry_out(self, jobs: Sequence[Callable[[Ask], Awaitable[T]]]) -> list[T]:
        """Each job's result. They start in order, and the first failure ends them all."""
        # In a thread of its own, since a notebook already runs an event loop in this one.
        with self._in_use, start_blocking_portal() as portal:
            return portal.call(self._carry_out, jobs)

    async def _carry_out(self, jobs: Sequence[Callable[[Ask], Awaitable[T]]]) -> list[T]:
        waiting, results = enumerate(jobs), {}

        async def work(ask: Ask) -> None:
            for index, job in waiting:
                results[index] = await job(ask)

        settings: dict[str, Any] = {"timeout": self._timeout, "proxy": self._proxy}
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0, ssl=self._tls), **settings) as session:
            try:
                async with asyncio.TaskGroup() as workers:
                    for _ in range(min(self._concurrency, len(jobs))):
                        workers.create_task(work(partial(self._ask, session)))
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from failures.exceptions[0].__cause__
        return [results[index] for index in range(len(jobs))]

    async def _ask(
        self, session: aiohttp.ClientSession, path: str, content: bytes | None = None, patient: bool = True
    ) -> tuple[Any, int]:
        # Not the session's headers, since aiohttp would show those, and so the key, to a proxy for HTTPS.
        send = partial(session.request, "GET" if content is None else "POST", headers=self._headers)
        for attempt in range(self._retries + 1 if patient else 1):
            if attempt:
                await asyncio.sleep(min(self._backoff * 2 ** (attempt - 1), _LONGEST_PAUSE))
            try:
                async with send(self.url + path, data=content, allow_redirects=False) as response:
                    status, body = response.status, await response.read()
            except (aiohttp.ClientError, TimeoutError) as error:
                status, fault = 0, self._without_secrets(f"{type(error).__name__}: {error}".removesuffix(": "))
                continue
            if status not in _WORTH_RETRYING:
                return self._read(path, status, body), attempt
            fault = self._complaint(path, status, body)
        if status == 500:
            raise InputError(f"The server at {self.url} failed on one request {attempt + 1} times ({fault}).")
        raise ServerUnavailable(
            f"The server at {self.url} gave no answer in {attempt + 1} attempts ({fault}). "
            "Repeat the command once it is up."
        )

    def _read(self, path: str, status: int, body: bytes) -> Any:
        if status in (401, 403):
            raise ServerUnavailable(f"The server at {self.url} refused the key. Give the right one as {KEY_VARIABLE}.")
        if status == 200:
            with suppress(ValueError):
                return from_json(body)
        raise InputError(f"The server at {self.url} refused a request ({self._complaint(path, status, body)}).")

    def _complaint(self, path: str, status: int, body: bytes) -> str:
        return f"{path}: status {status}, {self._without_secrets(body.decode(errors='replace'))[:200]!r}"

    def _without_secrets(self, text: str) -> str:
        # A study keeps its failures' messages, and a proxy's error page may echo the request, or an error its password.
        text = re.sub(r"(?<=://)\S*@", "", text)
        return text.replace(self._key, "[key]") if self._key else text


def _proxy_for(url: str) -> str | None:
    """The environment's proxy. aiohttp's own `trust_env` would look it up at every call."""
    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc) or proxy_bypass(parts.hostname or ""):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
