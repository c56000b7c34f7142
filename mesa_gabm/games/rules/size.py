"""Refusing a run whose parameters are each within their limits, but that together is too large."""

from collections.abc import Mapping

from mesa_gabm.errors import InputError
from mesa_gabm.games.rules.game import Game
from mesa_gabm.games.rules.limits import MOST_PLAYS


def check_size(games: Mapping[str, Game], players: Mapping[str, int]) -> None:
    """`players` are those of all populations, by game."""
    rounds = {name: game.session[1] * game.expected_rounds for name, game in games.items()}
    plays = {name: players[name] * rounds[name] * (1 + game.most_side_decisions) for name, game in games.items()}
    if round(sum(plays.values())) > MOST_PLAYS:
        most = max(plays, key=plays.__getitem__)
        raise InputError(
            f"This run would make about {sum(plays.values()):,.0f} plays, and the limit is {MOST_PLAYS:,}. "
            f"In {most}, {players[most]:,} players would each play about {rounds[most]:,.0f} rounds. "
            "Lower agents, or the number or length of the matches."
        )
