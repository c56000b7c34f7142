"""Requests, generators driven in waves, and keyed randomness."""

from mesa_gabm.turns.randomness import KeyedRandom
from mesa_gabm.turns.requests import Answer, Request, Score, Scores, Text, Usage, Write
from mesa_gabm.turns.waves import Turn, ask, drive, metered, together

__all__ = [
    "Answer",
    "KeyedRandom",
    "Request",
    "Score",
    "Scores",
    "Text",
    "Turn",
    "Usage",
    "Write",
    "ask",
    "drive",
    "metered",
    "together",
]
