"""Accounts of the researcher's own as an intervention: any number of them, who act at a rate."""

import heapq
import math
from typing import Annotated, Self, cast

from pydantic import Field, StringConstraints, model_validator

from mesa_gabm.core import GenerativeModel, Intervention
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.habits.missing import STAND_IN
from mesa_gabm.reddit.platform.account import Account
from mesa_gabm.reddit.platform.site import Site
from mesa_gabm.reddit.text.personas import Persona
from mesa_gabm.reddit.times import DAY, HOUR, MINUTE
from mesa_gabm.turns import KeyedRandom, Turn

_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class AddAccounts(Intervention):
    """From its time on, for `hours` or to the end, accounts named `NAME 1`, `NAME 2` and so on take part.

    Attributes:
        persona: Who they are, addressed to the language model that writes for them.
        texts: Fixed texts, of which each item gets one at random. In a post, the first line is the title.
        per_day: How often each of them posts or comments unprompted, on average.
        post_share: The share of those actions that are posts.
        answer_rate: The chance that they answer a user's reply, `delay_minutes` later.
    """

    kind = "add-accounts"
    count: int = Field(1, ge=1, le=100_000)
    name: _Words = "account"
    persona: Annotated[_Words, Field(max_length=2000)] | None = None
    texts: list[_Words] = Field([])
    per_day: float = Field(4, gt=0, le=1440)
    post_share: float = Field(0.2, ge=0, le=1)
    answer_rate: float = Field(0.5, ge=0, le=1)
    delay_minutes: float = Field(10, ge=0)
    hours: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _has_one_voice(self) -> Self:
        if bool(self.persona) == bool(self.texts):
            raise ValueError("Give either a persona or texts")
        if f"{self.name} " in ("newcomer ", STAND_IN):
            raise ValueError(f"Simulated users are named {self.name} too, so choose another name")
        return self

    @property
    def names(self) -> list[str]:
        # No real username has a space in it.
        return [f"{self.name} {number}" for number in range(1, self.count + 1)]

    def check_fit(self, model: Site) -> None:
        if self.persona and not model.language:
            raise InputError("With llm none nobody can write for a persona. Give the accounts fixed texts.")
        if sum(isinstance(one, AddAccounts) and one.name == self.name for one in model.timeline.interventions) > 1:
            raise InputError(f"Two groups of accounts are named {self.name!r}. Give each a name of its own.")

    def apply(self, model: Site) -> None:
        model.wake_ups.append(Campaign(self, model).due)


class Campaign:
    """When each account acts next. One with nothing to do costs nothing, and is no agent until it first acts."""

    def __init__(self, plan: AddAccounts, site: Site) -> None:
        self.plan, self._site = plan, site
        self._end = math.inf if plan.hours is None else site.now + plan.hours * HOUR
        self._accounts: dict[str, CampaignAccount] = {}
        # A time, an account, and either the number of its unprompted action or the id of the reply to answer.
        self._queue: list[tuple[float, str, int, str]] = []
        for name in plan.names:
            site.forum.admit(name)
            self._plan_action(name, 1, site.now)

    def due(self, until: float) -> list["CampaignAccount"]:
        """The accounts that have something to do before that time, which is put on their agendas."""
        woken: dict[str, CampaignAccount] = {}
        while self._queue and self._queue[0][0] < min(until, self._end):
            time, name, number, reply = heapq.heappop(self._queue)
            if not reply:
                self._plan_action(name, number + 1, time)
            if name not in self._accounts:
                self._accounts[name] = CampaignAccount(cast(GenerativeModel, self._site), name, self)
            woken[name] = self._accounts[name]
            woken[name].agenda.append((self._noise(name, reply or number), self._site.forum.items.get(reply)))
        return list(woken.values())

    def consider(self, name: str, reply: Item) -> None:
        if self._noise(name, reply.id).at("answers").uniform() < self.plan.answer_rate:
            heapq.heappush(self._queue, (reply.time + self.plan.delay_minutes * MINUTE, name, 0, reply.id))

    def _plan_action(self, name: str, number: int, after: float) -> None:
        wait = self._noise(name, number).at("wait").exponential() * DAY / self.plan.per_day
        heapq.heappush(self._queue, (after + wait, name, number, ""))

    def _noise(self, name: str, occasion: int | str) -> KeyedRandom:
        """Keyed by no text, so that a placebo of the same name acts at the same times and in the same places."""
        return self._site.noise.at("account", name, occasion)


class CampaignAccount(Account):
    """An account that has a turn only when its campaign wakes it.

    Attributes:
        agenda: For each thing to do, its random numbers, and the reply to answer if it is an answer.
    """

    def __init__(self, model: GenerativeModel, name: str, campaign: Campaign) -> None:
        super().__init__(model, name)
        self._campaign, self._plan = campaign, campaign.plan
        self._persona = Persona(self, self._plan.persona) if self._plan.persona else None
        self.agenda: list[tuple[KeyedRandom, Item | None]] = []

    def turn(self) -> Turn:
        agenda, self.agenda = self.agenda, []
        if self.time < self._site.moderation.suspended.get(self.name, 0):
            return
        for noise, reply in agenda:
            if reply is None and noise.at("posts").uniform() < self._plan.post_share:
                yield from self._post(noise)
            elif (parent := reply or self._target(noise)) and self._site.forum.in_view(parent, self.time):
                yield from self._reply(parent, noise)

    def receive(self, reply: Item) -> None:
        super().receive(reply)
        if self._is_by_a_user(reply):
            self._campaign.consider(self.name, reply)

    def _is_by_a_user(self, item: Item) -> bool:
        """Accounts that replied to each other would talk among themselves, perhaps for ever."""
        return item.author not in self._site.forum.accounts

    def _target(self, noise: KeyedRandom) -> Item | None:
        """Any post of the feed, and then that post or any user's comment under it."""
        feed = self.feed()
        if not feed:
            return None
        post = _any_of(list(filter(self._is_by_a_user, feed)) or feed, noise.at("thread"))
        comments = self._site.forum.comments(post.id, self.time, by_people=True)
        return _any_of([post, *filter(self._is_by_a_user, comments)], noise.at("target"))

    def _post(self, noise: KeyedRandom) -> Turn:
        if self._persona:
            self.post(*(yield from self._persona.post()))
        else:
            title, _, text = noise.at("text").pick(self._plan.texts).partition("\n")
            self.post(title.strip(), text.strip())

    def _reply(self, parent: Item, noise: KeyedRandom) -> Turn:
        post = self._site.forum.items[parent.thread_id]
        self.memories.read(post, parent)
        if self._persona:
            self.reply(parent, (yield from self._persona.reply(post, parent)))
        else:
            self.reply(parent, noise.at("text").pick(self._plan.texts))


def _any_of(items: list[Item], noise: KeyedRandom) -> Item:
    """The same item in two arms, even where one has a few more to choose from."""
    return items[noise.choose([item.id for item in items], [1] * len(items))]
