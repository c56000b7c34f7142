"""Probe contexts for the games: situations from puppeteered play, at the design of the human experiment."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

from mesa_gabm.errors import InputError
from mesa_gabm.games.players.decisions import decision_name
from mesa_gabm.games.players.puppets import puppet_play
from mesa_gabm.games.players.rates import Targets
from mesa_gabm.games.rules import Game, Move, State
from mesa_gabm.selection import Decision, Probes
from mesa_gabm.turns import KeyedRandom

_PILOT_MOVES = 4000
# A pilot plays whole sessions, which a large design would make far longer than the run itself.
_LONGEST_PILOT = 200_000
# A game may reach a decision seldom or never, so only this many pilots may pass without it.
_MOST_BARREN = 1000
_CONTEXTS = 128


def _pilot(game: Game, kind: str, targets: Targets, moves: int) -> list[tuple[Game, Move]]:
    met: list[tuple[Game, Move]] = []
    barren = 0
    while len(met) < moves and barren < _MOST_BARREN:
        noise = KeyedRandom.of("pilot", len(met) + barren)
        _, made = puppet_play(game, targets, 4 * game.session[0], noise, _LONGEST_PILOT)
        more = [(game, move) for move in made if move.kind == kind]
        met += more
        barren += not more
    if not met:
        raise InputError(f"At {game.name}'s rates nobody comes to decide on {kind!r}, so it cannot be calibrated.")
    return met


def game_probes(
    game: Game, kind: str, designs: Sequence[Game], targets_at: Callable[[Game], Targets], memory: int
) -> Probes:
    """Offsets are solved at the experiment's `designs`, so the model's response to another one can show."""

    @cache
    def by_state(own_design: bool) -> dict[State, list[tuple[Game, Move]]]:
        games = [game] if own_design else designs
        met = [
            pair for design in games for pair in _pilot(design, kind, targets_at(design), _PILOT_MOVES // len(games))
        ]
        found = defaultdict(list)
        for index in KeyedRandom.of("probes").generator().permutation(len(met)):
            design, move = met[index]
            state = design.state(move)
            for length in range(len(state) + 1):
                found[state[:length]].append((design, move))
        return found

    def context(state: State, index: int) -> Decision:
        # A state that the experiment's design never reaches comes from the run's, or else from a broader one.
        options = (by_state(own).get(state[:length]) for length in range(len(state), -1, -1) for own in (False, True))
        contexts = next(filter(None, options))
        design, move = contexts[index % len(contexts)]
        return Decision(decision_name(game, kind), design.prompt(move, memory), game.labels(kind))

    return Probes(context, _CONTEXTS)
