"""Each of these is added from outside the package, with public names alone. Games and reports have their own files."""

import pytest
from helpers import FakeBackend

from mesa_gabm import (
    Account,
    ActionSelector,
    Decision,
    GenerativeAgent,
    InputError,
    Item,
    Probes,
    RedditDecision,
    RedditModel,
    RunFolder,
    load_run,
)

SMALL = {"cutoff": "2024-06-01T12:00", "hours": 8, "rng": 1, "max_probes": 3, "feed_length": 5}


class Share(RedditDecision):
    name = "share"
    options = ("share", "skip")

    def put(self, post, rates=None):
        return Decision(self.name, f"Do you share {post.title!r}? Say share or skip.", self.options, rates)

    def on_visit(self, user, feed, time):
        yield from user.decide(self.put(feed[0], (0.2, 0.8)))

    def probes(self):
        posts = self.scene.forum.newest_posts(self.scene.training.cutoff, 20)
        return Probes(lambda calibration, index: self.put(posts[index]), len(posts))


def test_a_reddit_decision_is_made_on_each_visit_and_has_its_own_probes():
    engine = FakeBackend()
    model = RedditModel(llm=engine, decisions=[Share], **SMALL)
    model.run_model()
    assert (model.tables()["decisions"]["decision"] == "share").sum() == model.visits > 0
    assert sum(request.probe and request.options == Share.options for request in engine.requests) == 3
    with pytest.raises(InputError, match="must implement probe_contexts"):
        model.probe_contexts("vote")


class Greeter(Account):
    def turn(self):
        if self.model.steps % 12 == 1:
            self.post("Welcome", (yield from self.write("Greet the newcomers.")))
        while self.inbox:
            self.reply(self.inbox.pop(), "Thanks!")


def test_an_account_posts_is_replied_to_and_stays_out_of_the_measures(tmp_path):
    folder, model = RunFolder(tmp_path), RedditModel(llm=FakeBackend(), accounts=[Greeter], **SMALL)
    folder.attach(model)
    model.run_model()
    folder.save(model)
    run = load_run(tmp_path)
    own = run.items[run.items["author"] == "Greeter"]
    assert (own["depth"] == 0).sum() == 8 and (own["text"] == "Thanks!").any()
    assert run.metrics["measures"]["actions"]["simulated"] == run.items["simulated"].sum() - len(own)


def test_a_plain_agent_takes_a_turn_every_step():
    class Watcher(GenerativeAgent):
        turns = 0

        def turn(self):
            self.turns += 1
            yield from ()

    model = RedditModel(llm="none", **SMALL)
    watcher = Watcher(model)
    model.run_model()
    assert watcher.turns == 96 and "Watcher" in set(model.datacollector.get_agent_vars_dataframe()["name"])


def test_a_feed_and_a_reporter_see_finished_text_and_reading_it_asks_nothing():
    def longest_first(forum, user, time, length):
        return sorted(forum.newest_posts(time, length), key=lambda post: -len(post.text))

    class Counted(RedditModel):
        def __init__(self, **arguments):
            super().__init__(**arguments)
            words = {"words": lambda model: sum(len(item.text.split()) for item in model.simulated)}
            self.datacollector = self.make_datacollector(model_reporters=words)

    engine = FakeBackend()
    model = Counted(llm=engine, feed=longest_first, **SMALL)
    model.run_model()
    last = model.datacollector.get_model_vars_dataframe().iloc[-1]
    assert last["words"] == 3 * last["actions"] > 0
    assert {type(item) for item in model.simulated} == {Item} and not hasattr(Item, "__getattr__")


def test_texts_that_wait_are_the_same_in_fewer_batches():
    engines = FakeBackend(), FakeBackend()
    stepped, run = (RedditModel(selector="puppeteered", llm=engine, **SMALL) for engine in engines)
    while stepped.running:
        stepped.step()
        assert all(item.text for item in stepped.simulated)
    run.run_model()
    assert run.items().equals(stepped.items()) and len(engines[1].batches) < len(engines[0].batches)


def test_a_selector():
    class First(ActionSelector):
        def probabilities(self, decision, situation):
            yield from ()
            return [1.0] + [0.0] * (len(decision.options) - 1)

    model = RedditModel(selector=First(), llm="none", hours=8, rng=1)
    model.run_model()
    assert set(model.tables()["decisions"]["choice"]) <= {"post", "answer"} and model.simulated
