"""The games model."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from mesa_gabm.backends import DEFAULT_LLM, Backend
from mesa_gabm.core import GenerativeModel
from mesa_gabm.core.interventions import Interventions
from mesa_gabm.core.language import is_null
from mesa_gabm.core.model import Seed
from mesa_gabm.errors import InputError
from mesa_gabm.games.evaluation import against_humans, log_loss, paper_analysis
from mesa_gabm.games.humans import HumanData, Setup, set_up
from mesa_gabm.games.interventions import ChangeGame
from mesa_gabm.games.outcomes import outcomes_of
from mesa_gabm.games.players import Player
from mesa_gabm.games.probes import decision_name, game_probes
from mesa_gabm.games.puppets import puppet_play
from mesa_gabm.games.report.domain import GamesDomain
from mesa_gabm.games.rules import Game, Move
from mesa_gabm.games.rules.mind import MINDS
from mesa_gabm.games.session import PLAY_TYPES, Session, plays_table, sessions_of
from mesa_gabm.games.settings import GameSettings, game_names, listed, split_parameters
from mesa_gabm.games.size import check_size
from mesa_gabm.selection import ActionSelector, Decision, Probes, describe
from mesa_gabm.turns import Turn, together

Population = str | ActionSelector


class GameModel(GenerativeModel):
    """Populations playing one or more games. A step is a round.

    Args:
        game: Names, as a list or with commas. Default: all five.
        players: The populations: `human-like`, `llm-like`, or selectors and their names. Default:
            `selector`, which is `bayesian`, or the two stylised ones under the null model.
        calibrate_on: A file or DataFrame of human play that gives the rates. Default: the shipped tables.
        humans: The same, to compare with. One source given as both is split by interacting group.
        columns: For each of our column names, the data's.
        app: The oTree app, z-Tree treatment or sheet to read, where a file has several.
        **kwargs: Any field of `GameSettings` or of a game.

    The other arguments are those of `GenerativeModel`.
    """

    settings: GameSettings
    domain = GamesDomain()
    intervention_kinds = (*GenerativeModel.intervention_kinds, ChangeGame)

    def __init__(
        self,
        game: str | Iterable[str] | None = None,
        players: Population | Iterable[Population] | None = None,
        selector: Population | None = None,
        llm: str | Path | Backend | None = DEFAULT_LLM,
        backend: str | None = None,
        engine: Mapping[str, Any] | None = None,
        rng: Seed = None,
        calibrate_on: HumanData | None = None,
        humans: HumanData | None = None,
        columns: Mapping[str, str] | None = None,
        app: str | None = None,
        server: str | None = None,
        interventions: Interventions = None,
        **kwargs: Any,  # SolaraViz takes these for a required parameter under any other name.
    ) -> None:
        settings, own = split_parameters(game_names(game), kwargs)
        if len(own) > 1 and not (calibrate_on is None and humans is None):
            raise InputError("A file of human play belongs to one game, so name that game alone.")
        as_humans = settings.preset == "humans"
        self.setups: dict[str, Setup] = {
            name: set_up(name, given, calibrate_on, humans, columns, app, as_humans, settings.split)
            for name, given in own.items()
        }
        self.populations, self.selectors = _populations(players, selector, is_null(llm), settings)
        readers = [one for one in self.selectors.values() if not one.gives_rates]
        self._size = settings.agents or (48 if readers else 240)
        counts = {name: self._players_in(setup.game, settings) for name, setup in self.setups.items()}
        everybody = {name: count * len(self.populations) for name, count in counts.items()}
        check_size({name: setup.game for name, setup in self.setups.items()}, everybody)
        for reader in readers if is_null(llm) else ():
            reader.require_no_language()
        super().__init__("puppeteered", llm if readers else None, backend, engine, rng, settings, server, interventions)
        self.language.remember_scores()
        # The rules in force. Rates and probes stay with those that the run began with, in `setups`.
        self.games: dict[str, Game] = {name: setup.game for name, setup in self.setups.items()}
        self._sessions = [session for name, count in counts.items() for session in self._seat(name, count)]
        # For each game and population, the actions of the present round, and the sum and count of all.
        self._latest: dict[str, list[float]] = {f"{name} {one}": [] for name in self.setups for one in self.populations}
        self._totals = {label: np.zeros(2) for label in self._latest}
        reporters = {f"{label}, this round": partial(_mean_now, label) for label in self._latest}
        reporters |= {f"{label}, so far": partial(_mean_so_far, label) for label in self._latest}
        self.datacollector = self.make_datacollector({"plays": list(PLAY_TYPES)}, model_reporters=reporters)
        self.timeline.check()

    def populations_given(self, selector: str | ActionSelector) -> Iterable[object]:
        return self.populations

    def tick(self) -> Turn:
        rounds = yield from together(session.play_round() for session in self._sessions if not session.over)
        self._latest = {label: [] for label in self._latest}
        for row in (row for rows in rounds for row in rows):
            self.datacollector.add_table_row("plays", row)
            if row["role"] != "responder":
                self._latest[f"{row['game']} {row['population']}"].append(row["action"])
        for label, actions in self._latest.items():
            self._totals[label] += sum(actions), len(actions)
        self.datacollector.collect(self)
        self.running = not all(session.over for session in self._sessions)

    def decision(self, game: Game, move: Move, rank: float | None) -> Decision:
        """The decision of a player of that rank, or with None of somebody drawn from all in that state."""
        rates = self.setups[game.name].targets.rates(move, rank, game).tolist()
        prompt = game.prompt(move, self.settings.memory) if self.language else ""
        return Decision(decision_name(game, move.kind), prompt, game.labels(move.kind), rates, game.state(move))

    def change_rules(self, game: Game) -> None:
        self.games[game.name] = game
        for holder in (*self._sessions, *self.agents):
            if holder.game.name == game.name:
                holder.game = game

    def options_by_decision(self) -> Mapping[str, Sequence[str]]:
        games = map(self.games.__getitem__, self.games_in_play())
        return {decision_name(game, kind): game.labels(kind) for game in games for kind in game.kinds}

    def games_in_play(self) -> list[str]:
        return list(dict.fromkeys(session.game.name for session in self._sessions if not session.over))

    def outcomes(self) -> dict[str, float | None]:
        return outcomes_of([setup.game for setup in self.setups.values()], self.plays(), self.populations)

    def outcome_range(self, outcome: str) -> tuple[float, float]:
        game, *_, measure = outcome.split()
        if game in self.games and measure in self.games[game].kinds:
            return 0, self.games[game].largest(measure)
        return (0, 1) if measure == "fidelity" else super().outcome_range(outcome)

    def probe_basis(self) -> object:
        options = {name: [game.labels(kind) for kind in game.kinds] for name, game in self.games.items()}
        return super().probe_basis(), options

    def defaults(self) -> dict[str, Any]:
        games = {name: game.model_construct().model_dump() for name, game in self.games.items()}
        return {"parameters": super().defaults()["parameters"] | {"games": games}}

    def cannot_respond(self, outcome: str) -> str | None:
        deaf = [name for name in self.populations if name not in self.selectors or self.selectors[name].gives_rates]
        # Players who do not read still respond to partners who do, and fidelity is to the first population.
        among_readers = self.settings.mixed and len(deaf) < len(self.populations)
        if among_readers or (outcome.endswith(" fidelity") and self.populations[0] not in deaf):
            return None
        if any(outcome.startswith(f"{game} {name} ") for game in self.games for name in deaf):
            return "These players read no rules or messages, and follow their rates or their formula."
        return None

    def probe_contexts(self, name: str) -> Probes:
        game, kind = name.split()
        return game_probes(self.setups[game].game, kind, self.setups[game].calibration, self.settings.memory)

    def plays(self) -> pd.DataFrame:
        return plays_table(self.datacollector.tables["plays"])

    @cached_property
    def baseline(self) -> pd.DataFrame:
        """The plays of as many puppeteered players, beside whom every population is scored."""
        tables = [
            puppet_play(
                setup.game,
                setup.calibration,
                self._players_in(setup.game, self.settings),
                self.noise.at("baseline", name),
            )[0]
            for name, setup in self.setups.items()
        ]
        return pd.concat(tables, ignore_index=True)

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | {"plays": self.plays(), "baseline": self.baseline}

    def metrics(self) -> dict[str, Any]:
        plays, games = self.plays(), [setup.game for setup in self.setups.values()]
        humans = {
            name: against_humans(setup.game, plays, self.baseline, setup.comparison)
            | {"calibration": setup.provenance(), "reading": setup.notes, "log_loss": log_loss(self, setup)}
            for name, setup in self.setups.items()
        }
        return {"paper": paper_analysis(games, plays, self.populations), "humans": humans}

    def description(self) -> dict[str, Any]:
        description = super().description()
        del description["parameters"]["selector"]
        description["parameters"] |= {
            "agents": self._size,
            "players": {
                name: describe(self.selectors[name]) if name in self.selectors else None for name in self.populations
            },
            "games": {name: setup.game.model_dump() for name, setup in self.setups.items()},
        }
        return description | {"data_hash": {name: setup.digest for name, setup in self.setups.items()}}

    def _players_in(self, game: Game, settings: GameSettings) -> int:
        """A population's size. The default one is rounded to whole groups, and a given one must be whole."""
        if settings.agents and settings.agents % game.seats:
            raise InputError(
                f"{settings.agents} agents do not fill {game.name}'s groups of {game.seats}. "
                f"Give a multiple of {game.seats}, or no number."
            )
        return max(1, round(self._size / game.seats)) * game.seats

    def _seat(self, name: str, count: int) -> list[Session]:
        game = self.setups[name].game
        pools = {one: [Player(self, game, one, number) for number in range(count)] for one in self.populations}
        if self.settings.mixed:
            everybody = [player for pool in pools.values() for player in pool]
            pools = {"mixed": sorted(everybody, key=lambda player: self.noise.at(player.name, "seat").bits())}
        return [
            session
            for index, pool in enumerate(pools.values())
            # Every population gets the same pairings and lengths of match.
            for session in sessions_of(game, pool, 1 + index * count // game.seats, self.noise.at(name))
        ]


def _mean_now(label: str, model: GameModel) -> float | None:
    return fmean(model._latest[label]) if model._latest[label] else None


def _mean_so_far(label: str, model: GameModel) -> float | None:
    total, count = model._totals[label]
    return float(total / count) if count else None


def _populations(
    players: Any, selector: Population | None, null: bool, settings: GameSettings
) -> tuple[list[str], dict[str, ActionSelector]]:
    """The populations' names, and the selectors of those that are not stylised."""
    if players is not None and selector is not None:
        raise InputError("Give either players or selector. A selector's name can be one of the players.")
    given = listed(players or selector or (list(MINDS) if null else "bayesian"))
    names = [one if isinstance(one, str) else type(one).__name__.lower() for one in given]
    if len(set(names)) < len(names):
        raise InputError(f"Each population needs a name of its own, and these are {', '.join(names)}.")
    try:
        return names, {
            name: settings.selector(one) for name, one in zip(names, given, strict=True) if name not in MINDS
        }
    except InputError as error:
        raise InputError(f"{error} Players can also be {' or '.join(MINDS)}.") from None
