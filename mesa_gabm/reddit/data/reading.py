"""Streaming records past the filters, and keeping count of what is left out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mesa_gabm.errors import InputError
from mesa_gabm.reddit.data.fields import plain
from mesa_gabm.reddit.data.names import hide_mentions
from mesa_gabm.reddit.data.records import Normaliser, Record
from mesa_gabm.reddit.data.sources import Source, is_table, place, read_source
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
    """

    normaliser: Normaliser
    wanted: str | None
    since: float
    until: float
    read: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    _seen: Counter[str] = field(default_factory=Counter)
    _keys: set[str] = field(default_factory=set)
    _names: set[str] = field(default_factory=set)

    @property
    def subreddit(self) -> str | None:
        name = min(self._names, default=self.wanted)
        return name if name is None or self.normaliser.keep_usernames else _without_username(name)

    def records(self, sources: Sequence[Source]) -> list[Record]:
        found = [pair for source in sources for pair in self._records_in(source)]
        if self.wanted is None and self.dropped["of other subreddits"]:
            raise self._several()
        records = self._of_kept_posts(found) if self.dropped["of other subreddits"] else [one for one, _ in found]
        unused = [theirs for _, theirs in self.normaliser.renames if plain(theirs) not in map(plain, self._keys)]
        if records and unused:
            raise InputError(f"The data has no column {unused[0]!r}.")
        if records:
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

    def _records_in(self, source: Source) -> Iterator[tuple[Record, bool]]:
        """Each record, and whether it named the subreddit."""
        others_before, unnamed_posts = self.dropped["of other subreddits"], []
        for number, raw, named in self._of_subreddit(source):
            for record in self._normalised(source, number, raw):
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

    def _normalised(self, source: Source, number: int, raw: dict) -> list[Record]:
        self._keys.update(raw if self.normaliser.renames else ())
        try:
            return list(self.normaliser.records(raw))
        except KeyError as error:
            # Advertisements in monthly dumps have no subreddit, and may lack any other field.
            if self.dropped["of other subreddits"] and not is_table(source) and "title" in raw and not self._name(raw):
                self.dropped["of no subreddit"] += 1
                return []
            if not is_table(source):
                raise InputError(f"{place(source, number)}: the record has no field {error}.") from None
            raise InputError(
                f"{place(source, number)}: the table has no column {error}. If it has another name, "
                f"import the data with --column {error.args[0]}=NAME."
            ) from None
        except ValueError as error:
            raise InputError(f"{place(source, number)}: {error}.") from None

    def _name(self, raw: dict) -> str | None:
        name = raw["subreddit"] if "subreddit" in raw else self.normaliser.subreddit(raw)
        return None if is_blank(name) else bare(str(name))

    def _of_subreddit(self, source: Source) -> Iterator[tuple[int, dict, bool]]:
        """The records that are not of another subreddit."""
        seen, dropped = self._seen, self.dropped
        for number, raw in read_source(source, self.normaliser.renames):
            self.read += 1
            if not (name := self._name(raw)):
                yield number, raw, False
                continue
            if len(seen) < _NAMES_COUNTED or name in seen:
                seen[name] += 1
            if name.lower() == (self.wanted or next(iter(seen)).lower()):
                self._names.add(name)
                yield number, raw, True
                continue
            dropped["of other subreddits"] += 1
            if self.wanted is None and dropped["of other subreddits"] > _LOOK_AHEAD:
                raise self._several()

    @property
    def _largest(self) -> str:
        return ", ".join(f"{_without_username(name)} ({count:,})" for name, count in self._seen.most_common(8))

    def _several(self) -> InputError:
        return InputError(f"The data holds several subreddits, so choose one with --subreddit: {self._largest}.")


def _without_username(subreddit: str) -> str:
    """A user's profile is the subreddit u_NAME."""
    return hide_mentions(f"r/{subreddit}").removeprefix("r/")
