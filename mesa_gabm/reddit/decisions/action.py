"""`action`: whether a visitor posts or comments."""

import math
from functools import partial

from mesa_gabm.reddit.decisions.kind import RECENT, RedditDecision, log_minutes
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.text.pages import View
from mesa_gabm.reddit.times import DAY, HOUR
from mesa_gabm.selection import Case, Decision, Probes, Rewording
from mesa_gabm.turns import KeyedRandom

_ASK = "Do you start a post of your own, or comment on one of the posts? Answer with one word: post or comment."
_REORDERED = "Do you comment on one of the posts, or start a post of your own? Answer with one word: comment or post."
_RELABELLED = "Do you start a post of your own (A), or comment on one of the posts (B)? Answer A or B."
_PROBE_FEEDS = 1000
_PANEL = 3
_CONTROL_DAYS = 7


class Action(RedditDecision):
    name = "action"
    options = ("post", "comment")
    rewordings = (
        Rewording("reordered", {_ASK: _REORDERED}),
        Rewording("relabelled", {_ASK: _RELABELLED}, {"post": "A", "comment": "B"}),
    )

    def put(self, user: str, feed: View, at: float, post_rate: float | None) -> Decision:
        rates = None if post_rate is None else (post_rate, 1 - post_rate)
        prompt, features = partial(feed.asking, _ASK), partial(self._features, user, feed, at)
        return self.decision(prompt, self.options, rates, self.scene.calibration(user), features=features)

    def _features(self, user: str, feed: View, at: float) -> dict[str, float]:
        recent = self.scene.forum.history(user, at, RECENT)
        posts = [item for item in recent if item.is_post]
        return {
            "is new": not recent,
            "log of own items": math.log1p(len(recent)),
            "log of minutes since own last item": log_minutes(at - recent[-1].time) if recent else 0,
            "was here in the last hour": bool(recent) and at - recent[-1].time < HOUR,
            "share of posts in own items": len(posts) / (len(recent) + 1),
            "posted in the last day": bool(posts) and at - posts[-1].time < DAY,
            "log of minutes since the newest post": log_minutes(at - max((one.time for one in feed.shown), default=at)),
        }

    def on_real_feed(self, user: str, now: float, feed_time: float, post_rate: float | None = None) -> Decision:
        return self.put(user, self.scene.real_feed(self.scene.history(user, now), feed_time), now, post_rate)

    def probes(self) -> Probes:
        """A user's history at the cutoff, with feeds from all over the training period."""
        training = self.scene.training

        def context(user: str, index: int) -> Decision:
            at = training.coverage.after(KeyedRandom.of("feed", index).uniform() * training.coverage.duration)
            return self.on_real_feed(user, training.cutoff, at)

        # Drawn by action, so that the panel is like the users who act.
        drawn = KeyedRandom.of("panel").generator().permutation(training.actions["author"].to_numpy())
        return Probes(context, _PROBE_FEEDS, panel=list(dict.fromkeys(drawn))[:_PANEL])

    def cases(self, start: float, end: float) -> list[Case]:
        rated = [(visit, rate) for visit, rate in self.scene.visits(start, end) if rate is not None]
        return [self._case(visit, rate) for visit, rate in self.within_reason(rated, end)]

    def _case(self, visit: Item, post_rate: float) -> Case:
        user, time = visit.author or "", visit.time
        decision, history = self.on_real_feed(user, time, time, post_rate), self.scene.history(user, time)
        if history and history[0].time >= self.scene.training.cutoff:
            # Somebody new had no history at the cutoff to be calibrated on.
            decision = decision.changed(calibration=f"{user} at {time}")
            self.scene.pinned_histories[f"{user} at {time}"] = history

        def control() -> str:
            # An earlier feed, which cannot hold this very post or the user's later ones.
            earlier = time - DAY * (1 + _CONTROL_DAYS * KeyedRandom.of("control", visit.id).uniform())
            return self.on_real_feed(user, time, earlier).prompt

        return Case(decision, "post" if visit.is_post else "comment", user, control)
