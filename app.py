"""solara run app.py"""

from mesa_gabm.app.page import Page

__all__ = ["Page"]
