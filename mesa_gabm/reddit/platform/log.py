"""What the Reddit model gives Mesa's DataCollector."""

from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING

from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.presets.redditor import Redditor
from mesa_gabm.reddit.times import HOUR, TICK, as_datetime

if TYPE_CHECKING:
    from mesa_gabm.reddit.model import RedditModel

ACTION_COLUMNS = ["step", "time", "agent", "action", "id", "parent_id", "thread_id", "depth"]
_TOTALS = ("actions", "post_share", "answer_share", "mean_depth")
_AGENT_REPORTERS = ("name", "posts", "comments", "answers")


class ActionLog:
    """The `actions` table, running totals for the model, and each agent's outcomes."""

    def __init__(self, model: "RedditModel") -> None:
        self._model = model
        self._posts = self._comments = self._answers = self._depths = 0
        self.datacollector = model.make_datacollector(
            {"actions": ACTION_COLUMNS},
            model_reporters={name: partial(_total, name) for name in _TOTALS},
            agent_reporters={name: attrgetter(name) for name in _AGENT_REPORTERS},
        )

    def add(self, item: Item, agent: Redditor) -> None:
        is_answer = self._model.forum.is_answer(item)
        agent.posts += item.is_post
        agent.comments += not item.is_post
        agent.answers += is_answer
        self._posts += item.is_post
        self._comments += not item.is_post
        self._answers += is_answer
        self._depths += item.depth or 0
        row = [self._model.step_number, as_datetime(item.time), item.author, "post" if item.is_post else "comment"]
        row += [item.id, item.parent_id, item.thread_id, item.depth]
        self.datacollector.add_table_row("actions", dict(zip(ACTION_COLUMNS, row, strict=True)))

    def totals(self) -> dict[str, float | None]:
        actions, comments = self._posts + self._comments, self._comments
        ratios = _ratio(self._posts, actions), _ratio(self._answers, comments), _ratio(self._depths, comments)
        return dict(zip(_TOTALS, (actions, *ratios), strict=True))

    def collect(self) -> None:
        """The model every step. Agents, of whom there can be many, every hour and at the end."""
        collector, step = self.datacollector, self._model.step_number
        reporters, collector.agent_reporters = collector.agent_reporters, {}
        # Mesa 3.3's batch_run reads the agents of the last step but one.
        due = step % (HOUR // TICK) == 0 or step >= self._model.settings.ticks - 1
        ours = tuple(reporters) == _AGENT_REPORTERS
        if due and not ours:
            collector.agent_reporters = reporters
        collector.collect(self._model)
        collector.agent_reporters = reporters
        if due and ours:
            # The rows that Mesa would make. Its own way is slower, which shows in a large run.
            now = getattr(self._model, "time", step)
            collector._agent_records[now] = [
                (now, one.unique_id, one.name, one.posts, one.comments, one.answers) for one in self._model.agents
            ]


def _total(name: str, model: "RedditModel") -> float | None:
    return model.log.totals()[name]


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
