"""The games, a file each."""

from mesa_gabm.games.rules.bargaining import Bargaining
from mesa_gabm.games.rules.beauty_contest import BeautyContest
from mesa_gabm.games.rules.game import Game, Match, Move, Play, Seat, State
from mesa_gabm.games.rules.prisoners_dilemma import PrisonersDilemma
from mesa_gabm.games.rules.public_goods import PublicGoods
from mesa_gabm.games.rules.ultimatum import Ultimatum

GAMES: dict[str, type[Game]] = {
    game.name: game for game in (PrisonersDilemma, Ultimatum, PublicGoods, BeautyContest, Bargaining)
}

__all__ = [
    "GAMES",
    "Bargaining",
    "BeautyContest",
    "Game",
    "Match",
    "Move",
    "Play",
    "PrisonersDilemma",
    "PublicGoods",
    "Seat",
    "State",
    "Ultimatum",
]
