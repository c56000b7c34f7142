"""Where the agents' comments went."""

from collections import Counter

from mesa_gabm import RedditModel


def top_three_share(model: RedditModel) -> float | None:
    """The share of comments in the three threads that got most."""
    counts = Counter(item.thread_id for item in model.simulated if not item.is_post)
    return sum(count for _, count in counts.most_common(3)) / counts.total() if counts else None


def ignored_share(model: RedditModel) -> float | None:
    """The share of new posts that had no comment by the run's end."""
    posts = [item for item in model.simulated if item.is_post]
    return sum(not model.forum.comment_count(post.id, model.now) for post in posts) / len(posts) if posts else None
