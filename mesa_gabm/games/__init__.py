"""Five games, with stylised players, language-model players, and real humans to compare with."""

from mesa_gabm.games.humans import read_humans
from mesa_gabm.games.interventions import ChangeGame
from mesa_gabm.games.model import GameModel
from mesa_gabm.games.rules import GAMES
from mesa_gabm.games.settings import GameSettings

__all__ = ["GAMES", "ChangeGame", "GameModel", "GameSettings", "read_humans"]
