import json
import re

import numpy as np
import pandas as pd
import pytest
from helpers import FakeBackend, command
from scipy import stats
from scipy.special import expit

from mesa_gabm import Decision, GenerativeModel, InputError, Probes, RedditModel, calibrate, load_run
from mesa_gabm.calibration import Case, Rewording, agency_test, choose_beta, rate_test
from mesa_gabm.calibration.rates import sampling_error
from mesa_gabm.calibration.scoring import brier_scores, estimate, information, log_losses
from mesa_gabm.reddit import HeldOut
from mesa_gabm.reddit.times import DAY
from mesa_gabm.turns import KeyedRandom

OPTIONS = ("yes", "no")
ASK = " Yes or no?"


def normal(*key):
    return np.sqrt(2 * KeyedRandom.of("r", *key).exponential()) * np.cos(2 * np.pi * KeyedRandom.of(*key).uniform())


def decision(user, context, rate=None):
    return Decision("vote", f"{user} {context}{ASK}", OPTIONS, rate and (rate, 1 - rate), user)


class Poll(GenerativeModel):
    """Its language model's log-odds of yes are `log_odds(user, context)`, plus `bias(prompt)`."""

    def __init__(self, log_odds, bias=lambda prompt: 0, **arguments):
        def logit_of(prompt, option):
            return log_odds(*prompt.split()[:2]) + bias(prompt) if option in ("yes", "A") else 0

        super().__init__(llm=FakeBackend(logit_of), rng=0, **arguments)

    def probe_contexts(self, name):
        return Probes(lambda user, index: decision(user, index), 1000, panel=["p", "q", "r"])


def test_solved_offsets_are_accurate_with_a_spread_of_two_and_nothing_in_common():
    model = Poll(lambda user, context: 3 * normal(user) + 2 * normal(user, context))
    contexts = {user: [decision(user, f"unseen{n}") for n in range(2000)] for user in "abcde"}
    test = rate_test(model, contexts, betas=[1])
    errors = test.errors().set_index("method")["mae_expected"]
    assert errors["solved"] <= 0.02
    assert errors["solved"] < errors["counted"] / 3 < errors["autonomous"]
    assert test.probes["solved"]["standard_error"] == pytest.approx(2 / np.sqrt(128), rel=0.2)


def test_the_rate_table_worked_by_hand():
    # The model always gives odds of 3, whatever it is told.
    test = rate_test(Poll(lambda *_: np.log(3)), {user: [decision(user, n) for n in range(50)] for user in "abcde"})
    assert list(test.rates) == ["method", "beta", "user", "target", "expected", "observed"]
    assert len(test.rates) == 25 * (2 + 2 * 4)
    assert test.rates.query("method in ('autonomous', 'informed')")["expected"].tolist() == pytest.approx([0.75] * 50)
    exact = test.rates.query("method == 'solved' or beta == 0")
    assert exact["expected"].tolist() == pytest.approx(exact["target"].tolist())
    solved = test.errors().query("method == 'solved' and beta == 1").iloc[0]
    assert solved["wilcoxon_observed"] < 1e-4
    assert test.noise_floor == pytest.approx(0.035, abs=0.001)


def test_the_noise_floor_equals_de_moivres_closed_form():
    assert sampling_error(0.25, 50) == pytest.approx(2 * 13 * 0.75 * stats.binom.pmf(13, 50, 0.25) / 50)


def effect(user, context):
    return normal("context", context)


def people(name, count, true_beta):
    """People whose log-odds follow the model's with a weight of `true_beta`, at a mean rate that is known."""
    rate = float(expit(-1 + true_beta * stats.norm.ppf(np.linspace(0.001, 0.999, 999))).mean())
    cases = []
    for n in range(count):
        user, context = f"u{n % 40}", f"{name}{n}"
        says_yes = KeyedRandom.of("choice", context).uniform() < expit(-1 + true_beta * effect(user, context))
        cases.append(
            Case(decision(user, context, rate), OPTIONS[not says_yes], user, decision(user, f"other{context}").prompt)
        )
    return cases


@pytest.mark.parametrize("true_beta", [0.5, 2])
def test_a_planted_context_effect_is_found_and_its_beta_recovered(true_beta):
    model = Poll(lambda user, context: 2 * normal(user) + effect(user, context))
    result = agency_test(model, people("v", 1200, true_beta), people("t", 1200, true_beta))
    found = result.findings["vote"]
    assert found["agency"] and found["best_beta"] == result.choice.beta == true_beta
    losses = {selector: loss["mean"] for selector, loss in found["log_loss"].items()}
    assert losses["best"] < losses["puppeteered"] < losses["best_shuffled"] and losses["best"] < losses["autonomous"]
    # The mutual information is the entropy of the rate less the mean entropy of the predictions.
    predictions = result.cases["opinion"]
    entropies = [stats.entropy([p, 1 - p], base=2) for p in (result.cases["puppeteered"].iloc[0], *predictions)]
    assert found["mutual_information_bits"]["mean"] == pytest.approx(entropies[0] - np.mean(entropies[1:]), abs=0.03)
    assert abs(effect(*found["most_moved"][0]["prompt"].split()[:2])) > 2.3


@pytest.mark.parametrize("name", "abc")
def test_with_no_effect_planted_none_is_reported(name):
    result = agency_test(Poll(effect), people(f"v{name}", 300, 0), people(f"t{name}", 300, 0))
    assert not result.findings["vote"]["agency"]
    assert result.findings["vote"]["gains"]["bayesian"]["over_puppeteered"]["high"] < 0
    assert result.choice.beta <= 0.25


def test_knowing_the_user_is_not_agency():
    # The rates and the probes miss a trait of each user that all their real contexts show.
    model = Poll(lambda user, context: 0 if context.isdigit() else 2 * normal(user))

    def cases(name):
        return [
            Case(
                decision(user, f"{name}{n}", 0.5),
                OPTIONS[int(KeyedRandom.of(name, n).uniform() > expit(2 * normal(user)))],
                user,
                decision(user, "else").prompt,
            )
            for n, user in enumerate([f"u{n % 40}" for n in range(400)])
        ]

    found = agency_test(model, cases("v"), cases("t")).findings["vote"]
    assert found["gains"]["best"]["over_puppeteered"]["low"] > 0 and not found["agency"]


def test_beta_is_chosen_without_the_test_cases():
    validation = people("v", 300, 1)
    chosen = choose_beta(Poll(effect), validation)
    assert chosen.beta > 0 and agency_test(Poll(effect), validation, people("t", 50, 0)).choice == chosen


def test_calibration_absorbs_a_wordings_bias_but_not_a_change_in_what_is_read():
    rewordings = [
        Rewording("reordered", {ASK: " No or yes?"}),
        Rewording("relabelled", {ASK: " A or B?"}, {"yes": "A", "no": "B"}),
    ]
    model = Poll(
        effect, lambda prompt: 2 * ("No or yes" in prompt) - 2 * effect(*prompt.split()[:2]) * ("A or B" in prompt)
    )
    found = agency_test(model, people("v", 50, 1), people("t", 100, 1), rewordings).findings["vote"]["robustness"]
    assert found["reordered"]["bayesian_shift"] < 1e-6 and found["reordered"]["autonomous_shift"] > 0.25
    assert found["relabelled"]["bayesian_shift"] > 1.5 * found["relabelled"]["context_shift"]


def test_scores_worked_by_hand():
    cases, predictions = [Case(decision("a", 0, 0.5), "no", "a")], [np.array([0.75, 0.25])]
    assert log_losses(cases, predictions) == pytest.approx([np.log(4)])
    assert brier_scores(cases, predictions) == pytest.approx([0.75**2])
    assert information(cases, predictions) == pytest.approx([0.75 * np.log2(3) - 1])


def test_intervals_count_users_and_not_decisions():
    values = np.array([1.0, 4, 2, 8, 5])
    cases = [Case(decision(user, 0, 0.5), "no", user) for user in "abcde"]
    repeated = estimate(cases * 10, np.tile(values, 10))
    assert (repeated["low"], repeated["high"]) == pytest.approx(
        tuple(stats.ttest_1samp(values, 0).confidence_interval())
    )
    assert estimate(cases[:1], values[:1])["low"] is None


@pytest.fixture(scope="module")
def model():
    return RedditModel(llm=FakeBackend(), cutoff="2024-05-27", hours=7 * 24, rng=0, keep_usernames=True, max_probes=6)


def test_real_cases_show_the_past_alone_and_weigh_up_to_the_real_shares(model):
    validation, test = HeldOut(model).cases(10_000)
    real = model.trace.items.query("time >= @model.now")
    posts = [case for case in validation + test if case.choice == "post"]
    assert len(posts) == real["parent_id"].isna().sum()
    for case in posts:
        # Most of the sample's posters are new, and have no history before their post.
        if (model.trace.items["author"] == case.user).sum() == 1:
            assert "What you wrote" not in case.decision.prompt + case.control
    assert all(case.control != case.decision.prompt for case in test if case.decision.name == "action")
    few = HeldOut(model).cases(6)[1]
    for choice in ("post", "comment", "answer", "ignore"):
        assert sum(case.weight for case in few if case.choice == choice) == pytest.approx(
            sum(case.choice == choice for case in test)
        )


def test_a_reply_counts_as_ignored_only_if_the_data_covers_its_horizon(model):
    validation, test = HeldOut(model).cases(10_000)
    items = model.trace.items.set_index("id")
    # The data ends seven days after the cutoff, and the horizon is three.
    replies = items[items["time"].between(model.now, model.now + 4 * DAY) & items["parent_id"].notna()]
    assert sum(case.decision.name == "answer" for case in validation + test) == len(replies)
    assert not any(re.search(r'\nYou: "[^\n]*\n\nThe last', case.decision.prompt) for case in validation + test)


def test_a_window_too_late_to_judge_replies_is_said_to_be_so():
    results = calibrate(RedditModel(llm=FakeBackend(), max_probes=4, rng=0), users=1, feeds=2)
    assert "ends too soon" in results.notes[-1] and results.agency is None and results.rates
    assert results.signals.findings["answer"]["cases"] == 0 < results.signals.findings["thread"]["cases"]


def test_a_newcomers_case_is_calibrated_on_the_history_that_it_shows(model):
    for case in HeldOut(model).cases(10_000)[1]:
        if case.decision.name == "action":
            probe = model.probes("action").context(case.decision.calibration, 0)
            assert ("What you wrote" in probe.prompt) == ("What you wrote" in case.decision.prompt)


def test_the_rate_test_uses_no_context_of_the_fit(model):
    contexts = {decision.prompt for own in HeldOut(model).rate_contexts(2, 5).values() for decision in own}
    calibrate(model, users=2, feeds=5, cases=0)
    assert len(contexts) == 10 and not contexts & {r.prompt for r in model.language.engine._backend.requests if r.probe}


def test_the_command_writes_its_files_and_says_when_beta_is_zero(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(
        "mesa_gabm.core.language.load_backend", lambda *_: FakeBackend(lambda prompt, option: len(option))
    )
    assert command(monkeypatch, "calibration", "--feeds", 4, "--cases", 6, "--out", tmp_path) == 0
    assert "The best beta is 0" in capsys.readouterr().out
    run = load_run(tmp_path)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "rates.csv"), run.rates)
    assert set(run.rates["method"]) == {"autonomous", "informed", "counted", "solved"}
    assert set(run.metrics["agency"]) == {"action", "answer"}
    asked = run.cases.dropna(subset="opinion")
    assert len(asked) == 12 < len(run.cases) and run.cases["prompt"].count() == asked["prompt"].count() == 12
    assert run.cases[["puppeteered", "bayesian"]].notna().all(axis=None) and set(run.cases["weight"]) == {1}
    for name, own in asked.groupby("decision"):
        losses = run.metrics["agency"][name]["log_loss"]
        for column, key in [("opinion", "bayesian"), ("puppeteered", "puppeteered")]:
            assert np.average(-np.log(own[column]), weights=own["agency_weight"]) == pytest.approx(losses[key]["mean"])
    assert (tmp_path / "calibration.png").read_bytes().startswith(b"\x89PNG")
    assert "different run" in command(monkeypatch, "calibration", "--feeds", 5, "--cases", 6, "--out", tmp_path)
    assert json.loads((tmp_path / "run.json").read_text())["purpose"]["feeds"] == 4


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["--set", "preset=paper"], "default preset"), (["--cutoff", "2024-06-03"], "nothing to test on")],
)
def test_the_command_refuses_before_a_model_loads(tmp_path, monkeypatch, words, cause):
    assert cause in command(monkeypatch, "calibration", "--llm", "/no/such/model", *words, "--out", tmp_path)


def test_a_model_without_the_bayesian_selector_is_refused():
    with pytest.raises(InputError, match="bayesian selector"):
        choose_beta(Poll(effect, selector="autonomous"), people("v", 5, 0))
