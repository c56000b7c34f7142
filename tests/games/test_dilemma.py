"""The dilemma's errors, and how its players respond to the rules."""

import numpy as np
import pandas as pd
import pytest

from mesa_gabm import GameModel, InputError
from mesa_gabm.games.evaluation.plays import by_population
from mesa_gabm.games.rules import Move, PrisonersDilemma

# With the default payoffs, what came out of one's own move and of the other's.
OUTCOMES = {3: (1, 1), 0: (1, 0), 5: (0, 1), 1: (0, 0)}
LABORATORY = {"sucker": 12, "temptation": 50, "punishment": 25}


def played(players="bayesian", agents=300, **rules):
    model = GameModel("prisoners-dilemma", players, llm="none", agents=agents, rng=0, **rules)
    model.run_model()
    return model


def cooperation(**arguments):
    return played(**arguments).plays()["action"].mean()


def chances(model):
    return np.array(model.datacollector.tables["decisions"]["probabilities"])[:, 1]


@pytest.mark.parametrize("rate", [0, 0.2, 1])
def test_moves_flip_at_the_error_rate_and_players_see_what_came_out(rate):
    model = played("puppeteered", rounds=5, error_rate=rate)
    plays = by_population(model.games["prisoners-dilemma"], model.plays())["puppeteered"]
    own, other = np.array(plays["payoff"].map(OUTCOMES).tolist()).T
    plays = plays.assign(flipped=own != plays["action"], other=other)
    assert plays["flipped"].mean() == pytest.approx(rate, abs=0.03 * (0 < rate < 1))
    assert plays.groupby(["group", "round"])["flipped"].all().mean() == pytest.approx(rate**2, abs=0.02)
    before = plays.groupby("subject")[["action", "other"]].shift().dropna()
    views = [move.history[-1] for move in plays["move"][before.index]]
    assert views == list(before.itertuples(index=False, name=None))


def test_players_are_told_of_errors_and_believe_what_they_saw():
    move = Move("cooperation")
    assert "12.5%" in PrisonersDilemma(error_rate=0.125).prompt(move, 3)
    assert "%" not in PrisonersDilemma().prompt(move, 3)
    plays = played("llm-like", agents=20, rounds=2, error_rate=0.5).plays()
    first, second = (plays[plays["round"] == number].set_index("player") for number in (1, 2))
    seen = first["payoff"].map(lambda payoff: OUTCOMES[payoff][1])
    assert second["belief"].tolist() == pytest.approx(((first["belief"] + seen) / 2).tolist())


@pytest.mark.parametrize("rate", [-0.1, 1.1, float("nan")])
def test_an_error_rate_must_be_a_chance(rate):
    with pytest.raises(InputError, match="error_rate"):
        played(error_rate=rate)


@pytest.mark.parametrize("rules", [{"rounds": 4}, {"continuation": 0.8, "temptation": 4, "sucker": -2}])
def test_at_the_trust_needed_both_strategies_pay_alike(rules):
    game = PrisonersDilemma(**rules)
    trust, rounds = game.trust_needed, game.expected_rounds
    afterwards = (rounds - 1) * game.punishment
    until_betrayed = trust * rounds * game.reward + (1 - trust) * (game.sucker + afterwards)
    assert until_betrayed == pytest.approx(trust * game.temptation + (1 - trust) * game.punishment + afterwards)
    assert PrisonersDilemma(rounds=1).trust_needed == 1


def test_the_unit_of_the_payoffs_makes_no_difference():
    moved = {name: 40 * points - 7 for name, points in {"reward": 3, "sucker": 0, "temptation": 5}.items()}
    ours, theirs = played(agents=20, rounds=6), played(agents=20, rounds=6, punishment=33, **moved)
    assert chances(ours) == pytest.approx(chances(theirs))


@pytest.mark.parametrize(
    ("less", "more"),
    [
        ({"rounds": 1}, {"rounds": 8}),
        ({"continuation": 0.3}, {"continuation": 0.85}),
        ({"rounds": 6, "sucker": -8}, {"rounds": 6}),
        ({"continuation": 0.85, "error_rate": 0.2}, {"continuation": 0.85}),
    ],
)
def test_cooperation_moves_as_theory_says(less, more):
    assert cooperation(**less) < cooperation(**more) - 0.1


def test_cooperation_lasts_through_a_long_match_and_falls_at_its_known_end():
    by_round = played(agents=100, rounds=50).plays().groupby("round")["action"].mean()
    assert by_round[40] > 0.4
    assert by_round[50] < by_round[40] - 0.1


def test_people_differ_and_learn_which_dilemmas_reward_cooperation():
    openings = {}
    for reward in (30, 47):
        plays = played(agents=96, continuation=0.7, matches=10, reward=reward, **LABORATORY).plays()
        openings[reward] = plays[plays["round"] == 1].pivot(index="player", columns="match", values="action")
    gaps = openings[47].mean() - openings[30].mean()
    assert gaps.loc[8:].mean() > gaps[1] + 0.1
    assert pd.Series.corr(openings[47][2], openings[47][10]) > 0.2


def test_one_match_is_a_typical_one_at_a_calibrated_design_too():
    at, near = (played(agents=20, continuation=0.5, reward=reward, **LABORATORY) for reward in (32, 31))
    assert chances(at) == pytest.approx(chances(near))
