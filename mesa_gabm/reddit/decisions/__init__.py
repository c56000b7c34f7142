"""One file for each kind of decision: how it is put to a user, and how its real cases are found."""

from mesa_gabm.reddit.decisions.action import Action
from mesa_gabm.reddit.decisions.answer import Answer
from mesa_gabm.reddit.decisions.kind import RedditDecision
from mesa_gabm.reddit.decisions.older_thread import OlderThread
from mesa_gabm.reddit.decisions.reach import Reach
from mesa_gabm.reddit.decisions.scene import Scene
from mesa_gabm.reddit.decisions.target import Target
from mesa_gabm.reddit.decisions.thread import Thread
from mesa_gabm.reddit.decisions.visit import Return

__all__ = ["Action", "Answer", "OlderThread", "Reach", "RedditDecision", "Return", "Scene", "Target", "Thread"]
