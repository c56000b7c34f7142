"""What interventions and accounts need of the Reddit model."""

from collections.abc import Callable, Sequence
from typing import Protocol

from mesa_gabm.core import GenerativeAgent
from mesa_gabm.core.interventions import Intervened
from mesa_gabm.core.language import Language
from mesa_gabm.reddit.data import Trace
from mesa_gabm.reddit.forum import Forum
from mesa_gabm.reddit.platform.moderation import Moderation
from mesa_gabm.reddit.platform.votes import Votes
from mesa_gabm.reddit.training import Training
from mesa_gabm.turns import KeyedRandom

# Gives the agents that have something to do before a time.
WakeUp = Callable[[float], Sequence[GenerativeAgent]]


class Site(Intervened, Protocol):
    now: float
    trace: Trace
    training: Training
    forum: Forum
    votes: Votes
    moderation: Moderation
    language: Language
    noise: KeyedRandom
    wake_ups: list[WakeUp]
