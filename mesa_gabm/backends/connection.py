"""Asking a server, with time-outs and bounded retries."""

import os
import time
from functools import partial
from queue import LifoQueue
from typing import Any

import httpx
from pydantic_core import from_json, to_json

from mesa_gabm.errors import InputError, ServerUnavailable

KEY_VARIABLE = "VLLM_API_KEY"
_LONGEST_PAUSE = 30
_WORTH_RETRYING = {408, 429, 500, 502, 503, 504}


class Connection:
    """JSON over HTTP, safe across threads."""

    def __init__(self, url: str, concurrency: int, timeout: float, retries: int, backoff: float) -> None:
        self.url = url.rstrip("/").removesuffix("/v1")
        self._retries, self._backoff = retries, backoff
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds characters that no key has.")
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {self._key}"} if self._key else {})
        settings = httpx.Timeout(timeout, connect=min(timeout, 10))
        self._new_client = partial(httpx.Client, headers=headers, timeout=settings, verify=httpx.create_ssl_context())
        # A client for each call in flight, since one client looks over all its connections at every call.
        self._idle: LifoQueue[httpx.Client | None] = LifoQueue()
        for _ in range(concurrency):
            self._idle.put(None)

    def ask(self, path: str, body: dict[str, Any] | None = None, patient: bool = True) -> tuple[Any, int]:
        """The answer, and how many retries it took. Raises `ServerUnavailable` once they are used up."""
        content = None if body is None else to_json(body)
        for attempt in range(self._retries + 1 if patient else 1):
            if attempt:
                time.sleep(min(self._backoff * 2 ** (attempt - 1), _LONGEST_PAUSE))
            try:
                response = self._send(path, content)
            except httpx.TransportError as error:
                status, fault = None, f"{type(error).__name__}: {error}"
                continue
            if response.status_code not in _WORTH_RETRYING:
                return self._read(response), attempt
            status, fault = response.status_code, self._complaint(response)
        if status == 500:
            raise InputError(f"The server at {self.url} failed on one request {attempt + 1} times ({fault}).")
        raise ServerUnavailable(
            f"The server at {self.url} gave no answer in {attempt + 1} attempts ({fault}). "
            "Repeat the command once it is up."
        )

    def _send(self, path: str, content: bytes | None) -> httpx.Response:
        client = self._idle.get() or self._new_client()
        try:
            return client.request("GET" if content is None else "POST", self.url + path, content=content)
        finally:
            self._idle.put(client)

    def _read(self, response: httpx.Response) -> Any:
        if response.status_code in (401, 403):
            raise ServerUnavailable(f"The server at {self.url} refused the key. Give the right one as {KEY_VARIABLE}.")
        try:
            return from_json(response.raise_for_status().content)
        except (httpx.HTTPStatusError, ValueError):
            raise InputError(f"The server at {self.url} refused a request ({self._complaint(response)}).") from None

    def _complaint(self, response: httpx.Response) -> str:
        # A study keeps its failures' messages, and a proxy's error page may echo the request.
        text = response.text.replace(self._key, "[key]") if self._key else response.text
        return f"{response.request.url.path}: status {response.status_code}, {text[:200]!r}"
