"""Whether a file's dates have the day or the month first, which may show only far down in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.dates import shown_orders
from mesa_gabm.reddit.data.fields import Renames
from mesa_gabm.reddit.data.nesting import records_in
from mesa_gabm.reddit.data.sources import Note, Source, place, read_source


@dataclass
class DateOrders:
    """Takes a pass of its own over the sources, but only once an unclear date has been met."""

    sources: Sequence[Source]
    renames: Renames

    def day_first(self, index: int, note: Note) -> bool | None:
        """The order that a source's own dates show, or else that on which the others agree."""
        if len(orders := self._shown[index] or self._shown_by_any) != 1:
            return None
        (day_first,) = orders
        if not self._shown[index]:
            note(f"Read with the {'day' if day_first else 'month'} first, like the dates in the other files")
        return day_first

    @cached_property
    def _shown(self) -> list[set[bool]]:
        return [shown_orders(self._times(source)) for source in self.sources]

    @cached_property
    def _shown_by_any(self) -> set[bool]:
        return set().union(*self._shown)

    def _times(self, source: Source) -> Iterator[object]:
        for number, outermost in read_source(source, self.renames, lambda _: None):
            try:
                records = records_in(outermost, self.renames)
            except ValueError as error:
                raise InputError(f"{place(source, number)}: {error}.") from None
            for raw, keys in records:
                for own, name in product((keys.post, keys.comment), ("created_utc", "date")):
                    if name in own:
                        yield raw[own[name]]
