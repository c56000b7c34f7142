"""The weights of signals, against closed forms and a slow conditional logit, in models of one's own."""

import copy
import math
import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import FakeBackend
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from worlds import PLANTED_TOPIC, TOPICS, Shop, shifted, text_about

from mesa_gabm import (
    Bayesian,
    Case,
    Decision,
    Features,
    GenerativeAgent,
    GenerativeModel,
    InputError,
    Meaning,
    Opinion,
    Probes,
    Question,
    Signal,
)
from mesa_gabm.backends.embedding import DEFAULT_EMBEDDINGS, Embedder

YES_NO = ("yes", "no")


class Chooser(GenerativeAgent):
    def turn(self):
        yield from self.decide(self.model.facing[self.unique_id % len(self.model.facing)])


class Town(GenerativeModel):
    """`real` are its cases, `typical` its probes, and its agents take turns among the decisions in `facing`."""

    def __init__(self, real=None, typical=(), facing=(), agents=0, llm="none", rng=0, **arguments):
        super().__init__(llm=llm, rng=rng, **arguments)
        self.real, self.typical, self.facing, self.times_asked_for_cases = real, typical, facing, 0
        Chooser.create_agents(self, agents)

    def cases(self, name):
        self.times_asked_for_cases += 1
        return self.real

    def probe_contexts(self, name):
        return Probes(lambda calibration, index: self.typical[index], len(self.typical))

    def chances(self, decisions):
        situation = self.situation(self.noise)
        return np.array([self.carry_out(self.selector.probabilities(one, situation)) for one in decisions])

    def table(self, name):
        return self.evidence()[name].set_index("signal" if name == "signals" else "number")


def fitted(cases, *signals, **arguments):
    town = Town(cases, selector=Bayesian(signals=signals or [Features()]), **arguments)
    town.chances([cases[0].decision])
    return town


def decisions_of(cases):
    return [case.decision for case in cases]


def yes_or_no(rate=0.4, prompt="Yes or no?", **context):
    return Decision("pick", prompt, YES_NO, (rate, 1 - rate), **context)


def binary_cases(contexts, said_yes):
    """The rate is the share that said yes, and each case has a person of its own."""
    rate = np.mean(said_yes)
    pairs = enumerate(zip(contexts, said_yes, strict=True))
    return [Case(yes_or_no(rate, **context), YES_NO[not yes], user) for user, (context, yes) in pairs]


def cases_along(numbers, slope=1.0, context=lambda x: {"features": {"x": x}}):
    said_yes = np.random.default_rng(1).random(len(numbers)) < expit(slope * numbers - 0.5)
    return binary_cases(map(context, numbers), said_yes)


def normal(count=400):
    return np.random.default_rng(0).normal(size=count)


def topic_cases(effect=2.0, count=400):
    generator = random.Random(0)
    topics = generator.choices(list(TOPICS), k=count)
    said_yes = [generator.random() < shifted(0.25, effect * (topic == PLANTED_TOPIC)) for topic in topics]
    return binary_cases([{"texts": text_about(topic, generator)} for topic in topics], said_yes)


def is_on_topic(text):
    return any(word in text for word in TOPICS[PLANTED_TOPIC])


def reading_the_number(prompt, option):
    return float(prompt.split()[0]) * (option == "yes")


def with_number_in_prompt(x):
    return {"prompt": f"{x} Yes or no?"}


def standard_error(row):
    return (row.high - row.low) / (2 * 1.96)


def slow_logit(tables, choices):
    """Maximum likelihood by Newton's method, case by case. The estimates, and their standard errors."""
    weights = np.zeros(tables[0].shape[1])
    for _ in range(8):
        slope, information = 0, 0
        for table, choice in zip(tables, choices, strict=True):
            chances = np.exp(table @ weights) / np.exp(table @ weights).sum()
            deviations = table - chances @ table
            slope, information = slope + deviations[choice], information + deviations.T * chances @ deviations
        weights = weights + np.linalg.solve(information, slope)
    return weights, np.sqrt(np.linalg.inv(information).diagonal())


def test_a_yes_or_no_feature_gets_the_log_odds_ratio_and_woolfs_error():
    records = Shop(sales=4000).records(0)
    cells = Counter((one["discounted"], one["bought"]) for one in records)
    contexts = [{"features": {"discounted": one["discounted"]}} for one in records]
    row = fitted(binary_cases(contexts, [one["bought"] for one in records])).table("weights").loc["discounted"]
    ratio = cells[True, True] * cells[False, False] / cells[True, False] / cells[False, True]
    # The ridge takes about one per cent off.
    assert row.weight == pytest.approx(math.log(ratio), rel=0.02)
    assert standard_error(row) == pytest.approx(math.sqrt(sum(1 / count for count in cells.values())), rel=0.03)


@pytest.mark.parametrize(("seed", "options"), [(0, "ab"), (1, "abc"), (2, "abcde")])
def test_weights_and_errors_are_those_of_a_slow_conditional_logit(seed, options):
    generator, count = np.random.default_rng(seed), len(options)
    # The numbers differ in scale and by option, and the first two go together.
    numbers = (
        generator.normal(size=(2000, count, 3)) @ [[1, 5, 0], [0, 10, 0], [0, 0, 0.01]] + np.arange(count)[:, None] / 4
    )
    utilities = numbers @ [0.6, -0.04, 0] + generator.gumbel(size=(2000, count))
    choices = utilities.argmax(axis=1)
    rates = np.bincount(choices) / len(choices)
    cases = [
        Case(
            Decision("pick", "", list(options), rates, features=dict(zip("xyz", own.T, strict=True))), options[c], user
        )
        for user, (own, c) in enumerate(zip(numbers, choices, strict=True))
    ]
    weights, errors = slow_logit([np.hstack([own, np.eye(count)[:, 1:]]) for own in numbers], choices)
    found = fitted(cases).table("weights")
    # The ridge may move a weight, but by less than its error.
    assert (np.abs(found.weight - weights[:3]) < 0.6 * errors[:3]).all()
    assert standard_error(found).to_numpy() == pytest.approx(errors[:3], rel=0.1)


def test_repeating_each_persons_decision_adds_no_certainty():
    cases = cases_along(normal(1000))
    once, four_times = (fitted([c for c in cases for _ in range(n)]).table("weights").loc["x"] for n in (1, 4))
    assert standard_error(four_times) == pytest.approx(standard_error(once), rel=0.1)


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(2, 4), st.sampled_from([None, -2.0, 0.5, 6.0]), st.integers(0, 7))
def test_the_mean_probability_on_the_cases_is_their_mean_rate(seed, count, weight, run):
    generator, options, cases = np.random.default_rng(seed), list("abcd"[:count]), []
    for user in range(200):
        rates, numbers = generator.dirichlet([4] * count), generator.normal(size=count) + np.arange(count) / 2
        choice = np.argmax(np.log(rates) + 2 * numbers + generator.gumbel(size=count))
        cases.append(Case(Decision("pick", "", options, rates, features={"x": numbers}), options[choice], user))
    town = fitted(cases, Features(weight=weight), rng=run)
    assert town.table("signals").status.tolist() == ["fitted" if weight is None else "assumed"]
    rates, chances = np.array([case.decision.rates for case in cases]), town.chances(decisions_of(cases))
    assert chances.mean(axis=0) == pytest.approx(rates.mean(axis=0), abs=1e-6)
    assert np.abs(chances - rates).mean() > 0.02


def test_a_case_with_a_weight_counts_as_so_many_cases():
    cases = cases_along(normal(1500))
    heavier = [case.changed(weight=1.5 if case.choice == "yes" else 1) for case in cases]
    repeated = [case for case in cases for _ in range(3 if case.choice == "yes" else 2)]
    one, other = (fitted(own, Features(weight=1.0)).chances(decisions_of(cases[:20])) for own in (heavier, repeated))
    assert one == pytest.approx(other, abs=1e-3)


def test_cases_weighted_by_their_feature_keep_the_weighted_mean_rate():
    numbers = normal(600)
    weights = np.where(numbers > 0, 1.4, 1)
    cases = [case.changed(weight=weight) for case, weight in zip(cases_along(numbers), weights, strict=True)]
    chances = fitted(cases).chances(decisions_of(cases))
    assert np.average(chances, axis=0, weights=weights) == pytest.approx(cases[0].decision.rates, abs=1e-6)


def test_an_assumed_weight_is_the_log_odds_of_a_unit():
    town = fitted(cases_along(normal(), slope=0), Features(weight=-0.7))
    low, high = logit(town.chances([yes_or_no(features={"x": x}) for x in (0, 1)])[:, 0])
    assert high - low == pytest.approx(-0.7)
    assert town.table("weights").loc["x", ["status", "weight"]].tolist() == ["assumed", -0.7]


def test_seeds_draw_weights_that_spread_like_their_standard_error():
    cases, ends = cases_along(normal()), [yes_or_no(features={"x": x}) for x in (0, 1)]
    row = fitted(cases).table("weights").loc["x"]
    drawn = [np.diff(logit(fitted(cases, rng=seed).chances(ends)[:, 0]))[0] for seed in range(8)]
    assert drawn[0] == pytest.approx(row.weight)
    assert 0.4 < np.std(drawn[1:], ddof=1) / standard_error(row) < 1.8


@pytest.mark.parametrize(("beta", "weight"), [("fit", 1.0), (0.5, 0.5)])
def test_with_probes_alone_the_opinion_has_an_assumed_weight(beta, weight):
    numbers = np.linspace(-1, 3, 8)
    typical = [yes_or_no(**with_number_in_prompt(x)) for x in numbers]
    town = Town(typical=typical, llm=FakeBackend(reading_the_number), beta=beta)
    chances = town.chances(typical)[:, 0]
    assert np.diff(logit(chances)) == pytest.approx(weight * np.diff(numbers))
    assert chances.mean() == pytest.approx(0.4, abs=1e-6)
    assert town.table("weights").loc["Opinion", ["status", "weight"]].tolist() == ["assumed", weight]


def test_a_number_for_beta_reads_no_cases():
    typical = [yes_or_no(**with_number_in_prompt(x), features={"x": -x}) for x in range(4)]
    towns = [
        Town(real, typical, llm=FakeBackend(reading_the_number), beta=0.5) for real in (cases_along(normal()), None)
    ]
    assert (towns[0].chances(typical) == towns[1].chances(typical)).all()
    assert towns[0].times_asked_for_cases == 0


def test_an_opinion_that_is_twice_too_strong_gets_half_the_weight():
    cases = cases_along(2 * normal(1500), 0.5, with_number_in_prompt)
    row = fitted(cases, Opinion(max_cases=1500), llm=FakeBackend(reading_the_number)).table("weights").loc["Opinion"]
    assert 0.35 < row.low < 0.5 < row.high < 0.65


def test_a_question_is_weighed_and_asked_once_a_text():
    backend = FakeBackend(lambda prompt, option: 9.0 * (is_on_topic(prompt) == (option == "Yes")))
    cases = topic_cases()
    town = fitted(cases, Question("Is it about cash?"), llm=backend)
    town.chances(decisions_of(cases))
    row = town.table("weights").loc["Is it about cash?"]
    assert 1 < row.low < 2 < row.high < 3
    assert len(backend.requests) == len({case.decision.texts for case in cases})


def test_meaning_finds_a_topic_and_leaves_texts_that_say_nothing():
    cases = topic_cases(count=1000)
    log_odds = logit(fitted(cases, Meaning()).chances(decisions_of(cases))[:, 0])
    on_topic = np.array([is_on_topic(case.decision.texts) for case in cases])
    assert log_odds[on_topic].mean() - log_odds[~on_topic].mean() == pytest.approx(2, abs=0.4)
    assert fitted(topic_cases(effect=0), Meaning()).table("signals").status.tolist() == ["dropped"]


class FirstWord(Signal):
    def values(self, decision):
        return float(decision.prompt.split()[0])


def test_a_signal_of_ones_own_gets_the_weight_of_the_same_feature():
    own = fitted(cases_along(normal(), context=with_number_in_prompt), FirstWord()).table("weights").loc["FirstWord"]
    feature = fitted(cases_along(normal())).table("weights").loc["x"]
    assert own[["weight", "low", "high"]].tolist() == pytest.approx(feature[["weight", "low", "high"]].tolist())


def test_a_signal_gains_nothing_by_repeating_an_earlier_one():
    cases = cases_along(normal(), context=lambda x: with_number_in_prompt(x) | {"features": {"x": x}})
    assert fitted(cases, Features(), FirstWord()).table("signals").status.tolist() == ["fitted", "dropped"]


def test_dropped_signals_build_nothing_and_ask_nothing_in_the_run():
    def never():
        raise AssertionError("It was built.")

    cases = cases_along(normal(), context=lambda x: {"prompt": f"{x}?", "features": {"x": x}, "texts": "Hello."})
    backend, facing = FakeBackend(), [yes_or_no(prompt=never, texts=never, features={"x": 1})]
    town = Town(cases, facing=facing, agents=3, llm=backend)
    town.step()
    assert town.table("signals").status.to_dict() == {"Features": "fitted", "Meaning": "dropped", "Opinion": "dropped"}
    asked = len(backend.requests)
    town.step()
    assert len(backend.requests) == asked < len(cases) / 4


def telling_town(agents):
    cases = cases_along(normal(100), 3, with_number_in_prompt)
    backend = FakeBackend(reading_the_number)
    return Town(cases, facing=[yes_or_no(prompt="1 Now?")], agents=agents, llm=backend), backend


def test_many_agents_wait_for_one_fit():
    (alone, few), (crowd, many) = telling_town(1), telling_town(50)
    alone.step()
    crowd.step()
    assert crowd.table("signals").status["Opinion"] == "fitted"
    assert crowd.times_asked_for_cases == 1
    assert many.batches == few.batches
    assert crowd.tables()["decisions"].probabilities.tolist() == alone.tables()["decisions"].probabilities.tolist() * 50


@pytest.mark.parametrize("steps_before", [0, 1])
def test_a_copy_goes_on_like_the_model_and_leaves_it_alone(steps_before):
    cases = cases_along(normal())
    town = Town(cases, facing=decisions_of(cases[:5]), agents=10, rng=3)
    for _ in range(steps_before):
        town.step()
    twin = copy.deepcopy(town)
    twin.step()
    assert (town.times_asked_for_cases, twin.times_asked_for_cases) == (steps_before, 1)
    town.step()
    assert twin.tables()["decisions"].equals(town.tables()["decisions"])
    assert twin.table("weights").equals(town.table("weights"))


@pytest.mark.parametrize(
    ("cases", "statement"),
    [
        (cases_along(normal(20), slope=5), "only 20 real decisions"),
        (cases_along(normal(), context=lambda x: {"features": {"x": 3}}), "do not vary"),
        (cases_along(normal(), context=lambda x: {"features": {"x": 1e12 / 3}}), "do not vary"),
        (cases_along(normal(), context=lambda x: {"features": {"x": [x, x]}}), "do not vary"),
        (cases_along(normal(), context=lambda x: {}), "nothing for it to read"),
        (cases_along(normal(), slope=0), "did not clearly help"),
        ([case.changed(choice="no") for case in cases_along(normal())], "did not clearly help"),
    ],
)
def test_cases_that_show_nothing_give_the_rates_and_say_why(cases, statement):
    town = fitted(cases)
    assert town.chances([yes_or_no(features={"x": 100})]).tolist() == [[0.4, 0.6]]
    assert statement in town.table("signals").note["Features"]
    assert town.table("weights").empty


@pytest.mark.parametrize("constant", [3, 1e12 / 3, "same for each option"])
def test_a_constant_beside_a_telling_feature_gets_no_weight(constant):
    def context(x):
        return {"features": {"x": x, "constant": [x * x, x * x] if isinstance(constant, str) else constant}}

    weights = fitted(cases_along(normal(), context=context)).table("weights")
    assert weights.loc["constant", ["weight", "low", "high"]].tolist() == [0, 0, 0]
    assert weights.weight["x"] == pytest.approx(fitted(cases_along(normal())).table("weights").weight["x"])


def test_a_feature_that_separates_the_choices_leaves_both_possible():
    said_yes = normal() > 0
    town = fitted(binary_cases([{"features": {"x": yes}} for yes in said_yes], said_yes))
    chances = town.chances([yes_or_no(features={"x": x}) for x in (0, 1, 1e9)])[:, 0]
    assert 0.005 < chances[0] < 0.2 < 0.8 < chances[1] == chances[2] < 0.995


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e15, 0), (1, 1.6e9), (1e100, 0)])
def test_a_features_unit_and_origin_change_no_probability(scale, shift):
    plain, moved = (
        cases_along(normal()),
        cases_along(normal(), context=lambda x: {"features": {"x": x * scale + shift}}),
    )
    assert fitted(moved).chances(decisions_of(moved)) == pytest.approx(
        fitted(plain).chances(decisions_of(plain)), abs=1e-4
    )


@pytest.mark.parametrize("place", [0, -1])
def test_one_huge_number_among_the_cases_makes_no_ordinary_choice_certain(place):
    cases = cases_along(normal())
    cases[place] = cases[place].changed(decision=cases[place].decision.changed(features={"x": 1e12}))
    chances = fitted(cases).chances(decisions_of(cases[1:-1]))
    assert chances.min() > 0.005
    assert chances.mean(axis=0) == pytest.approx(cases[0].decision.rates, abs=0.01)


@pytest.mark.parametrize("weight", [None, 2.0])
@pytest.mark.parametrize("ever_possible", [True, False])
def test_an_option_with_rate_0_stays_impossible(weight, ever_possible):
    generator, cases = np.random.default_rng(0), []
    for user in range(300):
        rates = [0.3, 0.3, 0.4] if ever_possible and user % 2 else [0.5, 0.5, 0]
        numbers = generator.normal(size=3)
        choice = generator.choice(list("abc"), p=rates * np.exp(numbers) / (rates @ np.exp(numbers)))
        cases.append(Case(Decision("pick", "", list("abc"), rates, features={"x": numbers}), choice, user))
    town = fitted(cases, Features(weight=weight))
    chances, rates = town.chances(decisions_of(cases)), np.array([case.decision.rates for case in cases])
    assert ((chances == 0) == (rates == 0)).all()
    assert chances.mean(axis=0) == pytest.approx(rates.mean(axis=0), abs=1e-6)
    assert town.table("weights").weight["x"] == pytest.approx(weight or 1, abs=0.3)


@pytest.mark.parametrize("bad", [math.nan, math.inf, "much", None, [1, 2, 3], [[1], [2, 3]]])
def test_a_number_that_is_none_is_refused_in_the_cases_and_in_the_run(bad):
    cases, broken = cases_along(normal()), yes_or_no(features={"x": bad})
    with pytest.raises(InputError, match=r"Features must give a finite number .* 'x'"):
        fitted([*cases[:50], Case(broken, "yes", 0), *cases[50:]])
    with pytest.raises(InputError, match=r"Features must give a finite number .* 'x'"):
        fitted(cases).chances([broken])


def test_a_vector_that_changes_its_length_is_refused():
    cases = cases_along(normal(), context=lambda x: {"features": {"x": np.ones((2, 2 + (x > 0)))}})
    with pytest.raises(InputError, match="'x'"):
        fitted(cases)


@pytest.mark.parametrize("weight", [math.inf, math.nan, 0])
def test_a_case_needs_a_finite_weight_above_0(weight):
    with pytest.raises(InputError, match="weight"):
        Case(yes_or_no(), "yes", 0, weight=weight)


def test_a_fit_that_failed_fails_in_the_same_way_when_tried_again():
    cases = cases_along(normal(100), 3, with_number_in_prompt)
    town = Town(cases, llm=FakeBackend(reading_the_number), selector=Bayesian(signals=[Opinion(), AsksThenFails()]))
    for _ in range(2):
        with pytest.raises(InputError, match="AsksThenFails must give a finite number"):
            town.chances(decisions_of(cases[:1]))


class AsksThenFails(Opinion):
    def values(self, decision):
        return (yield from super().values(decision)) * math.nan


@pytest.fixture
def no_embeddings(monkeypatch):
    def fail(self, texts):
        raise OSError("It is not here.")

    monkeypatch.setattr(Embedder, "_fetch", fail)
    monkeypatch.setattr("mesa_gabm.selection.signals.embedder", Embedder)


def test_without_the_default_embedding_model_the_run_goes_on_and_says_so(no_embeddings):
    cases = topic_cases()
    with pytest.warns(UserWarning, match="goes on without Meaning"):
        town = fitted(cases, Meaning())
    assert town.chances([yes_or_no(texts="rent")]).tolist() == [[0.4, 0.6]]
    assert "Cannot load the embedding model" in town.table("signals").note["Meaning"]


@pytest.mark.parametrize("signal", [Meaning("mine"), Meaning(weight=2.0)])
def test_a_missing_embedding_model_that_was_asked_for_is_an_error(no_embeddings, signal):
    with pytest.raises(InputError, match="Cannot load the embedding model"):
        fitted(topic_cases(), signal)


@pytest.mark.engine
def test_real_embeddings_are_a_plain_pass_and_are_stored(monkeypatch):
    import torch
    from transformers import AutoModel, AutoTokenizer
    from transformers.utils import cached_file

    tokenizer, model = AutoTokenizer.from_pretrained(DEFAULT_EMBEDDINGS), AutoModel.from_pretrained(DEFAULT_EMBEDDINGS)
    folder = str(Path(cached_file(DEFAULT_EMBEDDINGS, "config.json")).parent)
    texts = ["Is my stipend taxed?", "The tomatoes need far more compost than I gave them last year, it seems."]
    with torch.no_grad():
        means = [model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0).numpy() for text in texts]
    vectors = Meaning(folder).values(yes_or_no(texts=texts))["embedding"]
    assert vectors == pytest.approx(np.array([mean / np.linalg.norm(mean) for mean in means]), abs=1e-5)

    monkeypatch.setattr(AutoModel, "from_pretrained", lambda *_, **__: pytest.fail("The model was loaded again."))
    assert (np.array(Embedder(folder).embed(texts)) == vectors).all()


def test_a_signal_prepares_the_decisions_of_a_step_at_once():
    prepared = []

    class Slow(Features):
        def prepare(self, decisions):
            prepared.append(len(decisions))

    cases = cases_along(normal())
    town = Town(cases, facing=decisions_of(cases[:5]), agents=20, selector=Bayesian(signals=[Slow()]))
    town.step()
    prepared.clear()
    town.step()
    assert prepared == [20]
