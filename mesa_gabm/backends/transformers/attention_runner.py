"""Running models whose every layer is full attention, so that any prefix of a prompt can be reused."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import torch
from transformers.cache_utils import Cache, DynamicLayer

from mesa_gabm.backends.checkpoint import Tokens, branches, shared_length, sum_along
from mesa_gabm.backends.transformers.decoding import Prefilled, padding_mask
from mesa_gabm.backends.transformers.forward import forward
from mesa_gabm.backends.transformers.prefix_cache import BLOCK, PrefixCache
from mesa_gabm.backends.transformers.token_tree import TokenTree
from mesa_gabm.errors import InputError
from mesa_gabm.turns import Scores, Usage


class _ReservedLayer(DynamicLayer):
    """A layer's cache that grows inside reserved memory. The stock one copies itself at every token."""

    def __init__(self, memory: torch.Tensor, length: int) -> None:
        super().__init__()
        self._memory, self._length = memory, length
        self.is_initialized = True

    def update(self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any) -> tuple[torch.Tensor, ...]:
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
        # Attention is computed between all branches of a pass. A CPU gains nothing from a large one.
        self._added_tokens = 192 if model.device.type == "cpu" else 2048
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
        # Sorted, prompts that start alike follow each other, to share a pass or find their prefix cached.
        waiting = deque(sorted(range(len(prompts)), key=prompts.__getitem__))
        scores: dict[int, Scores] = {}
        while waiting:
            batch = self._next_batch(waiting, prompts, options)
            answers = self._score([prompts[index] for index in batch], [options[index] for index in batch])
            scores.update(zip(batch, answers, strict=True))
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
            self._prefixes.keep(prompt, own, range(len(prompt)))
            computed.append(len(prompt) - known)
        mask = padding_mask(prompts, states.device)
        return Prefilled(prompts, _cache_in(states, width), torch.stack(logits), mask, computed)

    def _next_batch(
        self, waiting: deque[int], prompts: Sequence[Tokens], options: Sequence[Sequence[Tokens]]
    ) -> list[int]:
        """The next prompt, and those after it that share its cached part and add little to the pass."""
        batch = [waiting.popleft()]
        known, added = self._known(prompts[batch[0]]), 0
        while waiting:
            prompt = prompts[waiting[0]]
            shared = shared_length(prompts[batch[-1]], prompt[:-1])
            added += len(prompt) - shared + len(branches(options[waiting[0]]))
            if shared < max(known, self._known(prompt)) or added > self._added_tokens:
                break
            batch.append(waiting.popleft())
        return batch

    def _score(self, prompts: Sequence[Tokens], options: Sequence[Sequence[Tokens]]) -> list[Scores]:
        """One pass over the tree of the prompts' new parts and their options."""
        tree = TokenTree(self._known(prompts[0]))
        paths, sizes = [], [0]
        forks: list[tuple[int, Tokens, list[int], int]] = []
        for row, prompt in enumerate(prompts):
            paths.append(tree.add(prompt[tree.known :]))
            end = paths[-1][-1]
            for prefix, following in branches(options[row]).items():
                forks.append((row, prefix, following, [end, *tree.add(prefix, end)][-1]))
            sizes.append(len(tree.tokens))
        states = self._reserve(1, tree.known + len(tree.tokens))
        self._recall(prompts[0], states)
        hidden = torch.from_numpy(~tree.visible()).to(states.device)
        (logits,), _ = forward(
            self._model,
            [tree.tokens],
            _cache_in(states, tree.known),
            keep=torch.tensor([node for *_, node in forks], device=states.device),
            attention_mask=(hidden.to(states.dtype) * torch.finfo(states.dtype).min)[None, None],
            position_ids=torch.tensor([tree.positions], device=states.device),
        )
        steps: list[dict[Tokens, dict[int, float]]] = [{} for _ in prompts]
        wanted = torch.tensor([(fork, token) for fork, (_, _, following, _) in enumerate(forks) for token in following])
        logprobs = iter(logits.log_softmax(-1)[wanted[:, 0], wanted[:, 1]].tolist())
        for row, prefix, following, _ in forks:
            steps[row][prefix] = {token: next(logprobs) for token in following}
        for prompt, path in zip(prompts, paths, strict=True):
            self._prefixes.keep(prompt, states, [*range(tree.known), *(tree.known + node for node in path)])
        return [
            Scores(sum_along(options[row], steps[row]), Usage(len(prompt), sizes[row + 1] - sizes[row]))
            for row, prompt in enumerate(prompts)
        ]

    def _known(self, prompt: Tokens) -> int:
        return len(self._prefixes.lookup(prompt[:-1])) * BLOCK

    def _reserve(self, rows: int, length: int) -> torch.Tensor:
        _, heads, _, channels = self._one_key.shape
        return self._one_key.new_empty((self._layers, 2, rows, heads, length, channels))

    def _recall(self, prompt: Tokens, states: torch.Tensor) -> int:
        """Fill in the known prefix and return its length. The last token is left, for its logits."""
        blocks = self._prefixes.lookup(prompt[:-1])
        for index, block in enumerate(blocks):
            states[..., index * BLOCK : (index + 1) * BLOCK, :] = block
        return len(blocks) * BLOCK
