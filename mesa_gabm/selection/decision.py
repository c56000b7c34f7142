"""A decision as data, and what a selector may draw on to make it."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

import numpy as np

from mesa_gabm.errors import InputError
from mesa_gabm.selection.lazy import Lazy


@dataclass(frozen=True, eq=False)
class Decision:
    """One choice that an agent faces.

    Attributes:
        name: The kind of decision, such as `vote`.
        prompt: All that the agent sees. It ends by asking for one of the options. Give a function that
            returns it, and it is built only if a language model is asked.
        options: The possible answers. Offsets attach to these labels, so where the things on offer change,
            label them by a stable class, such as their rank in a feed.
        rates: The agent's empirical rate of each option, in order or by label. They sum to 1, and 0
            makes an option impossible.
        calibration: Whose decisions of this name share offsets, such as one user's. Default: everyone's.
        identities: What each option stands for this time, such as a thread's id. An option's random
            noise follows its identity. Default: the labels.
        features: Numbers about the situation, by name. Each is a list with a number an option, or one number,
            which counts for the first option. `Features` reads them.
        texts: What the agent reads about each option, with "" for none, or one text, which counts for the first
            option. `Meaning` and `Question` read them.
        own_texts: What the agent wrote lately, to which `Meaning` likens the texts.
        whole_answer: Whether a language model's score of an option includes that it then stops. Without that, a label
            of one token takes a server one query for all options, and not one more for each.

    Like the prompt, `features`, `texts` and `own_texts` can be functions that are called only if a signal reads them.
    """

    name: str
    prompt: Lazy[str] = Lazy()  # noqa: RUF009
    options: Sequence[str] = ()
    rates: Sequence[float] | Mapping[str, float] | None = None
    calibration: Hashable = None
    identities: Sequence[str] | None = None
    features: Lazy[Mapping[str, Any] | None] = Lazy(None)  # noqa: RUF009
    texts: Lazy[Sequence[str] | str] = Lazy(())  # noqa: RUF009
    own_texts: Lazy[Sequence[str]] = Lazy(())  # noqa: RUF009
    whole_answer: bool = True

    def __post_init__(self) -> None:
        labels, identities = tuple(self.options), self.identities
        if isinstance(self.options, str) or not all(map(isinstance, labels, repeat(str))) or not all(labels):
            raise InputError(f"The options of {self.name!r} must be a list of non-empty strings: {self.options!r}.")
        for names in (labels,) if identities is None else (labels, identities):
            if not 0 < len(labels) == len(names) == len(set(names)):
                raise InputError(f"{self.name!r} needs distinct options, with one identity each: {names!r}.")
        object.__setattr__(self, "options", labels)
        if self.rates is not None:
            object.__setattr__(self, "rates", self._in_order(self.rates))

    def _content(self) -> tuple[Hashable, ...]:
        features = tuple((name, np.asarray(own, float).tobytes()) for name, own in (self.features or {}).items())
        read = features, tuple(self.text_of_each), tuple(self.own_texts), tuple(self.identities or ())
        return (
            self.name,
            self.prompt,
            tuple(self.options),
            self.target.tobytes() if self.rates else None,
            self.calibration,
            read,
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Decision) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())

    @property
    def text_of_each(self) -> list[str]:
        """A text an option."""
        texts = [self.texts] if isinstance(self.texts, str) else list(self.texts)
        if len(texts) not in (0, 1, len(self.options)):
            raise InputError(f"{self.name!r} needs one text, or one for each option.")
        return texts + [""] * (len(self.options) - len(texts))

    def changed(self, **fields: Any) -> "Decision":
        """A copy with other values, which leaves unbuilt what is not built yet."""
        return Decision(**vars(self) | fields)

    def _in_order(self, rates: Sequence[float] | Mapping[str, float]) -> tuple[float, ...]:
        # Not only Mappings: a pandas Series has labels too, and its order need not be the options'.
        if hasattr(rates, "keys"):
            by_label: dict[Any, float] = dict(rates)
            if by_label.keys() != set(self.options):
                raise InputError(f"The rates of {self.name!r} must name exactly its options: {list(by_label)}.")
            rates = [by_label[label] for label in self.options]
        values = list(map(float, rates))
        total = sum(values)
        if len(values) != len(self.options) or min(values) < 0 or not math.isclose(total, 1, abs_tol=1e-6):
            raise InputError(f"{self.name!r} needs one rate an option, from 0 to 1, that sum to 1: {values}.")
        return tuple(values if total == 1 else [value / total for value in values])

    @property
    def target(self) -> np.ndarray:
        """The rates as an array, in the order of the options."""
        if self.rates is None:
            raise InputError(f"The decision {self.name!r} has no rates, which only Autonomous can do without.")
        return np.array(self.rates)


@dataclass(frozen=True)
class Case:
    """A decision that a real person made.

    Attributes:
        decision: With the context that they had then, and rates that do not know what they chose.
        choice: The option that they took.
        user: Who they are. Intervals are clustered by user.
        control: The prompt of another context of the same user. Test cases of the agency test need one.
        weight: How many real decisions the case stands for, where rare choices were sampled more.
    """

    decision: Decision
    choice: str
    user: Hashable
    control: Lazy[str | None] = Lazy(None)  # noqa: RUF009
    weight: float = 1.0

    def __post_init__(self) -> None:
        if self.choice not in self.decision.options or self.decision.target[self.chosen] == 0:
            raise InputError(f"A case needs a choice whose rate is above 0: {self.choice!r}.")
        if not 0 < self.weight < math.inf:
            raise InputError(f"A case needs a finite weight above 0, not {self.weight!r}.")

    @property
    def chosen(self) -> int:
        return self.decision.options.index(self.choice)

    def changed(self, **fields: Any) -> "Case":
        return Case(**vars(self) | fields)


@dataclass(frozen=True)
class Probes:
    """Typical contexts for one kind of decision, on which a language model's leanings are measured.

    Attributes:
        context: Gives the decision for a calibration and an index from 0 to `count`. Low indexes are used
            most, so the order is random. Neither may depend on the seed or on the state of the run.
            Leave its rates out to calibrate to those of each decision made. Give them where options or
            rates belong to the context.
        count: How many different contexts there are.
        panel: A few calibrations, such as users, for whom one index means the same context. What they
            have in common is then measured once for everybody.
    """

    context: Callable[[Any, int], Decision]
    count: int
    panel: Sequence[Hashable] = ()
    memory: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False, compare=False)
