"""The set-up of Lazzaroni, Prattes and Lasser, as the baseline."""

from mesa_gabm.reddit.paper.community import PaperCommunity

__all__ = ["PaperCommunity"]
