"""Measuring play: the paper's analysis, and scores against real people."""

from mesa_gabm.games.evaluation.humans import against_humans, caveats
from mesa_gabm.games.evaluation.outcomes import outcomes_of
from mesa_gabm.games.evaluation.paper import paper_analysis
from mesa_gabm.games.evaluation.prediction import Predictor, log_loss, unseen_cases

__all__ = ["Predictor", "against_humans", "caveats", "log_loss", "outcomes_of", "paper_analysis", "unseen_cases"]
