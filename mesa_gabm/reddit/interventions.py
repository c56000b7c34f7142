"""What a platform or its moderators can do to a subreddit."""

import math
import re
from collections import Counter
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from mesa_gabm.core.interventions import Function, Intervention
from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.names import pseudonym
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.settings import NamedFeed
from mesa_gabm.reddit.times import HOUR, MINUTE

if TYPE_CHECKING:
    from mesa_gabm.reddit.model import RedditModel

# Never an agent, so replies to an injected post reach nobody.
_POSTER = pseudonym("AutoModerator")


def _until(model: "RedditModel", hours: float | None) -> float:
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

    def apply(self, model: "RedditModel") -> None:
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

    def check_fit(self, model: "RedditModel") -> None:
        if not self.post.startswith(("t3_sim", "t3_injected")):
            self._find(model)

    def _find(self, model: "RedditModel") -> Item:
        if self.post not in model.forum.items:
            raise InputError(f"{self.kind} needs the post {self.post}, and the forum has none with that id by then.")
        return model.forum.items[self.post]


class PinPost(_OnPost):
    """An existing post heads every feed, for `hours` or to the end."""

    kind = "pin-post"
    hours: float | None = Field(None, gt=0)

    def apply(self, model: "RedditModel") -> None:
        model.moderation.pinned[self._find(model)] = _until(model, self.hours)


class RemoveThread(_OnPost):
    """A post and its comments go out of view, and their pending notifications are dropped."""

    kind = "remove-thread"

    def apply(self, model: "RedditModel") -> None:
        model.forum.remove(self._find(model), model.now)


class SuspendUsers(Intervention):
    """The users named, and the `most_active` ones of the training period, do nothing for `hours` or to the end."""

    kind = "suspend-users"
    # Pseudonyms from the start, since a run records its interventions.
    users: list[Annotated[str, AfterValidator(lambda name: pseudonym(name.removeprefix("u/")))]] = Field([])
    most_active: int = Field(0, ge=0)
    hours: float | None = Field(None, gt=0)

    def check_fit(self, model: "RedditModel") -> None:
        if not (self.users or self.most_active):
            raise InputError("suspend-users needs users or most_active.")
        known = set(map(pseudonym, model.training.actions["author"].unique()))
        if unknown := [number for number, user in enumerate(self.users, start=1) if user not in known]:
            raise InputError(f"User {unknown[0]} of suspend-users did nothing in the training period. Check the name.")

    def apply(self, model: "RedditModel") -> None:
        counts = model.training.actions["author"].map(pseudonym).value_counts().sort_index()
        for user in [*self.users, *counts.nlargest(self.most_active).index]:
            model.moderation.suspended[user] = max(_until(model, self.hours), model.moderation.suspended.get(user, 0))


class SwitchFeed(Intervention):
    """Another feed, by name or as a function."""

    kind = "switch-feed"
    feed: NamedFeed

    def apply(self, model: "RedditModel") -> None:
        model.moderation.feed = self.feed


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
    pattern: re.Pattern[str] | None = None
    matches: Function | None = None
    share: float | None = Field(None, ge=0, le=1)
    share_like: Function | None = None
    delay_minutes: float = Field(0, ge=0)

    def check_fit(self, model: "RedditModel") -> None:
        if all(condition is None for condition in (self.pattern, self.matches, self.share, self.share_like)):
            raise InputError("A moderator needs a pattern, a function as matches, or a share to remove at random.")
        injects = any(isinstance(other, InjectPost) for other in model.timeline.interventions)
        if self.pattern and not (model.language or injects):
            raise InputError("With llm none agents write no text, so a moderator's pattern would never match.")

    def apply(self, model: "RedditModel") -> None:
        noise = model.noise.at("moderator", len(model.moderation.rules))
        seen: Counter[bool] = Counter()
        flagged: Counter[bool] = Counter()

        def removal(item: Item) -> float | None:
            chance = 1 if self.share is None else self.share
            if self.share_like:
                # Removing a post costs a whole thread, so posts and comments are matched apart.
                kind = item.is_post
                chance *= flagged[kind] / seen[kind] if seen[kind] else flagged.total() / max(seen.total(), 1)
                seen[kind] += 1
                flagged[kind] += bool(self.share_like(item))
            caught = noise.at(item.id).uniform() < chance
            return item.time + self.delay_minutes * MINUTE if caught and self._breaks_the_rule(item) else None

        model.moderation.rules.append(removal)

    def _breaks_the_rule(self, item: Item) -> bool:
        if self.pattern:
            pattern = re.compile(self.pattern.pattern, self.pattern.flags | re.IGNORECASE)
            if not any(pattern.search(text) for text in (item.title, item.text) if text):
                return False
        return self.matches is None or bool(self.matches(item))


KINDS = (InjectPost, PinPost, RemoveThread, SuspendUsers, SwitchFeed, Moderator)
