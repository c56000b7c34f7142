"""The parameters of the Reddit model."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from mesa_gabm.core import Settings
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.values import parse_time
from mesa_gabm.reddit.platform.feeds import NamedFeed, newest
from mesa_gabm.reddit.platform.votes import Voting
from mesa_gabm.reddit.times import HOUR, TICK, as_datetime
from mesa_gabm.selection import ActionSelector, Bayesian

Moment = Annotated[
    float, BeforeValidator(parse_time), PlainSerializer(lambda time: as_datetime(time).isoformat(), str, "json")
]


class RedditSettings(Voting, Settings):
    """Each field is a keyword of `RedditModel` and a key of `--set`. docs/topics/reddit.md explains them."""

    preset: Literal["default", "paper"] | None = "default"
    subreddit: str | None = None
    since: Moment | None = None
    cutoff: Moment | None = None
    hours: float = Field(24, gt=0, le=5 * 366 * 24)
    keep_usernames: bool = False
    feed: NamedFeed = newest
    feed_length: int = Field(25, ge=1, le=1000)
    history_tokens: int = Field(192, ge=0)
    writer: str | Path | None = None

    @model_validator(mode="after")
    def _paper_has_one_model(self) -> Self:
        if self.preset == "paper" and self.writer is not None:
            raise ValueError("In the paper's set-up the model that decides also writes, so it takes no writer")
        return self

    @property
    def own_writer(self) -> str | None:
        return None if self.writer is None else str(self.writer)

    @property
    def ticks(self) -> int:
        return max(1, math.ceil(round(self.hours * HOUR / TICK, 6)))

    @property
    def default_estimator(self) -> str:
        return "counted" if self.preset == "paper" else "solved"

    def recorded(self) -> dict[str, Any]:
        return super().recorded() | ({} if self.preset == "paper" else {"plain_sampling": self.plain_sampling})

    def completed(self, selector: ActionSelector) -> ActionSelector:
        if self.preset != "paper" or not isinstance(selector, Bayesian):
            return selector
        if selector.signals is not None:
            raise InputError("The paper's set-up goes by the language model's opinion alone, so it takes no signals.")
        return replace(selector, beta=1.0) if selector.beta == "fit" else selector
