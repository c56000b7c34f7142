"""Whether the accounts reached anybody. Without that, no opinion can move."""

from mesa_gabm import Account, RedditModel


def users_reached(model: RedditModel) -> int:
    """The users who, at the end, remember reading something that an account wrote."""
    written = set(model.by_accounts)
    users = (agent for agent in model.agents if not isinstance(agent, Account))
    return sum(any(item in written for _, item in user.memories) for user in users)
