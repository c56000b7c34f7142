"""What a turn can ask of a language model, and what it gets back."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from mesa_gabm.errors import InputError

_NEARLY_ALL = 0.8


@dataclass(frozen=True)
class Score:
    """Asks for the log-probability that the model's whole answer is each option.

    Attributes:
        probe: Marks calibration work, whose answers are shared between runs.
        whole_answer: If false, an engine may leave out the end of the answer, unless one option begins another.
    """

    prompt: str
    options: tuple[str, ...]
    probe: bool = False
    whole_answer: bool = True

    def contents(self) -> list[dict[str, Any]]:
        """What a store keys it by. Any further entry is that of another request whose answer serves as well."""
        return [
            {"prompt": self.prompt, "options": self.options} | ({} if self.whole_answer else {"whole_answer": False})
        ]

    def stored(self, answer: "Scores") -> Any:
        return answer.logprobs

    def restored(self, stored: Any) -> "Scores":
        return Scores(tuple(stored), Usage(stored_responses_used=1))


@dataclass(frozen=True)
class Write:
    """Asks for free text.

    Attributes:
        lead: Words put in the model's mouth. The text continues them and does not include them.
        min_p: Tokens less than this share as likely as the likeliest one are never sampled.
        frequency_penalty: Taken off a token's logit each time it is written, against loops.
        repetition_penalty: Shrinks the logits of tokens in the prompt or the text so far, against copying.
        probe: Marks calibration work, whose answers are shared between runs.
        enough: A regular expression. Once it matches the text from its start, the caller will drop whatever
            follows, so an engine may stop.
        plain: The prompt is no message in a chat but a page, and the text is the rest of its last line.
    """

    prompt: str
    seed: int
    max_tokens: int
    min_tokens: int = 1
    temperature: float = 0.8
    lead: str = ""
    min_p: float = 0.05
    frequency_penalty: float = 0.3
    repetition_penalty: float = 1.0
    probe: bool = False
    enough: str | None = None
    plain: bool = False

    def is_enough(self, text: str) -> bool:
        return bool(self.enough and re.match(self.enough, text))

    def contents(self) -> list[dict[str, Any]]:
        whole = {name: value for name, value in vars(self).items() if name not in ("probe", "enough", "plain")}
        whole |= {"plain": True} if self.plain else {}
        # A whole text also answers a request for less of it.
        return [whole | {"enough": self.enough}, whole] if self.enough else [whole]

    def stored(self, answer: "Text") -> Any:
        return [answer.text, answer.cut_off, *[True] * answer.refused]

    def restored(self, stored: Any) -> "Text":
        return Text(stored[0], stored[1], Usage(stored_responses_used=1), refused=any(stored[2:]))


@dataclass(frozen=True)
class Count:
    """Asks how many tokens a text has."""

    prompt: str
    probe: bool = False

    def contents(self) -> list[dict[str, Any]]:
        return [{"text": self.prompt}]

    def stored(self, answer: int) -> Any:
        return int(answer)

    def restored(self, stored: Any) -> int:
        return stored


@dataclass
class Usage:
    """Work done by an engine. A stored response costs no tokens.

    Attributes:
        texts: The texts that a run asked for, stored or not. `refused_texts` and `empty_texts` are among them.
    """

    prompt_tokens: int = 0
    computed_prompt_tokens: int = 0
    generated_tokens: int = 0
    stored_responses_used: int = 0
    retries: int = 0
    texts: int = 0
    refused_texts: int = 0
    empty_texts: int = 0

    @classmethod
    def total(cls, parts: Iterable["Usage"]) -> "Usage":
        total = cls()
        for part in parts:
            total.add(part)
        return total

    @property
    def tokens(self) -> int:
        """What a service charges for: whole prompts, and what was written."""
        return self.prompt_tokens + self.generated_tokens

    def note(self, answer: "Answer") -> None:
        self.add(answer.usage)
        if isinstance(answer, Text):
            self.texts += 1
            self.refused_texts += answer.refused
            self.empty_texts += not (answer.refused or answer.words)

    def require_texts(self, fewest: int = 1) -> None:
        """Stop if nearly all of at least so many texts are missing. Those that came would stand for nobody."""
        if self.texts >= fewest and self.refused_texts + self.empty_texts >= _NEARLY_ALL * self.texts:
            raise InputError(
                f"Of {self.texts:,} texts, the language model refused {self.refused_texts:,} and left "
                f"{self.empty_texts:,} empty, which is too many for a result. Try another model, in a new folder."
            )

    def add(self, other: "Usage") -> None:
        for name, count in vars(other).items():
            vars(self)[name] += count


@dataclass(frozen=True)
class Scores:
    """The answer to a `Score`: one log-probability an option, not normalised over the options."""

    logprobs: tuple[float, ...]
    usage: Usage = field(default_factory=Usage, compare=False)


@dataclass(frozen=True)
class Text:
    """The answer to a `Write`. It is `cut_off` if `max_tokens` ended it and the model did not.

    Attributes:
        refused: The model or its server declined to write, so there is no text.
    """

    text: str
    cut_off: bool = False
    usage: Usage = field(default_factory=Usage, compare=False)
    refused: bool = False

    @property
    def words(self) -> str:
        """The text without the space around it, and nothing of a refusal."""
        return "" if self.refused else self.text.strip()


Request = Score | Write
Answer = Scores | Text
