"""What a run records of why agents chose as they did, and how the app puts that into words."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from crowded import crowded, so_far
from helpers import HOSTILE, FakeBackend, hashed_logit
from scipy.special import softmax
from test_signals import Town, yes_or_no

from mesa_gabm import Bayesian, Case, Features, GameModel, Opinion, Question, RunFolder, ScaleRates, load_run
from mesa_gabm.app.inspector import Filter
from mesa_gabm.app.why import Occasion
from mesa_gabm.app.why.dialog import why_html
from mesa_gabm.app.why.explanation import explain
from mesa_gabm.app.why.items import occasion_of
from mesa_gabm.app.why.rounds import rounds_played
from mesa_gabm.app.why.wording import percent, wording_of
from mesa_gabm.core.tables import rows_of
from mesa_gabm.reddit.forum import level_of
from mesa_gabm.reddit.text.thread_pages import letter
from mesa_gabm.runs import Run
from mesa_gabm.selection.learning import Recurring

FORMATS = Path(__file__).parents[1] / "formats" / "1"
TYPICAL = [yes_or_no(prompt=f"Day {n}?", features={"x": n % 5, "y": n % 3}, texts=f"Text {n}") for n in range(300)]
REAL = [Case(one, "yes" if n % 5 + n % 4 > 3 else "no", n) for n, one in enumerate(TYPICAL)]


def kept(model, folder):
    folder = RunFolder(folder)
    folder.attach(model)
    model.run_model()
    folder.save(model, report=False)
    return load_run(folder.path)


def decided(selector, real=None, facing=TYPICAL[:10]):
    town = Town(real, TYPICAL[:20], facing, len(facing), FakeBackend(), selector=selector)
    town.step()
    return town.tables()["decisions"]


def assert_pushes_make_the_probabilities(decisions):
    for row in decisions.itertuples():
        weights = np.array(row.target) * np.exp(sum(map(np.array, row.pushes)))
        assert len(row.signals) == len(row.pushes) and weights / weights.sum() == pytest.approx(row.probabilities)


def page_of(run, domain, occasion):
    return BeautifulSoup(why_html(run, domain, occasion), "html.parser")


@pytest.mark.parametrize(
    ("selector", "real", "signals"),
    [
        (Bayesian(beta=0.5), None, ["Opinion"]),
        (Bayesian(beta=2, estimator="counted"), None, ["Opinion"]),
        (Bayesian(), None, ["Opinion"]),
        (Bayesian(signals=[Features()]), REAL, ["Features"]),
        (Bayesian(signals=[Opinion(weight=1), Features()]), REAL, ["Features", "Opinion"]),
        (Bayesian(beta=1, signals=[Question("Rude?", weight=-2)]), None, ["Rude?", "Opinion", "Offsets"]),
    ],
)
def test_the_rates_and_the_pushes_make_the_logged_probabilities(selector, real, signals):
    decisions = decided(selector, real)
    assert decisions["signals"].tolist() == [signals] * 10
    assert decisions["probabilities"].str[0].std() > 0.001
    assert_pushes_make_the_probabilities(decisions)


@pytest.mark.parametrize("real", [None, REAL])
def test_each_push_is_its_own_signals_weight_times_what_it_read(real):
    facing = TYPICAL[:10]
    decisions = decided(
        Bayesian(signals=[Features(weight={"x": 0.3, "y": 0}, decision="pick"), Opinion(weight=0.7)]), real, facing
    )
    parts = []
    for row in decisions.itertuples():
        seen = facing[(row.Index + 1) % 10]
        opinion = hashed_logit(seen.prompt, "yes") - hashed_logit(seen.prompt, "no")
        parts.append([yes - no for yes, no in row.pushes[:2]] - np.array([0.3 * seen.features["x"], 0.7 * opinion]))
    # What is left is each signal's offset, which is the same for all decisions.
    assert np.ptp(parts, axis=0) == pytest.approx([0, 0], abs=1e-9)


def test_two_signals_of_features_that_recur_each_push_by_their_own_weights():
    signals = [
        Features(weight={"x": 1, "y": 0}, decision="pick", name="X"),
        Features(weight={"x": 0, "y": -1}, decision="pick", name="Y"),
    ]
    recurring = [one.changed(features=Recurring(one.features)) for one in TYPICAL[:10]]
    once, again = (decided(Bayesian(signals=signals), REAL, facing) for facing in (TYPICAL[:10], recurring))
    assert again["pushes"].tolist() == once["pushes"].tolist()


def test_no_pushes_are_kept_of_a_selector_that_changes_their_result():
    class Hedged(Bayesian):
        def probabilities(self, decision, situation):
            return (yield from super().probabilities(decision, situation)) / 2 + 0.25

    for selector in (Hedged(beta=1), "autonomous", "puppeteered"):
        assert decided(selector)[["signals", "pushes"]].isna().all(axis=None)


@pytest.fixture(scope="module")
def forum(tmp_path_factory):
    more_returns = ScaleRates(decision="visit", option="visit", factor=1.5)
    model = crowded(llm=FakeBackend(), hours=4, beta=1, max_probes=2, feed_length=3, interventions=more_returns)
    return kept(model, tmp_path_factory.mktemp("why"))


def test_an_item_has_its_own_decisions_when_others_or_its_author_act_in_the_same_step(forum):
    assert forum.actions.duplicated(["step", "agent"]).sum() >= 3
    assert_pushes_make_the_probabilities(forum.decisions[forum.decisions["signals"].notna()])
    items, returns = forum.items.set_index("id"), 0
    for action in rows_of(forum.actions):
        own = occasion_of(forum, action["id"]).rows(forum.decisions)
        choices = dict(zip(own["decision"], own["choice"], strict=True))
        assert len(choices) == len(own) and set(own["agent"]) == {items.loc[action["id"], "author"]}
        returns += (came := choices.pop("visit", None)) is not None
        assert came in (None, "visit")
        if action["action"] == "post":
            assert choices == {"action": "post"}
        elif "answer" in choices:
            assert choices == {"answer": "answer"}
            assert items.loc[items.loc[action["parent_id"], "parent_id"], "author"] == action["agent"]
        else:
            assert choices["action"] == "comment" and choices.keys() & {"thread", "older_thread"}
            assert choices.get("target", "A") == letter(level_of(action["depth"] - 1))
    assert returns == len(forum.decisions.query("decision == 'visit' and choice == 'visit'")) > 0


def test_why_shows_an_items_decisions_alone_and_peoples_text_as_text(forum):
    twice = forum.actions[forum.actions.duplicated(["step", "agent"], keep=False)]
    texts, hostile = forum.items.set_index("id")["text"], 0
    for item in twice["id"][twice["action"] == "comment"]:
        occasion = occasion_of(forum, item)
        page, own = page_of(forum, "reddit", occasion), occasion.rows(forum.decisions)
        assert page.select(".item .text")[-1].text == texts[item]
        assert [one.text for one in page.select(".prompt")] == own["prompt"].dropna().tolist()
        assert [one.text.split()[-1] for one in page.select(".final .chance")] == [
            percent(row.probabilities[list(row.options).index(row.choice)]).split()[-1] for row in own.itertuples()
        ]
        assert not page.select("img, .outcome b, .prompt b")
        hostile += HOSTILE[:30] in page.text
    assert hostile


def test_the_words_follow_each_signal_from_the_rate():
    # Odds of 1 to 4 are multiplied by 4, and then divided by 3.
    row = {"decision": "answer", "options": ["answer", "ignore"], "target": [0.2, 0.8], "choice": "answer"}
    row |= {"signals": ["Features", "Rude?"], "pushes": [[math.log(4), 0], [0, math.log(3)]]}
    row["probabilities"] = softmax(np.log(row["target"]) + np.sum(row["pushes"], axis=0))
    signals = pd.DataFrame({"decision": "answer", "signal": row["signals"], "status": ["fitted", "assumed"]})
    told = explain(Run({}, {}, {"signals": signals}), row, wording_of("reddit", "answer"))
    assert told.heading == "Answer a reply? Answer it"
    assert told.words() == (
        "The rate gave this choice a chance of 20%. "
        "The facts of the situation, at a weight fitted on real decisions, raised it to 50%. "
        "The signal “Rude?”, at an assumed weight, lowered it to 25%. "
        "Another option was the likeliest: leave it unanswered (75%)."
    )
    assert told.table().rows == [
        ("Answer it (chosen)", "20%", "50%", "25%"),
        ("Leave it unanswered", "80%", "50%", "75%"),
    ]


@pytest.mark.parametrize(("depth", "words"), [(1, "directly"), (2, "2 "), (3, "3 or 4"), (8, "5 to 8"), (9, "9 or")])
def test_a_target_is_named_by_its_depth(depth, words):
    assert words in wording_of("reddit", "target").option(letter(level_of(depth)))


def test_a_move_leads_to_the_decision_that_made_it_in_matches_of_any_length():
    model = GameModel("prisoners-dilemma,bargaining,ultimatum", llm="none", agents=8, rng=2)
    model.run_model()
    tables = model.tables()
    rounds = rounds_played(tables["plays"])
    assert rounds.groupby(["game", "session", "match"])["round"].max().nunique() > 2
    joined = rounds.merge(tables["decisions"], "outer", left_on=["player", "step"], right_on=["agent", "step"])
    assert len(joined) == len(rounds) == len(tables["decisions"])
    as_numbers = joined["choice"].replace({"cooperate": "1", "accept": "1", "defect": "0", "reject": "0"})
    assert as_numbers.astype(float).tolist() == joined["action"].tolist()


def test_a_players_why_has_the_round_the_group_and_the_fitted_signal(tmp_path):
    run = kept(GameModel("public-goods", "bayesian", llm="none", agents=4, rounds=2, rng=1), tmp_path)
    assert_pushes_make_the_probabilities(run.decisions)
    last = run.plays.iloc[-1]
    page = page_of(run, "games", Occasion(last["player"], 2))
    assert f"round 2. Choice: contribute {last['action']:g}. Payoff: {last['payoff']:g}." in page.text
    assert len(page.select(".outcome tr")) == 1 + 4 and "at a weight fitted on real decisions" in page.text


def test_older_folders_show_what_they_have():
    reddit, games = load_run(FORMATS / "reddit"), load_run(FORMATS / "games")
    for item in reddit.actions["id"]:
        page = page_of(reddit, "reddit", occasion_of(reddit, item))
        assert "does not record which decision led to which item" in page.text and page.select(".decision")
    page = page_of(games, "games", Occasion.of(games.decisions.iloc[0].to_dict()))
    assert page.select_one(".decision h3").text == "1. Ultimatum: How much to offer? Offer 8"


def test_a_run_in_progress_has_a_why_too():
    model = crowded(selector="puppeteered", hours=1)
    model.step()
    run = so_far(model)
    text = page_of(run, "reddit", occasion_of(run, run.actions["id"][0])).text
    assert "No signal moved it." in text and "no language model" in text


def test_a_whole_name_finds_that_agent_alone():
    decisions = pd.DataFrame({"agent": ["new 1", "new 12", "a (b"], "step": [1, 12, 1]})
    found = {typed: Filter(agent=typed).of(decisions).index.tolist() for typed in ("new 1", "NEW", "(", "")}
    assert found == {"new 1": [0], "NEW": [0, 1], "(": [2], "": [0, 1, 2]}
    assert Filter(step="1").of(decisions).index.tolist() == [0, 2]
