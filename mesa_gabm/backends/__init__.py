"""Language models that take lists of requests. Importing this loads no engine."""

from mesa_gabm.backends.loading import DEFAULT_LLM, load_backend
from mesa_gabm.backends.protocol import Backend, answer_wave
from mesa_gabm.backends.store import ResponseStore, StoredBackend, probe_store

__all__ = ["DEFAULT_LLM", "Backend", "ResponseStore", "StoredBackend", "answer_wave", "load_backend", "probe_store"]
