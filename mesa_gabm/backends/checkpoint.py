"""The parts of a model that do not depend on the engine: its tokens and its version."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from transformers import AutoTokenizer
from transformers.utils import cached_file

from mesa_gabm.backends.encoding import CUT, Encoder, Tokens
from mesa_gabm.backends.fingerprint import folder_fingerprint
from mesa_gabm.turns import Write

# Some templates would print today's date, and the same prompt would change overnight.
_TEMPLATE_SETTINGS = {"tokenize": False, "enable_thinking": False, "date_string": "26 Jul 2024"}
# Without a system message, many templates tell the model that it is a branded assistant.
_SYSTEM = {"role": "system", "content": "You play the person described, and stay in that role."}
# Many tokenizers join a line break to the punctuation before it.
_LINE_ENDS = [f"word{mark}{breaks}" for mark in ("", " ", "...", '."', ".)", *'.!?:)"') for breaks in ("\n", "\n\n")]


class Checkpoint:
    """A model's files on the hub or in a folder.

    A base model has no chat template. It gets a prompt as a page that ends in `Answer:`, and a line is its answer.
    """

    def __init__(self, name: str, engine: Mapping[str, Any]) -> None:
        self.name = name
        self._engine = engine
        self._revision = engine.get("revision")
        self._tokenizer = AutoTokenizer.from_pretrained(
            name, revision=self._revision, trust_remote_code=engine.get("trust_remote_code", False)
        )
        self._chats = bool(self._tokenizer.chat_template)
        self._encoder = Encoder(self._tokenizer)
        self._encode_options = lru_cache(maxsize=256)(self._with_their_ends)
        line_ends = [tokens[-1] for tokens in self._encoder.encode(_LINE_ENDS)]
        self._opening = self._find_opening() if self._chats else []
        self.end_token = self._find_end_of_answer() if self._chats else line_ends[0]
        self._answer_stops = sorted({self.end_token, self._tokenizer.eos_token_id} - {None})
        self._line_stops = sorted({*self._answer_stops, *(one for one in line_ends if "\n" in self.decode([one]))})
        start = self._tokenizer.bos_token_id
        self._page_start: Tokens = (start,) if self._tokenizer("?")["input_ids"][0] == start else ()

    def _find_opening(self) -> list[dict[str, str]]:
        try:
            self._tokenizer.apply_chat_template([_SYSTEM, {"role": "user", "content": "?"}], **_TEMPLATE_SETTINGS)
        except TemplateError:
            return []  # Gemma 2's template, for one, refuses a system message.
        return [_SYSTEM]

    def _find_end_of_answer(self) -> int:
        """The token with which the template closes an answer, which need not be the end of text."""
        chat = [{"role": "user", "content": "?"}, {"role": "assistant", "content": CUT}]
        closing = self._tokenizer.apply_chat_template(chat, **_TEMPLATE_SETTINGS).rpartition(CUT)[2]
        controls = (
            token for token in self._encoder.encode([closing])[0] if token in self._tokenizer.added_tokens_decoder
        )
        return next(controls, self._tokenizer.eos_token_id)

    def encode_prompt(self, prompt: str, lead: str = "") -> Tokens:
        return self.encode_prompts([(prompt, lead)])[0]

    def encode_prompts(self, prompts: Sequence[tuple[str, str]]) -> list[Tokens]:
        """Each prompt as a chat, followed by the lead of its answer."""
        if not self._chats:
            return self._encode_pages([f"{prompt}\n\nAnswer: {lead}".rstrip(" ") for prompt, lead in prompts])
        return self._encoder.encode([self._render(prompt) + self._encoder.as_text(lead) for prompt, lead in prompts])

    def encode_writes(self, requests: Sequence[Write]) -> list[Tokens]:
        pages = iter(self._encode_pages([one.prompt + one.lead for one in requests if one.plain]))
        chats = iter(self.encode_prompts([(one.prompt, one.lead) for one in requests if not one.plain]))
        return [next(pages if one.plain else chats) for one in requests]

    def stop_tokens(self, request: Write) -> list[int]:
        return self._answer_stops if self._chats and not request.plain else self._line_stops

    def _encode_pages(self, pages: Sequence[str]) -> list[Tokens]:
        encoded = self._encoder.encode(list(map(self._encoder.as_text, pages)))
        # A model needs a token to go on from, even on an empty page.
        return [self._page_start + tokens or (self._tokenizer.eos_token_id,) for tokens in encoded]

    def _render(self, prompt: str) -> str:
        chat = [*self._opening, {"role": "user", "content": self._encoder.as_text(prompt)}]
        return self._tokenizer.apply_chat_template(chat, add_generation_prompt=True, **_TEMPLATE_SETTINGS)

    def encode_options(self, options: Sequence[str]) -> list[Tokens]:
        """Each option as a whole answer, its end included."""
        return list(self._encode_options(tuple(options)))

    def _with_their_ends(self, options: Sequence[str]) -> list[Tokens]:
        texts = [self._encoder.as_text(option if self._chats else f" {option}") for option in options]
        return [(*tokens, self.end_token) for tokens in self._encoder.encode(texts)]

    def decode(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(list(tokens), skip_special_tokens=True)

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return list(map(len, self._encoder.encode([self._encoder.as_text(text) for text in texts])))

    def identity(self, backend: str, engine_version: str, dtype: object, device: str) -> dict[str, Any]:
        return {
            "backend": backend,
            "version": engine_version,
            "tokenizer_version": version("tokenizers"),
            "model": self.name,
            "revision": self._fingerprint(),
            "template": sha256(repr(self.encode_prompt("?")).encode()).hexdigest()[:16],
            "dtype": str(dtype).removeprefix("torch."),
            "device": device,
            "settings": json.loads(json.dumps(dict(self._engine), default=str)),
        }

    def _fingerprint(self) -> str:
        """For a folder a hash of its files, or else the hub's commit."""
        return (
            folder_fingerprint(self.name)
            or Path(cached_file(self.name, "config.json", revision=self._revision)).parent.name
        )


def branches(options: Sequence[Tokens]) -> dict[Tokens, list[int]]:
    """The options as a tree: every proper prefix, parents first, with the tokens that may follow it."""
    tree: dict[Tokens, dict[int, None]] = {}
    for option in options:
        for length, token in enumerate(option):
            tree.setdefault(option[:length], {})[token] = None
    return {prefix: list(following) for prefix, following in tree.items()}


def sum_along(options: Sequence[Tokens], steps: Mapping[Tokens, Mapping[int, float]]) -> tuple[float, ...]:
    """Each option's log-probability, from those of the single steps after each prefix."""
    return tuple(sum(steps[option[:length]][token] for length, token in enumerate(option)) for option in options)


def shared_length(first: Tokens, second: Tokens) -> int:
    differences = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
