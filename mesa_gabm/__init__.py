"""Mesa agents driven by language models, which act at human rates and still react to what they see."""

from mesa_gabm.backends import Backend, load_backend
from mesa_gabm.core import GenerativeAgent, GenerativeModel
from mesa_gabm.errors import InputError
from mesa_gabm.games import GameModel, read_humans
from mesa_gabm.reddit import RedditModel, read_trace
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
from mesa_gabm.studies import RunFolder, calibrate, compare_run, load_run
from mesa_gabm.turns import Score, Scores, Text, Turn, Write, ask

__all__ = [
    "ActionSelector",
    "Autonomous",
    "Backend",
    "Bayesian",
    "CountedPrior",
    "Decision",
    "GameModel",
    "GenerativeAgent",
    "GenerativeModel",
    "Informed",
    "InputError",
    "Probes",
    "Puppeteered",
    "RedditModel",
    "RunFolder",
    "Score",
    "Scores",
    "Situation",
    "SolvedOffsets",
    "Text",
    "Turn",
    "Write",
    "ask",
    "calibrate",
    "compare_run",
    "load_backend",
    "load_run",
    "read_humans",
    "read_trace",
]
