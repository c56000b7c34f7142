"""The moderator's rule, and a short study's outcome. The word list is a synthetic example: use your own classifier."""

import re

from mesa_gabm import Item, RedditModel

HOSTILE = re.compile(r"(?i)\b(?:idiot|stupid|dumb|lazy|pathetic|ridiculous|nobody cares|shut up|go away|whining)")


def is_hostile_reply(item: Item) -> bool:
    return not item.is_post and HOSTILE.search(item.text) is not None


def newcomers_back(model: RedditModel) -> float | None:
    """The share of the run's newcomers who wrote again six hours or more later, other than to answer a reply."""
    visits = [item for item in model.simulated if not model.forum.is_answer(item)]
    new = [item for item in visits if model.forum.first_seen(item.author) >= model.training.cutoff]
    back = {item.author for item in new if item.time >= model.forum.first_seen(item.author) + 6 * 3600}
    return len(back) / len({item.author for item in new}) if new else None
