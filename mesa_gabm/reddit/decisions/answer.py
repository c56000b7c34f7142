"""`answer`: whether a user answers a reply to them, or ignores it."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial

from mesa_gabm.reddit.decisions.kind import FEWEST_PROBES, RECENT, RedditDecision, drawn_for_probes, log_minutes
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.habits.conversations import Notification
from mesa_gabm.reddit.text.pages import View
from mesa_gabm.reddit.times import DAY, HOUR
from mesa_gabm.selection import Case, Decision, Probes, Rewording
from mesa_gabm.turns import KeyedRandom

_ASK = "The last comment is a reply to you. Do you answer it, or ignore it? Say one word: answer or ignore."
_REORDERED = "The last comment is a reply to you. Do you ignore it, or answer it? Say one word: ignore or answer."
_RELABELLED = "The last comment is a reply to you. Do you answer it (A), or ignore it (B)? Say A or B."
_COMMENTS_LOOKED_AT = 100
_FOR_POSTERS = (
    "log of minutes that it took",
    "log of minutes since own last item",
    "log of replies answered there",
    "log of replies left unanswered there",
    "log of own items",
    "share of answers in own items",
)
_DEPTHS = ("depth 1", "depth 2", "depth 3-4", "depth 5 or more")


def _depth_of(notification: Notification) -> str:
    """Rates already differ by depth, so each depth has its own offsets, or depth would count twice."""
    return _DEPTHS[bisect_right((2, 3, 5), notification.reply.depth or 0)]


class Answer(RedditDecision):
    name = "answer"
    options = ("answer", "ignore")
    rewordings = (
        Rewording("reordered", {_ASK: _REORDERED}),
        Rewording("relabelled", {_ASK: _RELABELLED}, {"answer": "A", "ignore": "B"}),
    )

    def view(self, history: Sequence[Item], notification: Notification) -> View:
        return self.scene.thread_pages.conversation(history, notification.user, notification.reply)

    def put(self, view: View, notification: Notification, rate: float | None) -> Decision:
        rates = None if rate is None else (rate, 1 - rate)
        return self.decision(
            partial(view.asking, _ASK),
            self.options,
            rates,
            _depth_of(notification),
            features=partial(self._features, notification),
            texts=partial(self.scene.texts, [notification.reply]),
        )

    def _features(self, notification: Notification) -> dict[str, float]:
        """As things stood when the reply was written. When a real person read it is known only if they answered."""
        forum, user, reply, at = self.scene.forum, notification.user, notification.reply, notification.reply.time
        post, parent = forum.items[reply.thread_id], forum.items[reply.parent_id or ""]
        comments = forum.comments(post.id, at)
        lately = comments[-_COMMENTS_LOOKED_AT:]
        got = {one.id for one in lately if forum.items[one.parent_id or ""].author == user != one.author}
        answered = len(got & {one.parent_id for one in lately if one.author == user})
        recent = forum.history(user, at, RECENT)
        away = at - (recent[-1] if recent else parent).time
        features: dict[str, float] = {
            "is under own post": post.author == user,
            "is to own post": parent.is_post,
            "is by the poster": reply.author is not None and reply.author == post.author,
            "is itself an answer": notification.in_dialogue,
            "log of depth": math.log(reply.depth or 1),
            "log of minutes that it took": log_minutes(at - parent.time),
            "log of the post's age in minutes": log_minutes(at - post.time),
            "log of comments in the thread": math.log1p(len(comments)),
            "is the first reply there": not got,
            "log of replies answered there": math.log1p(answered),
            "log of replies left unanswered there": math.log1p(len(got) - answered),
            "share of replies answered there": (answered + 0.5) / (len(got) + 1),
            "log of minutes since own last item": log_minutes(away),
            "log of earlier replies to the same item": math.log1p(sum(one.parent_id == parent.id for one in lately)),
            "log of own items there": math.log1p(sum(item.thread_id == post.id for item in recent)),
            "share of posts in own items": sum(item.is_post for item in recent) / (len(recent) + 1),
            "log of own items": math.log1p(len(recent)),
            "log of own items in the last day": math.log1p(sum(at - item.time < DAY for item in recent)),
            "share of answers in own items": (sum(map(forum.is_answer, recent)) + 0.5) / (len(recent) + 2),
            "log of the replier's items": math.log1p(min(RECENT, forum.item_count(reply.author, at))),
            "the community's pace in the next hours": self.scene.habits.activity.clock.pace(at, 3 * HOUR),
        }
        # Posters host their threads, and so weigh the same things otherwise.
        return features | {f"{name}, if to own post": features[name] * parent.is_post for name in _FOR_POSTERS}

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
        outcomes = list(conversations.outcomes)
        if end > scene.training.cutoff:
            outcomes += [
                (one, conversations.shown_rate(one), answer is not None)
                for one, answer in scene.later_answers.items()
                if one.reply.depth
                and scene.training.cutoff <= one.reply.time <= scene.known_until - conversations.horizon
            ]
        replies = [one for one, _, _ in outcomes]
        return [
            Case(self._as_it_was(one, rate), self.options[not answered], one.user, partial(self._control, one, replies))
            for one, rate, answered in self.within_reason(
                [row for row in outcomes if start <= row[0].reply.time < end], end
            )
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
        return self.view(self.scene.history(case.user, case.reply.time), other).asking(_ASK)
