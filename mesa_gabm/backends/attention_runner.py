"""Running models whose every layer is full attention, so that any prefix of a prompt can be reused."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers.cache_utils import Cache, DynamicLayer

from mesa_gabm.backends.checkpoint import Tokens, branches, sum_along
from mesa_gabm.backends.decoding import Prefilled, padding_mask
from mesa_gabm.backends.forward import forward
from mesa_gabm.backends.prefix_cache import BLOCK, PrefixCache
from mesa_gabm.errors import InputError
from mesa_gabm.turns import Scores, Usage


class _ReservedLayer(DynamicLayer):
    """A layer's cache that grows inside reserved memory. The stock one copies itself at every token."""

    def __init__(self, memory: torch.Tensor, length: int) -> None:
        super().__init__()
        self._memory, self._length = memory, length
        self.is_initialized = True

    def update(
        self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any
    ) -> tuple[torch.Tensor, ...]:
        start, self._length = self._length, self._length + keys.shape[-2]
        self._memory[0, :, :, start : self._length] = keys
        self._memory[1, :, :, start : self._length] = values
        return self._memory[..., : self._length, :].unbind()

    def get_seq_length(self) -> int:
        return self._length

    def reorder_cache(self, rows: torch.Tensor) -> None:
        self._memory = self._memory[:, rows]


def _cache_in(states: torch.Tensor, length: int) -> Cache:
    return Cache(layers=[_ReservedLayer(layer, length) for layer in states])


def _stock_layers(model: Any) -> list[Any]:
    with torch.inference_mode():
        _, cache = forward(model, [[0]], None)
    if cache is None:
        raise InputError(f"{type(model).__name__} keeps no cache that the transformers backend can use.")
    return cache.layers


class AttentionRunner:
    """Scores and prefills on states of shape (layer, key or value, row, head, token, channel)."""

    def __init__(self, model: Any, cache_tokens: int) -> None:
        self._model = model
        self._prefixes = PrefixCache(cache_tokens)
        layers = _stock_layers(model)
        self._layers, self._one_key = len(layers), layers[0].keys

    @staticmethod
    def fits(model: Any) -> bool:
        """Whether the model takes any attention mask, and its layers cache alike and nothing else."""
        layers = _stock_layers(model)
        if not model.is_backend_compatible() or any(type(layer) is not DynamicLayer for layer in layers):
            return False
        forms = {(states.shape, states.device) for layer in layers for states in (layer.keys, layer.values)}
        return len(forms) == 1 and model.config._attn_implementation in ("sdpa", "eager")

    def score(self, prompts: Sequence[Tokens], options: Sequence[Sequence[Tokens]]) -> list[Scores]:
        # Sorted, prompts that start alike follow each other and find their prefix still cached.
        order = sorted(range(len(prompts)), key=prompts.__getitem__)
        scores = {index: self._score(prompts[index], options[index]) for index in order}
        return [scores[index] for index in range(len(prompts))]

    def prefill(self, prompts: Sequence[Tokens], room: int) -> Prefilled:
        """Read prompts into one cache with room for that many more tokens."""
        width = max(map(len, prompts))
        states = self._reserve(len(prompts), width + room)
        logits, computed = [], []
        for row, prompt in enumerate(prompts):
            padding = width - len(prompt)
            states[:, :, row, :, :padding] = 0
            own = states[:, :, row : row + 1, :, padding:]
            known = self._recall(prompt, own)
            logits.append(forward(self._model, [prompt[known:]], _cache_in(own, known))[0][0, -1])
            self._prefixes.keep(prompt, own)
            computed.append(len(prompt) - known)
        mask = padding_mask(prompts, states.device)
        return Prefilled(_cache_in(states, width), torch.stack(logits), mask, computed)

    def _score(self, prompt: Tokens, options: Sequence[Tokens]) -> Scores:
        """One pass over the prompt's new part and the tree of options, each node seeing its ancestors."""
        tree = branches(options)
        nodes = list(tree)[1:]
        states = self._reserve(1, len(prompt) + len(nodes))
        known = self._recall(prompt, states)
        tokens = (*prompt[known:], *(node[-1] for node in nodes))
        positions = [*range(known, len(prompt)), *(len(prompt) + len(node) - 1 for node in nodes)]
        visible = torch.ones(len(tokens), known + len(tokens), dtype=torch.bool).tril(known)
        ancestry = [[node[: len(other)] == other for other in nodes] for node in nodes]
        visible[len(prompt) - known :, len(prompt) :] = torch.tensor(ancestry, dtype=torch.bool)
        mask = torch.zeros(visible.shape, dtype=states.dtype).masked_fill(
            ~visible, torch.finfo(states.dtype).min
        )
        (logits,), _ = forward(
            self._model,
            [tokens],
            _cache_in(states, known),
            attention_mask=mask[None, None].to(states.device),
            position_ids=torch.tensor([positions], device=states.device),
            keep=len(tree),
        )
        self._prefixes.keep(prompt, states)
        steps = {
            prefix: dict(zip(following, row[following].tolist(), strict=True))
            for (prefix, following), row in zip(tree.items(), logits.log_softmax(-1), strict=True)
        }
        return Scores(sum_along(options, steps), Usage(len(prompt), len(tokens)))

    def _reserve(self, rows: int, length: int) -> torch.Tensor:
        _, heads, _, channels = self._one_key.shape
        return self._one_key.new_empty((self._layers, 2, rows, heads, length, channels))

    def _recall(self, prompt: Tokens, states: torch.Tensor) -> int:
        """Fill in the known prefix and return its length. The last token is left, for its logits."""
        blocks = self._prefixes.lookup(prompt[:-1])
        for index, block in enumerate(blocks):
            states[..., index * BLOCK : (index + 1) * BLOCK, :] = block
        return len(blocks) * BLOCK
