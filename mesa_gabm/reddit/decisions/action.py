"""`action`: whether a visitor posts or comments."""

from collections.abc import Iterator
from functools import partial

from mesa_gabm.reddit.decisions.kind import RedditDecision
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.habits import is_visit
from mesa_gabm.reddit.habits.activity import Standing
from mesa_gabm.reddit.habits.conversations import real_answers
from mesa_gabm.reddit.text.pages import View
from mesa_gabm.reddit.times import DAY
from mesa_gabm.selection import Case, Decision, Probes
from mesa_gabm.turns import KeyedRandom

ASK = "Do you start a post of your own, or comment on one of the posts? Answer with one word: post or comment."
REORDERED = "Do you comment on one of the posts, or start a post of your own? Answer with one word: comment or post."
RELABELLED = "Do you start a post of your own (A), or comment on one of the posts (B)? Answer A or B."
_PROBE_FEEDS = 1000
_PANEL = 3
_CONTROL_DAYS = 7


class Action(RedditDecision):
    name = "action"
    options = ("post", "comment")

    def put(self, user: str, feed: View, post_rate: float | None) -> Decision:
        rates = None if post_rate is None else (post_rate, 1 - post_rate)
        return Decision(self.name, partial(feed.asking, ASK), self.options, rates, self.scene.calibration(user))

    def on_real_feed(self, user: str, now: float, feed_time: float, post_rate: float | None = None) -> Decision:
        return self.put(user, self.scene.real_feed(self.scene.history(user, now), feed_time), post_rate)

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
        return [self._case(visit, rate) for visit, rate in self._later_visits() if start <= visit.time < end]

    def _later_visits(self) -> Iterator[tuple[Item, float]]:
        """The real visits after the cutoff, each with the post rate that the simulation would have given it."""
        forum, training, habits = self.scene.forum, self.scene.training, self.scene.habits
        answers = {
            item.id for item in real_answers(forum, training.since, habits.conversations.horizon).values() if item
        }
        activity = habits.activity
        last = {user: (standing, training.cutoff) for user, standing in activity.standings.items()}
        for item in forum.items.values():
            if item.time >= training.cutoff and forum.is_person(item.author) and is_visit(item, forum, answers):
                user = item.author or ""
                before, since = last.get(user, (Standing(), item.time))
                standing = activity.after_absence(before, activity.clock.between(since, item.time))
                yield item, activity.post_rate(user, standing)
                last[user] = activity.after_visit(standing), item.time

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
