"""Many users who act at once, as in the peers' examples."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from parts.timing import LLM

from mesa_gabm import RedditModel
from mesa_gabm.reddit.platform.events import Visit
from mesa_gabm.turns import together

OUTPUT_CAP = 64


def timed(work: Callable[[], object]) -> dict[str, float]:
    start, used = time.perf_counter(), time.process_time()
    work()
    return {"seconds": time.perf_counter() - start, "processor seconds": time.process_time() - used}


class Scenario:
    """The most active users each act once a step, from the feed at the cutoff on."""

    def __init__(self, data: Path, cutoff: str, users: int, steps: int, server: str | None = None, **own: Any) -> None:
        self.steps = steps
        engine = {"server": server, "engine": {"timeout": 7200}} if server else {"backend": "transformers"}
        self._settings = {"llm": LLM, "max_tokens": OUTPUT_CAP, "server": server} | engine | own
        self.model = RedditModel(data, cutoff=cutoff, rng=0, **self._settings)
        self.users = self.model.training.actions["author"].value_counts().index[:users].tolist()
        # Loading and connecting are left out on every side.
        self.model.language.identity  # noqa: B018

    def for_peers(self) -> dict[str, Any]:
        """The very titles and histories that our prompts hold at the cutoff."""
        model, now = self.model, self.model.training.cutoff
        scene = model.community.scene
        histories = [scene.pages._history(scene.history(user, now)) for user in self.users]
        titles = [post.title[:200] for post in model.feed_for("", now)]
        given = {name: self._settings[name] for name in ("llm", "server")}
        return given | {"steps": self.steps, "titles": titles, "histories": histories}

    def set_up(self) -> dict[str, float]:
        """Weigh the signals of every decision, which a run otherwise does when each first comes up."""
        model = self.model
        fits = (model.selector.response(name, model.learning) for name in model.options_by_decision())
        return timed(lambda: model.carry_out(together(fits)))

    def run(self) -> dict[str, float]:
        spent = timed(self._act)
        completed = sum(bool(item.text) for item in self.model.simulated)
        return spent | {"attempts": len(self.users) * self.steps, "completed": completed}

    def _act(self) -> None:
        model = self.model
        agents = [model._redditor(user) for user in self.users]
        for _ in range(self.steps):
            model.steps += 1
            model.now += 1
            for agent in agents:
                agent.agenda.append(Visit(model.now, agent.name, post_rate=0.1))
            model.carry_out(model._let_act(agents))
