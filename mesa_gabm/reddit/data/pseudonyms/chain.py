"""Pseudonyms that a guess of a name cannot confirm."""

from hashlib import blake2b

from mesa_gabm.reddit.data.names import hashed, is_pseudonym, marked

# Before the first person there is no secret, so the pseudonyms of this many are made without any name.
_FIRST_PEOPLE = 16


class Chain:
    """Gives each person a pseudonym when they first appear, from their name and from all ids and names before.

    Ids and names are all that it takes in, since every format spells them alike.
    """

    def __init__(self) -> None:
        self._ids, self._ids_and_names = blake2b(), blake2b()
        self._digits: dict[str, str] = {}
        self._aside: dict[str, str] = {}

    def add_item(self, item_id: str) -> None:
        self._ids.update(line := f"{item_id}\n".encode())
        self._ids_and_names.update(line)

    def add_person(self, name: str) -> None:
        if not is_pseudonym(name):
            if name.lower() not in self._digits:
                self._digits[name.lower()] = self._next_digits(name, str(len(self._digits)))
            self._ids_and_names.update(f"{name.lower()}\n".encode())

    def add_aside(self, name: str) -> None:
        """A name in a further column, whose being kept must change nobody else's pseudonym."""
        if name.lower() not in self._aside:
            self._aside[name.lower()] = self._next_digits(name, f"aside {len(self._aside)}")

    def pseudonym(self, name: str) -> str:
        if is_pseudonym(name):
            return name
        return marked(name, self._digits.get(name.lower()) or self._aside[name.lower()])

    def _next_digits(self, name: str, place: str) -> str:
        if len(self._digits) < _FIRST_PEOPLE:
            return hashed(f"{self._ids.hexdigest()} {place}")
        return hashed(f"{self._ids_and_names.hexdigest()} {name.lower()}")
