"""Which thread a visitor comments in, and what in it they reply to."""

from collections.abc import Sequence

import numpy as np

from mesa_gabm.reddit.forum import DEEPEST_LEVEL, Forum, Item, level_of
from mesa_gabm.reddit.habits.appeal import fit_spread
from mesa_gabm.reddit.habits.missing import Missing
from mesa_gabm.reddit.habits.older_threads import OlderThreads
from mesa_gabm.reddit.habits.peers import joinable
from mesa_gabm.turns import KeyedRandom

# A target's class is its level.
TARGET_CLASSES = DEEPEST_LEVEL + 1
# A thread's class of size is the number of binary digits in its count of comments, up to this.
_LARGEST_SIZE = 7
_MOST_CHOICES = 5000
# One viral thread colours whole days, so the share of older threads and their appeal take more.
_MOST_FOR_OLDER_THREADS = 20_000
# Fewer comments in older threads say nothing of which of them draw.
_FEWEST_OLDER = 5
_FEWEST_FOR_APPEAL = 100


def _class_of_size(comments: float) -> int:
    return min(_LARGEST_SIZE, round(comments).bit_length())


def class_of_target(comment: Item) -> int:
    return level_of((comment.depth or 1) - 1)


def fit_weights(
    offered: np.ndarray, chosen: np.ndarray, counts: np.ndarray | float = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Luce's choice model, in which an option's weight is its column's times its class's.

    This is maximum likelihood by iterative scaling, with half a choice added to each weight.

    Args:
        offered: For each choice, column and class, whether there was such an option.
        chosen: For each choice, the column that was picked.
        counts: How many choices each one stands for.
    """
    counts = counts * np.ones(len(chosen))
    picks = (counts @ offered[np.arange(len(chosen)), chosen], np.bincount(chosen, counts, offered.shape[1]))
    by_column, by_class = np.ones(offered.shape[1]), np.ones(offered.shape[2])
    for _ in range(60):
        weights = offered @ by_class
        by_column = (picks[1] + 0.5) / (weights.T @ (counts / (weights @ by_column)) + 0.5)
        weights = by_column @ offered
        by_class = (picks[0] + 0.5) / (weights.T @ (counts / (weights @ by_class)) + 0.5)
    return by_column, by_class


class Attention:
    """Weights by feed rank, thread size and depth, from real visits and the options that they had.

    Attributes:
        comments: The real comments that the weights were learned from.
        older_share: The share of visitors' comments that go to a thread beyond the newest posts.
        older: Which of those threads they go to.
        appeal_spread: The standard deviation of the appeal of such threads, in log-odds.
    """

    def __init__(self, forum: Forum, visits: Sequence[Item], feed_length: int, missing: Missing) -> None:
        self.comments = [visit for visit in visits if visit.depth][-_MOST_CHOICES:]
        counts = np.array([missing.weight(comment, forum) for comment in self.comments])
        self._by_rank, by_size = self._fit_threads(forum, feed_length, counts)
        # Sizes are learned as the data shows them, so a simulated thread's is scaled down to that.
        sizes = [missing.weight(item, forum) * missing.post for item in forum.items.values() if item.depth]
        self._shown = len(sizes) / sum(sizes) if sizes else 1
        # By a thread's count of comments, up to one that is sure to be in the largest class.
        self._by_count = [
            by_size[_class_of_size(self._shown * count)] for count in range(int(2**_LARGEST_SIZE / self._shown) + 1)
        ]
        self._fit_older_threads(forum, [visit for visit in visits if visit.depth], feed_length, missing)
        # A loss also hides classes that were on offer. A second such loss shows how often.
        whole = missing.whole_after_loss(forum.items.values())
        offers, offers_left = np.ones((2, TARGET_CLASSES))
        offered = np.zeros((len(self.comments), TARGET_CLASSES, 1))
        chosen = np.zeros(len(self.comments), dtype=int)
        self._positions: list[float] = []
        for row, comment in enumerate(self.comments):
            classes = joinable(forum, comment.thread_id, comment.author, comment.time)
            chosen[row] = class_of_target(comment)
            offered[row, [0, chosen[row], *classes]] = 1
            for depth, members in classes.items():
                offers[depth] += 1
                offers_left[depth] += any(member.id in whole for member in members)
            peers = [peer.id for peer in classes.get(int(chosen[row]), [])]
            if len(peers) > 1 and comment.parent_id in peers:
                jitter = KeyedRandom.of(comment.id).uniform()
                self._positions.append((peers.index(comment.parent_id) + jitter) / len(peers))
        self._by_depth = (fit_weights(offered, chosen, counts)[0] * (offers_left / offers)).tolist()

    def _fit_threads(self, forum: Forum, feed_length: int, counts: np.ndarray) -> tuple[list[float], list[float]]:
        offered = np.zeros((len(self.comments), feed_length, _LARGEST_SIZE + 1))
        chosen = np.full(len(self.comments), -1)
        for row, comment in enumerate(self.comments):
            posts = forum.newest_posts(comment.time, feed_length)
            for rank, (post, size) in enumerate(zip(posts, forum.sizes(posts, comment.time), strict=True)):
                offered[row, rank, _class_of_size(size)] = 1
                if post.id == comment.thread_id:
                    chosen[row] = rank
        by_rank, by_size = fit_weights(offered[chosen >= 0], chosen[chosen >= 0], counts[chosen >= 0])
        # A thread that outgrows every real one draws like the largest of them.
        largest = max(np.flatnonzero(offered[chosen >= 0].any(axis=(0, 1))), default=0)
        by_size[largest:] = by_size[largest]
        return by_rank.tolist(), by_size.tolist()

    def _fit_older_threads(self, forum: Forum, comments: Sequence[Item], feed_length: int, missing: Missing) -> None:
        counts = {comment: missing.weight(comment, forum) for comment in comments[-_MOST_FOR_OLDER_THREADS:]}
        older = {comment: count for comment, count in counts.items() if forum.is_in_older_thread(comment, feed_length)}
        older = older if len(older) >= _FEWEST_OLDER else {}
        self.older_share = sum(older.values()) / sum(counts.values()) if older else 0.0
        self.older = OlderThreads(forum, list(older), np.array(list(older.values())), feed_length, self._shown)
        replay = KeyedRandom.of("replay")

        def visitor(replayed: Forum, comment: Item, spread: float) -> Item | None:
            at, noise = comment.time, replay.at(comment.id)
            if comment in older and (posts := (noticed := self.older.noticed(replayed, at, noise)).posts):
                return _picked(posts, self.older.rates(replayed, noticed, at, spread, replay), 1, noise.uniform())
            if posts := replayed.newest_posts(at, feed_length):
                weights = self._thread_weights(replayed, posts, at)
                return _picked(posts, weights, sum(weights), noise.uniform())
            return None

        self.appeal_spread = fit_spread(forum, list(counts), visitor) if len(older) >= _FEWEST_FOR_APPEAL else 0.0

    def thread_rates(self, forum: Forum, posts: Sequence[Item], at: float) -> list[float]:
        return _shares(self._thread_weights(forum, posts, at))

    def _thread_weights(self, forum: Forum, posts: Sequence[Item], at: float) -> list[float]:
        by_rank, by_count, most = self._by_rank, self._by_count, len(self._by_count)
        sizes = enumerate(forum.sizes(posts, at))
        return [by_rank[rank] * by_count[size if size < most else -1] for rank, size in sizes]

    def targets(self, forum: Forum, post: Item, user: str, at: float, noise: KeyedRandom) -> dict[int, Item]:
        """By class, the post and one comment that catches the eye: as early or late as real targets are."""
        targets = {0: post}
        for depth, peers in sorted(joinable(forum, post.id, user, at).items()):
            draw = noise.at(depth)
            position = draw.pick(self._positions) if self._positions else draw.uniform()
            targets[depth] = peers[int(position * len(peers))]
        return targets

    def target_rates(self, classes: Sequence[int]) -> list[float]:
        return _shares([self._by_depth[depth] for depth in classes])


def _picked(posts: Sequence[Item], weights: Sequence[float], total: float, draw: float) -> Item:
    passed = 0.0
    for post, weight in zip(posts, weights, strict=True):
        if (passed := passed + weight / total) >= draw:
            return post
    return posts[-1]


def _shares(weights: Sequence[float]) -> list[float]:
    total = sum(weights)
    return [weight / total for weight in weights]
