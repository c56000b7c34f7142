"""How a move is put to a selector, in a run and when real people's choices are predicted."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial

from mesa_gabm.games.players.rates import Targets
from mesa_gabm.games.players.wording import Wording
from mesa_gabm.games.rules import Game, Move
from mesa_gabm.selection import Decision
from mesa_gabm.selection.learning import Recurring

_MOST_KEPT = 20_000
_PLAIN = Wording()


def decision_name(game: Game, kind: str) -> str:
    return f"{game.name} {kind}"


def _prompt(game: Game, move: Move, memory: int, wording: Wording, persona: str) -> str:
    return wording.prompt(persona, game, game.prompt(move, memory))


@dataclass
class _Weighted:
    """One kind of decision under one design. It holds the game, so that no other can get its `id`."""

    game: Game
    targets: Targets | None
    features: dict[Hashable, Recurring] = field(default_factory=dict)

    def features_of(self, move: Move) -> Recurring:
        if (key := self.game.feature_key(move)) not in self.features:
            if len(self.features) == _MOST_KEPT:
                self.features.clear()
            # With no number at all, the decision would lose its offsets too.
            self.features[key] = Recurring(self.game.features(move) or {"nothing": 0})
        return self.features[key]


@dataclass(frozen=True)
class Decisions:
    """One game's decisions.

    Attributes:
        memory: The rounds of history in a prompt. With None nobody reads, and there is no prompt.
        weighted_rates: For players who read features, gives the base rates of a kind of decision that has weights.
    """

    targets: Targets
    memory: int | None
    weighted_rates: Callable[[Game, str], Targets | None] | None = None
    _weighted: dict[tuple[int, str], _Weighted] = field(default_factory=dict)

    def of(self, game: Game, move: Move, rank: float | None, wording: Wording = _PLAIN, persona: str = "") -> Decision:
        """The decision of a player of that rank, or with None of somebody drawn from all in that state."""
        weighted = self._under(game, move.kind)
        targets = weighted.targets or self.targets
        return Decision(
            decision_name(game, move.kind),
            "" if self.memory is None else partial(_prompt, game, move, self.memory, wording, persona),
            game.labels(move.kind),
            None if move.kind in targets.lacking else targets.rates(move, rank, game).tolist(),
            game.state(move),
            features=weighted.features_of(move) if weighted.targets else None,
        )

    def _under(self, game: Game, kind: str) -> _Weighted:
        known = self._weighted.get(key := (id(game), kind))
        if known is None or known.game is not game:
            known = self._weighted[key] = _Weighted(game, self.weighted_rates and self.weighted_rates(game, kind))
        return known
