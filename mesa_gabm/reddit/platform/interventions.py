"""What a platform or its moderators can do to a subreddit."""

import math
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from operator import call
from typing import Annotated, Self

from pydantic import AfterValidator, Field, PlainSerializer, WrapValidator, model_validator

from mesa_gabm.core.interventions import Function, Intervention, name_of
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.names import is_pseudonym, name_hash
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.platform.campaign import AddAccounts
from mesa_gabm.reddit.platform.conditions import TimedPattern, Watched
from mesa_gabm.reddit.platform.feeds import NamedFeed, require_scores
from mesa_gabm.reddit.platform.site import Site
from mesa_gabm.reddit.times import HOUR, MINUTE
from mesa_gabm.turns import KeyedRandom

# Never an agent, so replies to an injected post reach nobody.
_POSTER = name_hash("AutoModerator")
_TEXTS_TRIED = 200


def _until(model: Site, hours: float | None) -> float:
    return math.inf if hours is None else model.now + hours * HOUR


class InjectPost(Intervention):
    """A new post, which is no agent's action. With `pinned`, it heads every feed for `hours` or to the end."""

    kind = "inject-post"
    title: str = Field(min_length=1)
    text: str = ""
    pinned: bool = False
    hours: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _hours_are_of_the_pin(self) -> Self:
        if self.hours and not self.pinned:
            raise ValueError("hours says how long the post is pinned, so set pinned too")
        return self

    def apply(self, model: Site) -> None:
        # The same id in every arm, so that a post and its placebo get the same random numbers.
        post_id = f"t3_injected{len(model.moderation.injected) + 1}"
        post = Item(post_id, None, post_id, _POSTER, model.now, self.title, self.text, 0, simulated=True)
        model.forum.add(post)
        model.moderation.injected.append(post)
        model.moderation.review(post)
        if self.pinned:
            model.moderation.pinned[post] = _until(model, self.hours)


class _OnPost(Intervention):
    post: Annotated[str, AfterValidator(lambda post: "t3_" + post.removeprefix("t3_"))]

    def check_fit(self, model: Site) -> None:
        if not self.post.startswith(("t3_sim", "t3_injected")):
            self._find(model)

    def _find(self, model: Site) -> Item:
        if self.post not in model.forum.items:
            raise InputError(f"{self.kind} needs the post {self.post}, and the forum has none with that id by then.")
        return model.forum.items[self.post]


class PinPost(_OnPost):
    """An existing post heads every feed, for `hours` or to the end."""

    kind = "pin-post"
    hours: float | None = Field(None, gt=0)

    def apply(self, model: Site) -> None:
        model.moderation.pinned[self._find(model)] = _until(model, self.hours)


class RemoveThread(_OnPost):
    """A post and its comments go out of view, and their pending notifications are dropped."""

    kind = "remove-thread"

    def apply(self, model: Site) -> None:
        model.forum.remove(self._find(model), model.now)


def _without_real_name(name: str) -> str:
    return name if is_pseudonym(name) else "a named user"


_User = Annotated[
    str,
    AfterValidator(lambda name: name.strip().removeprefix("/").removeprefix("u/")),
    PlainSerializer(_without_real_name, str, "json"),
]


class SuspendUsers(Intervention):
    """The users named, and the `most_active` ones of the training period, do nothing for `hours` or to the end."""

    kind = "suspend-users"
    users: list[_User] = Field([], repr=False)
    most_active: int = Field(0, ge=0)
    hours: float | None = Field(None, gt=0)

    def check_fit(self, model: Site) -> None:
        if not (self.users or self.most_active):
            raise InputError("suspend-users needs users or most_active.")
        # The run records who is suspended, and only its data can say which pseudonyms these people have.
        named, listed = self.model_copy(update={"users": self._authors(model)}), model.timeline.interventions
        listed[:] = [named if one is self else one for one in listed]

    def _authors(self, model: Site) -> list[str]:
        accounts = (name for one in model.timeline.interventions if isinstance(one, AddAccounts) for name in one.names)
        known = {name_hash(author): author for author in (*model.training.actions["author"].unique(), *accounts)}
        keys = [model.trace.pseudonyms.get(key, key) for key in map(name_hash, self.users)]
        if unknown := [number for number, key in enumerate(keys, start=1) if key not in known]:
            raise InputError(
                f"User {unknown[0]} of suspend-users did nothing in the training period. Check the name. "
                "An imported file holds no real names, so with one give the user's pseudonym."
            )
        return [known[key] for key in keys]

    def apply(self, model: Site) -> None:
        counts = model.training.actions["author"].value_counts().sort_index()
        for user in [*self._authors(model), *counts.nlargest(self.most_active).index]:
            model.moderation.suspended[user] = max(_until(model, self.hours), model.moderation.suspended.get(user, 0))


class SwitchFeed(Intervention):
    """Another feed, by name or as a function."""

    kind = "switch-feed"
    feed: NamedFeed

    def check_fit(self, model: Site) -> None:
        require_scores(self.feed, model.votes)

    def apply(self, model: Site) -> None:
        model.moderation.feed = self.feed


def _compiled(pattern: object, compile_it: Callable[[object], re.Pattern[str]]) -> re.Pattern[str]:
    try:
        return compile_it(pattern)
    except (OverflowError, RecursionError):
        raise ValueError("it is too large") from None


class Moderator(Intervention):
    """From its time on, removes each new item that meets all its conditions, with the replies under it.

    Attributes:
        pattern: A regular expression that is found in the title or the text, in any letter case.
        matches: A function that is true of the `Item`.
        share: The chance that such an item is caught. Given alone, it makes a placebo that removes at random.
        share_like: For a placebo of the right size: a function like `matches`. The chance is the share of the
            earlier new posts, or comments, of which it was true.
    """

    kind = "moderator"
    pattern: Annotated[re.Pattern[str], WrapValidator(_compiled)] | None = None
    matches: Function | None = None
    share: float | None = Field(None, ge=0, le=1)
    share_like: Function | None = None
    delay_minutes: float = Field(0, ge=0)

    def check_fit(self, model: Site) -> None:
        if all(condition is None for condition in (self.pattern, self.matches, self.share, self.share_like)):
            raise InputError("A moderator needs a pattern, a function as matches, or a share to remove at random.")
        if self.pattern:
            TimedPattern(self.pattern).try_out(model.training.items["text"].tail(_TEXTS_TRIED))
        if self._sees_no_text(model):
            if self.pattern:
                raise InputError("With llm none agents write no text, so a moderator's pattern would never match.")
            for function in filter(None, (self.matches, self.share_like)):
                for item in _blank_items(model):
                    # It may fail on items that are not in the forum. The run then tries it on those that are.
                    with suppress(LookupError, AttributeError, TypeError):
                        _without_text(function, item)

    def _sees_no_text(self, model: Site) -> bool:
        start = model.steps_until(self.at)
        return not model.language and not any(
            isinstance(other, AddAccounts) or (isinstance(other, InjectPost) and model.steps_until(other.at) >= start)
            for other in model.timeline.interventions
        )

    def apply(self, model: Site) -> None:
        noise = model.noise.at("moderator", len(model.moderation.rules))
        model.moderation.add_rule(
            _Removal(self, _without_text if self._sees_no_text(model) else call, noise), model.now
        )


class _Removal:
    """A moderator at work: gives the time at which a new item is to be removed, or None."""

    def __init__(self, moderator: Moderator, ask: Callable[..., object], noise: KeyedRandom) -> None:
        self._moderator, self._ask, self._noise = moderator, ask, noise
        self._pattern = moderator.pattern and TimedPattern(moderator.pattern)
        self._seen: Counter[bool] = Counter()
        self._flagged: Counter[bool] = Counter()

    def __call__(self, item: Item) -> float | None:
        moderator, seen, flagged = self._moderator, self._seen, self._flagged
        chance = 1 if moderator.share is None else moderator.share
        if moderator.share_like:
            # Removing a post costs a whole thread, so posts and comments are matched apart.
            kind = item.is_post
            chance *= flagged[kind] / seen[kind] if seen[kind] else flagged.total() / max(seen.total(), 1)
            seen[kind] += 1
            flagged[kind] += bool(self._ask(moderator.share_like, item))
        caught = self._noise.at(item.id).uniform() < chance
        return item.time + moderator.delay_minutes * MINUTE if caught and self._breaks_the_rule(item) else None

    def _breaks_the_rule(self, item: Item) -> bool:
        if self._pattern and not any(self._pattern.is_in(text) for text in (item.title, item.text) if text):
            return False
        return self._moderator.matches is None or bool(self._ask(self._moderator.matches, item))


def _blank_items(model: Site) -> list[Item]:
    """A post and a comment as agents write them with no language model."""
    author = model.training.actions["author"].iloc[-1]
    post = Item(f"t3_sim{0:016}", None, f"t3_sim{0:016}", author, model.now, "", "", 0, simulated=True)
    return [post, Item(f"t1_sim{0:016}", post.id, post.id, author, model.now, None, "", 1, simulated=True)]


def _without_text(function: Callable[[Item], object], item: Item) -> object:
    watched = Watched.of(item)
    answer = function(watched)
    if watched.text_was_read:
        raise InputError(
            f"With llm none agents write no text, so the moderator's function {name_of(function)}, which reads it, "
            "would have nothing to judge. Use a language model, or a rule on depth or author."
        )
    return answer


KINDS = (InjectPost, PinPost, RemoveThread, SuspendUsers, SwitchFeed, Moderator, AddAccounts)
