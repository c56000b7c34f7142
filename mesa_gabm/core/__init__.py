"""Generative agents and models, on Mesa."""

from mesa_gabm.core.agent import GenerativeAgent
from mesa_gabm.core.model import GenerativeModel
from mesa_gabm.core.settings import Settings

__all__ = ["GenerativeAgent", "GenerativeModel", "Settings"]
