"""The score that an item shows at any moment. Nobody casts a vote: a score is worked out when it is asked for."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from statistics import NormalDist
from typing import Any

from pydantic import Field

from mesa_gabm.core.settings import Checked
from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.habits.scores import (
    AGES,
    VOTING,
    Scores,
    audience,
    circumstances,
    class_of,
    learn_scores,
    scored_items,
    settled_scores,
)
from mesa_gabm.reddit.text.budget import body_of
from mesa_gabm.reddit.times import HOUR
from mesa_gabm.reddit.training import Training
from mesa_gabm.turns import KeyedRandom

_NORMAL = NormalDist()


class Voting(Checked):
    """What no dump can tell about votes, and so is assumed. docs/topics/reddit.md explains the fields."""

    vote_half_life_hours: float = Field(4, ge=0.01, le=1000)
    vote_herding: float = Field(0.3, ge=0, le=0.99)
    vote_feedback: float = Field(1, ge=0, le=1)

    @property
    def voting(self) -> "Voting":
        """These fields alone, of settings that have more."""
        return Voting(**{name: getattr(self, name) for name in Voting.model_fields})


def on_the_way(final: int, age: float, voting: Voting) -> int:
    """The score at that age. Votes come at a rate that halves every half-life, times (votes so far + 1) ** herding."""
    decay = math.log(2) / (voting.vote_half_life_hours * HOUR)
    passed = math.expm1(-decay * min(max(age, 0), VOTING)) / math.expm1(-decay * VOTING)
    power = 1 - voting.vote_herding
    votes = (1 + passed * ((abs(final - 1) + 1) ** power - 1)) ** (1 / power) - 1
    return 1 + round(math.copysign(votes, final - 1))


def _text_traits(item: Item) -> list[float]:
    title, body = item.title or "", body_of(item)
    words = [math.log1p(len(text.split())) for text in (title, body)]
    return [*words, "?" in title, "?" in body, "!" in body, "http" in body]


def _no_traits(item: Item) -> list[float]:
    return []


class Votes:
    """The scores of one forum. Each depends on the item and on what came before the time, and not on who asked when.

    Args:
        wait_for: Has these items' texts written. None where nobody writes, so that no score goes by text.
        real: Final scores by id, for a forum of real items that runs on past the cutoff.

    Attributes:
        were_seen: Whether any score was looked up for a time after the cutoff.
    """

    def __init__(
        self,
        training: Training,
        voting: Voting,
        noise: KeyedRandom,
        wait_for: Callable[[Iterable[Item]], None] | None = None,
        real: Mapping[str, int] | None = None,
    ) -> None:
        self._training, self._voting, self._noise, self._wait_for = training, voting, noise, wait_for
        self._given, self._text_traits = real, _text_traits if wait_for else _no_traits
        self._fixed: dict[str, tuple[Sequence[float], float]] = {}
        self.were_seen = False

    @property
    def of_posts(self) -> bool:
        """Whether the data has scores of posts to learn from."""
        return 0 in scored_items(self._training)

    def summary(self) -> dict[str, Any] | None:
        """For `metrics.json`."""
        learned_from = len({item for ids in scored_items(self._training).values() for item in ids})
        assumed = self._voting.model_dump()
        return {"fitted_on": learned_from, "assumed": assumed, "seen": self.were_seen} if learned_from else None

    def seen(self, item: Item, forum: Forum, at: float) -> int | None:
        self.were_seen |= at >= self._training.cutoff
        return self.score(item, forum, at)

    def score(self, item: Item, forum: Forum, at: float) -> int | None:
        """Voting ends when the item is removed."""
        at = min(at, item.time + VOTING, forum.removed.get(item.id, at))
        final = self._final(item, forum, at, len(AGES) - 1)
        return None if final is None else on_the_way(final, at - item.time, self._voting)

    def outlook(self, item: Item, forum: Forum, at: float) -> int | None:
        """The score that it would end with. Its audience is not all there yet, so its peers are taken at its age."""
        if not forum.in_view(item, at):
            return self.score(item, forum, at)
        stage = bisect_right(AGES, max(0, at - item.time)) - 1
        return self._final(item, forum, item.time + AGES[stage], stage)

    @cached_property
    def _real(self) -> Mapping[str, int]:
        return self._given or settled_scores(self._training)

    @cached_property
    def _scores(self) -> Scores:
        return learn_scores(self._training, self._text_traits, self._voting.vote_feedback)

    def _final(self, item: Item, forum: Forum, until: float, stage: int) -> int | None:
        if (peers := self._scores.peers.get(class_of(item))) is None:
            return None
        if (real := self._real.get(item.id)) is not None:
            return real
        if item.id not in self._fixed:
            if self._wait_for:
                self._wait_for([item])
            self._fixed[item.id] = self._text_traits(item), _NORMAL.cdf(self._luck(item, forum))
        of_the_text, place = self._fixed[item.id]
        group = peers[stage].like([*circumstances(item, forum), *of_the_text], audience(item, forum, until))
        return group[min(int(place * len(group)), len(group) - 1)]

    def _luck(self, item: Item, forum: Forum) -> float:
        # All seeds share one past, since they share the weights that are fitted on it.
        noise = self._noise if item.simulated else KeyedRandom.of()
        own = _NORMAL.inv_cdf(noise.at("votes", item.id).uniform())
        post, shared = forum.items.get(item.thread_id), self._scores.shared_luck
        if item.is_post or post is None or not post.is_post:
            return own
        return shared * self._luck(post, forum) + math.sqrt(1 - shared**2) * own
