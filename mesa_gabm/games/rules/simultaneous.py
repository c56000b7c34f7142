"""Games in which a group acts at once, round after round."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import cycle

import pandas as pd

from mesa_gabm.games.rules.game import ROUND, Game
from mesa_gabm.games.rules.limits import LONGEST_MEMORY
from mesa_gabm.games.rules.moves import Match, Move, Pair, Play
from mesa_gabm.turns import KeyedRandom, Turn, together


class SimultaneousGame(Game):
    """A game with one role, or with one a seat. It needs `largest`, `payoffs` and `prompt`."""

    @abstractmethod
    def payoffs(self, actions: Sequence[float]) -> list[float]:
        """What each member of a group earns from one round's actions."""

    def carried_out(self, actions: Sequence[int], round: int, noise: KeyedRandom) -> Sequence[int]:
        """What comes of the actions that a group intends. Payoffs and what the others see follow this."""
        return actions

    def carried_out_in(self, plays: pd.DataFrame) -> pd.Series:
        """The same for each row of a table of plays, as far as it shows."""
        return plays["action"]

    def seen(self, own: float, total: float, players: int) -> float:
        """What a player learns of a round: by default the others' mean."""
        return (total - own) / max(1, players - 1)

    def play(self, match: Match, round: int) -> Turn[list[Play]]:
        roles = {seat.name: role for seat, role in zip(match.seats, cycle(self.roles))}
        kinds = [self.roles[role] for role in roles.values()]
        knowledge = zip(match.seats, kinds, match.histories, match.last_openings, match.details, strict=True)
        actions = yield from together(
            seat.act(Move(kind, round, history, last_opening=opening, details=details))
            for seat, kind, history, opening, details in knowledge
        )
        done = self.carried_out(actions, round, match.noise)
        total = sum(done)
        for index, (seat, action) in enumerate(zip(match.seats, actions, strict=True)):
            seen = self.seen(done[index], total, len(actions))
            match.histories[index] = (*match.histories[index], (action, seen))[-LONGEST_MEMORY:]
            if round == 1:
                match.openings.append((action, seen))
            if seat.mind:
                seat.mind.observe(seen / self.largest(kinds[index]))
        outcomes = zip(match.seats, actions, self.payoffs(done), strict=True)
        return [Play(seat, roles[seat.name], action, payoff) for seat, action, payoff in outcomes]

    def moves(self, plays: pd.DataFrame) -> Iterator[tuple[int, Move]]:
        plays = plays.assign(done=self.carried_out_in(plays))
        groups = plays.groupby(ROUND)["done"]
        table = plays.assign(total=groups.transform("sum"), players=groups.transform("size")).reset_index(drop=True)
        rounds: dict[tuple[str, int, int], tuple[Pair, ...]] = {}
        for row in table.sort_values(["match", "round"]).itertuples():
            history = rounds.get((row.subject, row.match, row.round - 1), ())
            # After a round that is missing, or in which the others are, the player's view is unknown.
            if history or row.round == 1:
                opening = rounds.get((row.subject, row.match - 1, 1), (None,))[-1]
                yield row.Index, Move(row.kind, row.round, history, last_opening=opening)
            if row.players > 1:
                latest = row.action, self.seen(row.done, row.total, row.players)
                rounds[row.subject, row.match, row.round] = (*history, latest)[-LONGEST_MEMORY:]


def recent(move: Move, memory: int) -> list[tuple[str, float, float]]:
    """The remembered rounds, oldest first, each with how long ago it was."""
    kept = move.history[max(0, len(move.history) - memory) :]
    ages = range(len(kept), 0, -1)
    return [("Last round" if age == 1 else f"{age} rounds ago", *pair) for age, pair in zip(ages, kept, strict=True)]
