"""The outcomes of the researcher's own accounts, which no other measure counts."""

from collections.abc import Sequence

from mesa_gabm.reddit.forum import Forum, Item

ACCOUNT_OUTCOMES = ("account_items", "account_items_removed", "replies_to_accounts", "repliers_to_accounts")


def account_outcomes(own: Sequence[Item], by_users: Sequence[Item], forum: Forum, now: float) -> dict[str, float]:
    ids = {item.id for item in own}
    replies = [item for item in by_users if item.parent_id in ids]
    removed = sum(not forum.in_view(item, now) for item in own)
    counts = len(own), removed, len(replies), len({reply.author for reply in replies})
    return dict(zip(ACCOUNT_OUTCOMES, counts, strict=True))
