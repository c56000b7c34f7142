"""`visit`: whether a user who has been away comes back at a moment that is proposed to them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from operator import itemgetter

from mesa_gabm.reddit.decisions.kind import RECENT, RedditDecision, drawn_for_probes
from mesa_gabm.reddit.decisions.scene import Scene
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.habits.activity import AWAY, PROPOSALS_A_RETURN, Standing
from mesa_gabm.reddit.habits.missing import STAND_IN
from mesa_gabm.reddit.times import DAY
from mesa_gabm.selection import Case, Decision, Probes
from mesa_gabm.turns import KeyedRandom

REMOVAL = "own item was removed"
_ASK = "You have been away for a while. Do you visit the community now, or skip it? Say one word: visit or skip."
_RATES = (1 / PROPOSALS_A_RETURN, 1 - 1 / PROPOSALS_A_RETURN)
_OF_REPLIES = ("got a reply", "log of replies", "last visit got a reply", "got a reply in the last day")
_OF_VOTES = ("log of the last visit's score",)
# These bring replies, which would otherwise get the credit for them.
_OF_VISITS = ("last visit was a post", "last visit was in the last day", "log of visits")
_OF_NEWCOMERS = [f"{name}, if new" for name in _OF_REPLIES + _OF_VOTES + _OF_VISITS]
_OF_OTHERS = [f"{name}, if not new" for name in _OF_REPLIES + _OF_VOTES + _OF_VISITS]
_NOTHING: dict[str, float] = dict.fromkeys(_OF_NEWCOMERS + _OF_OTHERS, 0)
_REPLIES_READ = 3
# The share of proposals that are taken starts from so many returns at the rate.
_PSEUDO_RETURNS = 5


@dataclass(frozen=True)
class News:
    """What has happened to a user, from a day before their last visit until `time`.

    Attributes:
        replies: Those that are in view, oldest first.
        visits: How many they made in that time.
        is_new: Whether the last visit was on their first day.
        removed: Whether an item that they wrote in that time is out of view.
        score: That of the last visit's item, when it was as old as the shortest absence.
    """

    user: str
    time: float
    last_visit: Item | None = None
    replies: Sequence[Item] = ()
    visits: int = 0
    is_new: bool = False
    removed: bool = False
    score: int = 1

    @property
    def latest(self) -> Sequence[Item]:
        """The replies that are read, newest first."""
        return self.replies[::-1][:_REPLIES_READ]

    def features(self) -> dict[str, float]:
        last, replies = self.last_visit, self.replies
        numbers = (
            bool(replies),
            math.log(len(replies) or 1),
            last is not None and any(reply.parent_id == last.id for reply in replies),
            bool(replies) and self.time - replies[-1].time < DAY,
            math.copysign(math.log1p(abs(self.score - 1)), self.score - 1),
            last is not None and last.is_post,
            last is not None and self.time - last.time < DAY,
            math.log(self.visits or 1),
        )
        own = dict(zip(_OF_NEWCOMERS if self.is_new else _OF_OTHERS, numbers, strict=True))
        return _NOTHING | own | {"is new": self.is_new, REMOVAL: self.removed}


class Return(RedditDecision):
    name = "visit"
    options = ("visit", "skip")
    # Most are skipped proposals, and few are newcomers'.
    most_cases = 32_000

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._scores: dict[str, int] = {}

    def news(self, user: str, at: float) -> News:
        forum = self.scene.forum
        recent = forum.history(user, at, RECENT)
        if not recent:
            return News(user, at)
        visits = [item for item in recent if not forum.is_answer(item)] or recent[:1]
        since = visits[-1].time - DAY
        lately = sum(visit.time >= since for visit in visits)
        is_new = since < forum.first_seen(user) and not user.startswith(STAND_IN)
        removed = bool(forum.removed) and any(item.time >= since and not forum.in_view(item, at) for item in recent)
        return News(
            user,
            at,
            visits[-1],
            forum.replies_to(user, since, at),
            lately,
            is_new,
            removed,
            self._score(visits[-1], at),
        )

    def _score(self, item: Item, at: float) -> int:
        """Cases and runs read it at one age, so the assumed pace of votes cancels out of its weight."""
        forum, then = self.scene.forum, item.time + AWAY
        if forum.votes is None or at < then:
            return 1
        if item.id not in self._scores:
            score = forum.votes.score(item, forum, then)
            self._scores[item.id] = 1 if score is None else score
        return self._scores[item.id]

    def put(self, news: News) -> Decision:
        prompt, texts = partial(self._prompt, news), partial(self._text, news)
        return self.decision(prompt, self.options, _RATES, features=news.features, texts=texts)

    def _prompt(self, news: News) -> str:
        return self.scene.thread_pages.inbox(self.scene.history(news.user, news.time), news.latest).asking(_ASK)

    def _text(self, news: News) -> str:
        return "\n".join(filter(None, self.scene.texts(news.latest)))

    def probes(self) -> Probes:
        cases = drawn_for_probes(self.cases(-math.inf, self.scene.training.cutoff))
        return Probes(lambda calibration, index: cases[index].decision, len(cases))

    def cases(self, start: float, end: float) -> list[Case]:
        """The real returns, and proposals that were skipped.

        No data shows those, so they are drawn as in a run. Where people come back more, fewer are left to be
        skipped, or the weights would come out too small. The earlier returns of users with like news say how many.
        """
        start = max(start, self.scene.habits.activity.rated_since)
        moments = sorted((one for one in self._moments(start, end) if start <= one[0] < end), key=itemgetter(0))
        cases, seen = [], Counter[tuple[bool, bool, bool]]()
        for time, user, is_real in self.within_reason(moments, end):
            news = self.news(user, time)
            alike = news.is_new, bool(news.replies)
            returns, proposals = seen[*alike, True], seen[*alike, False]
            taken = (returns + _PSEUDO_RETURNS) / (proposals + _PSEUDO_RETURNS * PROPOSALS_A_RETURN)
            seen[*alike, is_real] += 1
            if is_real or KeyedRandom.of("skipped", user, round(time)).uniform() >= taken:
                cases.append(Case(self.put(news), self.options[not is_real], user))
        return cases

    def _moments(self, start: float, end: float) -> Iterator[tuple[float, str, bool]]:
        """Each real return and each drawn proposal, as its time, its user, and whether it is real."""
        activity = self.scene.habits.activity
        for visit, standing, following in activity.absences([one for one, _ in self.scene.visits(-math.inf, end)]):
            user, known = visit.author or "", min(end, self._known_until(visit.time))
            until = min(known, following.time) if following else known
            if until <= start:
                continue
            absence = activity.clock.between(visit.time, until)
            if until < known and activity.after_absence(standing, absence).absence >= AWAY:
                yield until, user, True
            away: float = AWAY
            for number in count():
                effort = KeyedRandom.of("proposal", visit.id, number).exponential() / PROPOSALS_A_RETURN
                wait = activity.wait(Standing(standing.involvement, away), effort)
                if wait is None or (away := away + wait) >= absence:
                    break
                yield activity.clock.later(visit.time, away), user, False

    def _known_until(self, time: float) -> float:
        """Nobody is known to have stayed away through a gap in the data."""
        training = self.scene.training
        end = next((float(end) for end in training.coverage.stretches[:, 1] if time < end), training.cutoff)
        return end if end < training.cutoff else self.scene.known_until
