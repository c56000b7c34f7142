"""Players who respond to the rules and to words, on people whose response is planted."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import FakeBackend
from scipy.special import expit

from mesa_gabm import Bayesian, Features, GameModel, InputError, SimultaneousGame, read_humans, run_study
from mesa_gabm.games import fit_weights
from mesa_gabm.games.report.forecast import summarise_forecast


class Volunteer(SimultaneousGame):
    prize: float = 1

    def largest(self, kind):
        return 1

    def labels(self, kind):
        return "stay", "help"

    def payoffs(self, actions):
        return [self.prize * max(actions) - own for own in actions]

    def prompt(self, move, memory):
        return f"The prize is {self.prize:g}.\n\nDo you stay or help?"

    def features(self, move):
        return {"prize": [0, self.prize]}


def planted(prize):
    return expit(prize - 2)


@pytest.fixture(scope="module")
def people():
    rows = [(prize, int(index < 400 * planted(prize))) for prize in (0, 1, 4) for index in range(400)]
    return pd.DataFrame(rows, columns=["prize", "action"]).assign(subject=range(len(rows)))


@pytest.fixture(scope="module")
def weights(people):
    treatments = [(Volunteer(**design), plays) for design, plays in read_humans(people, Volunteer).treatments]
    return fit_weights(treatments, "planted").model_copy(update={"errors": {"action": 0.1}})


def played(prize, players="bayesian", llm="none", **arguments):
    model = GameModel(Volunteer(prize=prize), players, llm=llm, rng=0, **{"agents": 20} | arguments)
    model.run_model()
    return model


def chances(model):
    return np.array(model.datacollector.tables["decisions"]["probabilities"])[:, 1]


def test_own_treatments_predict_another_design_and_keep_their_own_rates(people):
    assert chances(played(3, calibrate_on=people)) == pytest.approx(planted(3), abs=0.04)
    assert chances(played(4, calibrate_on=people)) == pytest.approx(planted(4), abs=0.005)
    pooled = people["action"].mean()
    assert chances(played(3, "puppeteered", calibrate_on=people)) == pytest.approx(pooled, abs=0.005)


def test_the_interval_adds_the_error_on_unseen_designs_to_chance(weights):
    model = played(3, weights=weights, agents=200)
    found = model.metrics()["prediction"]["volunteer"]
    own, pairs = found["decisions"]["action"]["means"]["bayesian"], model.plays().groupby("group")["action"].mean()
    assert own["mean"] - own["low"] == pytest.approx(1.96 * np.hypot(pairs.sem(), 0.1))
    assert found["decisions"]["action"]["nearest"][0]["mean"] == pytest.approx(planted(4), abs=0.005)
    assert not found["outside"]


def test_a_design_outside_the_range_names_its_parameter(weights):
    words = summarise_forecast(played(9, weights=weights).metrics(), "volunteer")
    assert any("prize is 9 here and was 0 to 4" in one for one in words if isinstance(one, str))


def test_a_game_without_weights_says_that_it_goes_by_its_rates():
    model = GameModel("ultimatum", "bayesian", llm="none", agents=8, rng=0)
    model.run_model()
    assert (
        "go by their rates"
        in model.metrics()["prediction"]["ultimatum"]["decisions"]["offer"]["means"]["bayesian"]["note"]
    )


def moved_by(word):
    return FakeBackend(lambda prompt, option: float(word in prompt and option == "help"))


@pytest.mark.parametrize(
    "words", [{"framing": "Be kind."}, {"instructions": "A kind soul wins {prize}."}, {"personas": ["You are kind."]}]
)
def test_words_add_an_assumed_term_to_the_fitted_one(weights, words):
    plain = played(3, llm=moved_by("kind"), weights=weights)
    worded = played(3, llm=moved_by("kind"), weights=weights, **words)
    before = chances(plain)
    assert chances(worded) == pytest.approx(expit(np.log(before / (1 - before)) + 1), abs=1e-3)
    assert worded.evidence()["signals"].set_index("signal")["status"].to_dict() == {
        "Features": "fitted",
        "Opinion": "assumed",
    }
    assert plain.evidence()["signals"].set_index("signal")["status"]["Opinion"] == "absent"
    with pytest.raises(InputError, match="Only a language model"):
        played(3, weights=weights, **words)


def test_two_framings_are_two_conditions_of_a_study(people, tmp_path):
    people.to_csv(file := tmp_path / "people.csv", index=False)
    common = {"game": Volunteer(prize=2), "calibrate_on": file, "agents": 4, "llm": moved_by("kind")}
    conditions = {"control": {"framing": "Be quick."}, "kind": {"framing": "Be kind.", "personas": ["You are 30."]}}
    run_study({"model": "games", "seeds": [0], "parameters": common, "conditions": conditions}, tmp_path / "out")
    for condition, shift in [("control", 0), ("kind", 1)]:
        (decisions,) = (tmp_path / "out").glob(f"runs/**/*{condition}*/**/decisions.parquet")
        chance = np.stack(pd.read_parquet(decisions)["probabilities"])[:, 1]
        assert chance == pytest.approx(planted(2 + shift), abs=0.04)


def test_personas_from_a_table_are_given_out_in_turn(weights, tmp_path):
    (file := tmp_path / "people.csv").write_text("age,job\n30,nurse\n50,\n")
    model = played(3, llm=moved_by("nurse"), weights=weights, personas=file, agents=4)
    personas = ["This is who you are. age: 30; job: nurse.", "This is who you are. age: 50."]
    assert model.tables()["personas"]["persona"].tolist() == personas * 2
    assert len(set(chances(model).round(6))) == 2


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({"personas": []}, "at least one"),
        ({"personas": ["a", " "]}, "Persona 2"),
        ({"personas": "absent.csv"}, "cannot be read"),
        ({"framing": "Win {price}."}, "no parameter"),
        ({"players": Bayesian(signals=[Features(weight=2)])}, "no arguments"),
    ],
)
def test_bad_input_is_refused(weights, arguments, fault):
    with pytest.raises(InputError, match=fault):
        played(3, llm=moved_by("kind"), weights=weights, **arguments)


def test_the_trust_game_meets_its_people_and_pays_out_what_was_made(tmp_path):
    trust = runpy.run_path(str(Path(__file__).parents[2] / "models" / "trust" / "trust.py"))
    rows = [("investor", 40, None), ("banker", 50, 75)] * 300
    table = pd.DataFrame(rows, columns=["role", "invested", "returned"]).rename_axis("subject")
    table.to_csv(file := tmp_path / "trust.csv")
    means = trust["compared"](file, 100)["mean"]
    assert [means["investment", "bayesian"], means["return", "bayesian"]] == pytest.approx([40, 50], abs=2)
    model = GameModel(trust["Trust"], "human-like", llm="none", agents=20, rng=0)
    model.run_model()
    plays = model.plays()
    assert plays["payoff"].sum() == pytest.approx(1000 + 2 * plays["action"][plays["role"] == "investor"].sum())


def test_a_studys_arms_rest_on_the_same_people(tmp_path):
    # The laboratory groups of this design gave half as much as the groups behind the weights.
    laboratory = {"game": "public-goods", "players": "bayesian", "preset": "humans", "llm": "none", "agents": 60}
    conditions = {"control": {}, "longer": {"rounds": 16}}
    study = {"model": "games", "seeds": 2, "parameters": laboratory, "conditions": conditions}
    means = run_study(study, tmp_path).summary.set_index(["outcome", "condition"])["mean"]
    control, longer = means["public-goods bayesian contribution"][["control", "longer"]]
    assert control == pytest.approx(longer, rel=0.1)

    alone, changed = (
        GameModel(**laboratory, interventions=interventions, rng=0)
        for interventions in (None, {"kind": "change-game", "at": 14, "parameters": {"chat": True}})
    )
    for model in alone, changed:
        model.run_model()
    assert changed.plays()["action"].mean() == pytest.approx(control, rel=0.15)
    assert alone.plays()["action"].mean() < 0.7 * control
