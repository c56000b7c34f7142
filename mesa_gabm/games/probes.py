"""Probe contexts for the games: situations from puppeteered play, at the design of the human experiment."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache

from mesa_gabm.games.humans import Experiment, shipped_experiments
from mesa_gabm.games.puppets import puppet_play
from mesa_gabm.games.rules import Game, Move, State
from mesa_gabm.selection import Decision, Probes
from mesa_gabm.turns import KeyedRandom

_PILOT_MOVES = 4000
# A pilot plays whole sessions, which a large design would make far longer than the run itself.
_LONGEST_PILOT = 200_000
_CONTEXTS = 128


def decision_name(game: Game, kind: str) -> str:
    return f"{game.name} {kind}"


def _pilot(game: Game, kind: str, experiments: Mapping[str, Experiment], moves: int) -> list[tuple[Game, Move]]:
    # A design may need a decision that the run does not, such as thresholds.
    needed = {other: experiments.get(other) or shipped_experiments(game, other)[-1] for other in game.kinds}
    met: list[tuple[Game, Move]] = []
    while len(met) < moves:
        _, more = puppet_play(game, needed, 4 * game.session[0], KeyedRandom.of("pilot", len(met)), _LONGEST_PILOT)
        met += [(game, move) for move in more if move.kind == kind]
    return met


def game_probes(game: Game, kind: str, experiments: Mapping[str, Experiment], memory: int) -> Probes:
    """Offsets are solved at the experiment's design, so the model's response to another one can show.

    Amounts alone are on the run's scale, since offsets for the answer 50 say nothing about the answer 5.
    """
    designs = [game.with_design(design | _scale_of(game)) for design in experiments[kind].designs]
    designs = [design for design in designs if kind in design.kinds] or [game]

    @cache
    def by_state(own_design: bool) -> dict[State, list[tuple[Game, Move]]]:
        games = [game] if own_design else designs
        met = [pair for design in games for pair in _pilot(design, kind, experiments, _PILOT_MOVES // len(games))]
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


def _scale_of(game: Game) -> dict[str, int]:
    return {} if game.scale is None else {game.scale: getattr(game, game.scale)}
