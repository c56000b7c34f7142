"""One pass through a transformers model."""

from collections.abc import Callable
from functools import cache
from inspect import signature
from typing import Any

import torch


@cache
def _cache_argument(method: Callable[..., Any]) -> str:
    # Recent transformers renamed it, while vLLM installs pin a release from before that.
    return "cache" if "cache" in signature(method).parameters else "past_key_values"


def forward(
    model: Any, tokens: Any, states: Any, keep: int | torch.Tensor = 1, **arguments: Any
) -> tuple[torch.Tensor, Any]:
    """The logits after the last `keep` tokens, or at those indexes, and the cache, changed in place."""
    rows = keep if isinstance(keep, int) else len(keep)
    name = _cache_argument(type(model).forward)
    inputs = torch.as_tensor(tokens, device=model.device)
    output = model(inputs, use_cache=True, logits_to_keep=keep, **{name: states}, **arguments)
    return output.logits[:, -rows:].float(), output.get(name)
