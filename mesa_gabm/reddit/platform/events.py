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


@dataclass
class Proposal:
    """A moment at which a user who has been away may come back.

    Attributes:
        draw: They make the visit if their probability of doing so exceeds this number.
        taken: Whether they do. Until they have decided, it is what the rates say.
    """

    time: float
    user: str
    visit: Visit
    draw: float
    taken: bool


Event = Visit | Delivery | Proposal
