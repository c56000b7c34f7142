"""Measures of a window of actions. A measure that the window cannot give is None."""

from collections.abc import Callable
from itertools import pairwise
from statistics import fmean

import numpy as np
import pandas as pd
import scipy

from mesa_gabm.calibration.scoring import js_divergence
from mesa_gabm.reddit.evaluation.scores import SCORE_DISTANCES, SCORE_DISTRIBUTIONS, SCORE_MEASURES
from mesa_gabm.reddit.evaluation.windows import Window
from mesa_gabm.reddit.times import DAY, HOUR, MINUTE, WEEK

# Weights correct these for missing comments. The others are compared on a simulation that lacks as many.
WEIGHTED = ("actions", "post_share", "answer_share", "mean_depth", "deep_share")
# A newcomer is retained if they visit in this span after their first item.
_RETAINED = (3 * DAY, 16 * DAY)


def _weights(actions: pd.DataFrame, column: str) -> pd.Series:
    return actions[column] if column in actions else pd.Series(1.0, actions.index)


def _weighted_mean(values: pd.Series, weights: pd.Series) -> float | None:
    known = values.notna().to_numpy()
    return float(np.average(values[known].astype(float), weights=weights[known])) if known.any() else None


def _mean(values: pd.Series) -> float | None:
    return float(values.mean()) if values.count() else None


def _median(values: pd.Series) -> float | None:
    return float(values.median()) if values.count() else None


def depths(window: Window) -> pd.Series:
    """Of the comments whose depth is known. A top-level comment has depth 1."""
    return window.comments["depth"].dropna().astype(int)


def _depth_weights(window: Window) -> pd.Series:
    return _weights(window.comments, "chain_weight")[window.comments["depth"].notna().to_numpy()]


def _counts_in_each(span: float, items: pd.DataFrame, window: Window) -> np.ndarray:
    """The items in each whole span of the window. Empty if there are under two, which have no spread."""
    edges = window.start + span * np.arange((window.end - window.start) // span + 1)
    return np.histogram(items["time"], edges)[0] if len(edges) > 2 else np.empty(0)


def fano_factor(window: Window) -> float | None:
    """Sample variance over mean of the posts in each whole hour, which is 1 for a steady Poisson process."""
    counts = _counts_in_each(HOUR, window.posts, window)
    return float(counts.var(ddof=1) / counts.mean()) if counts.any() else None


def reciprocity(window: Window) -> float | None:
    """Of the ordered pairs of users in which one replied to the other, the share that also ran back."""
    replies = window.comments[["author", "parent_author"]].dropna()
    # networkx copies the whole graph for this, which in a large community takes longer than all other measures.
    pairs = set(zip(replies["author"].tolist(), replies["parent_author"].tolist(), strict=True))
    ran_back = [(other, one) in pairs for one, other in pairs if one != other]
    return fmean(ran_back) if ran_back else None


def gini(members: pd.Series) -> float | None:
    """Half the mean difference between how often two members occur, over their mean. 0 is all alike."""
    counts = np.sort(members.value_counts().to_numpy())
    size = len(counts)
    return float((2 * np.arange(size) - size + 1) @ counts / (size * counts.sum())) if size else None


def busiest_threads_share(window: Window) -> float | None:
    """The share of comments in the busiest twentieth of the threads that got any. Its last thread counts in part."""
    counts = window.comments["thread_id"].value_counts().to_numpy()
    parts = np.clip(len(counts) / 20 - np.arange(len(counts)), 0, 1)
    return float(parts @ counts / counts.sum()) if len(counts) else None


def daily_spread(window: Window) -> float | None:
    """The standard deviation of the actions in each whole day, over their mean."""
    counts = _counts_in_each(DAY, window.actions, window)
    return float(counts.std(ddof=1) / counts.mean()) if counts.any() else None


def weekly_retention(window: Window) -> float | None:
    """The share of one week's users who act in the next, averaged over whole weeks."""
    starts = window.start + WEEK * np.arange((window.end - window.start) // WEEK)
    weeks = [set(window.part(start, WEEK).actions["author"]) for start in starts]
    return _mean(pd.Series([len(one & later) / len(one) for one, later in pairwise(weeks) if one], dtype="float"))


def newcomer_retention(window: Window, replied: bool | None = None) -> float | None:
    """The share of newcomers who write again from 3 to 16 days later, other than to answer a reply.

    Only those count whose 16 days lie in the window. `replied` picks those with or without a reply within a day.
    """
    actions = window.actions
    firsts = actions[actions["welcomed"].notna() & (actions["time"] + _RETAINED[1] <= window.end)]
    if firsts.empty:
        return None
    firsts = (firsts if replied is None else firsts[firsts["welcomed"] == replied]).drop_duplicates("author")
    visits = actions[actions["answer"] != 1].merge(firsts[["author", "time"]], on="author", suffixes=("", " first"))
    returns = visits[(visits["time"] - visits["time first"]).between(*_RETAINED, "left")]
    return _mean(firsts["author"].isin(returns["author"]))


MEASURES: dict[str, Callable[[Window], float | None]] = {
    "actions": lambda window: round(_weights(window.actions, "weight").sum()),
    "users": lambda window: window.actions["author"].nunique(),
    "post_share": lambda window: _weighted_mean(window.actions["parent_id"].isna(), _weights(window.actions, "weight")),
    "answer_share": lambda window: _weighted_mean(window.comments["answer"], _weights(window.comments, "chain_weight")),
    "newcomer_share": lambda window: _mean(window.actions["newcomer"]),
    "weekly_retention": weekly_retention,
    "newcomer_retention": newcomer_retention,
    "replied_newcomer_retention": lambda window: newcomer_retention(window, replied=True),
    "unreplied_newcomer_retention": lambda window: newcomer_retention(window, replied=False),
    "fano_factor": fano_factor,
    "mean_depth": lambda window: _weighted_mean(depths(window), _depth_weights(window)),
    "deep_share": lambda window: _weighted_mean(depths(window) >= 4, _depth_weights(window)),
    "thread_size": lambda window: _mean(window.comments["thread_id"].value_counts()),
    "older_thread_share": lambda window: _mean(window.comments["in_older_thread"]),
    "busiest_threads_share": busiest_threads_share,
    "thread_gini": lambda window: gini(window.comments["thread_id"]),
    "daily_spread": daily_spread,
    "reply_delay_minutes": lambda window: _median(window.comments["delay"] / MINUTE),
    "reciprocity": reciprocity,
    "activity_gini": lambda window: gini(window.actions["author"]),
    **SCORE_MEASURES,
    "comment_words": lambda window: _median(window.comments["words"]),
    "post_words": lambda window: _median(window.posts["words"]),
    "repeated_text": lambda window: _mean(window.actions["repeated"]),
    "copied_text": lambda window: _mean(window.actions["copied"]),
}


def hourly_counts(window: Window) -> np.ndarray:
    """Actions in each hour of the day, in UTC."""
    hours = (window.actions["time"].to_numpy() % DAY // HOUR).astype(int)
    return np.bincount(hours, _weights(window.actions, "weight"), 24).round().astype(int)


def depth_counts(window: Window) -> np.ndarray:
    """Comments at each depth, from 1."""
    return np.bincount(depths(window), _depth_weights(window))[1:].round().astype(int)


def depth_distance(first: Window, second: Window) -> float | None:
    """The Wasserstein distance between the comments' depths."""
    samples = depths(first), depths(second)
    weights = _depth_weights(first), _depth_weights(second)
    return float(scipy.stats.wasserstein_distance(*samples, *weights)) if all(map(len, samples)) else None


def hourly_distance(first: Window, second: Window) -> float | None:
    """The total variation distance between the hourly profiles: the share of actions in the wrong hour."""
    one, other = hourly_counts(first), hourly_counts(second)
    return float(np.abs(one / one.sum() - other / other.sum()).sum() / 2) if one.any() and other.any() else None


DISTANCES: dict[str, Callable[[Window, Window], float | None]] = {
    "depth_distribution": depth_distance,
    "hourly_profile": hourly_distance,
    **SCORE_DISTANCES,
}
DISTRIBUTIONS: dict[str, Callable[[Window], np.ndarray]] = {
    "depth": depth_counts,
    "hour": hourly_counts,
    **SCORE_DISTRIBUTIONS,
}


def per_user_errors(simulated: Window, real: Window) -> dict[str, float | None]:
    """The gap between each user's simulated and real post rate, averaged over users who act in both."""
    rates = [side.actions["parent_id"].isna().groupby(side.actions["author"]).mean() for side in (simulated, real)]
    ours, theirs = rates[0].align(rates[1], join="inner")
    divergences = js_divergence(*(np.column_stack([rate, 1 - rate]) for rate in (ours, theirs)))
    return {
        "users": len(ours),
        "js_divergence": _mean(pd.Series(divergences)),
        "post_rate_mae": _mean((ours - theirs).abs()),
    }
