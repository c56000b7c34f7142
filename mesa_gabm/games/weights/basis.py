"""What the players who read a game's features go by."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from mesa_gabm.games.humans import Setup
from mesa_gabm.games.humans.experiments import agrees
from mesa_gabm.games.humans.tables import side_rates
from mesa_gabm.games.players.rates import Targets
from mesa_gabm.games.rules import Game
from mesa_gabm.games.weights.fit import fit_weights
from mesa_gabm.games.weights.stored import Weights, shipped_weights
from mesa_gabm.selection import Features, Meaning
from mesa_gabm.selection.fitting import Finding


@dataclass
class Basis:
    """A game's weights, and the designs at which its calibrated rates serve in their place.

    Attributes:
        compared: Whether play is set against play under other rules. The weights then serve at every design, or
            the gap between the people behind them and those behind the rates would pass for an effect.
    """

    setup: Setup
    given: Weights | None = None
    compared: bool = False

    @cached_property
    def weights(self) -> Weights | None:
        """Those given, or else those of the user's people. Shipped ones would replace these people's rates."""
        game, teaching = self.setup.game, self.setup.teaching
        if self.given or not teaching:
            return self.given or shipped_weights(game)
        if type(game).features is Game.features or len(teaching.treatments) < 2:
            return None
        return fit_weights(self.setup.taught, teaching.source)

    @property
    def digest(self) -> str | None:
        """What a run records of its weights, so that a study's arms cannot come to rest on different people."""
        game = self.setup.game
        displaced = any(self.applies(game, kind) and self.is_calibrated(game, kind) for kind in game.all_kinds)
        return self.weights.digest + (" at every design" if displaced else "") if self.weights else None

    def has_weights(self, kind: str) -> bool:
        return bool(self.weights and kind in self.weights.kinds and self.weights.kinds[kind].draws)

    def applies(self, game: Game, kind: str) -> bool:
        return self.has_weights(kind) and (self.compared or not self.is_calibrated(game, kind))

    def weighted_rates(self, game: Game, kind: str) -> Targets | None:
        """The base rates that go with the weights, if these apply to that decision under those rules."""
        if not (self.weights and self.applies(game, kind)):
            return None
        rates = {name: one.rates for name, one in (self.setup.calibration | self.weights.kinds).items()}
        return Targets(game, side_rates(game) | {name: own for name, own in rates.items() if own})

    def is_calibrated(self, game: Game, kind: str) -> bool:
        """Whether the rates come from people who played by these very rules, and from no others."""
        if self.given or (self.weights and not self.weights.own_rates) or kind not in self.setup.calibration:
            return False
        designs = self.setup.calibration[kind].designs
        # The weights take a lone match for a typical one, and a shipped table of many would take it for their first.
        if not self.setup.teaching and game.session[1] == 1 < game.with_design(designs[0]).session[1]:
            return False
        # What the user's file does not state is as in the run, and what a shipped table does not is the default.
        unstated = (self.setup.game if self.setup.teaching else game.model_construct()).model_dump()
        return all(
            agrees(game, {name: value for name, value in (unstated | design).items() if _matters(game, name)})
            for design in designs
        )

    def findings(self, kind: str) -> dict[Hashable, Finding]:
        """What is known of the default signals that ask no language model."""
        features = Finding(Features(), "absent", note="The game has no weights for it, so no rule moves the rates.")
        if self.weights and kind in self.weights.kinds:
            features = self.weights.kinds[kind].finding(self.setup.game.labels(kind))
        meaning = Finding(Meaning(), "absent", note="Players write no texts.")
        return {(Features(),): features, (Features(), Meaning()): meaning}


def _matters(game: Game, name: str) -> bool:
    return name not in (game.scale, *game.incidental, *game.replaced)
