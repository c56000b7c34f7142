"""Games and players from outside the package, with public names only."""

from typing import ClassVar

import pandas as pd
import pytest
from helpers import FakeBackend, command

from mesa_gabm import (
    Bayesian,
    ChangeGame,
    Game,
    GameModel,
    InputError,
    Move,
    Play,
    RunFolder,
    SimultaneousGame,
    compare_run,
    load_run,
    read_humans,
    run_study,
)


class Dictator(SimultaneousGame):
    pie: int = 10

    def largest(self, kind):
        return self.pie

    def payoffs(self, actions):
        return [self.pie - own + other for own, other in (actions, actions[::-1])]

    def prompt(self, move, memory):
        return f"How many of your {self.pie} points do you give away?"


def givers(amount):
    return pd.DataFrame({"subject": range(200), "action": amount})


def saved(path, game, players, **arguments):
    model, folder = GameModel(game, players, **{"llm": FakeBackend(), "rng": 0} | arguments), RunFolder(path)
    folder.attach(model)
    model.run_model()
    folder.save(model)
    return load_run(path)


def test_a_game_of_ones_own_runs_with_and_without_human_data(tmp_path):
    likes_four = FakeBackend(lambda prompt, option: -50 * (option != "4"))
    alone = saved(tmp_path / "alone", Dictator(pie=6), "autonomous", llm=likes_four)
    assert set(alone.plays["action"]) == {4} and set(alone.plays["payoff"]) == {6}
    assert "no humans to compare with" in (tmp_path / "alone" / "report.html").read_text(encoding="utf-8")
    run = saved(tmp_path / "lab", Dictator(), "bayesian", calibrate_on=givers(2), humans=givers(5), max_probes=3)
    scores = run.metrics["humans"]["dictator"]["decisions"]["action"]["measures"]["first"]
    assert scores["bayesian"]["wasserstein"] == pytest.approx(30, abs=2)


class EvenDictator(Dictator):
    def rates(self, move):
        return [action == self.pie // 2 for action in range(self.pie + 1)]


class Trust(Game):
    roles: ClassVar = {"sender": "transfer", "trustee": "return"}

    def largest(self, kind):
        return {"transfer": 4, "return": 12}[kind]

    def play(self, match, round):
        sender, trustee = match.seats
        sent = yield from sender.act(Move("transfer"))
        back = min(3 * sent, (yield from trustee.act(Move("return", offer=sent))))
        return [Play(sender, "sender", sent, 4 - sent + back), Play(trustee, "trustee", back, 3 * sent - back, sent)]

    def state(self, move):
        return () if move.offer is None else (f"sent {move.offer:g}",)

    def prompt(self, move, memory):
        return f"How much is your {move.kind}?"


def test_a_game_with_two_roles_learns_each_from_people(tmp_path):
    sent = pd.DataFrame({"subject": range(400), "role": "Sender", "action": [1, 4] * 200})
    back = sent.assign(subject=range(400, 800), role="trustee", offer=sent["action"], action=2 * sent["action"])
    people = pd.concat([sent, back])
    run = saved(tmp_path, Trust, "puppeteered", calibrate_on=people, humans=people)
    returned = run.plays.query("role == 'trustee'").groupby("offer")["action"].median()
    assert (returned[1], returned[4]) == (2, 8)
    assert set(run.metrics["humans"]["trust"]["log_loss"]) == {"transfer", "return"}
    with pytest.raises(InputError, match="must be sender or trustee, not 'banker'"):
        read_humans(sent.assign(role="banker"), Trust)


def test_people_can_test_a_game_that_has_no_rates(tmp_path):
    run = saved(tmp_path, Dictator(), "human-like", humans=givers(5))
    first = run.metrics["humans"]["dictator"]["decisions"]["action"]["measures"]["first"]
    assert list(first) == ["humans", "human-like"]
    assert first["human-like"]["wasserstein"] == pytest.approx(10 * (run.plays["action"] - 5).abs().mean())
    later = compare_run(tmp_path, givers(0), Dictator)["dictator"]["decisions"]["action"]["measures"]["first"]
    assert later["human-like"]["wasserstein"] == pytest.approx(10 * run.plays["action"].mean())


def test_people_may_do_what_a_games_own_rates_rule_out(tmp_path):
    run = saved(tmp_path, EvenDictator(), "puppeteered", humans=givers(1))
    first = run.metrics["humans"]["even-dictator"]["decisions"]["action"]["measures"]["first"]
    assert first["puppeteered baseline"]["wasserstein"] == pytest.approx(40)


def test_names_and_objects_mix_and_populations_take_any_name():
    players = {"weak reader": Bayesian(0.5), "strong": Bayesian(2), "people": "human-like"}
    model = GameModel(["ultimatum", EvenDictator(pie=4)], players, llm=FakeBackend(), agents=4, rng=0)
    model.run_model()
    assert model.outcomes()["even-dictator weak reader action"] == 2
    assert model.outcome_range("even-dictator weak reader action") == (0, 4)
    assert {player.selector.beta for player in model.agents if player.population == "strong"} == {2}
    humans = model.metrics()["humans"]
    assert "come from no human data" in humans["even-dictator"]["caveats"][0] and "caveats" not in humans["ultimatum"]


def test_the_models_selector_is_the_one_given():
    assert isinstance(GameModel("ultimatum", selector="bayesian", llm=FakeBackend()).selector, Bayesian)


def test_a_game_of_ones_own_repeats_and_can_be_changed():
    class Repeated(EvenDictator):
        rounds: int = 3

    with pytest.raises(InputError, match="cannot change within a run"):
        GameModel(Repeated, llm=None, interventions=ChangeGame(at=1, parameters={"pie": 4}))
    model = GameModel(Repeated, llm=None, interventions=ChangeGame(at=1, game="repeated", parameters={"rounds": 5}))
    model.run_model()
    assert model.plays()["round"].max() == 5


def test_a_subclass_adds_reporters():
    class Counting(GameModel):
        def __init__(self):
            super().__init__("public-goods", "llm-like", agents=4, rounds=3, rng=0)
            self.datacollector = self.make_datacollector(model_reporters={"plays": lambda model: len(model.plays())})

    model = Counting()
    model.run_model()
    series = model.datacollector.get_model_vars_dataframe()
    assert series["plays"].tolist() == [4, 8, 12] and model.outcomes()["plays"] == 12
    assert series["public-goods llm-like, so far"].iloc[-1] == pytest.approx(model.plays()["action"].mean())


def test_a_study_and_the_command_take_a_game_from_a_file(tmp_path, monkeypatch, capsys):
    game = f"{__file__}:EvenDictator"
    design = {"parameters": {"game": game, "players": {"even": "puppeteered"}, "agents": 4}, "grid": {"pie": [4, 8]}}
    run_study({"model": "games", "seeds": 1} | design, tmp_path / "study")
    runs = [load_run(tmp_path / f"study/runs/all,pie={pie}/seed-1") for pie in (4, 8)]
    assert [set(run.plays["action"]) for run in runs] == [{2}, {4}]
    assert command(monkeypatch, "games", game, "--llm", "none", "--agents", 4, "--out", tmp_path / "run") == 0
    assert "no humans to compare with" in capsys.readouterr().out
    givers(3).to_csv(tmp_path / "lab.csv", index=False)
    assert command(monkeypatch, "compare", tmp_path / "run", "--game", game, "--humans", tmp_path / "lab.csv") == 0


class Ragged(Dictator):
    def rates(self, move):
        return [1, 2]


class Miscast(Trust):
    roles: ClassVar = {"investor": "transfer", "trustee": "return"}


@pytest.mark.parametrize(
    ("game", "players", "cause"),
    [
        (Dictator(), "puppeteered", "dictator has no rates for 'action'"),
        (Ragged(), "puppeteered", "must be 11 weights"),
        (Miscast(), "llm-like", "role 'sender'"),
        (SimultaneousGame, "llm-like", "must define largest and payoffs and prompt"),
        (3, "llm-like", "Unknown game 3"),
        ([Dictator(pie=2), Dictator(pie=4)], "llm-like", "Two games are named dictator"),
        (Dictator(), {"humans": "llm-like"}, "use the name 'humans'"),
        (Dictator(), {"odd": 3}, "a name and a selector"),
    ],
)
def test_faults_in_a_game_or_its_players_are_named(game, players, cause):
    with pytest.raises(InputError, match=cause):
        GameModel(game, players, llm=None).step()
