"""What a subreddit's people do and how often, all learned from before the cutoff."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.habits.activity import Activity
from mesa_gabm.reddit.habits.attention import Attention
from mesa_gabm.reddit.habits.clock import Clock
from mesa_gabm.reddit.habits.conversations import Conversations
from mesa_gabm.reddit.habits.lengths import Lengths
from mesa_gabm.reddit.times import DAY
from mesa_gabm.reddit.training import Training

_LONGEST_MEMORY = 56 * DAY


@dataclass(frozen=True)
class Habits:
    """Every real action is either an answer to a reply, or a visit. Each kind has its own rates."""

    activity: Activity
    attention: Attention
    conversations: Conversations
    lengths: Lengths


@lru_cache(maxsize=2)
def learn_habits(training: Training, feed_length: int) -> Habits:
    # Rates come from the later half of twice this span. The earlier half says who was already there.
    memory = min(_LONGEST_MEMORY, training.coverage.duration / 2)
    start = training.coverage.after(training.coverage.duration - 2 * memory)
    forum = Forum.of(training)
    actions = [forum.items[item] for item in training.actions["id"][training.actions["time"] >= start]]
    conversations = Conversations(forum, training, start, memory)
    visits = [item for item in actions if is_visit(item, forum, conversations.answers)]
    activity = Activity(training, visits, Clock(training.coverage, [visit.time for visit in visits], start), memory)
    return Habits(
        activity, Attention(forum, visits, feed_length), conversations, Lengths(actions, conversations.answers)
    )


def is_visit(item: Item, forum: Forum, answers: Collection[str]) -> bool:
    """Neither an answer, nor a nested comment with missing parents: most of those are answers too."""
    parent = forum.parent(item)
    unclear = item.parent_id not in (None, item.thread_id) and (parent is None or forum.parent(parent) is None)
    return item.id not in answers and not unclear
