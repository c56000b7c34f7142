"""A short run of the null model, whose decisions anchor the signals in all runs on one past."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any

from mesa_gabm.reddit.data import Trace
from mesa_gabm.reddit.platform.votes import Voting
from mesa_gabm.reddit.training import Training
from mesa_gabm.selection import Decision
from mesa_gabm.selection.fitting import Finding

_SEED, _HOURS, _ACTIONS = 2**40, 14 * 24, 3000


@lru_cache(maxsize=2)
def findings_of(
    training: Training, feed_length: int, has_text: bool, voting: Voting
) -> dict[str, dict[Hashable, Finding]]:
    """Where all runs on one past keep their fit, by decision."""
    return {}


@lru_cache(maxsize=1)
def pilot_decisions(
    make_model: Callable[..., Any], trace: Trace, training: Training, feed_length: int, voting: Voting
) -> dict[str, list[Decision]]:
    past = {"since": training.since, "cutoff": training.cutoff, "keep_usernames": trace.keep_usernames}
    model = make_model(
        trace, "puppeteered", None, rng=_SEED, hours=_HOURS, feed_length=feed_length, **past, **voting.model_dump()
    )
    model.datacollector.agent_reporters.clear()
    met: dict[str, list[Decision]] = {}

    def note(decision: Decision) -> Decision:
        met.setdefault(decision.name, []).append(decision)
        return decision

    model.timeline.adjustments.append(note)
    model.community.propose_returns(training.cutoff)
    while model.running and len(model.simulated) < _ACTIONS:
        model.step()
    return met
