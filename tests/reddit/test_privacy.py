import html
import json
import re
from pathlib import Path

import pandas as pd
import pytest
from helpers import FakeBackend, command, comment, post, sample_records
from hypothesis import given
from hypothesis import strategies as st

from mesa_gabm import InputError, PinPost, RedditModel, RunFolder, SuspendUsers, calibrate, read_trace, run_study
from mesa_gabm.reddit.data.names import name_hash
from mesa_gabm.reddit.report.copying import uncopied
from mesa_gabm.reddit.report.importing import imported_table
from mesa_gabm.turns import Text

T = 1_700_000_000
SETTINGS = {"cutoff": "2024-06-01T10:00", "hours": 8, "max_probes": 4}


def named_records():
    return [record | {"author": record["author"].replace("user_", "Name_")} for record in sample_records()]


def crowd(names):
    return [post(f"p{number}", T + number, name) for number, name in enumerate(names)]


def authors(records, **arguments):
    return read_trace(pd.DataFrame(records), **arguments).items["author"].tolist()


def last_text(*records):
    items = read_trace(pd.DataFrame(list(records))).items
    return items["text"].iloc[-1], items["author"].iloc[0]


def test_the_sample_keeps_its_pseudonyms():
    assert read_trace().digest == "568cf46468e8d8e87d05f13708bb469ef37926568bf74e6c9455306bc38f83d1"


def test_a_guess_confirms_nobody_even_with_all_ids_and_texts_at_hand():
    names = [f"person{number}" for number in range(30)]
    real = authors(crowd(names))
    assert len(set(real)) == 30 and all(re.fullmatch("user_[0-9a-z]{13}", name) for name in real)
    assert not set(real) & set(map(name_hash, names))
    for place, name in enumerate(names):
        others = [f"unknown{number}" for number in range(place)]
        right, wrong = (authors(crowd([*others, guess]))[-1] == real[place] for guess in (name, "wrong"))
        assert right == wrong


def test_pseudonyms_depend_on_nothing_later_nor_on_order_scores_line_ends_or_kept_columns():
    records = [
        r | {"selftext": f"Hi\nu/friend{r['id']}", "approved_by": f"mod{r['id']}"} for r in crowd("abcdefghijklmnopq")
    ]
    whole = read_trace(pd.DataFrame(records)).items
    for end in (1, 5, 12):
        assert read_trace(pd.DataFrame(records[:end])).items.equals(whole[:end])
    respelled = [r | {"score": 7, "selftext": r["selftext"].replace("\n", "\r\n")} for r in records[::-1]]
    assert authors(respelled, keep=["approved_by"]) == whole["author"].tolist()


def test_a_profile_as_the_subreddit_confirms_no_name():
    found = {read_trace(pd.DataFrame([post("p", T, subreddit=f"u_{name}")])).subreddit for name in ("ann_1", "bob_2")}
    assert found == {"u_user_0000000000000"}


def test_two_imports_are_not_read_together_but_hashed_names_still_meet_their_owners(tmp_path):
    records = crowd(["ann_1", "bob_2", "ann_1", "cy_3"])
    for name, part in [("a", records[:2]), ("b", records[2:])]:
        imported_table(read_trace(pd.DataFrame(part))).to_parquet(tmp_path / f"{name}.parquet")
    for other in (tmp_path / "b.parquet", pd.DataFrame(records[2:])):
        with pytest.raises(InputError, match="import the original files together"):
            read_trace([tmp_path / "a.parquet", other])
    mixed = authors([records[0] | {"author": name_hash("ann_1")}, *records[1:]])
    assert mixed[0] == mixed[2] == name_hash("ann_1")


def test_bare_names_become_their_authors_pseudonyms():
    items = read_trace(Path(__file__).parent / "cases" / "bare-usernames").items
    fern, mossy, acorn = items["author"][:3]
    assert items["text"][1:].tolist() == [
        f"Good question, {fern}.",
        f"{mossy} is right about the light.",
        f"I agree with u/{acorn}.",
        "The mint dried out by noon.",
        "My basil likes that window too.",
    ]


@pytest.mark.parametrize(
    ("name", "text", "hidden"),
    [
        ("mossytrowel", "Mossytrowel's idea", "{}'s idea"),
        ("fern_42", r"_FERN\_42_, fern_42-style, not fern_421", "_{0}_, {0}-style, not fern_421"),
        ("-quiet-acorn-", r"so\n-quiet-acorn-说", r"so\n{}说"),
        *((word, f"the {word} here", f"the {word} here") for word in ("Window", "well-being", "2020", "PhD", "401k")),
    ],
)
def test_a_bare_name_goes_in_any_spelling_and_a_word_stays(name, text, hidden):
    found, pseudonym = last_text(post("p", T, name), comment("c", "t3_p", T + 1, body=text))
    assert found == hidden.format(pseudonym)


def test_a_bare_name_goes_before_its_authors_first_item_and_changes_no_pseudonym():
    records = [
        post("p", T, "ann_1", selftext="Ask MossyTrowel."),
        post("q", T + 1, "bob_2"),
        post("r", T + 2, "MossyTrowel"),
    ]
    items = read_trace(pd.DataFrame(records)).items
    assert items["text"][0] == f"Ask {items['author'][2]}." and items["author"][:2].tolist() == authors(records[:2])


def test_jargon_that_several_people_use_elsewhere_is_a_word():
    records = [record | {"selftext": "On wuwei."} for record in crowd(["a1x", "b2x", "c3x", "wuwei"])]
    assert set(read_trace(pd.DataFrame(records)).items["text"]) == {"On wuwei."}


def saved(path, model):
    (folder := RunFolder(path)).attach(model)
    model.run_model()
    return folder.save(model)


@pytest.mark.parametrize("data", ["raw", "hashed", "kept"])
def test_users_are_suspended_by_real_name_and_recorded_without_it(tmp_path, data):
    records = named_records()
    name = pd.DataFrame(records).query("created_utc < 1717236000")["author"].tail(200).mode()[0]
    table = pd.DataFrame([r | {"author": name_hash(r["author"])} for r in records] if data == "hashed" else records)
    trace = read_trace(table, keep_usernames=data == "kept")
    own = next(record["id"] for record in records if record["author"] == name)
    user = trace.items.set_index(trace.items["id"].str[3:])["author"][own]
    suspension = SuspendUsers(users=[f"u/{name.upper()}"])
    arguments = SETTINGS | {"llm": "none", "rng": 1, "hours": 48, "keep_usernames": data == "kept"}
    control = saved(tmp_path / "control", RedditModel(trace, **arguments))
    run = saved(tmp_path / "run", RedditModel(trace, interventions=suspension, **arguments))
    assert user in set(control.actions["agent"]) and user not in set(run.actions["agent"])
    assert run.info["parameters"]["interventions"][0]["users"] == ["a named user" if data == "kept" else user]
    shown = json.dumps(suspension.described()) + repr(suspension) + (tmp_path / "run" / "report.html").read_text()
    assert name.lower() not in shown.lower() and name_hash(name) not in shown


def assert_nothing_real(report):
    page = html.unescape(re.sub('src="data:[^"]*"', "", report.read_text()))
    texts = {
        record[name][:40] for record in sample_records() for name in ("title", "selftext", "body") if name in record
    }
    assert [text for text in texts if text in page] == []
    assert re.findall(r"s0\d{4}|(?:user|bot)_[0-9a-z]{13}", page) == []
    return page


class Parrot(FakeBackend):
    """Writes six words of a real text in its prompt again, between words of its own."""

    def write(self, requests):
        quotes = [re.search(r": ((?:\w+ ){5}\w+)", request.prompt) for request in requests]
        return [Text(f"Squawk {quote[1] if quote else ''} polly wants a cracker right now", False) for quote in quotes]


@pytest.mark.parametrize("agents", [{"keep_prompts": True}, {"keep_prompts": False}, {"selector": "puppeteered"}])
def test_a_runs_report_shows_agents_words_and_nothing_real_even_where_they_copy(tmp_path, monkeypatch, agents):
    pinned = PinPost(post=RedditModel(llm="none", **SETTINGS).forum.newest_posts(2e9, 1)[0].id)
    run = saved(tmp_path, RedditModel(llm=Parrot(), interventions=pinned, rng=1, **SETTINGS | agents))
    assert run.items.query("simulated")["text"].str.len().max() > 40
    page = assert_nothing_real(tmp_path / "report.html")
    assert "A real post" in page and "agent 1 (agent)" in page and "real post 1" in page
    assert "Squawk [...]" in page and "polly wants a cracker right now" in page
    assert command(monkeypatch, "report", tmp_path) == 0 and assert_nothing_real(tmp_path / "report.html") == page
    (tmp_path / "extras.json").unlink()
    assert command(monkeypatch, "report", tmp_path) == 0
    assert "polly" not in assert_nothing_real(tmp_path / "report.html")


def test_a_report_names_nobody_even_where_the_run_kept_usernames(tmp_path):
    saved(
        tmp_path, RedditModel(pd.DataFrame(named_records()), llm=FakeBackend(), keep_usernames=True, rng=1, **SETTINGS)
    )
    page = assert_nothing_real(tmp_path / "report.html")
    assert "agent 1 (agent)" in page and "Name_" not in page


_TEXTS = st.lists(st.lists(st.sampled_from("ab"), max_size=9).map(" ".join), max_size=4)


@given(_TEXTS, _TEXTS)
def test_exactly_the_words_in_a_run_shared_with_a_real_text_are_left_out(texts, real):
    for text, shown in zip(texts, uncopied(texts, [one.upper() for one in real]), strict=True):
        words = text.split()
        runs = [range(at, at + min(5, len(words))) for at in range(max(len(words) - 4, 1))]
        copied = {at for run in runs if any(" ".join(words[at] for at in run) in one for one in real) for at in run}
        assert shown.replace("[...]", " ").split() == [word for at, word in enumerate(words) if at not in copied]


def test_a_studys_report_tells_its_arms_apart_without_their_ids(tmp_path):
    posts = RedditModel(llm="none", **SETTINGS).forum.newest_posts(2e9, 2)
    grid = {"interventions": [[{"kind": "pin-post", "post": name}] for name in (posts[0].id, posts[1].id[3:])]}
    run_study({"model": "reddit", "seeds": 1, "parameters": SETTINGS | {"llm": "none"}, "grid": grid}, tmp_path)
    page = assert_nothing_real(tmp_path / "report.html")
    assert "real post 1" in page and "real post 2" in page


def test_a_calibrations_report_quotes_no_prompt(tmp_path):
    model = RedditModel(llm=FakeBackend(), cutoff="2024-05-27", hours=96, rng=0, max_probes=4)
    (folder := RunFolder(tmp_path)).attach(model)
    calibrate(model, users=2, feeds=2, cases=6).save(folder, model)
    assert "Last seen" not in assert_nothing_real(tmp_path / "report.html")
