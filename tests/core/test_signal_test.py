import json
import math

import numpy as np
import pandas as pd
import pytest
from helpers import FakeBackend, command
from scipy.special import expit

from mesa_gabm import Decision, GenerativeModel, InputError, Probes, RedditDecision, RedditModel, calibrate, load_run
from mesa_gabm.calibration import Case, signal_test
from mesa_gabm.reddit import HeldOut
from mesa_gabm.selection import Bayesian, Features, Opinion, SolvedOffsets

OPTIONS = ("yes", "no")
PERIOD = {"cutoff": "2024-05-25", "hours": 144, "rng": 0}


def votes(seed, count, shown=1.0, told=0.0):
    """Log-odds of yes are `shown` times a feature, plus `told` times the number in the prompt."""
    generator, cases = np.random.default_rng(seed), []
    for n, (feature, number) in enumerate(generator.normal(size=(count, 2))):
        decision = Decision("vote", f"{number} Yes or no?", OPTIONS, (0.5, 0.5), features={"x": feature})
        says_no = generator.random() > expit(shown * feature + told * number)
        cases.append(Case(decision, OPTIONS[int(says_no)], f"u{n % 50}"))
    return cases


def poll(**arguments):
    return GenerativeModel(**{"llm": "none", "rng": 0} | arguments)


def test_the_gain_of_a_planted_effect_is_that_of_the_true_model():
    test = votes(1, 3000)
    result = signal_test(poll(), votes(0, 3000), test)
    truth = np.array([expit(case.decision.features["x"] * (1 - 2 * case.chosen)) for case in test])
    found = result.findings["vote"]
    assert found["log_loss"]["puppeteered"]["mean"] == pytest.approx(math.log(2))
    assert found["gain"]["mean"] == pytest.approx(np.log(2 * truth).mean(), abs=0.004) and found["gain"]["low"] > 0
    assert result.cases["bayesian"].to_numpy() == pytest.approx(truth, abs=0.04)
    assert [step["status"] for step in found["steps"]] == ["fitted", "absent", "absent"]
    yes = result.cases["choice"] == "yes"
    mean = result.cases["bayesian"].where(yes, 1 - result.cases["bayesian"]).mean()
    assert found["shares"]["yes"] == pytest.approx({"probability": mean, "rate": 0.5, "real": yes.mean()})


def test_the_test_cases_change_no_weight_and_can_show_a_loss():
    kept, turned = (signal_test(poll(), votes(0, 600), votes(1, 600, shown)) for shown in (1, -1))
    pd.testing.assert_frame_equal(kept.weights, turned.weights)
    assert turned.findings["vote"]["gain"]["high"] < 0 < kept.findings["vote"]["gain"]["low"]


def test_a_language_model_reads_only_the_dear_cases():
    backend = FakeBackend(lambda prompt, option: float(prompt.split()[0]) * (option == "yes"))
    test = votes(1, 400, told=2)
    result = signal_test(poll(llm=backend, max_probes=300), votes(0, 600, told=2), test, dear_cases=100)
    cases, opinion = result.cases, result.findings["vote"]["steps"][-1]
    assert opinion["cases"] == 100 and opinion["added"]["low"] > 0
    assert set(cases["prompt"].dropna()) == {r.prompt for r in backend.requests} & {c.decision.prompt for c in test}
    assert cases["prompt"].notna().equals(cases["with Opinion"].notna())
    assert cases["bayesian"].equals(cases["with Opinion"].fillna(cases["with Features"]))


def test_too_few_cases_give_the_rates_and_a_reason():
    result = signal_test(poll(), votes(0, 10), votes(1, 5))
    assert "only 10 real decisions" in result.findings["vote"]["steps"][0]["note"]
    assert result.cases["bayesian"].tolist() == [0.5] * 5
    assert signal_test(poll(), votes(0, 600), []).findings["vote"]["gain"] is None


def test_an_assumed_weight_with_no_training_cases_is_tested_on_probes():
    model, test = poll(selector=Bayesian(signals=[Features(weight={"x": 2}, decision="vote")])), votes(1, 20)
    contexts = [Decision("vote", str(x), OPTIONS, features={"x": x}) for x in (-1, 1)]
    model.probe_contexts = lambda name: Probes(lambda _, index: contexts[index], 2)
    expected = [expit(2 * case.decision.features["x"] * (1 - 2 * case.chosen)) for case in test]
    assert signal_test(model, [], test).cases["bayesian"].tolist() == pytest.approx(expected, abs=1e-4)


def test_a_signal_for_an_unknown_decision_is_refused():
    with pytest.raises(InputError, match="Choose from: vote"):
        signal_test(poll(selector=Bayesian(signals=[Features(decision="veto")])), votes(0, 5), votes(1, 5))


def test_the_signals_tested_are_those_that_a_run_would_use():
    selector = Bayesian(
        estimator=SolvedOffsets(max_probes=4), signals=[Features(weight=1), Opinion(weight=0.5, decision="thread")]
    )
    model = RedditModel(selector=selector, llm=FakeBackend(), **PERIOD)
    cases = calibrate(model, users=1, feeds=2, cases=4).cases
    asked = cases["with Opinion"].notna() | (cases["decision"] != "thread")
    test = [case for case, kept in zip(HeldOut(model).test_cases(), asked, strict=True) if kept]
    # A pilot moves the offsets to suit simulated contexts, and these are real.
    model.learning.pilot = None
    situation = model.situation(model.noise)
    run = [model.carry_out(model.selector.probabilities(case.decision, situation))[case.chosen] for case in test]
    assert cases["bayesian"][asked].tolist() == pytest.approx(run)
    assert (cases["bayesian"] - cases["puppeteered"]).abs().max() > 0.01


class Lengthy(RedditDecision):
    name = "lengthy"
    options = OPTIONS

    def cases(self, start, end):
        return [
            Case(
                Decision(self.name, "", OPTIONS, (0.5, 0.5), features={"is a post": item.is_post}),
                OPTIONS[not item.is_post],
                item.author,
            )
            for item in self.scene.forum.items.values()
            if start <= item.time < end
        ]


def test_a_decision_of_ones_own_is_tested_on_all_its_held_out_cases():
    model = RedditModel(llm="none", decisions=[Lengthy], **PERIOD)
    found = calibrate(model).signals.findings["lengthy"]
    assert found["cases"] == model.trace.items["time"].between(model.now, model.now + 144 * 3600, "left").sum()
    assert found["gain"]["low"] > 0


def test_the_command_needs_no_language_model(tmp_path, monkeypatch, capsys):
    assert command(monkeypatch, "calibration", "--llm", "none", "--beta", "fit", "--out", tmp_path) == 0
    run, shown = load_run(tmp_path), capsys.readouterr().out
    assert set(run.cases["decision"]) == {"action", "thread", "target", "answer", "visit"}
    assert run.cases["prompt"].isna().all() and run.metrics["rate_test"] is None
    for name, own in run.cases.groupby("decision"):
        gain = np.log(own["bayesian"] / own["puppeteered"]).mean()
        assert run.metrics["signal_test"][name]["gain"]["mean"] == pytest.approx(gain)
    assert shown.index("thread: ") < shown.index("Held-out gains")
    assert "Held-out gains" in (tmp_path / "report.html").read_text() and (tmp_path / "weights.csv").exists()
    assert command(monkeypatch, "calibration", "--llm", "none", "--beta", "fit", "--out", tmp_path) == 0


def test_a_folder_without_a_signal_test_gets_a_report(tmp_path, monkeypatch):
    monkeypatch.setattr("mesa_gabm.core.language.load_backend", lambda *_: FakeBackend())
    words = "--feeds", 2, "--users", 1, "--cases", 4, "--set", "max_probes=4"
    assert command(monkeypatch, "calibration", *words, "--out", tmp_path) == 0
    metrics, record = (json.loads((tmp_path / name).read_text()) for name in ("metrics.json", "run.json"))
    del metrics["signal_test"], metrics["notes"]
    (tmp_path / "metrics.json").write_text(json.dumps(metrics))
    (tmp_path / "run.json").write_text(json.dumps(record | {"tables": ["rates", "cases"]}))
    for name in ("report.html", "signals.parquet", "weights.parquet"):
        (tmp_path / name).unlink()
    assert command(monkeypatch, "report", tmp_path) == 0
    page = (tmp_path / "report.html").read_text()
    assert "mean absolute error" in page and "Held-out gains" not in page
