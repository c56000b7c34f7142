"""What the players who read a game's features go by."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from mesa_gabm.games.humans import Setup
from mesa_gabm.games.humans.experiments import agrees
from mesa_gabm.games.players.rates import Targets
from mesa_gabm.games.rules import Game
from mesa_gabm.games.weights.stored import Weights, shipped_weights
from mesa_gabm.selection import Features
from mesa_gabm.selection.fitting import Finding


@dataclass(frozen=True)
class Basis:
    """A game's weights, and the designs at which its calibrated rates serve in their place."""

    setup: Setup
    given: Weights | None = None

    @cached_property
    def weights(self) -> Weights | None:
        return self.given or shipped_weights(self.setup.game)

    def weighted_rates(self, game: Game, kind: str) -> Targets | None:
        """The base rates that go with the weights, if these apply to that decision under those rules."""
        fitted = self.weights.kinds.get(kind) if self.weights else None
        if not (fitted and fitted.draws) or self.is_calibrated(game, kind):
            return None
        return Targets(game, {kind: fitted.rates} if fitted.rates else {})

    def is_calibrated(self, game: Game, kind: str) -> bool:
        """Whether the rates come from people who played by these very rules."""
        if self.given or (self.weights and not self.weights.own_rates) or kind not in self.setup.calibration:
            return False
        usual = game.model_construct().model_dump()
        return any(
            agrees(game, {name: value for name, value in (usual | design).items() if _matters(game, name)})
            for design in self.setup.calibration[kind].designs
        )

    def findings(self, kind: str) -> dict[Hashable, Finding]:
        if self.weights and kind in self.weights.kinds:
            return {(Features(),): self.weights.kinds[kind].finding(self.setup.game.labels(kind))}
        return {}


def _matters(game: Game, name: str) -> bool:
    replaced = (old for new, old in game.replaces.items() if getattr(game, new) is not None)
    return name not in (game.scale, *game.incidental, *replaced)
