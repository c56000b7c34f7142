from collections import Counter

import pytest
from helpers import FakeBackend, hashed_logit, run_turn
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mesa_gabm import Score, Write, ask
from mesa_gabm.turns import KeyedRandom, Usage, metered, together


def scorer(prompts):
    seen = []
    for prompt in prompts:
        seen.append((yield from ask(Score(prompt, ("a",)))).logprobs[0])
    return seen


@given(st.lists(st.lists(st.sampled_from("abcdef"), max_size=4), max_size=5))
def test_turns_side_by_side_get_their_own_answers_in_the_fewest_batches(scripts):
    backend = FakeBackend()
    results = run_turn(together(map(scorer, scripts)), backend)
    assert results == [[hashed_logit(prompt, "a") - 9 for prompt in script] for script in scripts]
    assert len(backend.batches) == max(map(len, scripts), default=0)
    assert all(len(batch) == len(set(batch)) for batch in backend.batches)


def test_writers_wait_for_one_batch():
    def turn(decisions):
        yield from scorer(["x"] * decisions)
        yield from ask(Write("write", decisions, 5))

    backend = FakeBackend()
    run_turn(together([turn(0), together([turn(1)]), turn(3)]), backend)
    assert [len(batch) for batch in backend.batches] == [1, 1, 1, 3]


def test_identical_requests_are_paid_for_once():
    usage = Usage()
    run_turn(metered(together([scorer(["two words"]), scorer(["two words"]), scorer(["one"])]), usage), FakeBackend())
    assert usage.prompt_tokens == 3


def test_a_failing_turn_is_not_swallowed():
    def failing():
        yield from scorer(["x"])
        raise KeyError("lost")

    with pytest.raises(KeyError, match="lost"):
        run_turn(together([scorer(["a", "b"]), failing()]), FakeBackend())


def test_keyed_numbers_are_uniform_and_their_parts_do_not_run_together():
    assert stats.kstest([KeyedRandom.of(1, n).uniform() for n in range(5000)], "uniform").pvalue > 0.01
    assert KeyedRandom.of(1, 23).bits() != KeyedRandom.of(12, 3).bits()


def test_choices_follow_the_probabilities():
    counts = Counter(KeyedRandom.of(n).choose("abcd", [0.6, 0.3, 0.1, 0]) for n in range(10_000))
    assert counts[3] == 0
    assert stats.chisquare([counts[n] for n in range(3)], [6000, 3000, 1000]).pvalue > 0.01


@given(st.integers(), st.permutations("abcde"))
def test_noise_follows_the_option_and_not_its_position(key, order):
    weights = dict(zip("abcde", [0.1, 0.2, 0.3, 0.15, 0.25], strict=True))
    noise = KeyedRandom.of(key)
    chosen = "abcde"[noise.choose(weights, weights.values())]
    fewer = [option for option in order if option == chosen or option != order[0]]
    assert fewer[noise.choose(fewer, [weights[option] for option in fewer])] == chosen
