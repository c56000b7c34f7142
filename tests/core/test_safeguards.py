"""Ways in which a run gave a wrong number with no sign, or lost work."""

import copy
import gc
import json
import os
import pickle
import runpy
import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import pytest
from helpers import FakeBackend, command
from test_core import Election, Voter

from mesa_gabm import (
    Decision,
    GameModel,
    GenerativeAgent,
    GenerativeModel,
    InputError,
    Moderator,
    Probes,
    RedditModel,
    RunFolder,
    ScaleRates,
    load_run,
    load_study,
    run_study,
)
from mesa_gabm.backends.fingerprint import folder_fingerprint
from mesa_gabm.errors import UnusedSetting
from mesa_gabm.studies import read_study

VERSION_1 = Path(__file__).parents[1] / "formats" / "1"


class Framed(GenerativeModel):
    """Its probes hold its own framing, as a first attempt would have it."""

    def __init__(self, framing="plain", **arguments):
        super().__init__(**arguments)
        self.framing = framing
        self.voter = GenerativeAgent(self)

    def tick(self):
        yield from self.voter.decide(Decision("vote", self.framing, ("yes", "no"), (0.5, 0.5)))

    def probe_contexts(self, name):
        return Probes(lambda calibration, index: Decision(name, self.framing, ("yes", "no")), 1)

    def outcomes(self):
        return {"yes": self.datacollector.tables["decisions"]["probabilities"][-1][0]}


def likes_warmth(prompt, option):
    return 1.0 if "warm" in prompt and option in ("yes", "support") else 0.0


@pytest.mark.parametrize(("probes", "effect"), [({}, 0.7310586 - 0.5), ({"probes": "own"}, 0)])
def test_an_arm_is_calibrated_on_its_controls_contexts(tmp_path, probes, effect):
    study = {"model": Framed, "seeds": 1, "steps": 1, "parameters": {"llm": FakeBackend(likes_warmth)}}
    conditions = {"control": {"selector": "puppeteered"}, "warm": {"framing": "warm"}}
    results = run_study(study | {"conditions": conditions} | probes, tmp_path)
    assert results.effects["effect"].item() == pytest.approx(effect, abs=1e-6)


def test_an_arm_with_other_options_keeps_its_own_probes(tmp_path):
    parameters = {"llm": FakeBackend(), "game": "ultimatum", "agents": 2, "max_probes": 2, "beta": 1}
    conditions = {"control": {}, "rich": {"pie": 20}}
    study = {"model": "games", "seeds": 1, "parameters": parameters, "conditions": conditions}
    assert not run_study(study, tmp_path).failures


def test_the_example_shows_a_framing_outside_a_study_too():
    town = runpy.run_path(Path(__file__).parents[2] / "models/opinions/model.py")["Town"]

    def support(plan):
        model = town(plan=plan, llm=FakeBackend(likes_warmth), rng=1)
        model.step()
        return sum(own[0] for own in model.datacollector.tables["decisions"]["probabilities"]) / 30

    assert support("a warm pool") > support("a cycle lane") + 0.1


@pytest.mark.parametrize("names", [{"decision": "voet", "option": "yes"}, {"decision": "vote", "option": "Yes"}])
def test_a_misspelt_scaling_is_refused_at_once(names):
    with pytest.raises(InputError, match="changed nothing"):
        Election(llm="none", interventions=ScaleRates(factor=2, **names)).step()


def test_a_scaling_that_never_applied_fails_its_run(tmp_path):
    conditions = {"a": {"interventions": [ScaleRates(decision="donate", option="yes", factor=2)]}}
    study = {"model": Election, "seeds": 1, "steps": 2, "parameters": {"llm": "none"}, "conditions": conditions}
    assert "changed nothing" in run_study(study, tmp_path).failures["runs/a/seed-1"]


def test_a_beta_that_nobody_uses_is_not_dropped_in_silence(tmp_path, monkeypatch):
    for words in (["reddit", "--selector", "autonomous"], ["games", "--players", "human-like"]):
        assert "beta changes nothing" in command(monkeypatch, *words, "--beta", 0, "--out", tmp_path / "run")
    with pytest.warns(UnusedSetting):
        Election(llm=FakeBackend(), selector="autonomous", beta=2)
    study = {"model": Election, "seeds": 1, "steps": 1, "parameters": {"llm": FakeBackend()}, "grid": {"beta": [1, 2]}}
    with pytest.raises(InputError, match="no condition"):
        run_study(study | {"conditions": {"a": {"selector": "informed"}}}, tmp_path / "study")
    assert not run_study(study | {"conditions": {"a": {"selector": "informed"}, "b": {}}}, tmp_path / "study").failures


@pytest.mark.parametrize("name", [{}, {"name": "voter"}])
def test_agents_of_one_name_vote_apart(name):
    model = Election("", llm="none", rng=1)
    voters = Voter.create_agents(model, 200, **name)
    model.step()
    assert 70 < voters.get("vote").count("yes") < 130
    assert len(set(model.tables()["decisions"]["agent"])) == len(set(voters.get("unique_id"))) == 200


def test_replaced_weights_do_not_replay_the_old_answers(tmp_path, monkeypatch):
    def load(llm, *_):
        engine = FakeBackend(name=llm)
        engine.identity["revision"] = folder_fingerprint(llm)
        return engine

    def run():
        folder, model = RunFolder(tmp_path / "run"), Election(llm=tmp_path / "model", rng=1)
        folder.attach(model)
        model.step()
        folder.save(model)

    monkeypatch.setattr("mesa_gabm.core.language.load_backend", load)
    (tmp_path / "model").mkdir()
    weights = tmp_path / "model" / "model.safetensors"
    for content in (b"old", b"old", b"new"):
        weights.write_bytes(content)
        os.utime(weights, (0, 0))
        if content == b"old":
            run()
    with pytest.raises(InputError, match="revision was"):
        run()


def test_an_edited_model_file_leaves_a_finished_study_as_it_was(tmp_path):
    def run(value):
        source = "from mesa_gabm import GenerativeModel\nclass Town(GenerativeModel):\n"
        (tmp_path / "town.py").write_text(f"{source}    def outcomes(self): return {{'y': {value}}}\n")
        study = {"model": "town.py:Town", "folder": tmp_path, "seeds": 2, "steps": 1, "parameters": {"llm": "none"}}
        return run_study(study, tmp_path / "out")

    run(1)
    run("2 - 1")
    with pytest.raises(InputError, match="y was 1 in a run, and is now 2"):
        run(2)
    assert load_study(tmp_path / "out").results["value"].tolist() == [1, 1]


def test_intervals_stay_within_what_an_outcome_can_be(tmp_path):
    quiet = {"interventions": [{"kind": "suspend-users", "most_active": 20}]}
    parameters = {"llm": "none", "hours": 2}
    study = {"model": "reddit", "seeds": 2, "parameters": parameters, "conditions": {"control": {}, "quiet": quiet}}
    results = run_study(study, tmp_path)
    # A score can be negative, and every other outcome cannot.
    summary, effects = (
        table[~table["outcome"].str.contains("score")].dropna(subset="low")
        for table in (results.summary, results.effects)
    )
    assert summary["low"].min() == 0 and summary["high"][summary["outcome"].str.endswith("_share")].max() <= 1
    assert summary["note"].str.contains("too few seeds").all()
    control = summary.query("condition == 'control'").set_index("outcome")["mean"]
    assert (effects["low"] + effects["outcome"].map(control)).min() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("reddit", ["--selector", "puppeteered", "--cutoff", "2024-05-30T18:00", "--hours", 1]),
        ("games", ["ultimatum", "--players", "puppeteered", "--agents", 4]),
    ],
)
def test_a_run_from_before_a_setting_existed_replays_and_keeps_its_record(tmp_path, monkeypatch, name, words):
    folder = shutil.copytree(VERSION_1 / name, tmp_path / name)
    arguments = [name, *words, "--llm", "none", "--out", folder]
    assert command(monkeypatch, *arguments, "--seed", 1) == 0
    assert load_run(folder).info["parameters"] == load_run(VERSION_1 / name).info["parameters"]
    assert (folder / "metrics.json").read_bytes() == (VERSION_1 / name / "metrics.json").read_bytes()
    assert "penalty was 1.1" in command(monkeypatch, *arguments, "--seed", 1, "--set", "repetition_penalty=1.5")
    (folder / "run.json").write_text(json.dumps(load_run(folder).info | {"data_hash": "read another way"}))
    assert "Release 0.1.0 made it" in command(monkeypatch, *arguments, "--seed", 1)
    assert command(monkeypatch, "report", folder) == 0


def test_a_second_command_is_kept_out_of_a_folder(tmp_path):
    folder, model = RunFolder(tmp_path), RedditModel(llm="none", hours=1, rng=0)
    folder.attach(model)
    words = [sys.executable, "-m", "mesa_gabm.cli", "reddit", "--llm", "none", "--hours", "1", "--out", tmp_path]
    assert "Another command is writing" in subprocess.run(words, capture_output=True, text=True, check=False).stderr
    model.run_model()
    folder.save(model)
    assert subprocess.run(words, capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize("broken", ["probes.sqlite", "."])
def test_a_cache_that_cannot_be_used_stops_no_run(tmp_path, monkeypatch, broken):
    monkeypatch.setattr("mesa_gabm.core.language.load_backend", lambda *_: FakeBackend())
    expected = Election(llm="some/model", rng=1).outcome()
    file = tmp_path / "cache" / broken
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(b"not a database" * 100)
    monkeypatch.setenv("MESA_GABM_CACHE", str(tmp_path / "cache"))
    with pytest.warns(UserWarning, match="damaged or read-only"):
        assert Election(llm="some/model", rng=1).outcome() == expected


MAKERS = {
    "reddit": lambda: RedditModel(
        llm=FakeBackend(), rng=1, hours=12, beta=1, max_probes=2, interventions=Moderator(share=0.3)
    ),
    "paper": lambda: RedditModel(llm=FakeBackend(), rng=1, hours=12, preset="paper"),
    "games": lambda: GameModel("public-goods", "human-like,bayesian", llm=FakeBackend(), rng=1, agents=4, max_probes=2),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_model_is_freed(make):
    model = make()
    model.run_model()
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_copy_goes_on_as_its_original_would_and_leaves_it_alone(make, duplicate):
    model, undisturbed = make(), make()
    while len(model.datacollector.tables["decisions"]["step"]) < 10:
        model.step()
    twin = duplicate(model)
    for one in (twin, model, undisturbed):
        one.run_model()
    for one in (twin, model):
        assert all(table.equals(one.tables()[name]) for name, table in undisturbed.tables().items())
        assert one.datacollector.model_vars == undisturbed.datacollector.model_vars
        assert one.counts["texts_cut_off"] == undisturbed.counts["texts_cut_off"]


def test_a_folder_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert RunFolder("~/a").path == tmp_path / "a"


@pytest.mark.parametrize("name", ["hours", "feed_length", "token_budget", "max_tokens", "max_probes"])
@pytest.mark.parametrize("value", [1e9, True])
def test_a_setting_past_its_limit_is_refused(name, value):
    with pytest.raises(InputError, match=f"{name} cannot be"):
        RedditModel(llm="none", **{name: value})


@pytest.mark.parametrize(
    "keys",
    [
        {"seeds": 1e6},
        {"seeds": 10**12},
        {"seeds": True},
        {"seeds": [True]},
        {"seeds": 1, "grid": dict.fromkeys("abcdefghi", tuple(range(10)))},
    ],
)
def test_a_study_past_its_limit_is_refused(keys):
    with pytest.raises(InputError, match=r"seeds cannot be|the limit is"):
        read_study({"model": "reddit"} | keys)
