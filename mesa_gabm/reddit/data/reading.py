"""Streaming records past the filters, and keeping count of what is left out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.names import hide_mentions
from mesa_gabm.reddit.data.records import Normaliser, Record
from mesa_gabm.reddit.data.sources import Source, is_table, place, read_source

# A monthly dump has a great many subreddits, and memory must not grow with what is skipped.
_NAMES_COUNTED = 1000
# Once it is clear that a subreddit must be chosen, reading goes on only to say what there is.
_LOOK_AHEAD = 20_000


def bare(subreddit: str) -> str:
    return subreddit.strip("/ ").removeprefix("r/")


@dataclass
class Reading:
    """One pass over the data.

    Attributes:
        wanted: The subreddit, in lower case. Without one, the data must hold only one.
        read: How many records there were in all.
        dropped: How many were left out, by reason.
    """

    normaliser: Normaliser
    wanted: str | None
    since: float
    until: float
    read: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    _seen: Counter[str] = field(default_factory=Counter)
    _names: set[str] = field(default_factory=set)

    @property
    def subreddit(self) -> str | None:
        name = min(self._names, default=self.wanted)
        return name if name is None or self.normaliser.keep_usernames else _without_username(name)

    def records(self, sources: Sequence[Source]) -> list[Record]:
        records = [record for source in sources for record in self._records_in(source)]
        if self.wanted is None and self.dropped["of other subreddits"]:
            raise self._several()
        if records:
            return records
        if self.dropped["outside the dates"]:
            raise InputError(f"All {self.dropped['outside the dates']:,} items lie outside the dates given.")
        raise InputError(
            f"The data holds nothing from r/{self.wanted}, only {self._largest}."
            if self._seen
            else "The data is empty."
        )

    def _records_in(self, source: Source) -> Iterator[Record]:
        for number, raw in self._of_subreddit(source):
            try:
                for record in self.normaliser.records(raw):
                    if self.since <= record.time < self.until:
                        yield record
                    else:
                        self.dropped["outside the dates"] += 1
            except KeyError as error:
                if not is_table(source):
                    raise InputError(f"{place(source, number)}: the record has no field {error}.") from None
                raise InputError(
                    f"{place(source, number)}: the table has no column {error}. If it has another name, "
                    f"import the data with --column {error.args[0]}=NAME."
                ) from None
            except ValueError as error:
                raise InputError(f"{place(source, number)}: {error}.") from None

    def _of_subreddit(self, source: Source) -> Iterator[tuple[int, dict]]:
        """Records that name no subreddit belong to the wanted one only if their file names no other."""
        unnamed, seen, others = [], self._seen, 0
        for number, raw in read_source(source, self.normaliser.renames):
            self.read += 1
            if not (name := raw.get("subreddit") or self.normaliser.subreddit(raw)):
                unnamed.append((number, raw))
            else:
                name = bare(str(name))
                if len(seen) < _NAMES_COUNTED or name in seen:
                    seen[name] += 1
                if name.lower() == (self.wanted or next(iter(seen)).lower()):
                    self._names.add(name)
                    yield number, raw
                else:
                    others += 1
            if others and unnamed:
                self.dropped["of no subreddit"] += len(unnamed)
                unnamed.clear()
            if others > _LOOK_AHEAD and self.wanted is None:
                raise self._several()
        self.dropped["of other subreddits"] += others
        yield from unnamed

    @property
    def _largest(self) -> str:
        return ", ".join(f"{_without_username(name)} ({count:,})" for name, count in self._seen.most_common(8))

    def _several(self) -> InputError:
        return InputError(f"The data holds several subreddits, so choose one with --subreddit: {self._largest}.")


def _without_username(subreddit: str) -> str:
    """A user's profile is the subreddit u_NAME."""
    return hide_mentions(f"r/{subreddit}").removeprefix("r/")
