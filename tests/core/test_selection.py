import math

import numpy as np
import pandas as pd
import pytest
from helpers import FakeBackend, probabilities, run_turn
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit, softmax

from mesa_gabm import (
    Autonomous,
    Bayesian,
    Decision,
    Informed,
    InputError,
    Probes,
    Puppeteered,
    Score,
    SolvedOffsets,
    Write,
)
from mesa_gabm.selection.reading import ProbeReader
from mesa_gabm.selection.solver import solve_offsets
from mesa_gabm.turns import KeyedRandom

ABC = ("a", "b", "c")
SELECTORS = [
    Puppeteered(),
    Autonomous(),
    Autonomous(reasoning=True),
    Informed(),
    Informed(reasoning=True),
    Bayesian(),
    Bayesian(2.5, reasoning=True),
    Bayesian(0.5, "counted"),
]


def probes_for(options, count=8):
    return Probes(lambda calibration, index: Decision("pick", f"probe {index}", options), count)


@pytest.mark.parametrize("selector", SELECTORS, ids=repr)
@pytest.mark.parametrize("size", [1, 2, 101])
def test_every_selector_gives_a_repeatable_distribution(selector, size):
    options = tuple(map(str, range(size)))
    decision = Decision("pick", "Pick.", options, softmax(np.arange(size) / 10))
    first, again = (probabilities(selector, decision, FakeBackend(), probes_for(options)) for _ in range(2))
    assert first.shape == (size,) and first.min() > 0 and first.sum() == pytest.approx(1)
    assert first.tolist() == again.tolist()


@pytest.mark.parametrize("estimator", ["solved", "counted"])
def test_beta_zero_is_puppeteered_and_so_is_its_limit(estimator):
    decision = Decision("pick", "Pick.", ABC, (0.7, 0.2, 0.1))
    backend = FakeBackend()
    assert probabilities(Bayesian(0, estimator), decision, backend).tolist() == decision.target.tolist()
    assert probabilities(Puppeteered(), decision, backend).tolist() == decision.target.tolist()
    assert not backend.requests
    assert probabilities(Bayesian(1e-9, estimator), decision, backend, probes_for(ABC)) == pytest.approx(
        [0.7, 0.2, 0.1]
    )


@pytest.mark.parametrize(("beta", "expected"), [(1, 1 / 13), (0.5, 1 / (1 + 9 * math.sqrt(4 / 3)))])
def test_the_counted_prior_equals_the_papers_formula_worked_by_hand(beta, expected):
    # Seven of ten probes post for sure, so the prior is 8/12 to 4/12, or odds of 2. The context gives odds of
    # 0.6/0.4 = 1.5 and the rates 1/9. Corrected odds are (1.5 / 2)^beta / 9: at beta 1 that is 1/12.
    def logit_of(prompt, option):
        if prompt == "now":
            return math.log(0.6 if option == "post" else 0.4)
        return 0 if (option == "post") == (int(prompt.split()[1]) < 7) else -200

    decision = Decision("pick", "now", ("post", "comment"), (0.1, 0.9))
    got = probabilities(Bayesian(beta, "counted"), decision, FakeBackend(logit_of), probes_for(decision.options, 50))
    assert got[0] == pytest.approx(expected)


@pytest.mark.parametrize("beta", [0.25, 1, 4])
@pytest.mark.parametrize("rates", [(0.7, 0.2, 0.1), (1e-6, 0.5, 0.5 - 1e-6), (0, 0.3, 0.7)])
def test_solved_offsets_hit_the_target_on_their_probes(beta, rates):
    probes, backend = probes_for(ABC), FakeBackend()
    each = [
        probabilities(Bayesian(beta), Decision("pick", f"probe {n}", ABC, rates), backend, probes) for n in range(8)
    ]
    assert np.mean(each, axis=0) == pytest.approx(rates, rel=1e-6)
    assert np.std(each, axis=0)[1] > 0.01


def test_offsets_allow_for_options_that_are_sometimes_unavailable():
    offered = [(ABC, (0.5, 0.3, 0.2)), (("a", "b"), (0.9, 0.1)), (("c", "a"), (0.6, 0.4))] * 3
    decisions = [Decision("pick", f"probe {n}", *offer) for n, offer in enumerate(offered)]
    probes = Probes(lambda calibration, index: decisions[index], len(decisions))
    got = [dict(zip(d.options, probabilities(Bayesian(), d, FakeBackend(), probes), strict=True)) for d in decisions]
    assert pd.DataFrame(got).fillna(0).mean().to_dict() == pytest.approx({"a": 1.8 / 3, "b": 0.4 / 3, "c": 0.8 / 3})
    unseen = Decision("pick", "new", ("a", "b", "z"), (0.5, 0.25, 0.25))
    assert probabilities(Bayesian(), unseen, FakeBackend(), probes)[2] == 0.25


@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(2, 12), st.sampled_from([0, 1, 8, 60, 1000]))
def test_the_solver_stays_finite_and_exact_for_extreme_logits_and_rates(seed, rows, columns, spread):
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, spread, (rows, columns)) + rng.normal(0, 500, columns)
    target = softmax(rng.normal(0, 6, columns))
    offsets = solve_offsets(logits, target)
    assert softmax(logits + offsets, axis=1).mean(axis=0) == pytest.approx(target, rel=1e-3)


def test_with_constant_logits_the_offset_has_a_closed_form():
    offsets = solve_offsets(np.tile([3.0, 0.0], (4, 1)), np.array([0.2, 0.8]))
    assert offsets[0] - offsets[1] == pytest.approx(logit(0.2) - 3)


def normal(*key):
    return KeyedRandom.of(*key).generator().normal()


def crossed(common, residual):
    """Log-odds made of a level, a common effect and a residual, as a backend with its probes."""

    def log_odds(user, context):
        return 3 * normal("user", user) + common * normal("context", context) + residual * normal(user, context)

    backend = FakeBackend(lambda prompt, option: log_odds(*prompt.split()) if option == "yes" else 0)
    probes = Probes(lambda user, index: Decision("pick", f"{user} {index}", ("yes", "no")), 1000, ["p", "q", "r"])
    return log_odds, backend, probes


@pytest.mark.parametrize(("common", "residual", "own"), [(1, 0.05, range(1, 2)), (1, 0.3, range(5, 30)), (0, 2, [128])])
def test_the_residual_spread_sets_each_users_number_of_probes(common, residual, own):
    log_odds, backend, probes = crossed(common, residual)
    errors = []
    for user in "abcdefgh":
        decision = Decision("pick", "", ("yes", "no"), (0.2, 0.8), user)
        sample = run_turn(SolvedOffsets().sample(decision, ProbeReader(probes)), backend)
        offsets = run_turn(SolvedOffsets().offsets(decision, 1, ProbeReader(probes), KeyedRandom.of()), backend)
        unseen = np.array([log_odds(user, f"unseen{n}") for n in range(500)])
        errors.append(expit(unseen + offsets[0] - offsets[1]).mean() - 0.2)
        assert sample.own in own
    assert np.abs(errors).mean() < 0.03


def test_a_users_offsets_depend_on_neither_the_seed_nor_who_else_acted():
    decision = Decision("pick", "a now", ("yes", "no"), (0.2, 0.8), "a")
    _, backend, probes = crossed(1, 0.3)
    alone = probabilities(Bayesian(), decision, backend, probes, seed=1)
    _, backend, probes = crossed(1, 0.3)
    probabilities(Bayesian(0.5), Decision("pick", "b now", ("yes", "no"), (0.5, 0.5), "b"), backend, probes)
    assert probabilities(Bayesian(), decision, backend, probes, seed=2).tolist() == alone.tolist()


def test_only_the_informed_selector_shows_the_rates():
    decision = Decision("pick", "Pick.", ("a", "b"), (0.235, 0.765))
    for selector in SELECTORS:
        backend = FakeBackend()
        probabilities(selector, decision, backend, probes_for(decision.options))
        assert all(("a: 23.5%" in r.prompt) == isinstance(selector, Informed) for r in backend.requests)


def test_reasoning_comes_before_the_choice_and_before_every_probe():
    backend = FakeBackend()
    probabilities(Bayesian(reasoning=True), Decision("pick", "Pick.", ABC, (0.5, 0.3, 0.2)), backend, probes_for(ABC))
    assert [{type(request) for request in batch} for batch in backend.batches] == [{Write}, {Score}]
    assert len(backend.batches[1]) == 9 and all("Your thoughts: Text" in r.prompt for r in backend.batches[1])


def test_rates_by_label_follow_the_options():
    assert Decision("d", "", ("a", "b"), {"b": 0.9, "a": 0.1}).rates == (0.1, 0.9)
    assert Decision("d", "", ("a", "b"), pd.Series({"b": 0.9, "a": 0.1})).rates == (0.1, 0.9)


@pytest.mark.parametrize(
    ("options", "rates"),
    [
        ("ab", None),
        ((), None),
        (("a", "a"), None),
        ((1, 2), None),
        (ABC, (0.5, 0.5)),
        (ABC, (50, 30, 20)),
        (ABC, (1.5, -0.5, 0)),
        (ABC, (math.nan, 0.5, 0.5)),
        (ABC, {"a": 1}),
    ],
)
def test_a_malformed_decision_is_refused(options, rates):
    with pytest.raises(InputError, match="'vote'"):
        Decision("vote", "", options, rates)


def test_an_engine_that_overflows_is_not_believed():
    with pytest.raises(FloatingPointError, match="dtype"):
        probabilities(Autonomous(), Decision("pick", "", ABC), FakeBackend(lambda *_: math.nan))
