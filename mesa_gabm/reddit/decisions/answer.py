"""`answer`: whether a user answers a reply to them, or ignores it."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import partial

from mesa_gabm.reddit.decisions.kind import FEWEST_PROBES, RedditDecision, drawn_for_probes
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.habits.conversations import Notification, real_answers
from mesa_gabm.reddit.text.pages import View
from mesa_gabm.selection import Case, Decision, Probes
from mesa_gabm.turns import KeyedRandom

ASK = "The last comment is a reply to you. Do you answer it, or ignore it? Say one word: answer or ignore."
REORDERED = "The last comment is a reply to you. Do you ignore it, or answer it? Say one word: ignore or answer."
RELABELLED = "The last comment is a reply to you. Do you answer it (A), or ignore it (B)? Say A or B."
_DEPTHS = ("depth 1", "depth 2", "depth 3-4", "depth 5 or more")


def _depth_of(notification: Notification) -> str:
    """Rates already differ by depth, so each depth has its own offsets, or depth would count twice."""
    return _DEPTHS[bisect_right((2, 3, 5), notification.reply.depth or 0)]


class Answer(RedditDecision):
    name = "answer"
    options = ("answer", "ignore")

    def view(self, history: Sequence[Item], notification: Notification) -> View:
        return self.scene.thread_pages.conversation(history, notification.user, notification.reply)

    def put(self, view: View, notification: Notification, rate: float | None) -> Decision:
        rates = None if rate is None else (rate, 1 - rate)
        return Decision(self.name, partial(view.asking, ASK), self.options, rates, _depth_of(notification))

    def probes(self) -> Probes:
        settled = self.scene.habits.conversations.settled
        by_depth = {depth: drawn_for_probes([one for one in settled if _depth_of(one) == depth]) for depth in _DEPTHS}

        def context(depth: str, index: int) -> Decision:
            # Where few conversations got this deep, the nearest shallower ones stand in.
            shallower = (by_depth[other] for other in _DEPTHS[_DEPTHS.index(depth) :: -1])
            replies = next((own for own in shallower if len(own) >= FEWEST_PROBES), settled)
            return self._as_it_was(replies[index % len(replies)], None)

        return Probes(context, max(map(len, by_depth.values())))

    def cases(self, start: float, end: float) -> list[Case]:
        """A reply counts as ignored only where the data covers the whole time in which an answer could come."""
        scene, conversations = self.scene, self.scene.habits.conversations
        outcomes = real_answers(scene.forum, scene.training.since, conversations.horizon)
        replies = [one for one in outcomes if one.reply.depth]
        return [
            Case(
                self._as_it_was(one, conversations.shown_rate(one)),
                "answer" if outcomes[one] else "ignore",
                one.user,
                partial(self._control, one, replies),
            )
            for one in replies
            if start <= one.reply.time < end and one.reply.time + conversations.horizon <= scene.known_until
        ]

    def _as_it_was(self, notification: Notification, rate: float | None) -> Decision:
        history = self.scene.history(notification.user, notification.reply.time)
        return self.put(self.view(history, notification), notification, rate)

    def _control(self, case: Notification, replies: Sequence[Notification]) -> str:
        """Another reply of the same depth, to the same user if they got one. Never one from further down."""
        others = [
            other
            for other in replies
            if other != case
            and _depth_of(other) == _depth_of(case)
            and (other.reply.thread_id != case.reply.thread_id or (other.reply.depth or 0) <= (case.reply.depth or 0))
        ]
        own = [other for other in others if other.user == case.user]
        other = KeyedRandom.of("control", case.reply.id).pick(own or others or [case])
        return self.view(self.scene.history(case.user, case.reply.time), other).asking(ASK)
