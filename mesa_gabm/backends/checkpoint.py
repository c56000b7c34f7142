"""The parts of a model that do not depend on the engine: its tokens and its version."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import sha256
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer
from transformers.utils import cached_file

from mesa_gabm.backends.chat_template import ChatTemplate
from mesa_gabm.backends.encoding import Encoder, Tokens
from mesa_gabm.backends.fingerprint import folder_fingerprint
from mesa_gabm.turns import Write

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
        # Beside vLLM, Mistral's models would get a tokenizer of another kind, which has no template.
        self._tokenizer = AutoTokenizer.from_pretrained(
            name,
            revision=self._revision,
            trust_remote_code=engine.get("trust_remote_code", False),
            mistral_format=False,
        )
        self._template = ChatTemplate(self._tokenizer) if self._tokenizer.chat_template else None
        self._encoder = Encoder(self._tokenizer)
        self._encode_options = lru_cache(maxsize=256)(self._as_answers)
        line_ends = [tokens[-1] for tokens in self._encoder.encode(_LINE_ENDS)]
        listed_ends = self._listed_ends()
        self._before_end, self.end_token, self._unusual_end = "", line_ends[0], False
        if self._template:
            self._find_end_of_answer(self._template, listed_ends)
        self._answer_stops = sorted({self.end_token, self._tokenizer.eos_token_id, *listed_ends} - {None})
        self._line_stops = sorted({*self._answer_stops, *(one for one in line_ends if "\n" in self.decode([one]))})
        start = self._tokenizer.bos_token_id
        self._page_start: Tokens = (start,) if self._tokenizer("?")["input_ids"][0] == start else ()

    def _listed_ends(self) -> list[int]:
        """The tokens at which the model's makers stop its writing."""
        path = cached_file(
            self.name, "generation_config.json", revision=self._revision, _raise_exceptions_for_missing_entries=False
        )
        ends = json.loads(Path(path).read_bytes()).get("eos_token_id") if path else None
        return [ends] if isinstance(ends, int) else ends or []

    def _find_end_of_answer(self, template: ChatTemplate, listed: Sequence[int]) -> None:
        """The token with which the model closes an answer need not be the end of text, nor follow at once."""
        controls, end_of_text = self._tokenizer.added_tokens_decoder, self._tokenizer.eos_token_id
        (closing,) = self._encoder.encode([template.closing])
        if ends := [token for token in closing if token in controls]:
            gap = template.closing.partition(controls[ends[0]].content)[0]
            self._before_end, self.end_token = gap if set(gap) == {"\n"} else "", ends[0]
            self._unusual_end = bool(self._before_end)
            return
        # GLM's template, for one, closes nothing. The model ends by starting the user's turn.
        (between,) = self._encoder.encode([template.between_turns()])
        ends = [token for token in (*between, end_of_text, *listed) if token in listed]
        self.end_token = ends[0] if ends else end_of_text
        self._unusual_end = self.end_token != end_of_text

    def encode_prompt(self, prompt: str, lead: str = "") -> Tokens:
        return self.encode_prompts([(prompt, lead)])[0]

    def encode_prompts(self, prompts: Sequence[tuple[str, str]]) -> list[Tokens]:
        """Each prompt as a chat, followed by the lead of its answer."""
        if not self._template:
            return self._encode_pages([f"{prompt}\n\nAnswer: {lead}".rstrip(" ") for prompt, lead in prompts])
        render, as_text = self._template.render, self._encoder.as_text
        return self._encoder.encode([render(as_text(prompt)) + as_text(lead) for prompt, lead in prompts])

    def encode_writes(self, requests: Sequence[Write]) -> list[Tokens]:
        pages = iter(self._encode_pages([one.prompt + one.lead for one in requests if one.plain]))
        chats = iter(self.encode_prompts([(one.prompt, one.lead) for one in requests if not one.plain]))
        return [next(pages if one.plain else chats) for one in requests]

    def stop_tokens(self, request: Write) -> list[int]:
        return self._answer_stops if self._template and not request.plain else self._line_stops

    def _encode_pages(self, pages: Sequence[str]) -> list[Tokens]:
        encoded = self._encoder.encode(list(map(self._encoder.as_text, pages)))
        # A model needs a token to go on from, even on an empty page.
        return [self._page_start + tokens or (self._tokenizer.eos_token_id,) for tokens in encoded]

    def encode_options(self, options: Sequence[str], whole_answer: bool = True) -> list[Tokens]:
        """Each option with the end of the answer, which is needed anyway where one option begins another."""
        return list(self._encode_options(tuple(options), whole_answer))

    def _as_answers(self, options: Sequence[str], whole_answer: bool) -> list[Tokens]:
        ended = whole_answer or any(second.startswith(first) for first, second in pairwise(sorted(options)))
        texts = [option + self._before_end * ended if self._template else f" {option}" for option in options]
        encoded = self._encoder.encode(list(map(self._encoder.as_text, texts)))
        return [(*tokens, self.end_token) for tokens in encoded] if ended else encoded

    def decode(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(list(tokens), skip_special_tokens=True)

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return list(map(len, self._encoder.encode([self._encoder.as_text(text) for text in texts])))

    def identity(self, backend: str, engine_version: str, dtype: object, device: str) -> dict[str, Any]:
        # Every score includes the end of the answer.
        trial = self.encode_prompt("?") + (self.encode_options(["?"])[0] if self._unusual_end else ())
        return {
            "backend": backend,
            "version": engine_version,
            "tokenizer_version": version("tokenizers"),
            "model": self.name,
            "revision": self._fingerprint(),
            "template": sha256(repr(trial).encode()).hexdigest()[:16],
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
