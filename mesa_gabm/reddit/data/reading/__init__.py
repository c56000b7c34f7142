"""Streaming records past the filters, and keeping count of what is left out."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.dates import UnknownOrderError
from mesa_gabm.reddit.data.fields import Layout, layout, plain
from mesa_gabm.reddit.data.names import hide_mentions
from mesa_gabm.reddit.data.nesting import records_in
from mesa_gabm.reddit.data.reading.date_order import DateOrders
from mesa_gabm.reddit.data.reading.omissions import Undated, emptied, not_downloaded
from mesa_gabm.reddit.data.records import NO_ITEMS, Normaliser, Record, stated_kind, subreddit_of
from mesa_gabm.reddit.data.sources import Note, Source, is_table, place, read_source
from mesa_gabm.reddit.data.values import is_blank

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
        counts: What else the summary should count.
        notes: What the user should know, and of which files.
    """

    normaliser: Normaliser
    wanted: str | None
    since: float
    until: float
    read: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)
    notes: dict[str, list[str]] = field(default_factory=dict)
    _undated: Undated = field(default_factory=Undated)
    _stubs: list[dict] = field(default_factory=list)
    _seen: Counter[str] = field(default_factory=Counter)
    _keys: set[str] = field(default_factory=set)
    _names: set[str] = field(default_factory=set)

    @property
    def subreddit(self) -> str | None:
        name = min(self._names, default=self.wanted)
        return name if name is None or self.normaliser.keep_usernames else _without_username(name)

    def records(self, sources: Sequence[Source]) -> list[Record]:
        orders = DateOrders(sources, self.normaliser.renames)
        found = [
            pair
            for index, source in enumerate(sources)
            for pair in self._records_in(source, partial(orders.day_first, index))
        ]
        if self.wanted is None and self.dropped["of other subreddits"]:
            raise self._several()
        records = self._of_kept_posts(found) if self.dropped["of other subreddits"] else [one for one, _ in found]
        unused = [theirs for _, theirs in self.normaliser.renames if plain(theirs) not in map(plain, self._keys)]
        if records and unused:
            raise InputError(f"The data has no column {unused[0]!r}.")
        self.dropped.update(self._undated.dropped())
        if records:
            is_filtered = bool(self.dropped["of other subreddits"] or self.dropped["outside the dates"])
            self.counts["Comments that were not downloaded"] = not_downloaded(self._stubs, records, is_filtered)
            records, removed = emptied(records)
            self.counts.update(removed)
            return records
        if self.dropped["outside the dates"]:
            raise InputError(f"All {self.dropped['outside the dates']:,} items lie outside the dates given.")
        raise InputError(
            f"The data holds nothing from r/{self.wanted}, only {self._largest}."
            if self._seen
            else "The data is empty."
        )

    def _of_kept_posts(self, found: Sequence[tuple[Record, bool]]) -> list[Record]:
        """Among several subreddits, a comment that names none belongs where its post does."""
        posts = {None, *(record.id for record, _ in found if record.parent_id is None)}
        records = [record for record, named in found if named or record.thread_id in posts]
        self.dropped["of other subreddits"] += len(found) - len(records)
        return records

    def _records_in(self, source: Source, find_order: Callable[[Note], bool | None]) -> Iterator[tuple[Record, bool]]:
        """Each record of a source, and whether it named the subreddit."""
        normaliser = self.normaliser
        others_before, unnamed_posts = self.dropped["of other subreddits"], []
        for number, raw, keys, named in self._of_subreddit(source):
            try:
                records = self._normalised(normaliser, source, number, raw, keys)
            except UnknownOrderError as error:
                if (day_first := find_order(partial(self._note, source))) is None:
                    raise InputError(f"{place(source, number)}: {error}.") from None
                normaliser = replace(normaliser, day_first=day_first)
                records = self._normalised(normaliser, source, number, raw, keys)
            for record in records:
                if self._undated.takes(record, source, number):
                    continue
                if not self.since <= record.time < self.until:
                    self.dropped["outside the dates"] += 1
                elif named or record.parent_id:
                    yield record, named
                else:
                    unnamed_posts.append(record)
            # A post that names no subreddit, such as an advertisement, counts only if its file names no other.
            if unnamed_posts and self.dropped["of other subreddits"] > others_before:
                self.dropped["of no subreddit"] += len(unnamed_posts)
                unnamed_posts.clear()
        if self.dropped["of other subreddits"] > others_before:
            self.dropped["of no subreddit"] += len(unnamed_posts)
        else:
            yield from ((post, False) for post in unnamed_posts)

    def _note(self, source: Source, note: str) -> None:
        self.notes.setdefault(note, []).append(str(source) if isinstance(source, Path) else "a DataFrame")

    def _normalised(
        self, normaliser: Normaliser, source: Source, number: int | str, raw: dict, keys: Layout
    ) -> list[Record]:
        self._keys.update(raw if normaliser.renames else ())
        try:
            return list(normaliser.records(raw, keys))
        except UnknownOrderError:
            raise
        except KeyError as error:
            # Advertisements in monthly dumps have no subreddit, and may lack any other field.
            if self.dropped["of other subreddits"] and not is_table(source) and "title" in raw and not self._name(raw):
                self.dropped["of no subreddit"] += 1
                return []
            if not is_table(source):
                if error.args[0] == "created_utc":
                    raw = raw | {"created_utc": None}
                    return self._normalised(normaliser, source, number, raw, layout(tuple(raw), normaliser.renames))
                raise InputError(f"{place(source, number)}: the record has no field {error}.") from None
            raise InputError(
                f"{place(source, number)}: the table has no column {error}. If it has another name, "
                f"import the data with --column {error.args[0]}=NAME."
            ) from None
        except ValueError as error:
            raise InputError(f"{place(source, number)}: {error}.") from None

    def _name(self, raw: dict) -> str | None:
        name = raw.get("subreddit")
        if not isinstance(name, str) or is_blank(name):
            name = subreddit_of(raw, layout(tuple(raw), self.normaliser.renames))
        return bare(str(name)) if name else None

    def _of_subreddit(self, source: Source) -> Iterator[tuple[int | str, dict, Layout, bool]]:
        """The records of items that are not of another subreddit."""
        renames, wanted = self.normaliser.renames, self.wanted
        for number, outermost in read_source(source, renames, partial(self._note, source)):
            try:
                # Most of a monthly dump is of other subreddits, and is not worth looking into.
                if wanted and "author" in outermost and (name := self._name(outermost)) and name.lower() != wanted:
                    self._is_wanted(name)
                    continue
                for raw, keys in records_in(outermost, renames):
                    if (kind := stated_kind(raw, keys)) in NO_ITEMS:
                        self._set_aside(raw, kind)
                    elif self._is_wanted(name := self._name(raw)):
                        yield number, raw, keys, bool(name)
            except InputError:
                raise
            except ValueError as error:
                raise InputError(f"{place(source, number)}: {error}.") from None

    def _is_wanted(self, name: str | None) -> bool:
        """Counts a record of this subreddit."""
        self.read += 1
        if not name:
            return True
        seen = self._seen
        if len(seen) < _NAMES_COUNTED or name in seen:
            seen[name] += 1
        if name.lower() == (self.wanted or next(iter(seen)).lower()):
            self._names.add(name)
            return True
        self.dropped["of other subreddits"] += 1
        if self.wanted is None and self.dropped["of other subreddits"] > _LOOK_AHEAD:
            raise self._several()
        return False

    def _set_aside(self, raw: dict, kind: str | None) -> None:
        if kind == "more":
            self._stubs.append(raw)
        elif kind != "listing":
            self.read += 1
            self.dropped["neither posts nor comments"] += 1

    @property
    def _largest(self) -> str:
        return ", ".join(f"{_without_username(name)} ({count:,})" for name, count in self._seen.most_common(8))

    def _several(self) -> InputError:
        return InputError(f"The data holds several subreddits, so choose one with --subreddit: {self._largest}.")


def _without_username(subreddit: str) -> str:
    """A user's profile is the subreddit u_NAME."""
    return hide_mentions(f"r/{subreddit}").removeprefix("r/")
