"""A subreddit, simulated from its own past."""

from mesa_gabm.reddit.data import Trace, read_trace, thread_graph
from mesa_gabm.reddit.decisions import RedditDecision
from mesa_gabm.reddit.evaluation.held_out import HeldOut, held_out_period
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.model import RedditModel
from mesa_gabm.reddit.platform.account import Account
from mesa_gabm.reddit.platform.campaign import AddAccounts
from mesa_gabm.reddit.platform.interventions import (
    InjectPost,
    Moderator,
    PinPost,
    RemoveThread,
    SuspendUsers,
    SwitchFeed,
)
from mesa_gabm.reddit.settings import RedditSettings

__all__ = [
    "Account",
    "AddAccounts",
    "HeldOut",
    "InjectPost",
    "Item",
    "Moderator",
    "PinPost",
    "RedditDecision",
    "RedditModel",
    "RedditSettings",
    "RemoveThread",
    "SuspendUsers",
    "SwitchFeed",
    "Trace",
    "held_out_period",
    "read_trace",
    "thread_graph",
]
