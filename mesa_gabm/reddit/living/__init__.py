"""The default community, whose people arrive, converse and fade as the real ones did."""

from mesa_gabm.reddit.living.community import LivingCommunity

__all__ = ["LivingCommunity"]
