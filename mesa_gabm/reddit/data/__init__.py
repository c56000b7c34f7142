"""Reading real Reddit data into one table of items."""

from mesa_gabm.reddit.data.trace import Data, Trace, read_trace
from mesa_gabm.reddit.data.trees import thread_graph, with_depths

__all__ = ["Data", "Trace", "read_trace", "thread_graph", "with_depths"]
