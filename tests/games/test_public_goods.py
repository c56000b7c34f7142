"""Public goods with all or nothing, chat, punishment and reward."""

import runpy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import FakeBackend

from mesa_gabm import ChangeGame, GameModel, InputError, SimultaneousGame
from mesa_gabm.games import read_humans
from mesa_gabm.games.players.session import sessions_of
from mesa_gabm.games.rules import Move, PublicGoods
from mesa_gabm.games.rules.sanctions import Peers, Received
from mesa_gabm.turns import KeyedRandom, drive

FINES = {"punishment_cost": 1, "punishment_impact": 3}
BOTH = FINES | {"reward_cost": 2, "reward_impact": 2.5}
SCRIPT = Path(__file__).parents[2] / "scripts" / "weights" / "public_goods.py"


def run(players="bayesian", **settings):
    model = GameModel("public-goods", players, **{"llm": "none", "rng": 0, "agents": 24, "rounds": 4} | settings)
    model.run_model()
    return model


@dataclass
class Enforcer:
    """Gives a unit of punishment to each who gave less."""

    name: str
    gives: int
    population: str = "scripted"
    mind: object = None
    last_told: object = None

    def act(self, move):
        yield from ()
        if move.kind == "contribution":
            self.last_told = move.details
            return self.gives
        return move.details.people * (move.details.level < move.details.own)


def test_a_round_with_punishment_worked_by_hand():
    seats = [Enforcer("a", 10), Enforcer("b", 5), Enforcer("c", 0), Enforcer("d", 0)]
    (session,) = sessions_of(PublicGoods(**FINES), seats, 1, KeyedRandom.of(0))
    for _ in range(2):
        payoffs = {row["player"]: row["payoff"] for row in drive(session.play_round(), lambda wave: [])}
        assert payoffs == {"a": 6 - 3, "b": 11 - 2 - 3, "c": 16 - 6, "d": 16 - 6}
        assert sorted(row["player"] + row["target"] for _, row in session.logged) == ["ab", "ac", "ad", "bc", "bd"]
    assert [seat.last_told.lost for seat in seats] == [0, 3, 6, 6]


@pytest.mark.parametrize("players", ["bayesian", "puppeteered", "human-like", "autonomous"])
@pytest.mark.parametrize("all_or_nothing", [False, True])
def test_payoffs_follow_from_the_two_tables(players, all_or_nothing):
    llm = FakeBackend() if players == "autonomous" else "none"
    tables = run(players, llm=llm, all_or_nothing=all_or_nothing, **BOTH).tables()
    plays, sanctions = tables["plays"], tables["sanctions"]
    assert len(plays) == 24 * 4 and set(sanctions["kind"]) == {"punishment", "reward"}
    assert (set(plays["action"]) == {0, 10}) == all_or_nothing
    pots = plays.groupby(["group", "round"])["action"].transform("sum")
    expected = (10 - plays["action"] + 0.4 * pots).set_axis(pd.MultiIndex.from_frame(plays[["player", "round"]]))
    groups = dict(zip(plays["player"], plays["group"], strict=True))
    for row in sanctions.itertuples():
        cost, impact = (1, -3) if row.kind == "punishment" else (2, 2.5)
        assert (row.cost, row.impact) == (cost * row.units, impact * row.units)
        assert row.player != row.target and groups[row.player] == groups[row.target] == row.group
        expected[row.player, row.round] -= row.cost
        expected[row.target, row.round] += row.impact
    assert plays["payoff"].tolist() == pytest.approx(expected.tolist())
    decided = tables["decisions"].query("decision != 'public-goods contribution'")
    assert decided["choice"].astype(int).sum() == sanctions["units"].sum()


def test_a_large_group_takes_no_decision_for_every_pair():
    tables = run(agents=200, group_size=200, endowment=100, rounds=1, **FINES).tables()
    assert tables["decisions"].groupby("agent").size().max() <= 1 + 11


def test_players_respond_to_the_design_as_people_did():
    plain, talking, fined = (
        run(agents=200, group_size=10, rounds=12, **design).tables() for design in ({}, {"chat": True}, FINES)
    )
    assert "sanctions" not in plain
    assert min(one["plays"]["action"].mean() for one in (talking, fined)) > plain["plays"]["action"].mean()
    plays, lost = fined["plays"], fined["sanctions"].groupby(["target", "round"])["units"].sum()
    units = lost.reindex(pd.MultiIndex.from_frame(plays[["player", "round"]]), fill_value=0).to_numpy()
    assert units[plays["action"] == 0].mean() > 3 * units[plays["action"] == 10].mean()


def test_a_language_model_reads_the_second_stage():
    move = Move("punishment", 2, ((8, 4.0),), details=Peers(2, 0.2, 0.8, 0.5, Received(gained=5)))
    prompt = PublicGoods(chat=True, **BOTH).prompt(move, 3)
    for part in ("can chat", "takes 3 from", "brought you 5", "this round, you put in 8", "2 other members put in 2."):
        assert part in prompt
    model = run(llm=FakeBackend(), beta=1, max_probes=2, agents=4, rounds=2, **FINES)
    assert model.tables()["decisions"]["prompt"].str.contains("units of punishment do you give").any()


@pytest.mark.parametrize(
    ("design", "cause"),
    [
        ({"punishment_impact": 3}, "punishment_cost must be too"),
        ({"reward_cost": 1}, "reward_impact must be too"),
        (FINES | {"punishment_cost": 0}, "punishment_cost cannot be 0"),
        (FINES | {"punishment_impact": -3}, "punishment_impact cannot be -3"),
        ({"interventions": ChangeGame(at=2, parameters=FINES)}, "cannot change within a run"),
        ({"interventions": ChangeGame(at=2, parameters={"all_or_nothing": True})}, "cannot change within a run"),
        (BOTH | {"agents": 1000, "group_size": 100, "rounds": 1000}, "the limit is"),
    ],
)
def test_impossible_rules_are_refused(design, cause):
    with pytest.raises(InputError, match=cause):
        run(**design)


def test_all_or_nothing_keeps_the_mean_of_peoples_first_contributions():
    pilot = pd.DataFrame({"subject": range(40), "action": [0, 10, 10, 10] * 10, "all_or_nothing": True})
    decisions = run("puppeteered", calibrate_on=pilot, rounds=1).tables()["decisions"]
    assert decisions["options"][0] == ["0", "10"] and decisions["target"][0][1] == pytest.approx(0.75, abs=0.01)
    with pytest.raises(InputError, match="0 or 10, but one gave 4"):
        read_humans(pilot.assign(action=[4, 0, 10, 10] * 10), "public-goods")


def test_an_empty_price_in_human_data_means_no_punishment():
    people = pd.DataFrame({"subject": range(40), "action": np.arange(40) % 11})
    table = pd.concat([people.assign(session=1), people.assign(session=2, **FINES)])
    designs = [design for design, _ in read_humans(table, PublicGoods(**FINES)).treatments]
    assert {design["punishment_cost"] for design in designs} == {None, 1}


class Diarist(SimultaneousGame):
    table: str = "diary"

    @property
    def own_tables(self):
        return {"diary": {"mood": "float"}}

    def largest(self, kind):
        return 3

    def payoffs(self, actions):
        return list(actions)

    def prompt(self, move, memory):
        return "Pick."

    def play(self, match, round):
        plays = yield from super().play(match, round)
        for play in plays:
            match.log(self.table, play.seat, {"mood": play.action / 2})
        return plays


def test_any_game_can_log_a_table_of_its_own():
    model = GameModel(Diarist(), "human-like", llm="none", agents=6, rng=0)
    model.run_model()
    both = model.tables()["diary"].merge(model.plays())
    assert len(both) == 6 and (both["mood"] == both["action"] / 2).all()
    with pytest.raises(InputError, match="not among its own_tables"):
        GameModel(Diarist(table="notes"), "human-like", llm="none", agents=2).run_model()


def test_real_decisions_are_read_as_the_game_puts_them():
    contributions = pd.DataFrame(
        [(1, 1, 10), (2, 1, 0), (3, 1, 0), (1, 2, 8), (2, 2, 4)], columns=["subject", "round", "contribution"]
    )
    sanctions = pd.DataFrame({"round": 1, "kind": "punishment", "from": 1, "to": [2, 3], "units": [2, 1]})
    game = PublicGoods(group_size=3, rounds=2, **FINES)
    plays = runpy.run_path(str(SCRIPT))["Group"](game, 0, contributions, sanctions).plays
    actions = {(row.subject, row.move): row.action for row in plays.itertuples()}
    assert set(plays["subject"]) == {1, 2}
    assert actions[1, Move("punishment", 1, details=Peers(2, 0, 1, 1 / 3, Received()))] == 3
    assert actions[2, Move("contribution", 2, ((0, 5),), details=Received(lost=6))] == 4
