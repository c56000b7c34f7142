import numpy as np
import pandas as pd
import pytest
from helpers import FakeBackend
from scipy.special import expit, logit
from test_core import Election

from mesa_gabm import (
    Call,
    ChangeGame,
    GameModel,
    InjectPost,
    InputError,
    Moderator,
    PinPost,
    RedditModel,
    RemoveThread,
    ScaleRates,
    SuspendUsers,
    SwitchFeed,
)

CUTOFF = pd.Timestamp("2024-06-01T10:00Z")
HOUR = pd.Timedelta(hours=1)


def run(*interventions, llm=None, **arguments):
    defaults = {"cutoff": CUTOFF, "hours": 8, "max_probes": 4, "rng": 1}
    model = RedditModel(llm=llm or FakeBackend(), interventions=interventions, **defaults | arguments)
    model.run_model()
    return model


def table(model, name):
    return model.datacollector.get_table_dataframe(name)


@pytest.fixture(scope="module")
def control():
    return run()


@pytest.fixture(scope="module")
def busy_thread(control):
    """A real post in which agents go on writing after the third hour."""
    late = table(control, "actions").query("step > 36 and not thread_id.str.startswith('t3_sim')")
    return late["thread_id"].mode()[0]


KINDS = {
    "inject": lambda post: InjectPost(at=3, title="News", text="Read all about it."),
    "pin": lambda post: PinPost(at=3, post=post),
    "remove": lambda post: RemoveThread(at=3, post=post),
    "suspend": lambda post: SuspendUsers(at=3, most_active=10),
    "feed": lambda post: SwitchFeed(at=3, feed="most-active"),
    "scale": lambda post: ScaleRates(at=3, decision="action", option="post", factor=3),
    "moderate": lambda post: Moderator(at=3, share=0.5, delay_minutes=5),
    "call": lambda post: Call(at=3, function=lambda model: setattr(model.moderation, "feed", lambda *_: [])),
}


@pytest.mark.parametrize("kind", KINDS)
def test_an_arm_is_its_control_until_the_intervention_and_shares_its_probes(kind, control, busy_thread):
    arm = run(KINDS[kind](busy_thread))
    for name in ("decisions", "actions"):
        before = [table(model, name).query("step <= 36") for model in (arm, control)]
        assert len(before[0]) > 5
        pd.testing.assert_frame_equal(*before)
    assert not table(arm, "decisions").equals(table(control, "decisions"))
    assert arm.tables()["interventions"]["step"].tolist() == [37]
    for name, calibration in [
        ("action", control.training.actions["author"].iloc[-1]),
        ("thread", None),
        ("target", True),
    ]:
        contexts = [[model.probe_contexts(name).context(calibration, n) for n in range(20)] for model in (arm, control)]
        assert contexts[0] == contexts[1]


def reacts_to_comets(prompt, option):
    return 1.5 * ("comet" in prompt and option == "post")


@pytest.mark.parametrize(
    ("arguments", "title", "shift"),
    [
        ({"beta": 1}, "A comet!", 1.5),
        ({"beta": 0.5}, "A comet!", 0.75),
        ({"beta": 1}, "A kettle!", 0),
        ({"selector": "puppeteered"}, "A comet!", 0),
        ({"selector": "puppeteered"}, "A kettle!", 0),
    ],
)
def test_a_planted_topic_moves_those_who_read_by_the_known_amount(arguments, title, shift):
    model = run(InjectPost(at=3, title=title, pinned=True), llm=FakeBackend(reacts_to_comets), **arguments)
    actions = table(model, "decisions").query("decision == 'action'")
    target, given = (np.stack(actions[column])[:, 0] for column in ("target", "probabilities"))
    assert given == pytest.approx(expit(logit(target) + shift * (actions["step"] > 36)), abs=1e-6)
    assert model.items().set_index("id").loc["t3_injected1", "title"] == title
    assert "t3_injected1" not in set(table(model, "actions")["id"])


@pytest.mark.parametrize("selector", ["bayesian", "puppeteered"])
def test_scaling_targets_moves_both(selector):
    arms = [(), (ScaleRates(at=3, decision="action", option="post", factor=2),)]
    models = [run(*arm, llm=FakeBackend(reacts_to_comets), selector=selector) for arm in arms]
    plain, scaled = (table(model, "decisions").query("decision == 'action'") for model in models)
    expected = np.stack(plain["probabilities"])[:, 0] * (1 + (plain["step"] > 36))
    assert np.stack(scaled["probabilities"])[:, 0] == pytest.approx(expected.clip(upper=1), abs=1e-6)


def test_nobody_sees_or_answers_in_a_removed_thread(busy_thread):
    model = run(RemoveThread(at="2024-06-01T13:00", post=busy_thread.removeprefix("t3_")))
    assert busy_thread not in set(table(model, "actions").query("step > 36")["thread_id"])
    assert len(model.feed_for("anyone", model.now)) == 25


def test_a_moderator_removes_what_matches_after_its_delay_with_the_notifications():
    def is_top_level(item):
        return item.depth == 1

    model = run(Moderator(matches=is_top_level, delay_minutes=20), llm="none", hours=36)
    items = model.items().set_index("id")
    new = items[items["simulated"]]
    caught = new[(new["depth"] == 1) & (new["time"] < CUTOFF + 35.5 * HOUR)]
    assert (caught["removed"] - caught["time"]).dt.total_seconds().tolist() == pytest.approx(
        [1200] * len(caught), abs=1e-3
    )
    assert new[new["depth"] == 0]["removed"].isna().all()
    replies = new[new["parent_id"].isin(caught.index)]
    assert len(replies) and (replies["time"].to_numpy() <= items["removed"][replies["parent_id"]].to_numpy()).all()
    assert replies["removed"].notna().all()
    assert model.outcomes()["removed_items"] == new["removed"].count()


def test_a_pattern_finds_text_in_any_case():
    model = run(Moderator(pattern=r"TEXT \d*[0-4] "))
    new = model.items().query("simulated and depth == 1 and not parent_id.str.startswith('t3_sim')")
    assert new["removed"].notna().tolist() == new["text"].str.contains(r"[0-4] here").tolist()
    assert 0 < new["removed"].count() < len(new)


def test_a_placebo_removes_about_as_much_as_the_rule_but_other_items():
    def flagged(item):
        return not item.is_post and item.id[-1] in "0123"

    model = run(Moderator(share_like=flagged), llm="none", cutoff="2024-05-20", hours=24 * 12)
    comments = model.items().query("simulated and depth > 0")
    removed = comments["removed"].notna()
    assert removed.mean() == pytest.approx(0.25, abs=0.06)
    assert comments["id"][removed].str[-1].isin(list("0123")).mean() < 0.4


def test_a_suspended_user_decides_nothing(control):
    user = table(control, "actions").query("step > 36 and agent.str.startswith('user')")["agent"].mode()[0]
    model = run(SuspendUsers(at=3, users=[user]))
    assert user not in set(table(model, "decisions").query("step > 36")["agent"])


def test_a_pin_heads_the_feed_for_its_hours():
    model = run(InjectPost(at=1, title="Rules", pinned=True, hours=40), llm="none", hours=48)
    start = CUTOFF.timestamp()
    assert [model.feed_for("u", start + hours * 3600)[0].id == "t3_injected1" for hours in (40.9, 41.1)] == [
        True,
        False,
    ]


def test_a_changed_game_pays_and_reads_differently_from_its_round_on():
    def play(*interventions):
        model = GameModel(
            "prisoners-dilemma", llm=FakeBackend(), beta=1, agents=8, rounds=6, rng=1, interventions=interventions
        )
        model.run_model()
        return model

    control, arm = play(), play(ChangeGame(at=3, parameters={"reward": 4.5}))
    pd.testing.assert_frame_equal(*(model.plays().query("round <= 3") for model in (control, arm)))
    assert set(arm.plays().query("round > 3")["payoff"]) <= {0, 1, 4.5, 5}
    asked = {request.probe for request in arm.language.engine._backend.requests if "each gets 4.5" in request.prompt}
    assert asked == {False}


@pytest.mark.parametrize(
    ("intervention", "cause"),
    [
        ({"kind": "ban"}, "no intervention of the kind 'ban'"),
        ({"kind": "inject-post"}, "title must be given"),
        ({"kind": "inject-post", "title": "x", "at": 8}, "outside the 8 hours"),
        ({"kind": "inject-post", "title": "x", "at": "2020-01-01"}, "outside"),
        ({"kind": "inject-post", "title": "x", "at": "noon"}, "or a date"),
        ({"kind": "remove-thread", "post": "nope"}, "t3_nope"),
        ({"kind": "suspend-users", "users": ["nobody"]}, "Check the name"),
        ({"kind": "scale-rates", "decision": "vote", "option": "up", "factor": 2}, "no decision 'vote'"),
        ({"kind": "scale-rates", "decision": "action", "option": "Post", "factor": 2}, "no option 'Post'"),
        ({"kind": "moderator"}, "needs a pattern"),
        ({"kind": "moderator", "pattern": "("}, "pattern cannot be"),
        ({"kind": "moderator", "pattern": "spam"}, "never match"),
        (ChangeGame(parameters={"pie": 5}), "no intervention of the kind 'change-game'"),
    ],
)
def test_an_intervention_that_could_have_no_effect_is_refused(intervention, cause):
    with pytest.raises(InputError, match=cause):
        RedditModel(llm="none", hours=8, interventions=[intervention])


def test_games_refuse_a_change_of_shape_and_one_that_comes_too_late():
    with pytest.raises(InputError, match="cannot change within a run"):
        GameModel("public-goods", llm="none", interventions=ChangeGame(parameters={"endowment": 20}))
    late = GameModel("ultimatum", llm="none", agents=2, interventions=Call(at=1, function=print))
    with pytest.raises(InputError, match="ended after 1 steps, before call"):
        late.run_model()


def test_a_model_of_ones_own_takes_interventions():
    model = Election(llm="none", rng=1, interventions=ScaleRates(at=1, decision="vote", option="yes", factor=0))
    assert [{vote for vote, _ in model.outcome().values()} for _ in range(2)] == [{"yes", "no"}, {"no"}]


def test_a_moderator_sees_injected_posts():
    model = run(Moderator(pattern="hoax", delay_minutes=30), InjectPost(at=1, title="A hoax"), llm="none", hours=2)
    assert model.items().set_index("id").loc["t3_injected1", "removed"] == CUTOFF + 1.5 * HOUR


@pytest.mark.parametrize(
    "late",
    [
        ChangeGame(at=5, game="beauty-contest", parameters={"p": 0.2}),
        ScaleRates(at=5, decision="beauty-contest guess", option="0", factor=2),
    ],
)
def test_an_intervention_on_a_game_that_has_ended_is_an_error(late):
    model = GameModel("beauty-contest,public-goods", "human-like", llm="none", interventions=late)
    with pytest.raises(InputError, match=r"after the last round|with rates to come"):
        model.run_model()


def test_only_nulls_that_are_built_in_are_marked():
    control = RedditModel(llm=FakeBackend(), beta=1)
    assert [bool(control.cannot_respond(name)) for name in ("visits", "reply_delay_minutes", "posts")] == [
        True,
        False,
        False,
    ]
    puppets = RedditModel(llm=FakeBackend(), selector="puppeteered")
    assert [bool(puppets.cannot_respond(name)) for name in ("post_rate_mae", "copied_text")] == [True, False]
    for mixed in (False, True):
        games = GameModel("ultimatum", "autonomous,puppeteered", llm=FakeBackend(), mixed=mixed)
        assert [bool(games.cannot_respond(f"ultimatum puppeteered {name}")) for name in ("offer", "fidelity")] == [
            not mixed,
            False,
        ]
    with pytest.raises(InputError, match="no use for rates"):
        run(ScaleRates(decision="action", option="post", factor=2), selector="autonomous")
