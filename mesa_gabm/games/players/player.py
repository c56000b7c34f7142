"""The players."""

from mesa_gabm.core import GenerativeAgent, GenerativeModel
from mesa_gabm.games.players.decisions import Decisions, decision_name
from mesa_gabm.games.players.populations import Population
from mesa_gabm.games.rules import Game, Move
from mesa_gabm.selection import Decision
from mesa_gabm.turns import Turn


class Player(GenerativeAgent):
    """A stylised player, who has a `mind`, or one with a selector and the rates of people of their `rank`."""

    def __init__(
        self, model: GenerativeModel, game: Game, decisions: Decisions, population: Population, number: int
    ) -> None:
        super().__init__(model, f"{game.name} {population.name} {number}", population.selector)
        self.game, self.population, self._decisions = game, population.name, decisions
        self._wording, self.persona = population.wording, population.wording.persona(number)
        traits = model.noise.at(self.name, "traits")
        self.rank = traits.at("rank").uniform()
        self.mind = population.minds(traits) if population.minds else None
        if self.mind:
            self.mind.belief = game.prior_belief(self.mind)

    def introduce(self) -> str:
        return self.persona

    def act(self, move: Move) -> Turn[int]:
        game, labels = self.game, self.game.labels(move.kind)
        if self.mind:
            decision = Decision(decision_name(game, move.kind), "", labels, game.stylised(move, self.mind).tolist())
        else:
            decision = self._decisions.of(game, move, self.rank, self._wording, self.persona)
        return labels.index((yield from self.decide(decision)))
