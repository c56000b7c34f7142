"""How often visitors comment in a thread that is no longer among the newest, and in which."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.times import HOUR, MINUTE
from mesa_gabm.turns import KeyedRandom

# A visitor notices so many lively threads, among so many of the latest comments, and so many others.
_LIVELY, _LATEST_COMMENTS, _QUIET = 10, 200, 6
MOST_NOTICED = _LIVELY + _QUIET
_MOST_CHOICES = 2000
_PENALTY = 1.0


@dataclass(frozen=True)
class Noticed:
    """The older threads that catch a visitor's eye: those commented in last, and a few others."""

    lively: list[Item]
    quiet: list[Item]

    @property
    def posts(self) -> list[Item]:
        return self.lively + self.quiet

    def including(self, post: Item) -> "Noticed":
        """With that post in place of a quiet one, unless it is there already."""
        return self if post in self.posts else Noticed(self.lively, [*self.quiet[: _QUIET - 1], post])


class OlderThreads:
    """The share of comments that go beyond the newest posts, and how age, size and activity draw them.

    A visitor notices only a few threads, so that a visit takes no longer in a large forum.

    Args:
        comments: The real visitors' comments, each of which stands for as many as `counts` says.
        shown: The share of a thread's comments that the data shows.
    """

    def __init__(
        self, forum: Forum, comments: Sequence[Item], counts: np.ndarray, feed_length: int, shown: float
    ) -> None:
        self._feed_length, self._shown = feed_length, shown
        older = np.array([forum.is_in_older_thread(comment, feed_length) for comment in comments], bool)
        self.share = float(counts[older].sum() / counts.sum()) if older.any() else 0.0
        self.comments = [comments[index] for index in np.flatnonzero(older)[-_MOST_CHOICES:]]
        # How many posts had come since, where a real visitor went to a thread that was not lively.
        self._ranks = [
            forum.posts_between(post.time, comment.time)
            for comment in self.comments
            if (post := forum.items[comment.thread_id]) not in self._lively(forum, comment.time)
        ]
        if self.comments:
            self._fit(forum, counts[older][-_MOST_CHOICES:])

    def noticed(self, forum: Forum, at: float, noise: KeyedRandom) -> Noticed:
        lively, edge = self._lively(forum, at), forum.edge_of_newest(at, self._feed_length)
        ranks = [noise.at(draw).pick(self._ranks) for draw in range(_QUIET if self._ranks else 0)]
        drawn = dict.fromkeys(post for rank in ranks if (post := forum.post_at_rank(rank, at)))
        known = set(lively)
        return Noticed(lively, [one for one in drawn if one.time < edge and one not in known and forum.in_view(one, at)])

    def rates(self, forum: Forum, noticed: Noticed, at: float) -> list[float]:
        traits = _traits(forum, noticed, at, self._shown)
        scores = np.minimum(np.maximum(traits, self._least), self._most) @ self._weights
        weights = np.exp(scores - scores.max())
        return (weights / weights.sum()).tolist()

    def _lively(self, forum: Forum, at: float) -> list[Item]:
        edge, posts = forum.edge_of_newest(at, self._feed_length), []
        for thread_id in dict.fromkeys(forum.threads_of_latest_comments(at, _LATEST_COMMENTS)):
            if (post := forum.items[thread_id]).time < edge and forum.in_view(post, at):
                posts.append(post)
                if len(posts) == _LIVELY:
                    break
        return posts

    def _fit(self, forum: Forum, counts: np.ndarray) -> None:
        """Weights under which the threads picked from those noticed have the real ones' mean traits."""
        offers, picks = [], []
        for comment in self.comments:
            post, at = forum.items[comment.thread_id], comment.time
            noticed = self.noticed(forum, at, KeyedRandom.of(comment.id))
            real = Noticed([post], []) if post in noticed.lively else Noticed([], [post])
            # Where nothing else was noticed, the real thread is the whole offer, and says nothing of the weights.
            offers.append(_traits(forum, noticed if noticed.posts else real, at))
            picks.append(_traits(forum, real, at)[0])
        rows, picked = np.concatenate(offers), np.array(picks)
        # A thread that outgrows every real one draws like the largest of them.
        self._least, self._most = rows.min(axis=0), rows.max(axis=0)
        self._weights = matching_weights(offers, picked.clip(self._least, self._most), counts)


def matching_weights(offers: Sequence[np.ndarray], picked: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The weights of a logit over each offer's rows whose expected row is, on average, the one that was picked.

    Where every offer holds its picked row, this is maximum likelihood. The weights are shrunk a little toward 0.
    """
    spread = np.concatenate(offers).std(axis=0)
    scale = np.where(spread > 1e-9, spread, np.inf)
    table = np.zeros((len(offers), max(map(len, offers)), picked.shape[1]))
    absent = np.full(table.shape[:2], -np.inf)
    for index, offer in enumerate(offers):
        table[index, : len(offer)], absent[index, : len(offer)] = (offer - picked[index]) / scale, 0
    rows = table.reshape(-1, len(scale))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = (rows @ weights).reshape(absent.shape) + absent
        slope = (counts[:, None] * softmax(scores, axis=1)).ravel() @ rows
        return counts @ logsumexp(scores, axis=1) + _PENALTY * weights @ weights / 2, slope + _PENALTY * weights

    return minimize(loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B", tol=1e-7).x / scale


def _traits(forum: Forum, noticed: Noticed, at: float, shown: float = 1) -> np.ndarray:
    """A row a thread. Lively and quiet threads have columns of their own."""
    rows = []
    for post in noticed.posts:
        times = forum.comment_times(post.id, at)
        count = bisect_left(times, at)
        rows.append(
            (
                math.e - 1,
                (at - post.time) / MINUTE,
                (at - (times[count - 1] if count else post.time)) / MINUTE,
                shown * count,
                shown * (count - bisect_left(times, at - HOUR / 2)),
                shown * (count - bisect_left(times, at - 2 * HOUR)),
                shown * (count - bisect_left(times, at - 8 * HOUR)),
            )
        )
    logs, lively = np.log1p(np.maximum(rows, 0)), len(noticed.lively)
    traits = np.zeros((len(rows), 2, logs.shape[1]))
    traits[:lively, 0], traits[lively:, 1] = logs[:lively], logs[lively:]
    return traits.reshape(len(rows), -1)
