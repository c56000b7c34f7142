"""Two-by-two games: their rules, and what players with the shipped weights make of them."""

import numpy as np
import pandas as pd
import pytest

from mesa_gabm import GameModel
from mesa_gabm.errors import InputError
from mesa_gabm.games.rules import Matrix, Move
from mesa_gabm.games.rules.matrix import CLASSICS

OWN, OTHER = np.array([[10, 21], [26, 1]]), np.array([[7, 8], [13, 3]])


def played(players="bayesian", agents=2, **parameters):
    model = GameModel("matrix", players, llm="none", agents=agents, rng=0, **parameters)
    model.run_model()
    return model


def chances(**parameters):
    """The row and the column player's probability of their first action."""
    first = played(**parameters).tables()["decisions"].set_index("decision")["probabilities"].str[0]
    return first["matrix row"], first["matrix column"]


def test_both_matrices_are_indexed_by_the_rows_action_and_then_the_columns():
    model = played("puppeteered", 80, own=str(OWN.tolist()), other=OTHER.tolist())
    pairs = model.plays().pivot(index="group", columns="role", values=["action", "payoff"])
    cells = tuple(pairs["action"][["row", "column"]].to_numpy(int).T)
    assert len(set(zip(*cells, strict=True))) == 4
    assert pairs["payoff"]["row"].tolist() == OWN[cells].tolist()
    assert pairs["payoff"]["column"].tolist() == OTHER[cells].tolist()
    for role in ("row", "column"):
        assert model.outcomes()[f"matrix puppeteered {role}"] == pairs["action"][role].mean()


def test_the_column_player_reads_the_game_from_their_own_side():
    prompt = Matrix(own=OWN, other=OTHER).prompt(Move("column"), 3)
    assert "If you choose A and they choose B, you get 13 and they get 26." in prompt


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"own": [[1, 2], [3]], "other": OTHER}, "own cannot be .* two rows of two numbers"),
        ({"own": OWN, "other": "[[1, 2, 3], [4, 5, 6]]"}, "other cannot be .* two rows of two numbers"),
        ({"own": "[[1, 2], [3, 4]", "other": OTHER}, "two rows of two numbers"),
        ({"own": 3, "other": OTHER}, "two rows of two numbers"),
        ({"own": [[True, 2], [3, 4]], "other": OTHER}, "two rows of two numbers"),
        ({"own": [["x", 2], [3, 4]], "other": OTHER}, "own cannot be 'x'"),
        ({"own": "[[NaN, 2], [3, 4]]", "other": OTHER}, "own cannot be nan"),
        ({"own": OWN}, "both own and other"),
        ({"own": OWN, "other": OTHER, "classic": "chicken"}, "either classic or"),
        ({"classic": "chess"}, "the classic games are stag-hunt"),
    ],
)
def test_impossible_games_are_refused_with_the_cause(parameters, cause):
    with pytest.raises(InputError, match=cause):
        played(**parameters)


def test_the_classic_games_have_their_textbook_equilibria():
    def equilibria(rows, columns):
        cells = np.ndindex(2, 2)
        return {
            "AB"[r] + "AB"[c] for r, c in cells if rows[r][c] > rows[1 - r][c] and columns[r][c] > columns[r][1 - c]
        }

    matching = dict.fromkeys(("stag-hunt", "coordination", "hi-lo", "battle-of-the-sexes"), frozenset({"AA", "BB"}))
    others = {"chicken": {"AB", "BA"}, "dilemma": {"BB"}, "deadlock": {"BB"}, "harmony": {"AA"}}
    found = {name: equilibria(*Matrix(classic=name).matrices) for name in CLASSICS}
    assert found == matching | others | {"matching-pennies": set()}


def test_predictions_ignore_the_unit_and_follow_any_relabelling():
    row, column = chances(own=OWN, other=OTHER)
    assert abs(row - column) > 0.05
    assert chances(own=100 * OWN - 500, other=100 * OTHER - 500) == pytest.approx((row, column), abs=1e-4)
    assert chances(own=OWN[::-1], other=OTHER[::-1]) == pytest.approx((1 - row, column), abs=1e-4)
    assert chances(own=OWN[:, ::-1], other=OTHER[:, ::-1]) == pytest.approx((row, 1 - column), abs=1e-4)
    assert chances(own=OTHER.T, other=OWN.T) == pytest.approx((column, row), abs=1e-4)


@pytest.mark.parametrize("players", ["bayesian", "llm-like"])
def test_players_take_what_is_best_for_both_and_toss_a_coin_where_nothing_tells(players):
    assert min(chances(players=players, classic="Harmony")) > 0.8
    for game in ({"classic": "matching pennies"}, {"own": np.ones((2, 2)), "other": np.ones((2, 2))}):
        assert chances(players=players, **game) == pytest.approx((0.5, 0.5))


def test_roles_last_for_all_rounds_and_a_change_of_payoffs_reaches_the_players():
    change = {"kind": "change-game", "at": 2, "parameters": {"classic": "deadlock"}}
    plays = played(agents=100, classic="harmony", rounds=3, interventions=change).plays()
    assert plays.groupby("player")["role"].nunique().max() == 1
    first, *_, last = plays.groupby("round")["action"].mean()
    assert first < 0.2 and last > 0.8


def test_a_pilot_gives_each_role_its_rates():
    pilot = pd.DataFrame({"subject": range(200), "role": ["row", "column"] * 100, "action": [0, 1] * 100})
    pilot = pilot.assign(own=str(OWN.tolist()), other=str(OTHER.tolist()))
    assert chances(calibrate_on=pilot) == pytest.approx((1, 0), abs=0.01)


def test_losses_high_stakes_and_repetition_are_marked_and_the_nearest_real_game_ignores_the_unit():
    def prediction(**parameters):
        return played(**parameters).metrics()["prediction"]["matrix"]

    assert prediction(classic="dilemma")["outside"] == []
    far = prediction(own=100 * OWN - 500, other=100 * OTHER - 500, rounds=2)
    assert all(cause in " ".join(far["outside"]) for cause in ("rounds is 2", "negative payoffs in own", "100 or more"))
    assert far["decisions"]["row"]["nearest"][0]["name"] == "matrix 1"


def test_no_name_means_the_papers_five_games():
    games = GameModel(llm="none", agents=12).games
    assert len(games) == 5 and "matrix" not in games
