"""The players."""

from typing import TYPE_CHECKING

from mesa_gabm.core import GenerativeAgent
from mesa_gabm.games.probes import decision_name
from mesa_gabm.games.rules import Game, Move
from mesa_gabm.games.rules.mind import MINDS, Mind
from mesa_gabm.selection import Decision, Puppeteered
from mesa_gabm.turns import Turn

if TYPE_CHECKING:
    from mesa_gabm.games.model import GameModel


class Player(GenerativeAgent):
    """A stylised player, who has a `mind`, or one with a selector and the rates of people of their `rank`."""

    model: "GameModel"

    def __init__(self, model: "GameModel", game: Game, population: str, number: int) -> None:
        super().__init__(model, f"{game.name} {population} {number}", model.selectors.get(population, Puppeteered()))
        self.game, self.population = game, population
        traits = model.noise.at(self.name, "traits")
        self.rank = traits.at("rank").uniform()
        self.mind: Mind | None = MINDS[population](traits) if population in MINDS else None
        if self.mind:
            self.mind.belief = game.prior_belief(self.mind)

    def act(self, move: Move) -> Turn[int]:
        game, labels = self.game, self.game.labels(move.kind)
        if self.mind:
            decision = Decision(decision_name(game, move.kind), "", labels, game.stylised(move, self.mind).tolist())
        else:
            decision = self.model.decision(game, move, self.rank)
        return labels.index((yield from self.decide(decision)))
