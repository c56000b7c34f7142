"""What brings a user to the forum."""

from dataclasses import dataclass

from mesa_gabm.reddit.habits.conversations import Notification


@dataclass(frozen=True)
class Visit:
    """A user's coming to post or comment."""

    time: float
    user: str
    post_rate: float


@dataclass(frozen=True)
class Delivery:
    """A reply's reaching the author of its parent."""

    time: float
    user: str
    notification: Notification


Event = Visit | Delivery
