"""Coming back follows what happened to a user, and costs nothing where nothing can move it."""

from functools import cache

import pandas as pd
import pytest
from helpers import FakeBackend
from worlds import Community

from mesa_gabm import Bayesian, Features, Moderator, Question, RedditModel, ScaleRates
from mesa_gabm.reddit.evaluation.metrics import newcomer_retention
from mesa_gabm.reddit.evaluation.windows import Window
from mesa_gabm.reddit.times import DAY
from mesa_gabm.studies.inference.basis import Basis, caveats

REMOVAL = "own item was removed"


@cache
def world(factor):
    community = Community(users=10, days=70, newcomers_a_day=50, return_chance=0.15, return_if_replied=factor)
    return community, pd.DataFrame(community.records(0))


def run_in(factor, hours, *signals, **settings):
    community, records = world(factor)
    selector = Bayesian(signals=[Features(decision="visit"), *signals])
    model = RedditModel(records, selector, "none", rng=0, cutoff=community.end, hours=hours, feed_length=10, **settings)
    model.run_model()
    return model


def run(selector, **settings):
    model = RedditModel(selector=selector, **{"llm": "none", "rng": 1, "cutoff": "2024-05-26", "hours": 96} | settings)
    model.run_model()
    return model


def proposals(model):
    return model.tables()["decisions"].query("decision == 'visit'")


@pytest.mark.parametrize("factor", [3, 1])
def test_a_planted_effect_of_a_reply_is_found_and_no_other(factor):
    outcomes = run_in(factor, 36 * 24).outcomes()
    ratio = outcomes["replied_newcomer_retention"] / outcomes["unreplied_newcomer_retention"]
    assert ratio == pytest.approx(factor, rel=1 / 3)


def test_removed_replies_keep_nobody_and_the_removal_itself_is_said_to_be_left_out():
    control = run_in(3, 10 * 24)
    removing = run_in(3, 10 * 24, interventions=Moderator(matches=lambda item: not item.is_post))
    late = [proposals(model).query("step > 8 * 288")["probabilities"].str[0].mean() for model in (control, removing)]
    assert late[0] == pytest.approx(1 / 4, abs=0.02) and late[1] < late[0] - 0.04
    assert REMOVAL not in set(removing.evidence()["weights"]["number"])
    assert REMOVAL in removing.evidence()["signals"].set_index("decision").note["visit"]
    assert not control.omissions() and "left out" in caveats([Basis.of(removing, {})], differs=True)[-1]


def test_a_removal_drives_its_author_away_only_by_an_assumed_weight():
    everything = Moderator(share=1, delay_minutes=600)
    unmoved, hurt = (
        run(Bayesian(signals=[Features(decision="visit", weight={REMOVAL: weight})]), interventions=everything)
        for weight in (1e-9, -5)
    )
    assert hurt.visits < 0.8 * unmoved.visits and not hurt.omissions()


def test_users_who_go_by_the_rate_do_the_same_whether_or_not_returns_are_proposed():
    plain = run("puppeteered")
    proposed = run("puppeteered", interventions=ScaleRates(at=5, decision="visit", option="visit", factor=1 + 1e-12))
    assert proposals(plain).empty and proposed.simulated == plain.simulated and proposed.visits == plain.visits
    assert (proposals(proposed)["choice"] == "visit").mean() == pytest.approx(1 / 4, abs=0.05)


@pytest.mark.parametrize("factor", [0, 3])
def test_a_scaled_rate_is_the_share_of_proposals_taken(factor):
    model = run("puppeteered", interventions=ScaleRates(decision="visit", option="visit", factor=factor))
    assert (proposals(model)["choice"] == "visit").mean() == pytest.approx(factor / 4, abs=0.05)
    assert (model.visits > run("puppeteered").visits) == (factor > 1)


def test_a_question_moves_only_those_who_got_a_reply_and_leaves_the_mean_at_the_rate():
    backend = FakeBackend(lambda prompt, option: 9 * (option == "Yes"))
    model = run(Bayesian(signals=[Question("Is it hostile?", decision="visit", weight=-1)]), llm=backend, hours=24)
    chances = proposals(model)["probabilities"].str[0].round(3)
    odds = sorted(chance / (1 - chance) for chance in set(chances))
    assert odds[0] / odds[1] == pytest.approx(0.368, abs=0.01) and len(odds) == 2
    assert chances.mean() == pytest.approx(1 / 4, abs=0.03)


def test_newcomer_retention_worked_by_hand():
    rows = [
        *[("stays", 0, 1, 0), ("stays", 4, None, 0)],
        *[("answers", 0, 1, 0), ("answers", 4, None, 1)],
        *[("too soon", 1, 0, 0), ("too soon", 3.9, None, 0)],
        *[("too late", 1, 1, 0), ("too late", 17.1, None, 0)],
        *[("not followed up", 5, 0, 0), ("not followed up", 9, None, 0)],
        *[("regular", 0, None, 0), ("regular", 5, None, 0)],
    ]
    actions = pd.DataFrame(rows, columns=["author", "time", "welcomed", "answer"])
    window = Window(actions.assign(time=actions["time"] * DAY), 0, 20 * DAY)
    assert [newcomer_retention(window, replied) for replied in (None, True, False)] == [1 / 4, 1 / 3, 0]
    assert newcomer_retention(window.part(0, 15 * DAY)) is None
