"""How often visitors comment in a thread that is no longer among the newest, and in which."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from mesa_gabm.reddit.forum import Forum, Item
from mesa_gabm.reddit.habits.appeal import appeal_of
from mesa_gabm.reddit.times import HOUR, MINUTE
from mesa_gabm.turns import KeyedRandom

# A visitor notices so many lively threads, among so many of the latest comments, and so many others.
_LIVELY, _LATEST_COMMENTS, _QUIET = 10, 200, 8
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
    """How age, size and activity draw visitors to the threads beyond the newest posts.

    A visitor notices only a few threads, so that a visit takes no longer in a large forum.

    Args:
        comments: Real visitors' comments in such threads, each of which stands for as many as `counts` says.
        shown: The share of a thread's comments that the data shows.
    """

    def __init__(
        self, forum: Forum, comments: Sequence[Item], counts: np.ndarray, feed_length: int, shown: float
    ) -> None:
        self._feed_length, self._shown = feed_length, shown
        self.comments = comments[-_MOST_CHOICES:]
        # Where a real visitor went to a quiet thread: how many posts had come since, and how long it had been quiet.
        self._quiet = [
            (forum.posts_between(post.time, comment.time), comment.time - _last_stirred(forum, post, comment.time))
            for comment in self.comments
            if (post := forum.items[comment.thread_id]) not in self._lively(forum, comment.time)
        ]
        if self.comments:
            self._fit(forum, counts[-_MOST_CHOICES:])

    def noticed(self, forum: Forum, at: float, noise: KeyedRandom) -> Noticed:
        """Of the quiet threads, half are as far down as a real one was, and half had a comment as long ago."""
        lively, edge = self._lively(forum, at), forum.edge_of_newest(at, self._feed_length)
        quiet: list[Item] = []
        seen = {post.id for post in lively}
        for draw in range(_QUIET // 2 if self._quiet else 0):
            rank, silence = noise.at(draw).pick(self._quiet)
            stirred = map(forum.items.get, forum.threads_of_latest_comments(at - silence, _LIVELY))
            for posts in ([forum.post_at_rank(rank, at)], stirred):
                for post in posts:
                    if post and post.time < edge and post.id not in seen and forum.in_view(post, at):
                        quiet.append(post)
                        seen.add(post.id)
                        break
        return Noticed(lively, quiet)

    def rates(self, forum: Forum, noticed: Noticed, at: float, spread: float, run: KeyedRandom) -> list[float]:
        """`spread` is the standard deviation of the threads' appeal in log-odds, and `run` says how it fell out."""
        traits = _traits(forum, noticed, at, self._shown)
        scores = np.minimum(np.maximum(traits, self._least), self._most) @ self._weights
        scores += [spread * appeal_of(post, run) for post in noticed.posts]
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


def _last_stirred(forum: Forum, post: Item, at: float) -> float:
    times = forum.comment_times(post.id, at)
    return times[count - 1] if (count := bisect_left(times, at)) else post.time


def _traits(forum: Forum, noticed: Noticed, at: float, shown: float = 1) -> np.ndarray:
    """A row a thread. The logs of these numbers, and those of age and size squared, apart for lively and quiet ones."""
    rows: list[float] = []
    for post in noticed.posts:
        times = forum.comment_times(post.id, at)
        count = bisect_left(times, at)
        rows += (
            1,
            (at - post.time) / MINUTE,
            shown * count,
            (at - (times[count - 1] if count else post.time)) / MINUTE,
            shown * (count - bisect_left(times, at - HOUR / 2)),
            shown * (count - bisect_left(times, at - 2 * HOUR)),
            shown * (count - bisect_left(times, at - 8 * HOUR)),
        )
    logs, lively = np.log1p(np.maximum(np.array(rows, float), 0)).reshape(len(noticed.posts), -1), len(noticed.lively)
    logs = np.hstack([logs, logs[:, 1:3] ** 2])
    traits = np.zeros((len(logs), 2, logs.shape[1]))
    traits[:lively, 0], traits[lively:, 1] = logs[:lively], logs[lively:]
    return traits.reshape(len(logs), -1)
