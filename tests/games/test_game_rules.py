from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mesa_gabm import ChangeGame, GameModel, InputError
from mesa_gabm.games import GAMES
from mesa_gabm.games.evaluation.plays import by_population
from mesa_gabm.games.players.session import plays_table, sessions_of
from mesa_gabm.games.rules import Bargaining, BeautyContest, Move, PrisonersDilemma, PublicGoods, Ultimatum
from mesa_gabm.games.rules.mind import Mind, human_like, llm_like
from mesa_gabm.turns import KeyedRandom, drive


@dataclass
class Scripted:
    name: str
    strategy: object
    population: str = "scripted"
    mind: object = None
    moves: list = field(default_factory=list)

    def act(self, move):
        yield from ()
        self.moves.append(move)
        return self.strategy(move)


def play(game, *strategies, seed=0):
    seats, rows = [Scripted(str(index), strategy) for index, strategy in enumerate(strategies)], []
    for session in sessions_of(game, seats, 1, KeyedRandom.of(seed)):
        while not session.over:
            rows += drive(session.play_round(), None)
    return plays_table(rows), seats


def totals(game, *strategies):
    return play(game, *strategies)[0].groupby("player")["payoff"].sum().tolist()


def tit_for_tat(move):
    return int(move.history[-1][1]) if move.history else 1


def test_the_dilemma_worked_by_hand():
    assert totals(PrisonersDilemma(rounds=10), tit_for_tat, lambda move: 0) == [0 + 9, 5 + 9]
    assert totals(PrisonersDilemma(rounds=10), tit_for_tat, tit_for_tat) == [30, 30]
    assert all(
        PrisonersDilemma().payoffs([0, other])[0] > PrisonersDilemma().payoffs([1, other])[0] for other in (0, 1)
    )


def test_random_stopping_and_rematching_carry_experience_over():
    game = PrisonersDilemma(continuation=0.75, matches=400, session_size=4)
    plays, seats = play(game, tit_for_tat, tit_for_tat, lambda move: 0, lambda move: 0)
    assert plays.groupby("match")["round"].max().mean() == pytest.approx(1 / (1 - 0.75), rel=0.12)
    openings = [move.last_opening for move in seats[0].moves if move.round == 1]
    assert openings[0] is None and np.mean([seen == (1, 1) for seen in openings[1:]]) == pytest.approx(1 / 3, abs=0.06)


def test_public_goods_worked_by_hand():
    game = PublicGoods(endowment=20, group_size=3, marginal_return=0.6)
    assert game.payoffs([20, 10, 0]) == pytest.approx([18, 28, 38])
    # Giving nothing is best for each, and giving all is best for the group.
    assert np.argmax([game.payoffs([own, 7, 20])[0] for own in range(21)]) == 0
    assert game.payoffs([20] * 3)[0] == pytest.approx(36) and game.payoffs([0] * 3)[0] == 20


def test_the_beauty_contest_worked_by_hand():
    game = BeautyContest(p=0.5, group_size=4)
    assert game.payoffs([10, 30, 40, 80]) == [0.5, 0.5, 0, 0]
    assert all(game.payoffs([guess, 0, 0, 0])[0] < 0.25 for guess in range(1, 101))
    assert game.payoffs([9, 10, 10, 10])[0] == 1


@pytest.mark.parametrize(("offer", "paid"), [(3, [7, 3]), (2, [0, 0])])
def test_the_ultimatum_worked_by_hand(offer, paid):
    def strategy(move):
        return {"offer": offer, "threshold": 3, "response": move.offer is not None and move.offer >= 3}[move.kind]

    assert play(Ultimatum(), strategy, strategy)[0]["payoff"].tolist() == paid
    assert play(Ultimatum(strategy_method=True), strategy, strategy)[0]["payoff"].tolist() == paid * 2


def test_bargaining_equilibria():
    # Rubinstein: the opener keeps (1 - d2) / (1 - d1 d2).
    assert Bargaining(delta=0.9, second_delta=0.8, stages=500).equilibrium_offer(1) == pytest.approx(100 - 20 / 0.28)
    three = Bargaining(delta=0.6, second_delta=0.4, stages=3)
    assert [three.equilibrium_offer(stage) for stage in (3, 2, 1)] == pytest.approx([0, 60, 16])


@pytest.mark.parametrize(("stage", "paid"), [(1, [70, 30]), (2, [30 * 0.6, 70 * 0.4]), (4, [10 * 0.36, 10 * 0.16])])
def test_bargaining_payoffs_worked_by_hand(stage, paid):
    def strategy(move):
        return 30 if move.kind == "offer" else int(move.round == stage)

    plays, _ = play(Bargaining(delta=0.6, second_delta=0.4, stages=3, disagreement=10), strategy, strategy)
    assert plays.groupby("player", sort=False)["payoff"].sum().tolist() == pytest.approx(paid)
    assert plays["round"].max() == min(stage, 3)


def test_each_bargainer_is_told_their_own_discount():
    game = Bargaining(delta=0.6, second_delta=0.4)
    told = {
        (kind, stage): "your points keep 60%" in game.prompt(Move(kind, stage, offer=1), 1)
        for kind in game.kinds
        for stage in (1, 2)
    }
    assert told == {("offer", 1): True, ("response", 1): False, ("offer", 2): False, ("response", 2): True}


@given(
    st.sampled_from(
        [
            PrisonersDilemma(rounds=3, matches=3, session_size=4),
            PublicGoods(rounds=3),
            BeautyContest(group_size=4),
            Bargaining(stages=3),
        ]
    ),
    st.integers(0, 99),
)
def test_a_table_of_plays_gives_back_what_each_player_knew(game, seed):
    rng = np.random.default_rng(seed)
    plays, seats = play(game, *[lambda move: int(rng.integers(game.largest(move.kind) + 1))] * 4, seed=seed)
    rebuilt = by_population(game, plays)["scripted"].groupby("subject")["move"].agg(list).to_dict()
    assert rebuilt == {seat.name: seat.moves for seat in seats}


@given(st.sampled_from([*(rules() for rules in GAMES.values()), Ultimatum(strategy_method=True)]), st.integers(0, 99))
def test_every_game_gives_a_prompt_a_state_and_stylised_probabilities(game, seed):
    for kind in game.kinds:
        move = Move(kind, 2, ((1, 0),), offer=seed % 10)
        probabilities = game.stylised(move, human_like(KeyedRandom.of(seed)))
        assert (
            len(probabilities) == len(game.labels(kind))
            and probabilities.min() >= 0
            and probabilities.sum() == pytest.approx(1)
        )
        assert "Answer with" in game.prompt(move, 3).splitlines()[-1] and all(
            isinstance(part, str) for part in game.state(move)
        )


def test_stylised_traits_and_beliefs_are_the_papers():
    humans = [human_like(KeyedRandom.of(n)) for n in range(2000)]
    means = [np.mean([getattr(mind, trait) for mind in humans]) for trait in ("cooperation", "fairness", "rationality")]
    assert means == pytest.approx([3 / 7, 4 / 7, 1 / 2], abs=0.015)
    mind = llm_like(KeyedRandom.of(0))
    mind.observe(1)
    assert mind.belief == 0.75 and 0.7 < mind.rationality < 0.9
    level_two = Mind(0, 0, 2 / 3, 0, 1e-6)
    assert BeautyContest(p=0.6).stylised(Move("guess"), level_two).argmax() == 18


@pytest.mark.parametrize(
    ("game", "parameters", "cause"),
    [
        ("ultimatum", {"agents": 1e9}, "agents cannot be"),
        ("ultimatum", {"scored_decisions": 1e9}, "scored_decisions cannot be"),
        ("prisoners-dilemma", {"continuation": 0.999999}, "continuation cannot be"),
        ("prisoners-dilemma", {"matches": 1e9}, "matches cannot be"),
        ("prisoners-dilemma", {"session_size": 1e9, "matches": 2}, "session_size cannot be"),
        ("prisoners-dilemma", {"temptation": 1e308}, "temptation cannot be"),
        ("public-goods", {"rounds": 1e9}, "rounds cannot be"),
        ("public-goods", {"group_size": 1e9}, "group_size cannot be"),
        ("beauty-contest", {"p": 1e200}, "p cannot be"),
        ("bargaining", {"stages": 1e9}, "stages cannot be"),
        ("prisoners-dilemma", {"agents": 10_000, "continuation": 0.999}, "20,000,000 plays"),
        ("prisoners-dilemma", {"matches": 1000, "rounds": 1000}, "480,000,000 plays"),
        ("beauty-contest", {"group_size": 100_000, "rounds": 100}, "20,000,000 plays"),
        ("public-goods,prisoners-dilemma", {"agents": 100_000}, "6,000,000 plays"),
    ],
)
def test_a_run_past_the_limits_is_refused_before_it_starts(game, parameters, cause):
    with pytest.raises(InputError, match=cause):
        GameModel(game, llm=None, **parameters)


@pytest.mark.parametrize(
    ("change", "cause"), [({"continuation": 0.999999}, "continuation cannot be"), ({"rounds": 10_000}, "limit is")]
)
def test_a_change_of_rules_cannot_pass_the_limits(change, cause):
    with pytest.raises(InputError, match=cause):
        GameModel("prisoners-dilemma", llm=None, matches=2, interventions=[ChangeGame(at=2, parameters=change)])


def test_a_long_match_keeps_only_the_rounds_that_a_prompt_can_recall():
    game = PrisonersDilemma(rounds=100, matches=2, session_size=2)
    seats = [Scripted(name, lambda move: int(move.round == 1)) for name in "ab"]
    (session,) = sessions_of(game, seats, 1, KeyedRandom.of(0))
    while not session.over:
        drive(session.play_round(), lambda wave: [])
    assert len(seats[0].moves[-1].history) == 40 and seats[0].moves[-1].last_opening == (1, 1)
