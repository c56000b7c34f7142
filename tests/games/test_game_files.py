"""Files of human play, as laboratories' programs write them."""

import gzip
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mesa_gabm import GameModel, InputError, RunFolder, compare_run, read_humans

CASES = Path(__file__).parent / "cases"
OTREE = {"app": "pgg", "columns": {"action": "contribution"}}
ZTREE = {"columns": {"action": "Contribution"}, "endowment": 20}
STATA = {"subject": "subj_id", "group": "gr_id", "round": "per", "action": "putin", "endowment": "tokens"}
OFFERS = "ultimatum-column-named-offer/result_prop.csv"
SPELLING = "treatment-column-spelling/pgg.csv"
TABLE = pd.DataFrame({"subject": list("abab"), "group": 1, "round": [1, 1, 2, 2], "action": [10, 2, 0, 7]})


def only(data, game="public-goods", **arguments):
    ((design, plays),) = read_humans(data, game, **arguments).treatments
    return design, plays


def actions(data, game="public-goods", **arguments):
    return only(data, game, **arguments)[1]["action"].tolist()


def case(name):
    return pd.read_csv(CASES / name, dtype=str, keep_default_na=False)


@pytest.mark.parametrize(
    ("file", "arguments", "people", "means"),
    [
        ("otree-never-arrived/all_apps_wide.csv", OTREE, 16, [35.0, 31.3]),
        ("otree-own-endowment/all_apps_wide.csv", OTREE, 12, [93.3, 91.1]),
        (OFFERS, {"game": "ultimatum", "columns": {"subject": "worker_id", "action": "offer"}, "pie": 100}, 24, [32.9]),
        ("ztree-xls/240409_1015.xls", ZTREE, 12, [52.5, 51.4]),
        ("stata-dta/pgg.dta", {"columns": STATA}, 16, [53.1, 49.2]),
        ("xlsx/pgg.xlsx", {}, 12, [54.2, 55.0]),
        ("xlsx/merged.xls", {}, 12, [54.2, 55.0]),
        ("excel-cp1252/pgg.csv", {}, 12, [54.2, 55.0]),
        ("excel-utf16/pgg.txt", {}, 12, [54.2, 55.0]),
        (SPELLING, {"marginal_return": 0.75}, 12, [78.3, 78.6]),
        (SPELLING, {"marginal_return": 0.3}, 12, [20.8, 18.6]),
    ],
)
def test_a_file_gives_its_peoples_figures_as_either_kind_of_data(file, arguments, people, means):
    arguments = {"game": "public-goods", "llm": None, "players": "puppeteered", "agents": 8} | arguments
    (compared,) = GameModel(humans=CASES / file, **arguments).setups.values()
    (calibrated,) = GameModel(calibrate_on=CASES / file, **arguments).setups.values()
    kind = compared.game.kinds[0]
    samples = [measure.sample for measure in compared.comparison[kind].summary.measures.values()]
    assert len(samples[0]) == people and list(map(np.mean, samples)) == pytest.approx(means, abs=0.2)
    assert calibrated.calibration[kind] == compared.comparison[kind] and calibrated.game == compared.game


def test_compare_reads_files_as_a_run_does(tmp_path):
    model, folder = GameModel("public-goods", "puppeteered", llm=None, agents=8, rounds=3), RunFolder(tmp_path)
    folder.attach(model)
    model.run_model()
    folder.save(model)
    for file, arguments in [("otree-own-endowment/all_apps_wide.csv", OTREE), ("ztree-xls/240409_1015.xls", ZTREE)]:
        scores = compare_run(tmp_path, CASES / file, **arguments)["public-goods"]
        run = GameModel("public-goods", "puppeteered", llm=None, agents=8, humans=CASES / file, **arguments)
        run.run_model()
        wanted = run.metrics()["humans"]["public-goods"]
        assert scores["reading"] == wanted["reading"]
        ours, theirs = (one["decisions"]["contribution"]["by_round"]["humans"] for one in (scores, wanted))
        assert ours == theirs


def test_otrees_people_who_never_played_are_counted():
    wide = case("otree-never-arrived/all_apps_wide.csv")
    wide.insert(12, "quiz.1.player.score", "3")
    wide.loc[:3, ["participant._current_app_name", "participant._index_in_pages"]] = "quiz", "2"
    humans = read_humans(wide, "public-goods", **OTREE)
    assert list(humans.notes.values()) == [44, 4] and len(humans.treatments[0][1]) == 24


@pytest.mark.parametrize("dot", ["", "_"])
def test_an_otree_export_that_lost_its_dots_reads_the_same(dot):
    long = pd.DataFrame({"participant.code": list("abcd"), "participant.visited": [1, 1, 0, 0], "group.sent": 4})
    long = long.assign(**{"player.id_in_group": [1, 2, 1, 2], "subsession.round_number": 1})
    assert actions(
        long.rename(columns=lambda name: name.replace(".", dot)), "ultimatum", columns={"action": "sent"}
    ) == [4]


@pytest.mark.parametrize("field", ["pgg.{}.player.Endowment", "pgg.{}.group.endowment", "pgg.{}.subsession.endowment"])
def test_the_narrowest_otree_field_gives_a_parameter(field):
    wide = case("otree-own-endowment/all_apps_wide.csv").assign(**{field.format(n): "6.0" for n in (1, 2, 3)})
    design, _ = only(wide.assign(**{"session.config.MPCR": "0.5"}), **OTREE)
    assert design == {"endowment": 6, "marginal_return": 0.5, "group_size": 4, "rounds": 3}


@pytest.mark.parametrize("name", ["Marginal Return", "marginal-return", "marginalReturn", "MARGINAL.RETURN", "MPCR"])
def test_treatments_are_told_apart_under_any_spelling(name):
    table = case(SPELLING).rename(columns={"Marginal Return": name})
    table.loc[0, name] = "0,30"
    with pytest.raises(InputError, match="holds 2 treatments"):
        GameModel("public-goods", llm=None, humans=table)


def test_a_doubtful_treatment_is_refused_and_an_unnamed_one_is_counted():
    table = case(SPELLING)
    with pytest.raises(InputError, match=r"both .* could be marginal_return"):
        read_humans(table.assign(marginalreturn="0.5"), "public-goods")
    unnamed = read_humans(table.rename(columns={"Marginal Return": "Treatment"}), "public-goods")
    assert list(unnamed.notes.values()) == [2]
    table.loc[1, "Marginal Return"] = ""
    with pytest.raises(InputError, match="line 2: marginal_return is empty"):
        read_humans(table, "public-goods")


def test_a_column_named_offer_is_responded_to_only_by_accepting_or_rejecting():
    pairs = pd.DataFrame({"subject": list("abc"), "offer": [1, 4, 5], "final": [3, 4, 4], "accept": [0, 1, 1]})

    def read(table=pairs, **columns):
        plays = only(table, "ultimatum", columns=columns)[1]
        return plays.groupby("kind")["action"].agg(list).to_dict()

    assert read(action="offer") == {"offer": [1, 4, 5]} and read(action="final") == {"offer": [3, 4, 4]}
    assert read(action="accept") == {"response": [0, 1, 1]}
    assert read(proposer="offer", responder="accept") == {"offer": [1, 4, 5], "response": [0, 1, 1]}
    assert read(proposer="offer", responder="final") == {"offer": [1, 4, 5], "threshold": [3, 4, 4]}
    with pytest.raises(InputError, match="out of range"):
        read(pairs.assign(accept=[1, 2, 2]), action="accept")
    both = pd.DataFrame({"subject": list("ab"), "group": 1, "role": ["Proposer", "Responder"], "offer": 4, "accept": 1})
    assert read(both, action="offer") == {"offer": [4]}
    assert read(both, proposer="offer", responder="accept") == {"offer": [4], "response": [1]}


def ztree(treatment, period, gifts, session="240101_0900", rate=0.5):
    rows = [
        ("globals", "Period", "Endowment", "MPCR"),
        ("globals", period, 20, rate),
        ("subjects", "Period", "Subject", "Group", "Give"),
        *(("subjects", period, subject, 1, gift) for subject, gift in enumerate(gifts, 1)),
    ]
    return "".join("\t".join(map(str, (session, treatment, *row))) + "\t\r\n" for row in rows)


def test_ztrees_practice_periods_globals_sessions_and_treatments(tmp_path):
    file, give = tmp_path / "all.xls", {"action": "give"}
    file.write_text(ztree(1, 0, [9, 9]) + ztree(1, 1, [20, 4]) + ztree(1, 1, [1, 2], "240102_0900"), newline="")
    design, plays = only(file, columns=give)
    assert design == {"endowment": 20, "marginal_return": 0.5, "group_size": 2, "rounds": 1}
    assert plays["action"].tolist() == [20, 4, 1, 2] and plays["subject"].nunique() == 4
    file.write_text(ztree(1, 1, [20, 4]) + ztree(2, 1, [1, 2], rate=0.8), newline="")
    assert len(read_humans(file, "public-goods", give).treatments) == 2
    file.write_text(ztree(1, 1, [20, 4]) + ztree(2, 1, [1, 2]), newline="")
    assert actions(file, columns=give, app="2") == [1, 2]
    assert only(file, columns=give | {"match": "z-Tree treatment"})[1]["match"].tolist() == [1, 1, 2, 2]
    with pytest.raises(InputError, match="treatments 1, 2 all hold answers"):
        only(file, columns=give)
    with pytest.raises(InputError, match=r"no column 'action'.*give"):
        only(file)


def test_ztrees_file_saved_again_as_a_workbook(tmp_path):
    original, book = CASES / "ztree-xls/240409_1015.xls", openpyxl.Workbook()
    for line in original.read_text().splitlines():
        book.active.append([int(cell) if cell.isdigit() else cell for cell in line.split("\t")])
    book.save(tmp_path / "saved.xlsx")
    pd.testing.assert_frame_equal(only(tmp_path / "saved.xlsx", **ZTREE)[1], only(original, **ZTREE)[1])


def test_statas_labels_count_where_they_name_the_answer(tmp_path):
    file = tmp_path / "lab.dta"
    table = TABLE.assign(action=[0, 1, 0, 0], continuation=np.float32(0.9))
    table.to_stata(file, value_labels={"action": {0: "Cooperate", 1: "Defect"}, "round": {1: "first"}})
    design, plays = only(file, "prisoners-dilemma")
    assert plays["action"].tolist() == [1, 0, 1, 1] and design["continuation"] == 0.9
    TABLE.to_stata(file, value_labels={"action": {0: "none", 10: "all"}})
    assert actions(file) == [10, 2, 0, 7]
    TABLE.assign(action=TABLE["action"].astype(str).astype("category")).to_stata(file)
    assert actions(file) == [10, 2, 0, 7]


def test_the_sheet_of_play_is_found_and_several_need_a_choice(tmp_path):
    file = tmp_path / "lab.xlsx"
    with pd.ExcelWriter(file) as book:
        pd.DataFrame({"variable": list(TABLE), "meaning": "text"}).to_excel(book, sheet_name="Codebook")
        pd.DataFrame().to_excel(book, sheet_name="Empty")
        TABLE.to_excel(book, sheet_name="Monday", startrow=3, startcol=2)
    assert actions(file) == [10, 2, 0, 7]
    TABLE.drop(columns="subject").to_excel(file)
    with pytest.raises(InputError, match="no column 'person'"):
        actions(file, columns={"subject": "person"})
    with pd.ExcelWriter(file) as book:
        TABLE.to_excel(book, sheet_name="Monday")
        TABLE.assign(action=5).to_excel(book, sheet_name="Friday")
    assert actions(file, app="friday") == [5] * 4
    with pytest.raises(InputError, match=r"several sheets.*Monday, Friday"):
        actions(file)


def test_merged_cells_hold_for_their_rows_and_totals_are_nobodys(tmp_path):
    book = openpyxl.Workbook()
    for row in [("Subject", "Action", "Endowment"), ("a", 20, 20), ("SD", 4), ("Mean", 12), ("SD", 11.3)]:
        book.active.append(row)
    book.active.merge_cells("C2:C3")
    book.save(tmp_path / "lab.xlsx")
    design, plays = only(tmp_path / "lab.xlsx")
    assert design["endowment"] == 20 and plays["action"].tolist() == [20, 4]


@pytest.mark.parametrize("file", ["xlsx/pgg.xlsx", "xlsx/merged.xls", "stata-dta/pgg.dta"])
def test_a_damaged_or_unknown_file_is_refused(tmp_path, file):
    content, damaged = (CASES / file).read_bytes(), tmp_path / Path(file).name
    for broken in (content[: len(content) // 2], gzip.compress(content)):
        damaged.write_bytes(broken)
        with pytest.raises(InputError, match="cannot be read as CSV, Excel, Stata or Parquet"):
            read_humans(damaged, "public-goods")
