"""Running models whose every layer is full attention, so that any prefix of a prompt can be reused."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import torch
from transformers.cache_utils import DynamicLayer

from mesa_gabm.backends.checkpoint import Tokens, branches, shared_length, sum_along
from mesa_gabm.backends.transformers.decoding import Prefilled, padding_mask
from mesa_gabm.backends.transformers.forward import forward
from mesa_gabm.backends.transformers.prefix_cache import BLOCK, PrefixCache
from mesa_gabm.backends.transformers.reserved_cache import ReservedCache, fill, pieces_at
from mesa_gabm.backends.transformers.token_tree import TokenTree
from mesa_gabm.errors import InputError
from mesa_gabm.turns import Scores, Usage

# What a token from the prefix cache adds to the cost of a pass, roughly, as a share of a new token's.
_KNOWN_COST = 0.25


@dataclass
class _Pass:
    """Prompts that were read together. `logits` has a row for each stem of each prompt, in their order."""

    indexes: list[int]
    computed: list[int]
    places: list[list[int]]
    states: torch.Tensor
    logits: torch.Tensor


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
        # Attention is computed between all tokens of a call, hidden or not. A CPU gains nothing from a large one.
        self._added_tokens, self._tokens_a_call = (192, 256) if model.device.type == "cpu" else (2048, 4096)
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
        trees = list(map(branches, options))
        scores = {}
        for read in self._read_all(prompts, [list(tree) for tree in trees]):
            forks = [following for index in read.indexes for following in trees[index].values()]
            wanted = torch.tensor([(fork, token) for fork, following in enumerate(forks) for token in following])
            logprobs = iter(read.logits.log_softmax(-1)[wanted[:, 0], wanted[:, 1]].tolist())
            for index, computed in zip(read.indexes, read.computed, strict=True):
                steps = {stem: {token: next(logprobs) for token in tokens} for stem, tokens in trees[index].items()}
                scores[index] = Scores(sum_along(options[index], steps), Usage(len(prompts[index]), computed))
        return [scores[index] for index in range(len(prompts))]

    def prefill(self, prompts: Sequence[Tokens], room: int) -> Prefilled:
        """Read prompts into one cache with room for that many more tokens."""
        width = max(map(len, prompts))
        states = self._reserve(len(prompts), width + room)
        logits, computed = {}, [0] * len(prompts)
        for read in self._read_all(prompts, [[()]] * len(prompts)):
            for at, row in enumerate(read.indexes):
                own, padding = states[:, :, row : row + 1], width - len(prompts[row])
                own[..., :padding, :] = 0
                fill(own[..., padding:, :], pieces_at(read.states, read.places[at]))
                logits[row], computed[row] = read.logits[at], read.computed[at]
        next_logits = torch.stack([logits[row] for row in range(len(prompts))])
        mask = padding_mask(prompts, states.device)
        return Prefilled(prompts, ReservedCache(states, width), next_logits, mask, computed)

    def _read_all(self, prompts: Sequence[Tokens], stems: Sequence[Sequence[Tokens]]) -> Iterator[_Pass]:
        """Read the prompts. A prompt's stems are its continuations after which logits are wanted, parents first."""
        # Sorted, prompts that start alike follow each other, to share a pass or find their prefix cached.
        waiting = deque(sorted(range(len(prompts)), key=prompts.__getitem__))
        while waiting:
            yield self._read(self._next_batch(waiting, prompts, stems), prompts, stems)

    def _next_batch(
        self, waiting: deque[int], prompts: Sequence[Tokens], stems: Sequence[Sequence[Tokens]]
    ) -> dict[int, dict[bytes, torch.Tensor]]:
        """The next prompt and those after it that add little to the pass, each with its known blocks."""
        batch: dict[int, dict[bytes, torch.Tensor]] = {}
        added = 0.0
        while waiting:
            prompt = prompts[waiting[0]]
            # The last token is always read, for its logits.
            blocks = self._prefixes.lookup(prompt[:-1])
            if batch:
                shared = shared_length(prompts[next(reversed(batch))], prompt[:-1])
                known = max(len(blocks) * BLOCK, shared)
                added += len(prompt) - known + (known - shared) * _KNOWN_COST + len(stems[waiting[0]])
                if added > self._added_tokens:
                    break
            batch[waiting.popleft()] = blocks
        return batch

    def _read(
        self, batch: dict[int, dict[bytes, torch.Tensor]], prompts: Sequence[Tokens], stems: Sequence[Sequence[Tokens]]
    ) -> _Pass:
        """One pass over the tree of the prompts' new parts and their stems."""
        tree = TokenTree(batch.values())
        places, computed, ends = [], [], []
        for index, prefix in batch.items():
            before, path = len(tree), tree.places_of(prefix)
            path += tree.add(prompts[index][len(path) :], path)
            ends += [(tree.add(stem, path) or path)[-1] for stem in stems[index]]
            places.append(path)
            computed.append(len(tree) - before)
        states = self._reserve(1, len(tree))
        blocks = {key: block for prefix in batch.values() for key, block in prefix.items()}
        fill(states, [blocks[key] for key in tree.blocks])
        logits = self._logits(tree, states, ends)
        for index, path in zip(batch, places, strict=True):
            self._prefixes.keep(prompts[index], states, path)
        return _Pass(list(batch), computed, places, states, logits)

    def _logits(self, tree: TokenTree, states: torch.Tensor, places: Sequence[int]) -> torch.Tensor:
        """Read the tree's new tokens into `states`, and return the logits at these places."""
        device, cache = states.device, ReservedCache(states, tree.known)
        ranks, past = torch.from_numpy(tree.spans()).to(device)
        size = ceil(len(tree.new_tokens) / ceil(len(tree.new_tokens) / self._tokens_a_call))
        rows: dict[int, int] = {}
        logits = []
        for start in range(tree.known, len(tree), size):
            end = min(start + size, len(tree))
            hidden = (ranks[start:end, None] < ranks[:end]) | (ranks[start:end, None] >= past[:end])
            kept = sorted({place for place in places if start <= place < end}) or [start]
            rows |= {place: row for row, place in enumerate(kept, len(rows))}
            (part,), _ = forward(
                self._model,
                [tree.new_tokens[start - tree.known : end - tree.known]],
                cache,
                keep=torch.tensor(kept, device=device) - start,
                attention_mask=(hidden.to(states.dtype) * torch.finfo(states.dtype).min)[None, None],
                position_ids=torch.tensor([tree.positions[start:end]], device=device),
            )
            logits.append(part)
        return torch.cat(logits)[[rows[place] for place in places]]

    def _reserve(self, rows: int, length: int) -> torch.Tensor:
        _, heads, _, channels = self._one_key.shape
        return self._one_key.new_empty((self._layers, 2, rows, heads, length, channels))
