"""The moderator's rule. The word list is a synthetic example: put your own classifier in its place."""

import re

from mesa_gabm import Item, RedditModel

DOWNBEAT = re.compile(r"(?i)\b(?:stress|anxi|struggl|frustrat|overwhelm|worr|difficult|hard\b|fail|hate|sorry|tired)")


def is_flagged(item: Item) -> bool:
    return DOWNBEAT.search(f"{item.title or ''} {item.text}") is not None


def flagged_share(model: RedditModel) -> float | None:
    """Of all that agents wrote, removed or not."""
    return sum(map(is_flagged, model.simulated)) / len(model.simulated) if model.simulated else None
