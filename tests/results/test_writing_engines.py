"""Engines that cannot score, and engines that refuse."""

import pandas as pd
import pytest
from helpers import FakeBackend, command
from test_core import Election
from test_studies import design

from mesa_gabm import GameModel, InputError, Opinion, Question, RedditModel, RunFolder, Text, load_run, run_study
from mesa_gabm.backends import answer_wave
from mesa_gabm.backends.pairing import Pair
from mesa_gabm.turns import KeyedRandom, Score, Write

SHORT = {"cutoff": "2024-06-01T16:00", "hours": 2}
WHY = "only writes and cannot score"


class Writing(FakeBackend):
    can_score = False


class Refusing(Writing):
    """Refuses a share of the requests, and answers as many with nothing."""

    def __init__(self, share=0.15):
        super().__init__()
        self.share, self.refused, self.empty = share, 0, 0

    def write(self, requests):
        return [self._spoilt(request, text) for request, text in zip(requests, super().write(requests), strict=True)]

    def _spoilt(self, request, text):
        draw = KeyedRandom.of("spoilt", request.prompt, request.seed).uniform()
        self.refused += draw < self.share
        self.empty += self.share <= draw < 2 * self.share
        if draw < self.share:
            return Text("I cannot help.", usage=text.usage, refused=True)
        return Text(" \n", usage=text.usage) if draw < 2 * self.share else text


def printed(capsys):
    return " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("words", [["reddit", "--hours", 2], ["games", "ultimatum", "--agents", 4]], ids=str)
def test_the_default_selector_goes_without_opinion_and_says_so(words, tmp_path, monkeypatch, capsys):
    backend = Writing()
    monkeypatch.setattr("mesa_gabm.core.language.load_backend", lambda *_: backend)
    monkeypatch.setattr("mesa_gabm.core.language.check_choice", lambda *_: None)
    assert command(monkeypatch, *words, "--backend", "openai", "--out", tmp_path) == 0
    opinions = [
        one for own in load_run(tmp_path).info["evidence"].values() for one in own if one["signal"] == "Opinion"
    ]
    assert opinions and all(one["status"] == "absent" and WHY in one["note"] for one in opinions)
    assert WHY in printed(capsys) and WHY in (tmp_path / "report.html").read_text()
    assert not any(isinstance(request, Score) for request in backend.requests)


@pytest.mark.parametrize(
    ("model", "arguments"),
    [
        (RedditModel, {"selector": "autonomous"}),
        (RedditModel, {"selector": "informed"}),
        (RedditModel, {"beta": 0.5}),
        (RedditModel, {"signals": [Opinion()]}),
        (RedditModel, {"signals": [Question("Is it rude?")]}),
        (RedditModel, {"reasoning": True}),
        (RedditModel, {"preset": "paper", "selector": "puppeteered"}),
        (RedditModel, {"interventions": [{"kind": "survey", "at": "end", "question": "Well?", "options": ["a", "b"]}]}),
        (GameModel, {"game": "ultimatum", "players": "human-like,autonomous"}),
        (GameModel, {"game": "ultimatum", "framing": "Be fair."}),
    ],
)
def test_what_needs_scores_is_refused_before_any_call(model, arguments):
    backend = Writing()
    with pytest.raises(InputError, match=WHY):
        model(llm=backend, **arguments)
    assert not backend.requests


def test_calibration_and_a_studys_condition_are_refused_before_any_call(tmp_path, monkeypatch):
    backend = Writing()
    monkeypatch.setattr("mesa_gabm.core.language.load_backend", lambda *_: backend)
    monkeypatch.setattr("mesa_gabm.core.language.check_choice", lambda *_: None)
    assert WHY in command(monkeypatch, "calibration", "--backend", "openai", "--out", tmp_path / "out")
    study = design(None, parameters=SHORT | {"llm": backend}, conditions={"control": {}, "keen": {"beta": 1}})
    with pytest.raises(InputError, match=f"keen.*{WHY}"):
        run_study(study, tmp_path / "out")
    assert not backend.requests and not (tmp_path / "out").exists()


def test_a_score_that_nothing_announced_never_reaches_the_engine():
    backend = Writing()
    with pytest.raises(InputError, match=WHY):
        answer_wave(Pair(backend, FakeBackend()), [Score("Well?", ("a", "b"))])
    assert not backend.requests


def test_a_refusal_is_stored_as_one_and_other_texts_as_before():
    request = Write("Well?", 1, 8)
    assert request.stored(Text("Yes.")) == ["Yes.", False] and request.restored(["Yes.", False]) == Text("Yes.")
    assert request.restored(request.stored(Text("", refused=True))).refused


def test_refusals_are_counted_and_become_no_item_in_a_run_or_its_replay(tmp_path, monkeypatch, capsys):
    backend = Refusing()
    monkeypatch.setattr("mesa_gabm.core.language.load_backend", lambda *_: backend)
    monkeypatch.setattr("mesa_gabm.core.language.check_choice", lambda *_: None)
    for _ in range(2):
        assert command(monkeypatch, "reddit", "--hours", 4, "--backend", "openai", "--out", tmp_path) == 0
        usage = load_run(tmp_path).info["usage"]
        assert (usage["refused_texts"], usage["empty_texts"]) == (backend.refused, backend.empty) > (0, 0)
        assert f"refused {backend.refused} and left {backend.empty} empty" in printed(capsys)
    assert load_run(tmp_path).items.query("simulated")["text"].str.startswith("Text").all()


def test_a_thread_that_is_always_refused_is_answered_from_a_bare_page(tmp_path):
    def run(backend, name):
        folder, model = RunFolder(tmp_path / name), RedditModel(llm=backend, selector="puppeteered", rng=1, **SHORT)
        folder.attach(model)
        model.run_model()
        return folder.save(model)

    class Prudish(Writing):
        def write(self, requests):
            texts = zip(requests, super().write(requests), strict=True)
            return [Text("", refused=True) if request.prompt == barred else text for request, text in texts]

    free = run(willing := Writing(), "free")
    barred = willing.requests[0].prompt
    filtered = run(Prudish(), "filtered")
    assert filtered.info["counts"]["texts_from_a_bare_page"] > free.info["counts"]["texts_from_a_bare_page"]
    same = ["id", "author", "parent_id", "time"]
    pd.testing.assert_frame_equal(filtered.items[same], free.items[same])
    assert filtered.items.query("simulated")["text"].str.startswith("Text").all()


def test_an_agents_message_is_never_a_refusal():
    backend = Refusing()
    outcome = Election("abcdefghijklmnop", llm=backend, selector="puppeteered", rng=1).outcome()
    assert backend.refused and all(reason.startswith("Text") for _, reason in outcome.values())


def test_a_survey_leaves_out_refusals_and_stops_if_it_gets_nothing_else():
    backend, names = Refusing(), [str(number) for number in range(20)]
    answers = Election(names, llm=backend, rng=1).survey("Why?")["answer"]
    assert answers.isna().sum() == backend.refused + backend.empty > 0
    with pytest.raises(InputError, match="too many for a result"):
        Election("abc", llm=Refusing(0.5), rng=1).survey("Why?")


def test_a_run_stops_if_nearly_all_texts_are_missing():
    with pytest.raises(InputError, match="too many for a result"):
        Election(map(str, range(100)), llm=Refusing(0.46), selector="puppeteered", rng=1).step()
    with pytest.raises(InputError, match=r"too many for a result|refused or wrote nothing"):
        RedditModel(llm=Refusing(0.5), rng=1, **SHORT).run_model()
