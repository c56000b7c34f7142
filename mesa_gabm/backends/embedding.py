"""Sentence embeddings, computed once a text and kept in the user's cache."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from hashlib import sha256
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from mesa_gabm.backends.fingerprint import folder_fingerprint
from mesa_gabm.backends.store import Cache, cache_folder
from mesa_gabm.errors import InputError

DEFAULT_EMBEDDINGS = "sentence-transformers/all-MiniLM-L6-v2"
# A text's start says most of what it is about, and time grows with length.
_TOKENS = 48
_CHARACTERS = 8 * _TOKENS
_BATCH = 16
_TEXTS_A_COMMIT = 256
_TEXTS_IN_MEMORY = 100_000


class EmbeddingsUnavailable(InputError):
    """An embedding model that cannot be loaded."""


class Embedder:
    """A sentence-transformers model: the mean over its last layer, at length 1. It loads when a text is new."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._vectors: dict[str, np.ndarray] = {}

    def embed(self, texts: Sequence[str]) -> list[np.ndarray]:
        starts = [text[:_CHARACTERS] for text in texts]
        if len(self._vectors) > _TEXTS_IN_MEMORY:
            self._vectors.clear()
        if new := [text for text in dict.fromkeys(starts) if text not in self._vectors]:
            try:
                self._fetch(new)
            except (OSError, ValueError, ImportError) as error:
                reason = str(error).partition("\n")[0]
                raise EmbeddingsUnavailable(f"Cannot load the embedding model {self._name!r}: {reason}") from error
        return [self._vectors[text] for text in starts]

    def _fetch(self, texts: Sequence[str]) -> None:
        cache = Cache(cache_folder() / "embeddings.sqlite")
        keys = {text: sha256(json.dumps([self._revision, _TOKENS, text]).encode()).hexdigest() for text in texts}
        stored = cache.get(list(keys.values()))
        self._vectors |= {
            text: np.frombuffer(b64decode(stored[key]), "<f4") for text, key in keys.items() if key in stored
        }
        # By length, so that a batch holds little padding.
        missing = sorted((text for text in texts if keys[text] not in stored), key=len)
        starts, console = range(0, len(missing), _TEXTS_A_COMMIT), Console(stderr=True)
        if len(starts) > 1:
            console.print(f"Embedding {len(missing):,} texts. They are stored, so this happens only once.")
        for start in track(starts, "Embedding", console=console, transient=True) if len(starts) > 1 else starts:
            part = missing[start : start + _TEXTS_A_COMMIT]
            vectors = np.concatenate([self._encode(part[at : at + _BATCH]) for at in range(0, len(part), _BATCH)])
            self._vectors.update(zip(part, vectors.astype("<f4"), strict=True))
            cache.add({keys[text]: b64encode(self._vectors[text].tobytes()).decode() for text in part})

    @cached_property
    def _revision(self) -> str:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        if fingerprint := folder_fingerprint(self._name):
            return fingerprint
        known = try_to_load_from_cache(self._name, "config.json")
        return Path(known if isinstance(known, str) else hf_hub_download(self._name, "config.json")).parent.name

    @cached_property
    def _encode(self) -> Callable[[Sequence[str]], np.ndarray]:
        import torch
        import transformers

        from mesa_gabm.backends.transformers.packed_linear import pack_linear_layers

        transformers.logging.disable_progress_bar()
        revision = None if Path(self._name).is_dir() else self._revision
        tokenizer = transformers.AutoTokenizer.from_pretrained(self._name, revision=revision, split_special_tokens=True)
        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        model = transformers.AutoModel.from_pretrained(self._name, revision=revision, dtype="float32").to(device)
        pack_linear_layers(model)

        @torch.inference_mode()
        def encode(texts: Sequence[str]) -> np.ndarray:
            batch = tokenizer(list(texts), padding=True, truncation=True, max_length=_TOKENS, return_tensors="pt")
            states = model(**batch.to(device)).last_hidden_state
            return torch.nn.functional.normalize((states * batch["attention_mask"][..., None]).sum(1)).cpu().numpy()

        return encode


@lru_cache(maxsize=4)
def embedder(name: str) -> Embedder:
    return Embedder(name)
