"""The parts of a model that do not depend on the engine: its tokens and its version."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import sha256
from importlib.metadata import version
from itertools import chain, islice
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from transformers import AutoTokenizer
from transformers.utils import cached_file

from mesa_gabm.errors import InputError

Tokens = tuple[int, ...]

# A private-use character that marks where text is cut before it is tokenised.
_CUT = "\U000f0000"
# Some templates would print today's date, and the same prompt would change overnight.
_TEMPLATE_SETTINGS = {"tokenize": False, "enable_thinking": False, "date_string": "26 Jul 2024"}
# Without a system message, many templates tell the model that it is a branded assistant.
_SYSTEM = {"role": "system", "content": "You play the person described, and stay in that role."}


class Checkpoint:
    """A chat model's files on the hub or in a folder."""

    def __init__(self, name: str, engine: Mapping[str, Any]) -> None:
        self.name = name
        self._engine = engine
        self._revision = engine.get("revision")
        self._tokenizer = AutoTokenizer.from_pretrained(
            name, revision=self._revision, trust_remote_code=engine.get("trust_remote_code", False)
        )
        if not self._tokenizer.chat_template:
            raise InputError(f"{name} has no chat template. Use an instruction-tuned model.")
        controls = [token.content for token in self._tokenizer.added_tokens_decoder.values()]
        literals = "|".join(re.escape(token) for token in controls if len(token.strip()) > 1)
        self._control_start = re.compile(f"(?={literals or '(?!)'})(.)", re.DOTALL)
        self._encode_option = lru_cache(maxsize=4096)(self._encode)
        self._opening = self._find_opening()
        self.end_token = self._find_end_of_answer()
        self.stop_tokens = sorted({self.end_token, self._tokenizer.eos_token_id} - {None})

    def _find_opening(self) -> list[dict[str, str]]:
        try:
            self._tokenizer.apply_chat_template([_SYSTEM, {"role": "user", "content": "?"}], **_TEMPLATE_SETTINGS)
        except TemplateError:
            return []  # Gemma 2's template, for one, refuses a system message.
        return [_SYSTEM]

    def _find_end_of_answer(self) -> int:
        """The token with which the template closes an answer, which need not be the end of text."""
        chat = [{"role": "user", "content": "?"}, {"role": "assistant", "content": _CUT}]
        closing = self._tokenizer.apply_chat_template(chat, **_TEMPLATE_SETTINGS).rpartition(_CUT)[2]
        controls = (token for token in self._encode(closing) if token in self._tokenizer.added_tokens_decoder)
        return next(controls, self._tokenizer.eos_token_id)

    def _as_text(self, text: str) -> str:
        """Cut every spelled-out control token in two, so that it is tokenised as ordinary text."""
        return self._control_start.sub(rf"\1{_CUT}", text)

    def _encode(self, text: str) -> Tokens:
        return self._encode_all([text])[0]

    def _encode_all(self, texts: Sequence[str]) -> list[Tokens]:
        parts = [text.split(_CUT) for text in texts]
        flat = [piece for pieces in parts for piece in pieces]
        settings = {"add_special_tokens": False, "return_attention_mask": False, "verbose": False}
        encoded = iter(self._tokenizer(flat, **settings)["input_ids"] if flat else ())
        return [tuple(chain.from_iterable(islice(encoded, len(pieces)))) for pieces in parts]

    def encode_prompt(self, prompt: str, lead: str = "") -> Tokens:
        return self.encode_prompts([(prompt, lead)])[0]

    def encode_prompts(self, prompts: Sequence[tuple[str, str]]) -> list[Tokens]:
        """Each prompt as a chat, followed by the lead of its answer."""
        return self._encode_all([self._render(prompt) + self._as_text(lead) for prompt, lead in prompts])

    def _render(self, prompt: str) -> str:
        chat = [*self._opening, {"role": "user", "content": self._as_text(prompt)}]
        return self._tokenizer.apply_chat_template(chat, add_generation_prompt=True, **_TEMPLATE_SETTINGS)

    def encode_options(self, options: Sequence[str]) -> list[Tokens]:
        """Each option as a whole answer, its end included."""
        return [(*self._encode_option(self._as_text(option)), self.end_token) for option in options]

    def decode(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(list(tokens), skip_special_tokens=True)

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return list(map(len, self._encode_all([self._as_text(text) for text in texts])))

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
        """The hub's commit, or for a folder a hash that changes when its files are replaced."""
        if not Path(self.name).is_dir():
            return Path(cached_file(self.name, "config.json", revision=self._revision)).parent.name
        files = sorted(path for path in Path(self.name).iterdir() if path.is_file())
        stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return sha256(repr(stamps).encode()).hexdigest()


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
