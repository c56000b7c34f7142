"""Mesa agents driven by language models, which act at human rates and still react to what they see."""

from mesa_gabm.backends import Backend, load_backend
from mesa_gabm.core import Call, GenerativeAgent, GenerativeModel, Intervention, ScaleRates
from mesa_gabm.errors import InputError
from mesa_gabm.games import ChangeGame, Game, GameModel, Match, Move, Play, SimultaneousGame, read_humans
from mesa_gabm.games.report.later_humans import compare_run
from mesa_gabm.reddit import (
    Account,
    InjectPost,
    Item,
    Moderator,
    PinPost,
    RedditDecision,
    RedditModel,
    RemoveThread,
    SuspendUsers,
    SwitchFeed,
    read_trace,
)
from mesa_gabm.reddit.report.calibration.testing import calibrate
from mesa_gabm.runs import Domain, RunFolder
from mesa_gabm.selection import (
    ActionSelector,
    Autonomous,
    Bayesian,
    Case,
    CountedPrior,
    Decision,
    Informed,
    Probes,
    Puppeteered,
    Situation,
    SolvedOffsets,
)
from mesa_gabm.studies import estimate_tokens, load_run, load_study, run_study
from mesa_gabm.turns import Score, Scores, Text, Turn, Write, ask

__all__ = [
    "Account",
    "ActionSelector",
    "Autonomous",
    "Backend",
    "Bayesian",
    "Call",
    "Case",
    "ChangeGame",
    "CountedPrior",
    "Decision",
    "Domain",
    "Game",
    "GameModel",
    "GenerativeAgent",
    "GenerativeModel",
    "Informed",
    "InjectPost",
    "InputError",
    "Intervention",
    "Item",
    "Match",
    "Moderator",
    "Move",
    "PinPost",
    "Play",
    "Probes",
    "Puppeteered",
    "RedditDecision",
    "RedditModel",
    "RemoveThread",
    "RunFolder",
    "ScaleRates",
    "Score",
    "Scores",
    "SimultaneousGame",
    "Situation",
    "SolvedOffsets",
    "SuspendUsers",
    "SwitchFeed",
    "Text",
    "Turn",
    "Write",
    "ask",
    "calibrate",
    "compare_run",
    "estimate_tokens",
    "load_backend",
    "load_run",
    "load_study",
    "read_humans",
    "read_trace",
    "run_study",
]
