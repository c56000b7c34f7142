"""The games model."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import mesa
import pandas as pd

from mesa_gabm.backends import DEFAULT_LLM, Backend
from mesa_gabm.core import GenerativeModel
from mesa_gabm.core.interventions import Interventions
from mesa_gabm.core.language import is_null, require_scores_of, require_served
from mesa_gabm.core.model import Seed
from mesa_gabm.errors import InputError
from mesa_gabm.games.evaluation import (
    Predictor,
    against_humans,
    caveats,
    log_loss,
    outcomes_of,
    paper_analysis,
    unseen_cases,
)
from mesa_gabm.games.evaluation.forecast import forecast
from mesa_gabm.games.evaluation.prediction import cases_of
from mesa_gabm.games.humans import HumanData, Setup, set_up
from mesa_gabm.games.interventions import ChangeGame
from mesa_gabm.games.players.decisions import Decisions, decision_name
from mesa_gabm.games.players.means import RunningMeans
from mesa_gabm.games.players.player import Player
from mesa_gabm.games.players.populations import Decider, Players, populations_of, reads_features
from mesa_gabm.games.players.probes import game_probes
from mesa_gabm.games.players.puppets import puppet_play
from mesa_gabm.games.players.session import PLAY_TYPES, Session, own_table_types, plays_table, sessions_of
from mesa_gabm.games.players.wording import Personas, Wording, read_personas
from mesa_gabm.games.report.domain import GamesDomain
from mesa_gabm.games.rules import Game
from mesa_gabm.games.rules.mind import MINDS
from mesa_gabm.games.rules.size import check_size
from mesa_gabm.games.settings import Games, GameSettings, split_parameters
from mesa_gabm.games.weights import Weights
from mesa_gabm.games.weights.basis import Basis
from mesa_gabm.selection import ActionSelector, Bayesian, Case, Probes
from mesa_gabm.selection.fitting import FEWEST_CASES, Finding
from mesa_gabm.turns import KeyedRandom, Turn, together

_MOST_CASES = 2000


class GameModel(GenerativeModel):
    """Populations playing one or more games. A step is a round.

    Args:
        game: A name or a `Game`, or a list of them. Names can also be joined by commas. Default: the paper's
            five.
        players: The populations: `human-like`, `llm-like`, or selectors and their names, as a list or as
            `{name: selector}`. Default: `selector`, which is `bayesian`, or the two stylised ones under the null model.
        calibrate_on: A file or DataFrame of human play that gives the rates. Default: the shipped tables.
        humans: The same, to compare with. One source given as both is split by interacting group.
        columns: For each of our column names, the data's.
        app: The oTree app, z-Tree treatment or sheet to read, where a file has several.
        weights: What `fit_weights` gave, in place of the game's shipped weights.
        personas: Who the players are, given out in turn: texts, or a file or DataFrame with a row a person.
        **kwargs: Any field of `GameSettings` or of a game.

    The other arguments are those of `GenerativeModel`.
    """

    settings: GameSettings
    domain = GamesDomain()
    intervention_kinds = (*GenerativeModel.intervention_kinds, ChangeGame)

    def __init__(
        self,
        game: Games = None,
        players: Players | None = None,
        selector: Decider | None = None,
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
        weights: Weights | None = None,
        personas: Personas | None = None,
        **kwargs: Any,  # SolaraViz takes these for a required parameter under any other name.
    ) -> None:
        settings, chosen = split_parameters(game, kwargs)
        if len(chosen) > 1 and not (calibrate_on is None and humans is None):
            raise InputError("A file of human play belongs to one game, so name that game alone.")
        if players is not None and selector is not None:
            raise InputError("Give either players or selector. A selector's name can be one of the players.")
        self.setups: dict[str, Setup] = {
            name: set_up(one, calibrate_on, humans, columns, app, settings.preset == "humans", settings.split)
            for name, one in chosen.items()
        }
        if weights and list(chosen) != [weights.game]:
            raise InputError(f"These weights belong to {weights.game}, so name that game alone.")
        self._bases = {name: Basis(setup, weights) for name, setup in self.setups.items()}
        self._kinds = {
            decision_name(basis.setup.game, kind): (basis, kind)
            for basis in self._bases.values()
            for kind in basis.setup.game.all_kinds
        }
        # The rules in force. Rates and probes stay with those that the run began with, in `setups`.
        self.games: dict[str, Game] = {name: setup.game for name, setup in self.setups.items()}
        self._designs = {name: [game] for name, game in self.games.items()}
        self._wording = Wording(read_personas(personas), settings.framing, settings.instructions)
        if self._wording.given and is_null(llm):
            raise InputError(f"Only a language model can read {self._wording.given[0]}, and llm is none.")
        if self._wording.given:
            require_scores_of(llm, backend, f"Reading {self._wording.given[0]}", "Use another engine.")
        self._populations = populations_of(
            players or selector or (list(MINDS) if is_null(llm) else "bayesian"), settings, self._wording
        )
        self.populations = [one.name for one in self._populations]
        self.selectors = {one.name: one.selector for one in self._populations if not one.minds}
        null = all(one.is_null for one in self._populations)
        self._size = settings.agents or (240 if null else 48)
        self.player_counts = {
            name: self._players_in(one, settings) * len(self.populations) for name, one in self.games.items()
        }
        self._check_playable(llm, backend)
        self._means = RunningMeans(self.games.values(), self.populations)
        first = next((one.given for one in self._populations if not one.minds), None)
        super().__init__(first, None if null else llm, backend, engine, rng, settings, server, interventions)
        self.language.remember_scores()
        if self._changes_rules():
            self.compare_across({"game"})
        # Real decisions hold no treatment, so an arm of a study needs no control's.
        self.learning.cases = self.cases
        memory = settings.memory if self.language else None
        self._decisions = {name: Decisions(setup.targets, memory) for name, setup in self.setups.items()}
        self._weighted = {
            name: Decisions(basis.setup.targets, memory, basis.weighted_rates) for name, basis in self._bases.items()
        }
        self._sessions = [session for one in self.games.values() for session in self._seat(one)]
        self.timeline.check()

    def populations_given(self, selector: str | ActionSelector) -> Iterable[object]:
        return [one.given for one in self._populations]

    def make_datacollector(self, tables: Mapping[str, list[str]] | None = None, **reporters: Any) -> mesa.DataCollector:
        """A `DataCollector` that has the plays and the mean actions, besides these tables and reporters."""
        reporters["model_reporters"] = self._means.reporters() | (reporters.get("model_reporters") or {})
        ours = {"plays": PLAY_TYPES} | own_table_types(self.games.values())
        return super().make_datacollector(
            {name: list(own) for name, own in ours.items()} | dict(tables or {}), **reporters
        )

    def tick(self) -> Turn:
        playing = [session for session in self._sessions if not session.over]
        rounds = yield from together(session.play_round() for session in playing)
        rows = [row for own in rounds for row in own]
        for row in rows:
            self.datacollector.add_table_row("plays", row)
        for table, row in (entry for session in playing for entry in session.logged):
            self.datacollector.add_table_row(table, row)
        self._means.add_round(rows)
        self.datacollector.collect(self)
        self.running = not all(session.over for session in self._sessions)

    def change_rules(self, game: Game) -> None:
        self.games[game.name] = game
        self._designs[game.name].append(game)
        for holder in (*self._sessions, *self.agents):
            if holder.game.name == game.name:
                holder.game = game

    def options_by_decision(self) -> Mapping[str, Sequence[str]]:
        games = map(self.games.__getitem__, self.games_in_play())
        return {decision_name(game, kind): game.labels(kind) for game in games for kind in game.all_kinds}

    def games_in_play(self) -> list[str]:
        return list(dict.fromkeys(session.game.name for session in self._sessions if not session.over))

    def outcomes(self) -> dict[str, float | None]:
        ours = self._means.reporters()
        added = {name: value for name, value in super().outcomes().items() if name not in ours}
        return outcomes_of([setup.game for setup in self.setups.values()], self.plays(), self.populations) | added

    def outcome_range(self, outcome: str) -> tuple[float, float]:
        for game in self.games.values():
            ranges = {kind: game.largest(kind) for kind in game.kinds} | {"fidelity": 1}
            for measure, largest in ranges.items():
                if any(outcome == f"{game.name} {one} {measure}" for one in self.populations):
                    return 0, largest
        return super().outcome_range(outcome)

    def compare_across(self, varied: Set[str]) -> None:
        parts = {part for key in varied for part in key.split(".")}
        for basis in self._bases.values():
            basis.compared |= not parts.isdisjoint({"game", "interventions", *type(basis.setup.game).model_fields})

    def probe_basis(self) -> object:
        options = {name: [game.labels(kind) for kind in game.kinds] for name, game in self.games.items()}
        return super().probe_basis(), options, self.description()["parameters"].get("weights")

    def defaults(self) -> dict[str, Any]:
        games = {name: game.model_construct().model_dump() for name, game in self.games.items()}
        return {"parameters": super().defaults()["parameters"] | {"games": games}}

    def cannot_respond(self, outcome: str) -> str | None:
        deaf = [one.name for one in self._populations if one.selector.gives_rates]
        # Players who do not read still respond to partners who do, and fidelity is to the first population.
        among_readers = self.settings.mixed and len(deaf) < len(self.populations)
        if among_readers or (outcome.endswith(" fidelity") and self.populations[0] not in deaf):
            return None
        if self._is_of(outcome, deaf):
            return "These players read no rules or messages, and follow their rates or their formula."
        return None

    def goes_by_signals(self, outcome: str) -> bool:
        return self.cannot_respond(outcome) is None

    def assumptions(self, outcome: str) -> list[str]:
        stylised = [one.name for one in self._populations if one.minds]
        own = self._is_of(outcome, stylised)
        against_them = outcome.endswith(" fidelity") and self.populations[0] in stylised
        return ["the stylised players' formulas"] * bool(own or against_them or (self.settings.mixed and stylised))

    def probe_contexts(self, name: str) -> Probes:
        if name not in self._kinds:
            return super().probe_contexts(name)
        basis, kind = self._kinds[name]
        setup, memory = basis.setup, self.settings.memory
        readers = [one for one in self.selectors.values() if isinstance(one, Bayesian) and not one.gives_rates]
        # Where weights carry the rules, the model's opinion must not carry them a second time.
        if all(map(reads_features, readers)) and (targets := basis.weighted_rates(setup.game, kind)):
            return game_probes(setup.game, kind, [setup.game], lambda design: targets, memory)
        return game_probes(setup.game, kind, setup.calibrated_designs(kind), setup.targets_at, memory)

    def cases(self, name: str) -> Sequence[Case] | None:
        """The user's people, on whom `Opinion` must earn a weight. With None, its weight is assumed."""
        if name not in self._kinds:
            return None
        basis, kind = self._kinds[name]
        game, noise = basis.setup.game, KeyedRandom.of("cases")
        if not basis.has_weights(kind) and (self._changes_rules() or not basis.is_calibrated(game, kind)):
            # Nothing else can carry these rules, under which no real decision was made.
            return None
        plays = [(design, own[own["kind"] == kind]) for design, own in basis.setup.taught_rates(kind)]
        cases = cases_of(game, plays, self._weighted[game.name], _MOST_CASES, noise).get(kind, [])
        return cases if len(cases) >= FEWEST_CASES or basis.has_weights(kind) else None

    def kept_findings(self, name: str) -> dict[Hashable, Finding]:
        basis, kind = self._kinds.get(name, (None, ""))
        return basis.findings(kind) if basis else {}

    def plays(self) -> pd.DataFrame:
        """Every move so far, with a row for each. A run folder keeps it as `plays.parquet`.

        Returns:
            The columns `game`, `population`, `player` and `role` say who moved, and `session`, `match`, `group`
            and `round` where. `action` is in the game's units, and 1 stands for cooperate, accept or B. `payoff`
            is the points from that move, after any sanctions. `offer` is what a responder was offered, and
            `belief` what a stylised player expected of the others, as a share. Both are empty elsewhere.
        """
        return plays_table(self.datacollector.tables["plays"])

    @cached_property
    def baseline(self) -> pd.DataFrame:
        """The plays of as many puppeteered players, beside whom every population is scored."""
        rows = []
        for name, one in self.setups.items():
            if not one.targets.lacking:
                players = self._players_in(one.game, self.settings)
                rows += puppet_play(one.game, one.targets, players, self.noise.at("baseline", name))[0]
        return plays_table(rows)

    def tables(self) -> dict[str, pd.DataFrame]:
        personas = [(one.name, one.persona) for one in self.agents if isinstance(one, Player) and one.persona]
        tables = {"personas": pd.DataFrame(personas, columns=["player", "persona"])} if personas else {}
        kept = super().tables()
        tables |= {name: kept[name].astype(types) for name, types in own_table_types(self.games.values()).items()}
        return kept | {"plays": self.plays(), "baseline": self.baseline} | tables

    def metrics(self) -> dict[str, Any]:
        plays, games = self.plays(), [setup.game for setup in self.setups.values()]
        humans = {name: self._beside_humans(setup, plays) for name, setup in self.setups.items()}
        predicting = [one for one in self._populations if not one.minds]
        prediction = {
            name: forecast(basis, self._designs[name], plays, predicting) | {"wording": self._wording_note()}
            for name, basis in self._bases.items()
            if predicting
        }
        return {"prediction": prediction, "paper": paper_analysis(games, plays, self.populations), "humans": humans}

    def description(self) -> dict[str, Any]:
        description = super().description()
        del description["parameters"]["selector"]
        description["parameters"] |= {
            "agents": self._size,
            "players": {one.name: one.described() for one in self._populations},
            "games": {name: setup.game.model_dump() for name, setup in self.setups.items()},
        }
        if personas := self._wording.personas:
            description["parameters"]["personas"] = sha256(repr(personas).encode()).hexdigest()[:16]
        bases = self._bases.items() if any(one.reads_features for one in self._populations) else ()
        if weights := {name: one.digest for name, one in bases if one.weights}:
            description["parameters"]["weights"] = weights
        return description | {"data_hash": {name: setup.digest for name, setup in self.setups.items()}}

    def _is_of(self, outcome: str, populations: Sequence[str]) -> bool:
        return any(outcome.startswith(f"{game} {name} ") for game in self.games for name in populations)

    def _changes_rules(self) -> bool:
        return any(isinstance(one, ChangeGame) for one in self.timeline.interventions)

    def _beside_humans(self, setup: Setup, plays: pd.DataFrame) -> dict[str, Any]:
        @cache
        def cases(weighted: bool) -> dict[str, list[Case]]:
            decisions = (self._weighted if weighted else self._decisions)[setup.game.name]
            return unseen_cases(setup, decisions, self.settings.scored_decisions, self.noise)

        predictor = Predictor(self.noise, self.situation, self.carry_out)
        losses = log_loss(lambda selector: cases(reads_features(selector)), self.selectors, predictor)
        scores = against_humans(setup.game, plays, self.baseline, setup.comparison)
        return scores | {"calibration": setup.provenance(), "reading": setup.notes, "log_loss": losses} | caveats(setup)

    def _wording_note(self) -> str | None:
        if not (given := " and ".join(self._wording.given)):
            return None
        if not self.responds_to_words():
            return f"The effect of the {given} is not estimable, since none of these players reads words."
        return f"The effect of the {given} is assumed: it is the language model's reading, and no interval covers it."

    def _check_playable(self, llm: str | Path | Backend | None, backend: str | None) -> None:
        check_size(self.games, self.player_counts)
        for selector in self.selectors.values():
            require_served(selector, llm, backend)
            for basis in self._bases.values() if selector.uses_rates else ():
                game, targets = basis.setup.game, basis.setup.targets
                if not (reads_features(selector) and all(basis.weighted_rates(game, one) for one in targets.lacking)):
                    targets.require_all()

    def _players_in(self, game: Game, settings: GameSettings) -> int:
        """A population's size. The default one is rounded to whole groups, and a given one must be whole."""
        if settings.agents and settings.agents % game.seats:
            raise InputError(
                f"{settings.agents} agents do not fill {game.name}'s groups of {game.seats}. "
                f"Give a multiple of {game.seats}, or no number."
            )
        return max(1, round(self._size / game.seats)) * game.seats

    def _seat(self, game: Game) -> list[Session]:
        count = self._players_in(game, self.settings)
        plain, weighted = self._decisions[game.name], self._weighted[game.name]
        pools = {
            one.name: [Player(self, game, weighted if one.reads_features else plain, one, n) for n in range(count)]
            for one in self._populations
        }
        if self.settings.mixed:
            everybody = [player for pool in pools.values() for player in pool]
            pools = {"mixed": sorted(everybody, key=lambda player: self.noise.at(player.name, "seat").bits())}
        return [
            session
            for index, pool in enumerate(pools.values())
            # Every population gets the same pairings and lengths of match.
            for session in sessions_of(game, pool, 1 + index * count // game.seats, self.noise.at(game.name))
        ]
