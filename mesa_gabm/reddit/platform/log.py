"""What the Reddit model gives Mesa's DataCollector."""

from collections.abc import Callable
from functools import partial
from typing import Any

import mesa

from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.times import as_datetime

ACTION_COLUMNS = ["step", "time", "agent", "action", "id", "parent_id", "thread_id", "depth", "occasion"]
_TOTALS = ("actions", "post_share", "answer_share", "mean_depth")


class ActionLog:
    """The rows of the `actions` table, and the running totals."""

    def __init__(self) -> None:
        self._posts = self._comments = self._answers = self._depths = 0

    def reporters(self) -> dict[str, dict[str, Callable[[Any], Any]]]:
        return {
            "model_reporters": {name: partial(self._total, name) for name in _TOTALS},
            "agent_reporters": {name: partial(_of_agent, name) for name in ("name", "posts", "comments", "answers")},
        }

    def add(self, item: Item, is_answer: bool, step: int, occasion: int | None) -> dict[str, Any]:
        """Count the action, and give its row."""
        self._posts += item.is_post
        self._comments += not item.is_post
        self._answers += is_answer
        self._depths += item.depth or 0
        row = [step, as_datetime(item.time), item.author, "post" if item.is_post else "comment"]
        row += [item.id, item.parent_id, item.thread_id, item.depth, occasion]
        return dict(zip(ACTION_COLUMNS, row, strict=True))

    def _total(self, name: str, model: mesa.Model) -> float | None:
        actions, comments = self._posts + self._comments, self._comments
        ratios = _ratio(self._posts, actions), _ratio(self._answers, comments), _ratio(self._depths, comments)
        return (actions, *ratios)[_TOTALS.index(name)]


def collect_without_agents(collector: mesa.DataCollector, model: mesa.Model) -> None:
    reporters, collector.agent_reporters = collector.agent_reporters, {}
    collector.collect(model)
    collector.agent_reporters = reporters


def _of_agent(name: str, agent: mesa.Agent) -> Any:
    return getattr(agent, name, None)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
