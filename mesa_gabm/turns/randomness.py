"""Random numbers that depend on what they are for, and not on the order in which they are drawn."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import TypeVar

import numpy as np

T = TypeVar("T")


@dataclass(unsafe_hash=True, slots=True)
class KeyedRandom:
    """A source of random numbers named by a key, such as (seed, agent, step, purpose).

    The same key always gives the same number, so each draw needs a key of its own.
    """

    key: str

    @classmethod
    def of(cls, *parts: object) -> "KeyedRandom":
        return cls("").at(*parts)

    def at(self, *parts: object) -> "KeyedRandom":
        """The source whose key is this one's followed by `parts`, which count by their `str`."""
        return KeyedRandom(self.key + "\x1f%s" * len(parts) % parts)

    def bits(self) -> int:
        """64 random bits."""
        return int.from_bytes(blake2b(self.key.encode(), digest_size=8).digest())

    def seed(self) -> int:
        """A seed that every engine accepts."""
        return self.bits() >> 33

    def uniform(self) -> float:
        """A number strictly between 0 and 1."""
        return ((self.bits() >> 12) + 0.5) / 2.0**52

    def exponential(self) -> float:
        return -math.log(self.uniform())

    def pick(self, population: Sequence[T]) -> T:
        return population[self.bits() % len(population)]

    def generator(self) -> np.random.Generator:
        """A numpy generator, for many draws that belong to one key."""
        return np.random.default_rng(self.bits())

    def choose(self, identities: Iterable[str], probabilities: Iterable[float]) -> int:
        """The index of one option, sampled by a race of exponential clocks.

        Each option's noise follows its identity, so adding, removing or reordering other options, or
        nudging the probabilities, seldom changes the choice.
        """
        # This is `probability / self.at(identity).exponential()`, with the shared part of the keys hashed once.
        shared = blake2b(f"{self.key}\x1f".encode(), digest_size=8)
        winner, fastest, log, number = 0, -1.0, math.log, int.from_bytes
        for index, (identity, probability) in enumerate(zip(identities, probabilities, strict=True)):
            own = shared.copy()
            own.update(str(identity).encode())
            if (speed := probability / -log(((number(own.digest()) >> 12) + 0.5) / 2.0**52)) > fastest:
                winner, fastest = index, speed
        return winner
