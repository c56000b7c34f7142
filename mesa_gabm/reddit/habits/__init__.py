"""What a subreddit's people do and how often, all learned from before the cutoff."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

from mesa_gabm.reddit.data.columns import cells
from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.habits.activity import Activity
from mesa_gabm.reddit.habits.attention import Attention
from mesa_gabm.reddit.habits.clock import Clock
from mesa_gabm.reddit.habits.conversations import Conversations
from mesa_gabm.reddit.habits.lengths import Lengths
from mesa_gabm.reddit.habits.missing import Missing, estimate_missing
from mesa_gabm.reddit.times import DAY
from mesa_gabm.reddit.training import Training

_LONGEST_MEMORY = 56 * DAY


@dataclass(frozen=True)
class Habits:
    """Every real action is either an answer to a reply, or a visit. Each kind has its own rates.

    Attributes:
        activity: Of the visits that the data shows.
        visits_per_comment: How many real visits each of those with a comment stands for.
    """

    activity: Activity
    attention: Attention
    conversations: Conversations
    lengths: Lengths
    missing: Missing
    visits_per_comment: float


@lru_cache(maxsize=2)
def learn_habits(training: Training, feed_length: int) -> Habits:
    # Rates come from the later half of twice this span. The earlier half says who was already there.
    memory = min(_LONGEST_MEMORY, training.coverage.duration / 2)
    start = training.coverage.after(training.coverage.duration - 2 * memory)
    forum, missing = Forum.of(training), estimate_missing(training)
    actions = [forum.items[item] for item in cells(training.actions["id"][training.actions["time"] >= start])]
    conversations = Conversations(forum, training, start, memory, missing)
    visits = [item for item in actions if is_visit(item, forum, conversations.answers)]
    activity = Activity(training, visits, Clock(training.coverage, [visit.time for visit in visits], start), memory)
    attention, lengths = Attention(forum, visits, feed_length, missing), Lengths(actions, conversations.answers)
    weights = [visit_weight(visit, forum, missing) for visit in visits if not visit.is_post]
    return Habits(activity, attention, conversations, lengths, missing, fmean(weights or [1]))


def visit_weight(visit: Item, forum: Forum, missing: Missing) -> float:
    """How many real visits this one stands for. A nested comment takes two ancestors to be known for a visit."""
    return missing.weight(visit, forum, ancestors=0 if visit.parent_id == visit.thread_id else 2)


def is_visit(item: Item, forum: Forum, answers: Collection[str]) -> bool:
    """Neither an answer, nor a nested comment with missing parents: most of those are answers too."""
    parent = forum.parent(item)
    unclear = item.parent_id not in (None, item.thread_id) and (parent is None or forum.parent(parent) is None)
    return item.id not in answers and not unclear
