"""Neighbours on a small-world network make up their minds about a town's plan. All of it is synthetic."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np

from mesa_gabm import ActionSelector, Bayesian, Decision, GenerativeAgent, GenerativeModel, Probes, Situation, Turn

OPINIONS = ("support", "oppose", "undecided")
# In a real study these come from a panel survey: how people answer, given their last answer.
SURVEYED_PLAN = "a cycle lane"
RATES = {"support": (0.8, 0.05, 0.15), "oppose": (0.05, 0.8, 0.15), "undecided": (0.2, 0.2, 0.6)}


def question(plan: str, own: str, neighbours: list[str]) -> str:
    heard = Counter(neighbours)
    return (
        f"Your town plans {plan}. Last week your view was: {own}. Of your neighbours, {heard['support']} support it, "
        f"{heard['oppose']} oppose it and {heard['undecided']} are undecided.\n"
        "What is your view now? Answer with one word: support, oppose or undecided."
    )


@dataclass(frozen=True)
class Distracted(ActionSelector):
    """Thinks it over now and then, and otherwise answers at the rates."""

    attention: float = 0.5

    def probabilities(self, decision: Decision, situation: Situation) -> Turn[np.ndarray]:
        if situation.noise.at("attention").uniform() >= self.attention:
            return decision.target
        return (yield from Bayesian().probabilities(decision, situation))


class Resident(GenerativeAgent):
    model: "Town"

    def __init__(self, model: "Town", node: int) -> None:
        super().__init__(model, name=f"resident {node}")
        self.node = node

    def turn(self) -> Turn[str]:
        town = self.model
        own, heard = town.opinions[self.node], [town.opinions[other] for other in town.network[self.node]]
        return (yield from self.decide(Decision("view", question(town.plan, own, heard), OPINIONS, RATES[own], own)))


class Town(GenerativeModel):
    def __init__(self, residents: int = 30, plan: str = SURVEYED_PLAN, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.plan = plan
        self.network = nx.watts_strogatz_graph(residents, 4, 0.1, seed=self.seed)
        self.opinions = [self.noise.at(node, "first view").pick(OPINIONS) for node in self.network]
        self.residents = [Resident(self, node) for node in self.network]
        shares = {view: lambda town, view=view: town.opinions.count(view) / residents for view in OPINIONS}
        self.datacollector = self.make_datacollector(
            model_reporters=shares | {"agreement": lambda town: town.agreement}
        )

    def tick(self) -> Turn:
        # All answer on last week's views, in one batch.
        self.opinions = yield from self.take_turns(self.residents)
        self.datacollector.collect(self)

    @property
    def agreement(self) -> float:
        """The share of ties whose two ends have the same view."""
        return float(np.mean([self.opinions[one] == self.opinions[other] for one, other in self.network.edges]))

    def outcome_range(self, outcome: str) -> tuple[float, float]:
        return 0, 1

    def probe_contexts(self, name: str) -> Probes:
        """The plan that the rates were measured on, among random neighbours.

        Never `self.plan`: calibrating on a run's own plan would cancel whatever difference that plan makes.
        """

        def context(own: str, index: int) -> Decision:
            neighbours = np.random.default_rng(index).choice(OPINIONS, 4).tolist()
            return Decision(name, question(SURVEYED_PLAN, own, neighbours), OPINIONS)

        return Probes(context, count=24)


if __name__ == "__main__":
    town = Town(selector=Distracted(0.5), rng=1)
    for _ in range(5):
        town.step()
    print(town.datacollector.get_model_vars_dataframe())
