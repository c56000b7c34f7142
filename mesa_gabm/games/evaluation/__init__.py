"""Measuring play: the paper's analysis, and scores against real people."""

from mesa_gabm.games.evaluation.humans import against_humans
from mesa_gabm.games.evaluation.paper import paper_analysis
from mesa_gabm.games.evaluation.prediction import log_loss

__all__ = ["against_humans", "log_loss", "paper_analysis"]
