import mesa
import numpy as np
import pandas as pd
import pytest
from helpers import FakeBackend, command
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from test_game_humans import lab

from mesa_gabm import Bayesian, GameModel, InputError, RunFolder, compare_run, load_run
from mesa_gabm.games import GAMES
from mesa_gabm.games.evaluation import distances
from mesa_gabm.games.evaluation.paper import belief_accuracy, convergence_round

SAMPLES = st.lists(st.integers(0, 10), min_size=3, max_size=20).map(np.array)


def played(game, **arguments):
    model = GameModel(game, **{"llm": FakeBackend(), "rng": 0} | arguments)
    model.run_model()
    return model


@pytest.mark.parametrize(
    ("role", "largest", "published"), [("proposer", 100, 11.35), ("responder", 100, 33.99), ("public_goods", 20, 25.49)]
)
def test_wasserstein_gives_the_published_marks(real_data, role, largest, published):
    counts = pd.read_csv(real_data / "games/published/counts_xie_2025.csv").query("role == @role")
    samples = [np.repeat(own["action"], own["count"]).to_numpy() for _, own in counts.groupby("population")]
    assert distances.wasserstein(*samples, largest) == pytest.approx(published, abs=0.005)


def test_fidelity_follows_the_papers_formula_and_not_its_misprints():
    rows = [(0.096, 0.340), (0.036, 0.311), (0.225, 0.603), (0.135, 0.689), (0.083, 0.673)]
    assert [distances.fidelity(*row) for row in rows] == pytest.approx([0.781, 0.827, 0.586, 0.588, 0.622], abs=0.0011)


@given(SAMPLES, SAMPLES)
def test_distances_agree_with_their_definitions(first, second):
    gaps = [abs((first <= point).mean() - (second <= point).mean()) for point in range(11)]
    assert distances.kolmogorov_smirnov(first, second) == pytest.approx(max(gaps))
    if first.std() and second.std():
        t = stats.ttest_ind(second, first).statistic
        assert distances.cohens_d(first, second) == pytest.approx(t * np.sqrt(1 / len(first) + 1 / len(second)))
    assert distances.jensen_shannon(first, first, 10) == 0 and distances.jensen_shannon(
        first, first + 20, 40
    ) == pytest.approx(1)


def test_intervals_count_groups_and_not_players():
    rng = np.random.default_rng(0)
    samples, clusters = [rng.random(20), rng.random(20)], [np.arange(20), np.arange(20, 40)]
    alone = distances.intervals(samples, clusters, 1)["fidelity"]
    assert distances.intervals([own.repeat(9) for own in samples], [own.repeat(9) for own in clusters], 1)[
        "fidelity"
    ] == pytest.approx(alone)


def test_convergence_and_belief_accuracy_worked_by_hand():
    assert convergence_round(pd.Series([1, 0.8, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5], range(1, 9))) == 4
    plays = pd.DataFrame(
        {"match": 1, "group": 1, "player": list("abab"), "action": [1, 0, 1, 1], "belief": [0.9, 0.2, 0.5, 1]}
    )
    assert belief_accuracy(plays).tolist() == pytest.approx([0.6, 0.2, 1, 1])


@pytest.mark.parametrize("game", GAMES)
def test_every_population_plays_every_game_and_is_scored(game):
    names = "human-like,llm-like,puppeteered,autonomous,informed,bayesian"
    short = {name: 3 for name in ("rounds", "stages") if name in GAMES[game].model_fields}
    model = played(game, players=names, agents=12, max_probes=3, **short)
    plays, rules = model.plays(), model.setups[game].game
    assert list(plays)[:10] == [
        "game",
        "population",
        "group",
        "match",
        "round",
        "player",
        "role",
        "action",
        "payoff",
        "belief",
    ]
    assert plays.groupby("population")["player"].nunique().tolist() == [12] * 6
    assert plays.groupby("group")["population"].nunique().max() == 1
    assert plays["belief"].notna().eq(plays["population"].str.endswith("-like")).all()
    assert {len(options) for options in model.tables()["decisions"]["options"]} == {
        rules.largest(kind) + 1 for kind in rules.kinds
    }
    assert set(model.metrics()["paper"]["games"][game]["distances"]) == set(names.split(",")[1:])


def test_populations_can_share_groups_and_are_otherwise_independent():
    mixed = played("public-goods", players="human-like,bayesian", mixed=True, rounds=2, max_probes=3).plays()
    assert mixed.groupby("group")["population"].nunique().max() == 2
    alone, beside = (
        played("public-goods", players=players, agents=8).plays() for players in ("human-like", "human-like,llm-like")
    )
    pd.testing.assert_frame_equal(alone, beside.query("population == 'human-like'").reset_index(drop=True))


def test_thousands_of_players_in_few_states_cost_few_prompts():
    backend = FakeBackend()
    model = played(
        "prisoners-dilemma", llm=backend, agents=2000, continuation=0.5, memory=1, preset="humans", matches=2
    )
    assert len(model.plays()) > 6000 and len(backend.requests) == len(set(backend.requests)) <= 2 * 25


def test_a_biased_model_plays_at_human_rates_at_the_human_design():
    backend = FakeBackend(lambda prompt, option: -abs(int(option) - 90) / 5)
    found = played("ultimatum", llm=backend, players="bayesian,autonomous", preset="humans", agents=600).metrics()
    for decision in found["humans"]["ultimatum"]["decisions"].values():
        scores = decision["measures"]["first"]
        assert decision["extrapolation"] == []
        assert (
            scores["bayesian"]["wasserstein"]
            < 2.5 * scores["bayesian"]["floor"]
            < scores["autonomous"]["wasserstein"] / 10
        )


def dilemma(reward, rate, seed):
    actions = np.random.default_rng(seed).random(400) < rate
    return pd.DataFrame({"subject": range(400), "group": np.arange(400) // 2, "action": actions, "reward": reward})


def test_a_model_that_reads_the_rules_responds_to_a_treatment_that_its_rates_never_saw():
    # Its odds of cooperating rise ninefold with the reward, as these people's do.
    backend = FakeBackend(lambda prompt, option: np.log(9) * (option == "cooperate" and "each gets 4." in prompt))
    model = played(
        "prisoners-dilemma",
        llm=backend,
        players="puppeteered,bayesian",
        agents=400,
        calibrate_on=dilemma(2, 0.25, 0),
        humans=dilemma(4, 0.75, 1),
    )
    assert model.plays().groupby("population")["action"].mean().to_dict() == pytest.approx(
        {"bayesian": 0.75, "puppeteered": 0.25}, abs=0.08
    )
    found = model.metrics()["humans"]["prisoners-dilemma"]
    losses = {name: loss["mean"] for name, loss in found["log_loss"]["cooperation"]["selectors"].items()}
    assert losses == pytest.approx(
        {"bayesian": stats.entropy([3, 1]), "puppeteered": -0.75 * np.log(0.25) - 0.25 * np.log(0.75)}, abs=0.1
    )
    assert found["calibration"]["cooperation"]["extrapolation"] == ["reward is 4 here and was 2"]


def test_puppeteered_players_reciprocate_and_give_less_and_less():
    found = played("prisoners-dilemma,public-goods", players="puppeteered", preset="humans", matches=5).metrics()[
        "humans"
    ]
    states = found["prisoners-dilemma"]["decisions"]["cooperation"]["by_state"]["puppeteered"]
    assert (
        states["later, I cooperated, they cooperated"][0] > 0.9 > 0.5 > states["later, I cooperated, they defected"][0]
    )
    rounds = found["public-goods"]["decisions"]["contribution"]["by_round"]["puppeteered"]
    assert rounds["1"][0] > rounds["10"][0] > rounds["15"][0]


def test_later_guesses_follow_the_last_mean_where_humans_played_once():
    means = played("beauty-contest", players="puppeteered").plays().groupby("round")["action"].mean().to_numpy()
    assert means[1:] / means[:-1] == pytest.approx([means[0] / 50] * 3, abs=0.12)


def test_batch_run_sweeps_a_games_parameter():
    rows = mesa.batch_run(GameModel, {"game": "beauty-contest", "players": "llm-like", "agents": 12, "p": [0.3, 0.9]})
    assert rows[0]["beauty-contest llm-like, so far"] < 10 < rows[1]["beauty-contest llm-like, so far"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"game": "chess"}, "Unknown game"),
        ({"game": "ultimatum", "endowment": 3}, "Unknown parameter 'endowment'"),
        ({"game": "ultimatum", "pie": 0}, "pie cannot be 0"),
        ({"game": "public-goods", "agents": 10}, "groups of 4"),
        ({"players": "humanlike"}, "human-like or llm-like"),
        ({"players": [Bayesian(1), Bayesian(2)]}, "a name of its own"),
        ({"players": "informed", "llm": "none"}, "needs a language model"),
        ({"humans": "lab.csv"}, "name that game alone"),
        ({"game": "ultimatum", "humans": "nowhere.csv"}, "nowhere.csv cannot be read"),
    ],
)
def test_bad_input_is_refused_before_a_model_loads(arguments, cause):
    with pytest.raises(InputError, match=cause):
        GameModel(**{"llm": "/no/such/model"} | arguments)


def test_the_command_gives_the_papers_tables_and_figures(tmp_path, monkeypatch, capsys):
    assert (
        command(
            monkeypatch,
            "games",
            "--players",
            "human-like,llm-like",
            "--agents",
            24,
            "--set",
            "bargaining.pie=50",
            "--out",
            tmp_path,
        )
        == 0
    )
    printed, run = capsys.readouterr().out, load_run(tmp_path)
    assert printed.startswith("In this simulation, 24 human-like and 24 llm-like players")
    assert "Fidelity against complexity" in printed and "Extrapolation" in printed
    assert "published aggregates only" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(list(tmp_path.glob("figure-[1-6]-*.png"))) == 6 and run.info["engine"] is None
    assert [run.info["parameters"]["games"][name]["pie"] for name in ("ultimatum", "bargaining")] == [10, 50]


def test_a_pilot_is_scored_against_later_data_without_changing(tmp_path, monkeypatch):
    pilot, run = tmp_path / "pilot.csv", tmp_path / "run"
    lab().to_csv(pilot, index=False)
    lab(level=0.8).rename(columns={"action": "given"}).to_csv(tmp_path / "later.csv", index=False)
    assert (
        command(monkeypatch, "games", "public-goods", "--players", "puppeteered", "--calibrate-on", pilot, "--out", run)
        == 0
    )
    before = {file: file.read_bytes() for file in run.iterdir()}
    assert command(monkeypatch, "compare", run, "--humans", tmp_path / "later.csv", "--column", "action=given") == 0
    assert before == {file: file.read_bytes() for file in before} and len(list(run.glob("comparison-*.json"))) == 1
    first = compare_run(run, lab(level=0.8))["public-goods"]["decisions"]["contribution"]["measures"]["first"]
    assert first["puppeteered"]["wasserstein"] == pytest.approx(30, abs=4)
    assert "cannot test it" in command(monkeypatch, "compare", run, "--humans", pilot)


def test_a_run_on_pooled_treatments_is_compared_only_with_the_half_that_it_never_saw(tmp_path):
    both = pd.concat([lab().assign(marginal_return=0.3, session=1), lab(seed=1).assign(marginal_return=0.7, session=2)])
    folder = RunFolder(tmp_path)
    model = GameModel(
        "public-goods", "puppeteered", calibrate_on=both, humans=both, marginal_return=0.5, agents=12, rng=0
    )
    folder.attach(model)
    model.run_model()
    folder.save(model)
    found = compare_run(tmp_path, both.query("session == 1"))["public-goods"]["decisions"]["contribution"]
    assert found["measures"]["first"]["humans"]["people"] == 30
    with pytest.raises(InputError, match="cannot test it"):
        compare_run(tmp_path, both.query("session == 1").drop(columns="group"))
