"""A model's parameters as plain values, checked before anything loads."""

import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator, model_validator

from mesa_gabm.errors import InputError, UnusedSetting
from mesa_gabm.selection import ActionSelector, Bayesian, CountedPrior, SolvedOffsets, make_selector
from mesa_gabm.turns import Usage

_SELECTOR_SETTINGS = {"beta", "signals", "estimator", "reasoning", "probe_tolerance", "max_probes"}
_EXPONENT = re.compile(r"\d+(\.\d+)?[eE]\+?\d+")
_USED_BY = {name: {"bayesian"} for name in ("beta", "signals", "estimator")}
_USED_BY["reasoning"] = {"autonomous", "informed", "bayesian"}
# Close to the model's own distribution. Colder or penalised text is easier to tell from people's.
_PLAIN_SAMPLING = {"temperature": 1.0, "repetition_penalty": 1.0, "frequency_penalty": 0.1, "min_p": 0.02}


class Checked(BaseModel):
    """Parameters that cannot change, and whose faults are put in plain words."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _as_meant(cls, value: object, info: ValidationInfo) -> object:
        """pydantic would take true for 1, and would not take 1e3 for a whole number."""
        kind = cls.model_fields[info.field_name or ""].annotation
        kinds = (kind, *get_args(kind))
        if isinstance(value, bool) and bool not in kinds and Any not in kinds:
            raise ValueError("it takes neither true nor false")
        return float(value) if int in kinds and isinstance(value, str) and _EXPONENT.fullmatch(value) else value

    @classmethod
    def check(cls, values: Mapping[str, Any]) -> Self:
        """Settings from numbers or their strings, or an `InputError` that names the parameter."""
        if unknown := sorted(values.keys() - cls.model_fields.keys()):
            raise InputError(f"Unknown parameter {unknown[0]!r}. Choose from: {', '.join(cls.model_fields)}.")
        try:
            return cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            reason = fault["msg"].removeprefix("Value error, ")
            name = ".".join(map(str, fault["loc"][:1]))
            if fault["type"] == "missing":
                raise InputError(f"{name} must be given.") from None
            raise InputError(f"{name} cannot be {fault['input']!r}: {reason}." if name else f"{reason}.") from None


class Budget(Checked):
    """What may be spent, and at what price. It changes no result, so it is no part of a run's identity.

    Attributes:
        token_cap: The most tokens, in prompts and written, over all the commands that it takes to finish.
        prompt_price: The price of a million tokens in prompts, in any currency.
        written_price: The price of a million written tokens.
    """

    token_cap: int | None = Field(None, ge=0)
    prompt_price: float | None = Field(None, ge=0)
    written_price: float | None = Field(None, ge=0)

    @model_validator(mode="after")
    def _has_both_prices(self) -> Self:
        if (self.prompt_price is None) != (self.written_price is None):
            raise ValueError("A cost needs both prompt_price and written_price")
        return self

    def bill(self, spent: Usage, complete: bool = True) -> dict[str, Any]:
        """The entry `spent` of a record. It is not `complete` where a release that kept no count did some work."""
        bill = {"prompt_tokens": spent.prompt_tokens, "generated_tokens": spent.generated_tokens, "complete": complete}
        if self.prompt_price is None or self.written_price is None:
            return bill
        cost = (spent.prompt_tokens * self.prompt_price + spent.generated_tokens * self.written_price) / 1e6
        return bill | {"prompt_price": self.prompt_price, "written_price": self.written_price, "cost": round(cost, 9)}


class Settings(Budget):
    """The parameters that all generative models share. A model with more extends this class."""

    beta: Annotated[float, Field(ge=0)] | Literal["fit"] = "fit"
    signals: Any = None
    wording: str | None = None
    estimator: Literal["solved", "counted"] | None = None
    reasoning: bool = False
    probe_tolerance: float = Field(SolvedOffsets.tolerance, gt=0)
    max_probes: int = Field(SolvedOffsets.max_probes, ge=1, le=100_000)
    temperature: float = Field(0.8, ge=0, le=2)
    repetition_penalty: float = Field(1.1, ge=1, le=2)
    token_budget: int = Field(2048, ge=512, le=2**20)
    max_tokens: int = Field(384, ge=8, le=2**17)
    keep_prompts: bool = True
    memory_size: int = Field(20, ge=0, le=1000)

    @property
    def default_estimator(self) -> str:
        return "solved"

    @property
    def plain_sampling(self) -> dict[str, float]:
        """How plain pages are continued. A temperature or a penalty that was given holds there too."""
        return _PLAIN_SAMPLING | self.model_dump(include=self.model_fields_set & _PLAIN_SAMPLING.keys())

    @property
    def own_writer(self) -> str | None:
        """The model that writes plain pages, where that is not `llm`."""
        return None

    def selector(self, selector: str | ActionSelector) -> ActionSelector:
        """The selector that these settings and a name describe, or the one given."""
        solved = (self.estimator or self.default_estimator) == "solved"
        estimator = SolvedOffsets(self.probe_tolerance, self.max_probes) if solved else CountedPrior()
        if not isinstance(selector, ActionSelector):
            return self.completed(make_selector(selector, Bayesian(self.beta, estimator, self.reasoning, self.signals)))
        if ignored := sorted(self.model_fields_set & _SELECTOR_SETTINGS):
            raise InputError(f"Give {ignored[0]} to the selector object itself, or give the selector by name.")
        return self.completed(selector.with_estimator(estimator))

    def completed(self, selector: ActionSelector) -> ActionSelector:
        """The selector, with whatever a preset prescribes."""
        return selector

    def unused(self, selectors: Iterable[object]) -> list[str]:
        """The settings that were given, and that none of these selectors' names has a use for."""
        names = {name for name in selectors if isinstance(name, str)}
        given = (name for name in _USED_BY if name in self.model_fields_set and _is_on(getattr(self, name)))
        unused = [name for name in given if not names & _USED_BY[name]]
        for name in unused:
            takers = " or ".join(sorted(_USED_BY[name]))
            warnings.warn(
                UnusedSetting(f"{name} changes nothing here, since only {takers} agents use it."), stacklevel=4
            )
        return unused

    def recorded(self) -> dict[str, Any]:
        """The settings as JSON values, less those that the selector's description holds or that change no result."""
        return self.model_dump(mode="json", exclude={*_SELECTOR_SETTINGS, *Budget.model_fields, "keep_prompts"})


def _is_on(value: object) -> bool:
    return value is not None and value is not False and value != "fit"
