import html
import re

import pandas as pd
import pytest
from helpers import FakeBackend, command
from matplotlib.figure import Figure
from test_game_humans import lab

from mesa_gabm import Bayesian, GameModel, RunFolder, views
from mesa_gabm.games import GAMES, ChangeGame, Move
from mesa_gabm.games.players.rates import key_of
from mesa_gabm.games.report.humans import openings_note, state_in_words
from mesa_gabm.reporting import Table


def finished(game, **arguments):
    model = GameModel(game, **{"llm": "none", "rng": 0} | arguments)
    model.run_model()
    return run_of(model)


def run_of(model):
    return model.domain.run_of(model, model.description() | {"finished": not model.running, "engine": None})


def words(run):
    blocks = [*GameModel.domain.finding(run), *GameModel.domain.closeness(run)]
    return " ".join(map(str, blocks))


@pytest.fixture(scope="module")
def five():
    return finished(None, agents=24)


def test_the_finding_gives_the_means_of_the_plays_and_of_the_people():
    people = lab(level=0.8)
    run = finished("public-goods", players="puppeteered", humans=people, agents=12)
    simulated, close, change = GameModel.domain.finding(run)
    largest = run.info["parameters"]["games"]["public-goods"]["endowment"]
    ours, theirs = (100 * table["action"].mean() / largest for table in (run.plays, people))
    assert "12 puppeteered players played the public goods game" in simulated
    assert f"was {ours:.0f}% of the endowment" in close and f"against {theirs:.0f}% of the endowment" in close
    assert "same rules" in close and "no effect" in change and "how often real people" in change


def test_the_finding_of_several_games_spans_the_gaps_in_the_first_table(five):
    table = next(block for block in GameModel.domain.closeness(five) if isinstance(block, Table))
    gaps = [abs(float(row[2]) - float(row[1])) for row in table.rows]
    close = GameModel.domain.finding(five).closeness
    span = re.search(r"human-like players' by (\d+) to (\d+)", close).groups()
    assert len(gaps) == 5 and list(map(int, span)) == pytest.approx([min(gaps), max(gaps)], abs=0.6)
    assert "in all of these the people played by other rules" in close
    assert not re.search(r"None|unset|True|False|here and was|about 05", words(five))


def test_a_study_speaks_of_all_its_controls_runs():
    runs = [finished("ultimatum", players="puppeteered", agents=8, rng=seed) for seed in (1, 2)]
    offers = pd.concat(run.plays for run in runs).query("role == 'proposer'")["action"]
    close = GameModel.domain.study_finding(runs[0], [run.metrics for run in runs]).closeness
    assert close.startswith(f"Over 2 runs, the average offer was {10 * offers.mean():.0f}% of the pie")


def test_every_outcome_of_a_study_has_a_unit():
    model = GameModel(list(GAMES), llm="none", rng=0)
    assert all(model.domain.measure(outcome) for outcome in model.outcomes())
    assert model.domain.measure("ultimatum human-like offer").unit == "points"


def test_the_finding_names_what_was_assumed_or_changed_or_is_unfinished(tmp_path):
    change = ChangeGame(at=1, parameters={"marginal_return": 0.9})
    model = GameModel("public-goods", Bayesian(1), llm=FakeBackend(), agents=4, rounds=2, interventions=change, rng=0)
    (folder := RunFolder(tmp_path)).attach(model)
    assert "not finished" in model.domain.finding(run_of(model)).closeness
    model.run_model()
    _, close, change = model.domain.finding(folder.save(model))
    assert "none of the run's interventions" in close
    assert change.startswith("After 1 round marginal_return becomes 0.9") and "opinion at an assumed weight" in change


def test_a_game_with_no_people_says_so_beside_its_prediction():
    run = finished("matrix", players="bayesian", classic="battle-of-the-sexes", agents=24)
    simulated, close, change = GameModel.domain.finding(run)
    rows = run.plays.query("role == 'row'")["action"]
    assert f"is {100 * rows.mean():.0f}% of moves (95% interval" in simulated and "not measured" in close
    assert "how often real people" not in change and "('Row plays A', '3 and 2', '0 and 0')" in words(run)


def test_punishment_is_summed_up_and_is_not_taken_for_the_shipped_experiments_rules():
    run = finished(
        "public-goods", players="bayesian", preset="humans", agents=6, punishment_cost=1, punishment_impact=3
    )
    assert "other rules" in GameModel.domain.finding(run).closeness
    assert "('Punishment cost', '1', 'none')" in words(run)
    lost = run.sanctions["units"].sum() / len(run.plays)
    assert lost and f"'{lost:.3g}', '{-3 * lost:.3g}')" in words(run)


def test_every_offer_lies_in_the_range_that_its_row_names():
    game = GAMES["ultimatum"](pie=200)
    for offer in range(201):
        label = state_in_words(key_of(game.state(Move("response", offer=offer))))
        low, high = re.search(r"Offered (\d+)%", label), re.search(r"under (\d+)%", label)
        assert (int(low[1]) if low else 0) <= offer / 2 < (int(high[1]) if high else 101), label
        assert high or label.endswith("or more")


def test_first_moves_and_first_rounds_are_told_apart_where_they_differ(five):
    decisions = {name: game["decisions"] for name, game in five.metrics["humans"].items()}
    note = openings_note(decisions["prisoners-dilemma"]["cooperation"])
    assert "53.6 in their first match and 30.9 over all 4,046 openings" in note and "human-like" not in note
    assert not openings_note(decisions["public-goods"]["contribution"])


def test_both_histograms_of_the_same_players_agree(five):
    means = five.metrics["humans"]["prisoners-dilemma"]["decisions"]["cooperation"]["measures"]["mean"]
    for population, counts in five.metrics["paper"]["games"]["prisoners-dilemma"]["histograms"].items():
        assert counts == means[population]["histogram"]


def test_rounds_that_few_players_reached_are_left_out():
    plays = pd.DataFrame({"round": [1] * 40 + [2] * 10 + [3] * 2, "action": 5.0})
    plays = plays.assign(game="bargaining", population="few", role="proposer")
    ax = views.plot_trajectories(plays, "bargaining", Figure().subplots())
    assert list(ax.lines[0].get_xdata()) == [1, 2] and "left out" in ax.get_xlabel()


def test_every_panel_has_a_caption_and_named_axes(five):
    for name, panels in GameModel.domain.figures(five).items():
        for panel in panels:
            panel(ax := Figure().subplots())
            assert len(ax.get_label()) > 40 and ax.get_title() and "(" in ax.get_xlabel() + ax.get_ylabel(), name


def test_compare_begins_with_how_close_the_run_came(tmp_path, monkeypatch, capsys):
    people, run = lab(level=0.8), tmp_path / "run"
    people.to_csv(tmp_path / "later.csv", index=False)
    command(monkeypatch, "games", "public-goods", "--players", "puppeteered", "--agents", 12, "--out", run)
    page = html.unescape((run / "report.html").read_text(encoding="utf-8"))
    assert page.index("In this simulation") < page.index("<table")
    capsys.readouterr()
    assert command(monkeypatch, "compare", run, "--humans", tmp_path / "later.csv") == 0
    assert f"for {people['subject'].nunique()} real people" in " ".join(capsys.readouterr().out.split())[:300]
