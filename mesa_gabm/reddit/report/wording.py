"""Reddit's measures and interventions in plain words."""

from collections.abc import Iterable, Iterator

from mesa_gabm.reporting.blocks import Json
from mesa_gabm.reporting.finding import Measure, counted, listed
from mesa_gabm.runs.treatments import action_of, quoted, time_of

_SHARE, _GINI = "share from 0 to 1", "0 is even, 1 most uneven"
_SCORED = {"posts": "posts", "depth_1": "replies to a post", "depth_2": "replies to those", "deeper": "deeper comments"}
_RETURN = "who come back 3 to 16 days later"
MEASURES = {
    "actions": Measure("count", "Posts and comments"),
    "posts": Measure("count", "New posts"),
    "users": Measure("count", "People who posted or commented"),
    "visits": Measure("count", "Visits to the forum"),
    "removed_items": Measure("count", "Posts and comments that were removed"),
    "post_share": Measure(_SHARE, "Posts among all that was written"),
    "answer_share": Measure(_SHARE, "Comments that answer a reply to their author"),
    "newcomer_share": Measure(_SHARE, "Posts and comments written in their author's first 24 hours"),
    "weekly_retention": Measure(_SHARE, "One week's users who write in the next"),
    "newcomer_retention": Measure(_SHARE, f"Newcomers {_RETURN}"),
    "replied_newcomer_retention": Measure(_SHARE, f"Newcomers with a reply {_RETURN}"),
    "unreplied_newcomer_retention": Measure(_SHARE, f"Newcomers without a reply {_RETURN}"),
    "fano_factor": Measure("1 is as by chance", "How much posts come in bursts"),
    "mean_depth": Measure("levels", "How deep a comment lies, where a reply to the post is 1"),
    "deep_share": Measure(_SHARE, "Comments at depth 4 or more"),
    "thread_size": Measure("comments", "The mean size of a thread that got any comment"),
    "older_thread_share": Measure(_SHARE, "Comments under a post that was not among the 25 newest"),
    "busiest_threads_share": Measure(_SHARE, "Comments in the busiest twentieth of threads"),
    "thread_gini": Measure(_GINI, "How unevenly comments are spread over threads"),
    "daily_spread": Measure("share of the mean", "How much activity differs from day to day"),
    "reply_delay_minutes": Measure("minutes", "The median wait from an item to a reply"),
    "reciprocity": Measure(_SHARE, "Pairs of users in which a reply was returned"),
    "activity_gini": Measure(_GINI, "How unevenly writing is spread over users"),
    "comment_words": Measure("words", "The median length of a comment"),
    "post_words": Measure("words", "The median length of a post"),
    "repeated_text": Measure(_SHARE, "A text's phrases that came up earlier in it"),
    "copied_text": Measure(_SHARE, "A text's phrases that its author had just read"),
    "depth_distribution_distance": Measure("levels", "How far depths are from the real ones"),
    "hourly_profile_distance": Measure(_SHARE, "Activity that falls at another hour than the real"),
    **{
        f"log_score_{name}": Measure("1 is a score of 9", f"The mean log score of {of}") for name, of in _SCORED.items()
    },
    **{
        f"scores_{name}_distance": Measure("log scores", f"How far the scores of {of} are from the real ones")
        for name, of in _SCORED.items()
    },
}
_DECISIONS = {
    "visit": "whether to come to the forum",
    "action": "whether to post or to comment",
    "reach": "whether to go to an older thread than the feed shows",
    "thread": "which thread of the feed to comment in",
    "older_thread": "which older thread to comment in",
    "target": "which post or comment of a thread to reply to",
    "answer": "whether to answer a reply",
}


def explain_decisions(names: Iterable[str]) -> Iterator[str]:
    if known := [f"“{name}” is {_DECISIONS[name]}" for name in names if name in _DECISIONS]:
        yield f"Of the decisions, {listed(known)}."


def treatment(intervention: Json) -> str:
    lasting = f" (for {hours:g} hour{'s' * (hours != 1)})" if (hours := intervention.get("hours")) else ""
    return time_of(intervention, "hour") + _action(intervention) + lasting


def _action(intervention: Json) -> str:
    match intervention:
        case {"kind": "inject-post", "title": title, "pinned": pinned}:
            return f"a post titled {quoted(title)} is added" + " and pinned" * pinned
        case {"kind": "pin-post", "post": post}:
            return f"the post “{post}” is pinned"
        case {"kind": "remove-thread", "post": post}:
            return f"the thread of “{post}” is removed"
        case {"kind": "suspend-users", "users": users, "most_active": most}:
            who = [counted(len(users), "named user")] * bool(users) + [f"the {most:,} most active"] * bool(most)
            return f"a suspension silences {listed(who)}"
        case {"kind": "switch-feed", "feed": feed}:
            return f"the feed is switched to {feed}"
        case {"kind": "moderator", "share": share, "delay_minutes": delay}:
            how_many = "the" if share is None else f"a random {100 * share:g}% of the"
            late = f", {delay:g} minutes after they appear" * bool(delay)
            return f"a moderator removes {how_many} new items{''.join(_conditions(intervention))}{late}"
        case {"kind": "add-accounts", "count": count, "per_day": often, "persona": persona, "texts": texts}:
            voice = f"as {quoted(persona)}" if persona else f"texts such as {quoted(texts[0])}"
            return f"the forum gains {counted(count, 'account')}, each writing {voice} about {often:g} times a day"
    return action_of(intervention)


def _conditions(moderator: Json) -> Iterator[str]:
    tests = [f"match {quoted(moderator['pattern'])}"] if moderator["pattern"] else []
    if tests := tests + [f"the function {moderator['matches']} picks"] * bool(moderator["matches"]):
        yield f" that {listed(tests)}"
    if like := moderator.get("share_like"):
        yield f" at random, as often as the function {like} would"
