"""Turning text into tokens, with the paragraphs that many prompts share tokenised once."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

Tokens = tuple[int, ...]

# A private-use character that marks where text is cut before it is tokenised.
CUT = "\U000f0000"
# A paragraph is cut after its first word and before its last. Around line breaks, tokenizers join characters.
_FIRST_WORD = re.compile(r"\n\n[A-Za-z]+(?= [A-Za-z])")
_LAST_SPACE = re.compile(r" (?<=[A-Za-z] )(?=[A-Za-z]\S{0,40}\n\n)")
_KEPT_CHARACTERS = 2**22


class Encoder:
    """A tokenizer that gives the same tokens as it would for each whole text."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        controls = [token.content for token in tokenizer.added_tokens_decoder.values()]
        literals = "|".join(re.escape(token) for token in controls if len(token.strip()) > 1)
        self._control = re.compile(literals or "(?!)")
        self._control_start = re.compile(f"(?={self._control.pattern})(.)", re.DOTALL)
        self._pieces: dict[str, Tokens] = {}
        self._characters = 0
        self._words_are_apart = self._keeps_words_apart()

    def _keeps_words_apart(self) -> bool:
        """Whether a space between letters ends a token, and what follows it is tokenised as it would be alone."""
        stages = getattr(self._tokenizer, "backend_tokenizer", None)
        if stages is None or stages.pre_tokenizer is None:
            return False
        normalised = stages.normalizer.normalize_str("of the") if stages.normalizer else "of the"
        if [span for _, span in stages.pre_tokenizer.pre_tokenize_str(normalised)] != [(0, 2), (2, 6)]:
            return False
        whole, first, second = self._tokenise(["of the", "of", " the"])
        return whole == first + second

    def as_text(self, text: str) -> str:
        """Cut every spelled-out control token in two, so that it is tokenised as ordinary text."""
        return self._control_start.sub(rf"\1{CUT}", text) if self._control.search(text) else text

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        if self._words_are_apart:
            texts = [_LAST_SPACE.sub(f"{CUT} ", _FIRST_WORD.sub(rf"\g<0>{CUT}", text)) for text in texts]
        parts = [text.split(CUT) for text in texts]
        if self._characters > _KEPT_CHARACTERS:
            # Replaced and never emptied, since another thread may be reading it.
            self._pieces, self._characters = {}, 0
        known = self._pieces
        new = [piece for piece in dict.fromkeys(chain.from_iterable(parts)) if piece not in known]
        self._characters += sum(map(len, new))
        known.update(zip(new, self._tokenise(new), strict=True))
        return [tuple(chain.from_iterable(map(known.__getitem__, pieces))) for pieces in parts]

    def _tokenise(self, texts: list[str]) -> list[Tokens]:
        settings = {"add_special_tokens": False, "return_attention_mask": False, "verbose": False}
        return list(map(tuple, self._tokenizer(texts, **settings)["input_ids"])) if texts else []
