"""What is planted in a synthetic community must be found, and nothing else."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import FakeBackend
from scipy.special import logit
from worlds import PLANTED_TOPIC, TOPICS, Community

from mesa_gabm import Bayesian, RedditModel


def model_of(community, seed=0, signals="features, meaning", **settings):
    records = pd.DataFrame(community.records(seed))
    settings = {"llm": FakeBackend(), "cutoff": community.end, "feed_length": community.feed, "hours": 1} | settings
    return RedditModel(records, Bayesian(signals=signals), rng=0, **settings)


def evidence_of(model):
    for name in model.options_by_decision():
        model.carry_out(model.selector.response(name, model.learning))
    return model.evidence()


def in_use(evidence):
    return set(evidence["signals"].query("status == 'fitted'")[["decision", "signal"]].itertuples(index=False))


def test_a_liking_for_ones_own_thread_is_recovered():
    evidence = evidence_of(model_of(Community(own_thread=1.5)))
    assert in_use(evidence) == {("thread", "Features")}
    own = evidence["weights"].set_index("number").loc["is own post"]
    assert 0.75 < own.low < 1.5 < own.high < 2.25


def test_that_late_replies_are_answered_less_is_recovered():
    model = model_of(Community(answer_chance=0.7, answer_to_late=-0.5, days=60), signals="features")
    evidence = evidence_of(model)
    assert in_use(evidence) == {("answer", "Features")}
    assert evidence["weights"].set_index("number").weight["log of minutes that it took"] == pytest.approx(
        -0.5, abs=0.15
    )


def test_that_one_topic_is_answered_more_is_recovered_and_carried_into_the_run():
    community = Community(answer_to_topic=1.2)
    model = model_of(community)
    assert in_use(evidence_of(model)) == {("answer", "Meaning")}

    # Another world's replies, so that the texts are new to the fit.
    fresh = model_of(community, seed=1).cases("answer")[-300:]
    situation = model.situation(model.noise)
    answering = [model.carry_out(model.selector.probabilities(case.decision, situation))[0] for case in fresh]
    moved = logit(answering) - logit([case.decision.rates[0] for case in fresh])
    on_topic = np.array([case.decision.text_of_each[0].split()[0] in TOPICS[PLANTED_TOPIC] for case in fresh])
    assert moved[on_topic].mean() - moved[~on_topic].mean() == pytest.approx(1.2, abs=0.3)


def test_simulated_users_favour_their_own_threads_as_the_real_ones_did():
    community = Community(own_thread=2.0, users=25, visits_a_day=6, days=12)

    def share_in_own_thread(model):
        model.run_model()
        top_level = [item for item in model.simulated if item.depth == 1]
        return np.mean([item.author == model.forum.items[item.thread_id].author for item in top_level])

    records = pd.DataFrame(replace(community, days=60).records(1))
    top_level = records[records["parent_id"].str.startswith("t3_", na=False)]
    truth = (top_level["author"] == top_level["link_id"].str[3:].map(records.set_index("id")["author"])).mean()
    # 72 hours hold about 270 such comments.
    error = 3 * math.sqrt(truth * (1 - truth) / 270)
    assert share_in_own_thread(model_of(community, llm="none", hours=72)) == pytest.approx(truth, abs=error)
    assert share_in_own_thread(model_of(community, signals=[], llm="none", hours=72)) < truth - error


def test_with_nothing_planted_signals_get_no_weight_in_nine_worlds_of_ten():
    found = [in_use(evidence_of(model_of(Community(days=16), seed))) for seed in range(10)]
    assert sum(map(bool, found)) <= 1, found
