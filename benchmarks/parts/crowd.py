"""Many users who act at once, as in the peers' examples."""

import time
from pathlib import Path
from typing import Any

from parts.timing import LLM

from mesa_gabm import RedditModel
from mesa_gabm.reddit.platform.events import Visit

OUTPUT_CAP = 64


class Scenario:
    """The most active users each act once a step, on the feed as it stood at the cutoff."""

    def __init__(self, data: Path, cutoff: str, users: int, steps: int, server: str | None = None) -> None:
        self.steps, self.server = steps, server
        engine = {"server": server, "engine": {"timeout": 7200}} if server else {"backend": "transformers"}
        self.model = RedditModel(data, llm=LLM, beta=1, cutoff=cutoff, max_tokens=OUTPUT_CAP, rng=0, **engine)
        self.users = self.model.training.actions["author"].value_counts().index[:users].tolist()
        # Loading and connecting are left out on every side.
        self.model.language.identity  # noqa: B018

    def for_peers(self) -> dict[str, Any]:
        """The very titles and histories that our prompts hold."""
        model, now = self.model, self.model.now
        scene = model.community.scene
        histories = [scene.pages._history(scene.history(user, now)) for user in self.users]
        titles = [post.title[:200] for post in model.feed_for("", now)]
        return {"llm": LLM, "server": self.server, "steps": self.steps, "titles": titles, "histories": histories}

    def run(self) -> dict[str, float]:
        model, start = self.model, time.perf_counter()
        agents = [model._redditor(user) for user in self.users]
        for _ in range(self.steps):
            model.steps += 1
            for agent in agents:
                agent.agenda.append(Visit(model.now, agent.name, post_rate=0.1))
            model.carry_out(model.take_turns(agents))
            model.carry_out(model.backlog.write_all())
        completed = sum(bool(item.text) for agent in agents for item in agent.outbox)
        return {"seconds": time.perf_counter() - start, "attempts": len(agents) * self.steps, "completed": completed}
