"""Generative agents and models, on Mesa."""

from mesa_gabm.core.agent import GenerativeAgent
from mesa_gabm.core.interventions import Call, Intervention, ScaleRates
from mesa_gabm.core.model import GenerativeModel
from mesa_gabm.core.settings import Settings
from mesa_gabm.core.surveys import Survey

__all__ = ["Call", "GenerativeAgent", "GenerativeModel", "Intervention", "ScaleRates", "Settings", "Survey"]
