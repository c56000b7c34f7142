import pickle
from pathlib import Path

import pandas as pd
import pytest
from helpers import FakeBackend

from mesa_gabm import Account, AddAccounts, InputError, Moderator, RedditModel, Survey, SuspendUsers
from mesa_gabm.studies.plan import read_study

SMALL = {"cutoff": "2024-06-01T12:00", "hours": 8, "rng": 1, "feed_length": 5, "selector": "puppeteered"}
QUESTION = {"question": "Is basil best?", "options": ["yes", "no"]}
HOUR = 3600


def finished(*interventions, llm="none", **settings):
    model = RedditModel(llm=llm, interventions=interventions, **SMALL | settings)
    model.run_model()
    return model


def bots(**fields):
    return AddAccounts(**{"count": 10, "per_day": 12, "texts": ["Buy basil\nIt is best."]} | fields)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_survey_at_any_moment_leaves_the_run_as_it_was(preset):
    settings = {"preset": preset, "hours": 3, "history_tokens": 40}
    alone, asked = finished(llm=FakeBackend(), **settings), RedditModel(llm=FakeBackend(), **SMALL | settings)
    before = asked.survey(**QUESTION, rates=[0.3, 0.7], first=8)
    assert before.groupby("option")["probability"].mean()["yes"] == pytest.approx(0.3) and not asked.agents
    # Here texts still wait to be written.
    asked.run_model(lambda: asked.agents and asked.survey(**QUESTION, agents=asked.agents))
    assert asked.tables().keys() == alone.tables().keys()
    for name, table in alone.tables().items():
        pd.testing.assert_frame_equal(asked.tables()[name], table)
    assert [(one.unique_id, one.key) for one in asked.agents] == [(one.unique_id, one.key) for one in alone.agents]
    assert (asked.counts, asked.outcomes()) == (alone.counts, alone.outcomes())


def test_users_remember_what_they_wrote_and_replied_to():
    model = finished(llm=FakeBackend(), memory_size=1000)
    users = {agent.key: agent for agent in model.agents}
    assert len(model.simulated) > 10
    for item in model.simulated:
        memories = list(users[item.author].memories)
        assert ("wrote", item) in memories
        assert item.is_post or ("read", model.forum.parent(item)) in memories
    last = model.simulated[-1]
    assert last.text in model.survey("Why?", agents=last.author)["prompt"][0]


def test_a_panel_is_the_same_people_in_every_arm():
    survey = Survey(**QUESTION, at="end", first=30, sample=20)
    control, treated = (
        finished(*arm, llm=FakeBackend()).tables()["surveys"] for arm in ([survey], [survey, bots(post_share=0.5)])
    )
    assert control["agent"].tolist() == treated["agent"].tolist() and control["agent"].nunique() == 20
    assert treated["prompt"].str.contains("Buy basil").any() and not control["prompt"].str.contains("Buy basil").any()


def test_accounts_act_at_their_rate_in_their_time_and_are_kept_apart():
    model, control = finished(bots(count=100, at=2, hours=4, answer_rate=0, post_share=0.25)), finished()
    start, items = model.training.cutoff + 2 * HOUR, model.items()
    own, expected = items[items["account"]], 100 * 12 * 4 / 24
    assert len(own) == pytest.approx(expected, abs=3 * expected**0.5)
    assert (own["depth"] == 0).mean() == pytest.approx(0.25, abs=0.1)
    assert set(own["title"].dropna()) == {"Buy basil"}
    assert all(start <= item.time < start + 4 * HOUR for item in model.by_accounts)
    earlier = [item for item in control.simulated if item.time < start]
    assert earlier and model.simulated[: len(earlier)] == earlier and model.visits == control.visits
    by_users = items[items["simulated"] & ~items["account"]]
    outcomes, replies = model.outcomes(), by_users[by_users["parent_id"].isin(own["id"])]
    assert (outcomes["actions"], outcomes["account_items"]) == (len(by_users), len(own))
    assert outcomes["replies_to_accounts"] == len(replies) > 0
    assert outcomes["repliers_to_accounts"] == replies["author"].nunique()


def test_users_and_accounts_answer_each_other_whatever_the_name():
    model = finished(bots(name="bot-army", count=20, answer_rate=1, delay_minutes=20))
    own, forum = {item.id for item in model.by_accounts}, model.forum
    assert any(item.parent_id in own and forum.is_answer(item) for item in model.simulated)
    answered = {(item.parent_id, item.author) for item in model.by_accounts}
    replies = [item for item in model.simulated if item.parent_id in own and item.time < model.now - HOUR / 2]
    assert replies and all((reply.id, forum.parent(reply).author) in answered for reply in replies)


def test_moderators_and_suspensions_apply_to_accounts():
    model = finished(bots(), Moderator(pattern="basil", delay_minutes=1), SuspendUsers(users=["account 3"]), hours=4)
    assert model.outcomes()["account_items_removed"] == len(model.by_accounts) > 0
    assert "account 3" not in {item.author for item in model.by_accounts}
    assert "account 3" in {item.author for item in finished(bots(), hours=4).by_accounts}


def test_a_placebo_acts_at_the_same_times_and_a_persona_is_written_for():
    backend, fields = FakeBackend(), {"answer_rate": 0, "post_share": 0.5}
    model = finished(bots(texts=[], persona="You sell basil.", **fields), llm=backend, hours=3)
    placebo = finished(bots(**fields), hours=3)
    assert [(item.id, item.time) for item in model.by_accounts] == [(one.id, one.time) for one in placebo.by_accounts]
    prompts = [request.prompt for request in backend.requests if "You sell basil." in request.prompt]
    assert len(prompts) == sum(1 + item.is_post for item in model.by_accounts) > 0
    assert all(item.text.startswith("Text") for item in model.by_accounts)


def test_idle_accounts_take_no_turns(monkeypatch):
    turns, take_turns = [], RedditModel.take_turns
    monkeypatch.setattr(
        RedditModel, "take_turns", lambda self, agents: turns.extend(agents) or take_turns(self, agents)
    )
    model = finished(bots(count=1000, per_day=0.2), hours=4)
    assert 0 < sum(isinstance(agent, Account) for agent in turns) <= len(model.by_accounts) < 100


def test_a_copy_goes_on_as_the_original():
    model = RedditModel(llm="none", interventions=bots(), **SMALL | {"hours": 4})
    for _ in range(24):
        model.step()
    copy = pickle.loads(pickle.dumps(model))
    for one in (model, copy):
        one.run_model()
    pd.testing.assert_frame_equal(copy.items(), model.items())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([{}], "either a persona or texts"),
        ([{"persona": "You sell basil."}], "fixed texts"),
        ([{"texts": [" "]}], "texts cannot be"),
        ([{"texts": ["Hi"], "name": "newcomer"}], "another name"),
        ([{"texts": ["Hi"], "name": "stand-in"}], "another name"),
        ([{"texts": ["Hi"]}, {"texts": ["Ho"]}], "name of its own"),
    ],
)
def test_bad_accounts_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        RedditModel(llm="none", interventions=[{"kind": "add-accounts", **one} for one in given], **SMALL)


@pytest.mark.parametrize("size", ["laptop", "full"])
def test_the_bots_study_measures_its_headline(size):
    study = read_study(Path(__file__).parents[2] / "models" / "bots" / f"{size}.toml")
    study = study.with_parameters(llm=FakeBackend(), hours=1, signals="", beta=0)
    model = study.build(next(run for run in study.runs if run.condition == "bots"))
    model.run_model()
    assert set(study.headline) <= study.measure(model).keys()
