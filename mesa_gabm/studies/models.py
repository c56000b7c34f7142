"""The models that come with the package. No other file of the studies names one."""

from mesa_gabm.core import GenerativeModel
from mesa_gabm.games import GameModel
from mesa_gabm.reddit import RedditModel
from mesa_gabm.reddit.report.calibration.domain import CalibrationDomain
from mesa_gabm.runs import domain_of

MODELS: dict[str, type[GenerativeModel]] = {"reddit": RedditModel, "games": GameModel}
DOMAINS = (*map(domain_of, MODELS.values()), CalibrationDomain())
# Parameters that a study's file may give as a path, or as FILE.py:NAME.
PATHS = {"data", "calibrate_on", "humans", "personas"}
CODE = {"model", "game", "selector", "players", "feed", "accounts", "decisions", "function", "matches", "share_like"}
# Parameters that say who decides, and not what is put to them.
DECIDERS = {"llm", "writer", "backend", "engine", "server", "selector", "players"}
