import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from mesa_gabm import GameModel, InputError, read_humans
from mesa_gabm.games.humans.tables import SHIPPED, TABLE
from mesa_gabm.games.players.rates import StateRates, Targets, on_grid
from mesa_gabm.games.rules import Move, PrisonersDilemma

CLEAN = "subject,group,round,action\nNA,1,1,10\nb,1,1,2.5\nNA,1,2,0\nb,1,2,7\n"


def plays_of(data, game="public-goods", **arguments):
    ((_, plays),) = read_humans(data, game, **arguments).treatments
    return plays


def saved(tmp_path, text):
    (tmp_path / "lab.csv").write_bytes(text.encode())
    return tmp_path / "lab.csv"


@pytest.mark.parametrize(
    "form",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: "Results, spring term,,\n\n" + text.replace("subject,group", " Subject ,GROUP") + ",,,\n",
        lambda text: text.replace("\n", ",\n"),
    ],
    ids=["byte-order mark", "semicolons", "tabs", "title and blank rows", "trailing commas"],
)
def test_a_table_as_spreadsheets_save_it_gives_the_same_plays(tmp_path, form):
    clean = plays_of(saved(tmp_path, CLEAN))
    assert clean["action"].tolist() == [10, 2.5, 0, 7] and clean["subject"].nunique() == 2
    pd.testing.assert_frame_equal(plays_of(saved(tmp_path, form(CLEAN))), clean)


@given(st.permutations(range(8)), st.sampled_from([("NA", "null"), ("4e21", "4000000000000000000000"), ("007", "7")]))
def test_order_copies_odd_names_and_odd_text_change_no_play(tmp_path_factory, order, names):
    header, *rows = CLEAN.replace("NA", names[0]).replace("b,1", f"{names[1]},1").splitlines()
    lines = [f"{header},remark", *(f'{rows[index % 4]},"a\rb\0c\x85d\u2028e"' for index in order)]
    plays = plays_of(saved(tmp_path_factory.mktemp("lab"), "\n".join(lines)))
    assert sorted(plays.sort_values("round").groupby("subject")["action"].agg(tuple)) == [(2.5, 7), (10, 0)]


def test_frames_parquet_and_other_column_names(tmp_path):
    frame = pd.read_csv(saved(tmp_path, CLEAN), keep_default_na=False).rename(columns={"action": "Given"})
    frame.to_parquet(tmp_path / "lab.parquet")
    for data in (frame, frame.set_index("subject"), tmp_path / "lab.parquet"):
        pd.testing.assert_frame_equal(plays_of(data, columns={"action": "given"}), plays_of(tmp_path / "lab.csv"))


def test_unusable_answers_are_counted(tmp_path):
    humans = read_humans(saved(tmp_path, CLEAN + "c,2,1,\nd,2,1,-1\ne,2,1,11\nb,1,2,9\nc,2,2,4\n"), "public-goods")
    assert list(humans.notes.values()) == [2, 1, 1, 1, 1] and len(humans.treatments[0][1]) == 5


@pytest.mark.parametrize(
    ("text", "game", "cause"),
    [
        (CLEAN.replace("action", "given"), "public-goods", "no column 'action'"),
        (CLEAN.replace("b,1,2", "B,1,2"), "public-goods", "'b' and 'B' may or may not be one subject"),
        (CLEAN.replace("2.5", "half"), "public-goods", "line 3: 'half'"),
        (CLEAN.replace("2.5", "2,5"), "public-goods", "line 3: it has more cells"),
        (CLEAN.replace("10", "20").replace("7", "17"), "public-goods", "Set endowment"),
        ("subject,action\n" + "".join(f"{n},{n % 10}\n" for n in range(40)), "bargaining", "column named pie"),
        ("subject,group,action\na,1,1\nb,1,0\nc,1,1\n", "prisoners-dilemma", "3 members"),
        ("subject,action\na,1\nb,2\nc,2\n", "prisoners-dilemma", "out of range"),
        ("subject,role,action\na,sender,1\n", "ultimatum", "line 2: the role"),
        (CLEAN.replace("round", "period"), "public-goods", "several times in one round"),
        ("subject,action\n" + "".join(f"{n},{7 + n % 4}\n" for n in range(12)), "ultimatum", "median offer is 8.5"),
        (
            "subject,offer,action\n" + "".join(f"{n},{n % 6},{int(n % 6 < 2)}\n" for n in range(40)),
            "ultimatum",
            "accepted less often",
        ),
        ("subject,action,reward\na,1,32\n", "prisoners-dilemma", "temptation > reward"),
        ("subject,round,action\na,1,1\nb,1,1\nc,1,1\nc,2,1\nc,3,0\n", "prisoners-dilemma", "give continuation"),
        ("subject,action\n", "ultimatum", "no usable answers"),
        ("", "ultimatum", "no column 'subject'"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused(tmp_path, text, game, cause):
    with pytest.raises(InputError, match=cause):
        read_humans(saved(tmp_path, text), game)


def test_responses_and_thresholds_are_told_apart(tmp_path):
    direct = plays_of(saved(tmp_path, "subject,group,role,action\na,1,Proposer,3\nb,1,Responder,reject\n"), "ultimatum")
    assert direct[["kind", "action"]].to_numpy().tolist() == [["offer", 3], ["response", 0]] and direct["offer"][1] == 3
    both = read_humans(
        saved(tmp_path, "subject,gives,needs\na,5,3\n"), "ultimatum", {"proposer": "gives", "responder": "needs"}
    )
    assert both.treatments[0][0] == {"strategy_method": True} and both.treatments[0][1]["action"].tolist() == [5, 3]


OTREE_PEOPLE = [("s1", 0, 0, "ab"), ("s2", 0, 0, "cd"), ("s3", 1, 0, "ef"), ("s4", 0, 1, "gh")]


def otree_rows():
    return pd.DataFrame(
        {
            "participant.code": code,
            "participant._is_bot": bot,
            "session.code": session,
            "session.is_demo": demo,
            "player.id_in_group": seat,
            "player.given": seat + number,
            "group.id_in_subsession": 1,
            "subsession.round_number": number,
        }
        for number in (1, 2)
        for session, demo, bot, codes in OTREE_PEOPLE
        for seat, code in enumerate(codes, 1)
    )


def test_otrees_long_and_wide_exports_agree_and_groups_restart_in_each_session():
    long = otree_rows()
    wide = long.pivot(index=list(long)[:4], columns="subsession.round_number", values=list(long)[4:])
    wide.columns = [f"pg.{number}.{field}" for field, number in wide.columns]
    wide = wide.reset_index().assign(**{"survey.1.player.age": 30})
    humans = read_humans(long, "public-goods", {"action": "given"})
    assert humans.notes == {"demo rows left out": 4, "bot rows left out": 4}
    assert humans.treatments[0][0] == {"group_size": 2, "rounds": 2}
    pd.testing.assert_frame_equal(
        plays_of(wide, columns={"action": "pg.1.player.given"}, app="pg"), humans.treatments[0][1]
    )
    with pytest.raises(InputError, match=r"apps chosen.*pg, survey"):
        read_humans(wide, "public-goods")


def test_real_otree_exports_count_a_groups_field_once(real_data):
    long, wide = (
        plays_of(real_data / "games/otree" / name, "ultimatum", columns={"action": "kept"}, app="dictator", pie=100)
        for name in ("long.csv", "wide.csv")
    )
    rows = pd.read_csv(real_data / "games/otree/long.csv").query("`session.is_demo` == 0")
    kept = rows.groupby(["session.code", "subsession.round_number", "group.id_in_subsession"])["group.kept"].first()
    assert sorted(long["action"]) == sorted(wide["action"]) == sorted(kept.dropna())


@given(st.lists(st.floats(0, 1), min_size=1, max_size=9), st.integers(1, 100))
def test_moving_shares_to_another_scale_keeps_their_mean(shares, largest):
    weights = on_grid(np.array(shares), np.ones(len(shares)), largest)
    assert weights.sum() == pytest.approx(len(shares))
    assert weights @ np.arange(largest + 1) / largest == pytest.approx(sum(shares), abs=0.005)


@pytest.mark.parametrize("spread", [0, 2])
def test_players_differ_as_much_as_people_do_and_keep_the_overall_rate(spread):
    rng = np.random.default_rng(0)
    people = expit(-1 + spread * rng.normal(size=300))
    actions = rng.random((300, 30)) < people[:, None]
    rates = StateRates.fit(
        np.arange(300).repeat(30).tolist(), [("opening", "first match")] * 9000, actions.ravel() * 1.0, 1
    )
    targets = Targets(PrisonersDilemma(), {"cooperation": rates})
    by_type = [targets.rates(Move("cooperation"), rank)[1] for rank in np.linspace(0.005, 0.995, 100)]
    assert np.std(by_type) == pytest.approx(people.std(), abs=0.04)
    assert (
        targets.rates(Move("cooperation"), None)[1]
        == pytest.approx(actions.mean(), abs=1e-3)
        == pytest.approx(np.mean(by_type), abs=0.01)
    )


def lab(groups=20, endowment=20, level=0.5, seed=0):
    rng = np.random.default_rng(seed)
    rows = [
        (person, person // 3, number, rng.binomial(endowment, level))
        for person in range(3 * groups)
        for number in (1, 2)
    ]
    return pd.DataFrame(rows, columns=["subject", "group", "round", "action"]).assign(endowment=endowment)


def setup_of(**arguments):
    return GameModel("public-goods", llm="none", **arguments).setups["public-goods"]


def test_one_file_as_both_is_split_by_group_whatever_people_are_called():
    renamed = lab().assign(subject=lambda rows: 99 - rows["subject"]).iloc[::-1]
    setup, again = setup_of(calibrate_on=lab(), humans=lab()), setup_of(calibrate_on=lab(), humans=renamed)
    ((_, unseen),) = setup.unseen
    assert unseen.groupby("group").size().tolist() == [6] * 10
    assert sum(sum(counts.values()) for counts in setup.calibration["contribution"].rates.counts.values()) == 60
    assert again.calibration["contribution"].rates.counts == setup.calibration["contribution"].rates.counts


def test_the_run_takes_the_files_design_and_any_other_is_an_extrapolation():
    setup = setup_of(calibrate_on=lab(), humans=lab(seed=1))
    assert (setup.game.endowment, setup.game.group_size, setup.game.rounds) == (20, 3, 2)
    assert setup.provenance()["contribution"]["extrapolation"] == [] and len(setup.unseen[0][1]) == 120
    other = setup_of(calibrate_on=lab(), endowment=10)
    assert other.provenance()["contribution"]["extrapolation"] == ["endowment is 10 here and was 20"]
    assert other.targets.rates(Move("contribution"), None) @ np.arange(11) == pytest.approx(5, abs=0.3)


def test_treatments_are_chosen_by_parameter_or_else_pooled():
    both = pd.concat(
        [lab(level=0.2).assign(marginal_return=0.3, session=1), lab(level=0.8).assign(marginal_return=0.7, session=2)]
    )
    means = [
        setup_of(calibrate_on=both, marginal_return=value).targets.rates(Move("contribution"), None) @ np.arange(21)
        for value in (0.3, 0.7, 0.5)
    ]
    assert means == pytest.approx([4, 16, 10], abs=0.7)
    with pytest.raises(InputError, match=r"2 treatments. Choose one by setting marginal_return"):
        setup_of(calibrate_on=both)


def test_people_who_played_two_treatments_fall_on_one_side_in_both():
    later = lab(seed=1).assign(marginal_return=0.7, round=lambda rows: rows["round"] + 2)
    both = pd.concat([lab().assign(marginal_return=0.3), later])
    (_, first), (_, second) = setup_of(calibrate_on=both, humans=both, marginal_return=0.5).unseen
    assert set(first["subject"]) == set(second["subject"]) and len(first) == len(second) == 60


def test_the_compared_peoples_design_does_not_pass_for_the_others():
    with pytest.raises(InputError, match="has a column for marginal_return"):
        setup_of(calibrate_on=lab(), humans=lab(seed=1).assign(marginal_return=0.8))


def test_the_floor_is_the_distance_between_fresh_samples_of_people():
    floor = setup_of(humans=lab(groups=100)).comparison["contribution"].summary.measures["first"].floor(60)
    rng = np.random.default_rng(1)
    fresh = [
        np.abs(np.sort(rng.binomial(20, 0.5, 60)).repeat(5) - np.sort(rng.binomial(20, 0.5, 300))).mean() * 5
        for _ in range(400)
    ]
    assert floor == pytest.approx(np.mean(fresh), rel=0.15)


def test_the_shipped_tables_are_what_the_script_makes_of_the_sources(real_data, tmp_path):
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "make_human_tables.py"))
    script["main"](real_data / "games", tmp_path)
    assert (tmp_path / "bargaining.json").read_text() == (SHIPPED / "bargaining.json").read_text()
    for name in ("prisoners-dilemma", "ultimatum", "public-goods", "beauty-contest"):
        made, shipped = (TABLE.validate_json((folder / f"{name}.json").read_bytes()) for folder in (tmp_path, SHIPPED))
        assert [(one.designs, one.fingerprints, one.rates.counts, one.rates.spread) for one in made] == [
            (one.designs, one.fingerprints, one.rates.counts, one.rates.spread) for one in shipped
        ]
    moblab = plays_of(script["SOURCES"]["thresholds"].table(real_data / "games"), "ultimatum").groupby("kind")["action"]
    assert moblab.size().tolist() == [5291, 5291] and moblab.mean().round(2).tolist() == [44.13, 34.90]


def test_the_source_of_a_shipped_table_is_not_compared_with_itself(real_data):
    setup = setup_of(humans=real_data / "games/public_goods_grandjean_2022.csv", endowment=20)
    assert setup.unseen[0][1]["subject"].nunique() == 96
    assert setup.calibration["contribution"].rates.counts == setup_of().calibration["contribution"].rates.counts
