"""Mesa agents driven by language models, which act at human rates and still react to what they see."""

from mesa_gabm.backends import Backend, load_backend
from mesa_gabm.core import Call, GenerativeAgent, GenerativeModel, Intervention, ScaleRates
from mesa_gabm.errors import InputError
from mesa_gabm.games import ChangeGame, GameModel, read_humans
from mesa_gabm.games.report.later_humans import compare_run
from mesa_gabm.reddit import (
    InjectPost,
    Moderator,
    PinPost,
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
    "ActionSelector",
    "Autonomous",
    "Backend",
    "Bayesian",
    "Call",
    "ChangeGame",
    "CountedPrior",
    "Decision",
    "Domain",
    "GameModel",
    "GenerativeAgent",
    "GenerativeModel",
    "Informed",
    "InjectPost",
    "InputError",
    "Intervention",
    "Moderator",
    "PinPost",
    "Probes",
    "Puppeteered",
    "RedditModel",
    "RemoveThread",
    "RunFolder",
    "ScaleRates",
    "Score",
    "Scores",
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
