"""Games, with stylised players, language-model players, and real humans to compare with."""

from mesa_gabm.games.humans import read_humans
from mesa_gabm.games.interventions import ChangeGame
from mesa_gabm.games.model import GameModel
from mesa_gabm.games.rules import GAMES, Game, Match, Move, Play, SimultaneousGame
from mesa_gabm.games.settings import GameSettings
from mesa_gabm.games.weights import Weights, fit_weights

__all__ = [
    "GAMES",
    "ChangeGame",
    "Game",
    "GameModel",
    "GameSettings",
    "Match",
    "Move",
    "Play",
    "SimultaneousGame",
    "Weights",
    "fit_weights",
    "read_humans",
]
