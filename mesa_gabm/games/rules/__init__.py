"""The games, a file each."""

from mesa_gabm.games.rules.bargaining import Bargaining
from mesa_gabm.games.rules.beauty_contest import BeautyContest
from mesa_gabm.games.rules.catalogue import GAMES, PAPER_GAMES, AnyGame, ChosenGame
from mesa_gabm.games.rules.game import Game
from mesa_gabm.games.rules.matrix import Matrix
from mesa_gabm.games.rules.moves import Match, Move, Play, Seat, State
from mesa_gabm.games.rules.prisoners_dilemma import PrisonersDilemma
from mesa_gabm.games.rules.public_goods import PublicGoods
from mesa_gabm.games.rules.simultaneous import SimultaneousGame
from mesa_gabm.games.rules.ultimatum import Ultimatum

__all__ = [
    "GAMES",
    "PAPER_GAMES",
    "AnyGame",
    "Bargaining",
    "BeautyContest",
    "ChosenGame",
    "Game",
    "Match",
    "Matrix",
    "Move",
    "Play",
    "PrisonersDilemma",
    "PublicGoods",
    "Seat",
    "SimultaneousGame",
    "State",
    "Ultimatum",
]
