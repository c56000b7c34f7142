"""Signals: what the Bayesian selector reads of a decision."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from mesa_gabm.backends.embedding import DEFAULT_EMBEDDINGS, embedder
from mesa_gabm.errors import InputError
from mesa_gabm.selection.decision import Decision
from mesa_gabm.selection.reading import read_logits
from mesa_gabm.turns import KeyedRandom, Score, Turn

_QUESTION_CHARACTERS = 600


@dataclass(slots=True)
class Values:
    """What a signal read of one decision.

    Attributes:
        widths: Each name in order, with how many numbers an option it has. A vector has several.
        table: The numbers, with a row an option.
    """

    widths: tuple[tuple[str, int], ...]
    table: np.ndarray

    @classmethod
    def of(cls, given: Mapping[str, Any], options: int) -> "Values | None":
        """None unless each name has finite numbers for every option, or one that counts for the first."""
        try:
            values = cls._alike(given, options) or cls._mixed(given, options)
        except (TypeError, ValueError):
            return None
        return values if math.isfinite(np.vdot(values.table, values.table)) else None

    @classmethod
    def _alike(cls, given: Mapping[str, Any], options: int) -> "Values | None":
        """Mostly all names have one number, or all have one an option, and one call converts them."""
        try:
            numbers = np.array(list(given.values()), float)
        except ValueError:
            return None
        if numbers.shape[1:] not in ((), (options,)):
            return None
        table = np.zeros((options, len(given)))
        table[: options if numbers.ndim > 1 else 1] = numbers.T
        return cls(_one_each(tuple(given)), table)

    @classmethod
    def _mixed(cls, given: Mapping[str, Any], options: int) -> "Values":
        arrays = [np.asarray(numbers, float) for numbers in given.values()]
        if any(array.ndim and (len(array) != options or array.ndim > 2) for array in arrays):
            raise ValueError("not a row an option")
        widths = [array.shape[1] if array.ndim > 1 else 1 for array in arrays]
        table, start = np.zeros((options, sum(widths))), 0
        for array, width in zip(arrays, widths, strict=True):
            table[slice(None) if array.ndim else 0, slice(start, start + width) if array.ndim > 1 else start] = array
            start += width
        return cls(tuple(zip(given, widths, strict=True)), table)


@lru_cache(maxsize=64)
def _one_each(names: tuple[str, ...]) -> tuple[tuple[str, int], ...]:
    return tuple((name, 1) for name in names)


class Signal(ABC):
    """Gives numbers for each option of a decision. A weight turns each number into log-odds.

    Args:
        weight: None fits the weights on real decisions. A number is assumed: it is the weight of a signal that
            has one number, and multiplies the fitted weights of one that has several. A dictionary assumes
            the weights of the numbers that it names.
        decision: The one decision that it applies to. Default: all.
        name: What results call it.
        max_cases: The most real decisions that it reads for the fit, which are the latest.

    Attributes:
        needs_language: Whether it asks the language model.
        reads_words: Whether what a text says can move it.
    """

    needs_language: ClassVar[bool] = False
    reads_words: ClassVar[bool] = False
    weight: float | Mapping[str, float] | None = None
    decision: str | None = None
    name: str | None = None
    max_cases: int | None = None

    def __init__(
        self,
        *,
        weight: float | Mapping[str, float] | None = None,
        decision: str | None = None,
        name: str | None = None,
        max_cases: int | None = None,
    ) -> None:
        numbers = weight.values() if isinstance(weight, Mapping) else [] if weight is None else [weight]
        if not all(isinstance(one, Real) and not isinstance(one, bool) and math.isfinite(one) for one in numbers):
            raise InputError(f"A signal's weight must be a number, not {weight!r}.")
        if isinstance(weight, Mapping) and decision is None:
            raise InputError("Weights by name belong to one decision, so give the signal that decision too.")
        if max_cases is not None and not (isinstance(max_cases, int) and max_cases >= 1):
            raise InputError(f"max_cases must be a whole number from 1 upward, not {max_cases!r}.")
        self.weight, self.decision, self.name, self.max_cases = weight, decision, name, max_cases

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is type(self) and vars(other) == vars(self))

    def __hash__(self) -> int:
        return hash(type(self))

    @property
    def label(self) -> str:
        return self.name or type(self).__name__

    @abstractmethod
    def values(self, decision: Decision) -> Any:
        """By name, a number for each option, or one that counts for the first. It may be a generator that asks."""

    def prepare(self, decisions: Sequence[Decision]) -> None:  # noqa: B027
        """Do at once what would be slow for these decisions one by one."""

    def read(self, decision: Decision) -> Turn[Values]:
        """`values`, checked, each with a row an option."""
        given = self.values(decision)
        if type(given) is not dict:
            given = (yield from given) if isinstance(given, Generator) else given
            given = given if isinstance(given, Mapping) else {self.label: given}
        count = len(decision.options)
        if (values := Values.of(given, count)) is None:
            name = next(name for name in given if Values.of({name: given[name]}, count) is None)
            raise InputError(
                f"The signal {self.label} must give a finite number for each option of {decision.name!r}, "
                f"and its {name!r} is {given[name]!r:.200}."
            )
        return values


class Features(Signal):
    """The numbers that the decision carries."""

    def values(self, decision: Decision) -> Mapping[str, Any]:
        return decision.features or {}


class Meaning(Signal):
    """What the decision's texts say: their embeddings, their form, and their likeness to the agent's own.

    Args:
        model: A sentence-transformers model, by its hub name or folder.
    """

    reads_words = True

    def __init__(self, model: str | Path = DEFAULT_EMBEDDINGS, *, max_cases: int = 6000, **common: Any) -> None:
        super().__init__(max_cases=max_cases, **common)
        self.model = str(Path(model).expanduser()) if str(model).startswith("~") else str(model)

    def prepare(self, decisions: Sequence[Decision]) -> None:
        embedder(self.model).embed([text for one in decisions for text in (*one.text_of_each, *one.own_texts) if text])

    def values(self, decision: Decision) -> dict[str, np.ndarray]:
        texts = decision.text_of_each
        if not (places := [index for index, text in enumerate(texts) if text]):
            return {}
        embedded = embedder(self.model).embed([*filter(None, texts), *filter(None, decision.own_texts)])
        vectors, own = np.zeros((len(texts), len(embedded[0]))), embedded[len(places) :]
        vectors[places] = embedded[: len(places)]
        values = {
            "length": np.log1p([len(text) for text in texts]),
            "question mark": np.array(["?" in text for text in texts]),
            "ends in a question mark": np.array([text.endswith("?") for text in texts]),
            "question marks in 100 characters": np.array([100 * text.count("?") / (len(text) + 40) for text in texts]),
            "exclamation mark": np.array(["!" in text for text in texts]),
            "embedding": vectors,
        }
        return values | ({"likeness to own texts": vectors @ np.mean(own, axis=0)} if own else {})


class Opinion(Signal):
    """The language model's logits for the options. This is the paper's signal, and `beta` is its weight."""

    needs_language = reads_words = True

    def __init__(self, *, reasoning: bool = False, **common: Any) -> None:
        super().__init__(**common)
        self.reasoning = reasoning

    def values(self, decision: Decision) -> Turn[np.ndarray]:
        logits = yield from read_logits(decision, KeyedRandom.of("opinion", decision.prompt), self.reasoning)
        return logits - logits.mean()


class Question(Signal):
    """The probability with which the language model says yes to a question about each of the decision's texts."""

    needs_language = reads_words = True

    def __init__(self, question: str, *, max_cases: int = 400, **common: Any) -> None:
        super().__init__(max_cases=max_cases, **common)
        if not (isinstance(question, str) and question.strip()):
            raise InputError(f"A Question needs its question as text, not {question!r}.")
        self.question = question

    @property
    def label(self) -> str:
        return self.name or self.question

    def values(self, decision: Decision) -> Turn[dict[str, np.ndarray]]:
        texts = decision.text_of_each
        if not (asked := [text for text in dict.fromkeys(texts) if text]):
            return {}
        # As probes, since the answer about a text serves every decision, agent and run.
        answers = yield [Score(self._prompt(text), ("Yes", "No"), probe=True) for text in asked]
        yes = {text: expit(one.logprobs[0] - one.logprobs[1]) for text, one in zip(asked, answers, strict=True)}
        return {self.label: np.array([yes.get(text, 0.0) for text in texts])}

    def _prompt(self, text: str) -> str:
        quoted = json.dumps(" ".join(text.split())[:_QUESTION_CHARACTERS], ensure_ascii=False)
        return f"Somebody wrote: {quoted}\n\n{self.question} Answer with one word: Yes or No."


_KINDS: dict[str, Any] = {kind.__name__.lower(): kind for kind in (Features, Meaning, Opinion, Question)}


def make_signals(given: Any) -> tuple[Signal, ...]:
    """Signals from objects, from names with commas, or from tables of their arguments, in a list or by name."""
    if isinstance(given, Mapping):
        return tuple(_signal(one, name) for name, one in given.items())
    if isinstance(given, str):
        given = [name.strip() for name in given.split(",") if name.strip()]
    return tuple(map(_signal, given if isinstance(given, list | tuple) else [given]))


def _signal(given: Any, key: str | None = None) -> Signal:
    if isinstance(given, Signal):
        return given
    arguments = dict(given) if isinstance(given, Mapping) else {"kind": given}
    kind = arguments.pop("kind", "question" if "question" in arguments else key)
    maker: Any = kind if isinstance(kind, type) and issubclass(kind, Signal) else _KINDS.get(str(kind).lower())
    if maker is None:
        raise InputError(f"Unknown signal {kind!r}. Choose from: {', '.join(_KINDS)}.")
    try:
        return maker(**({"name": key} if key and key.lower() not in _KINDS else {}) | arguments)
    except TypeError as error:
        raise InputError(f"The signal {key or kind} does not take these arguments: {error}.") from None
