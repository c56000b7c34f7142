"""The numbers that a study compares, and those of them that the model keeps from responding to content."""

import math
from collections.abc import Sequence

from mesa_gabm.reddit.decisions.visit import REMOVAL
from mesa_gabm.reddit.evaluation.accounts import ACCOUNT_OUTCOMES
from mesa_gabm.reddit.evaluation.comparison import Comparison
from mesa_gabm.reddit.evaluation.metrics import DISTANCES, MEASURES, per_user_errors
from mesa_gabm.reddit.evaluation.scores import SCORE_MEASURES, SCORE_OUTCOMES
from mesa_gabm.selection.fitting import Finding

_OUTCOMES = {*MEASURES, *(f"{name}_distance" for name in DISTANCES), "posts", "visits", "removed_items"}
_OUTCOMES |= {"post_rate_mae", "post_rate_js_divergence", *ACCOUNT_OUTCOMES}
_SHARES = ("_share", "_retention", "reciprocity", "_gini", "_text", "_mae", "_divergence", "profile_distance")
_SCHEDULED = "When users visit and who arrives follow a schedule that no content changes."
_DRAWN = "Lengths are drawn from real ones, so content changes only their mix."
_UNWEIGHED = "No signal is in use for the decision visit, so users come and go on a schedule that no content changes."
_NO_REMOVALS = (
    "No real case shows how people take the removal of their own item, and no weight is assumed for it, so that "
    "part of the effect is left out."
)
_OF_RETURNS = ["visits", "newcomer_retention", "replied_newcomer_retention", "unreplied_newcomer_retention"]
_OF_PRESENCE = ["newcomer_share", "weekly_retention", "hourly_profile_distance"]
_BY_DEFAULT = dict.fromkeys(["comment_words", "post_words"], _DRAWN)
_ON_SCHEDULE = {
    **dict.fromkeys(_OF_RETURNS, _UNWEIGHED),
    "users": _UNWEIGHED + " Only users who come just to answer can differ.",
    **dict.fromkeys(_OF_PRESENCE, _UNWEIGHED + " Only answers can move it."),
}
_IN_THE_PAPER = dict.fromkeys([*_OF_RETURNS, *_OF_PRESENCE, "actions", "users", "activity_gini"], _SCHEDULED)
_OF_THE_ACTION = {"posts", "post_share", "fano_factor", "post_rate_mae", "post_rate_js_divergence"}
_OF_THE_TEXT = {"repeated_text", "copied_text", "removed_items"}


def outcomes_of(comparison: Comparison, visits: int, removed: int) -> dict[str, float | None]:
    """The measures of the whole run and, where there is real data, the distances from it."""
    outcomes = {name: measure(comparison.whole_run) for name, measure in MEASURES.items()}
    outcomes |= {"posts": len(comparison.whole_run.posts), "visits": visits, "removed_items": removed}
    if real := comparison.real:
        errors = per_user_errors(comparison.thinned, real)
        outcomes |= {f"{name}_distance": distance(comparison.simulated, real) for name, distance in DISTANCES.items()}
        outcomes |= {"post_rate_mae": errors["post_rate_mae"], "post_rate_js_divergence": errors["js_divergence"]}
    return outcomes


def range_of(outcome: str) -> tuple[float, float] | None:
    if outcome in SCORE_MEASURES:
        return -math.inf, math.inf
    return (0, 1 if outcome.endswith(_SHARES) else math.inf) if outcome in _OUTCOMES else None


def omissions(any_removed: bool, of_visits: Sequence[Finding]) -> list[str]:
    return [_NO_REMOVALS] * (any_removed and not any(REMOVAL in one.weights for one in of_visits))


def cannot_respond(outcome: str, paper: bool, deaf: bool, writes: bool, of_visits: Sequence[Finding]) -> str | None:
    """`of_visits` has the signals in use for the decision `visit`."""
    if reason := (_IN_THE_PAPER if paper else _BY_DEFAULT if of_visits else _BY_DEFAULT | _ON_SCHEDULE).get(outcome):
        return reason
    if outcome in _OF_RETURNS and not any(one.signal.reads_words for one in of_visits):
        return "No signal in use for the decision visit reads words: getting a reply can move it, but not its words."
    # Where agents write, scores go by traits of their texts.
    if not deaf or (writes and outcome in SCORE_OUTCOMES):
        return None
    if outcome in _OF_THE_ACTION and (paper or outcome in ("posts", "fano_factor")):
        return "No signal in use reads words, so no words can move who posts."
    # Even such agents write about what they read, and in the paper's set-up they pick threads by it.
    if writes and (paper or outcome in _OF_THE_TEXT):
        return None
    return "No signal in use reads words: what is on offer can move it, and no words can."
