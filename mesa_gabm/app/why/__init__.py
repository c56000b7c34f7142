"""Why an agent did what it did: the decisions of one occasion, in words and a picture."""

from mesa_gabm.app.why.dialog import Why
from mesa_gabm.app.why.occasion import Occasion

__all__ = ["Occasion", "Why"]
