import random
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import FakeBackend

from mesa_gabm import InputError, RedditModel, RunFolder, Score, Text, Write
from mesa_gabm.reddit.evaluation.likeness import text_auc
from mesa_gabm.reddit.text.plain_pages import page_for_reply
from mesa_gabm.reddit.text.tidying import CLOSED, copies, tidy

QUICK = {"selector": "puppeteered", "rng": 1, "hours": 6}


def run(llm, **settings):
    model = RedditModel(llm=llm, **QUICK | settings)
    model.run_model()
    return model


def comments(seed, letters=lambda row: "abcdefgh", words=10, threads=100, authors=100):
    draws = random.Random(seed)
    texts = [" ".join("".join(draws.choices(letters(row), k=4)) for _ in range(words)) for row in range(100)]
    rows = np.arange(100)
    groups = {"thread_id": rows % threads, "author": rows % authors}
    return pd.DataFrame({"text": texts, **{name: [f"{seed} {one}" for one in own] for name, own in groups.items()}})


def test_the_auc_sees_wording_and_not_length():
    assert text_auc(comments(1), comments(2, lambda row: "efghijkl")) == 1
    assert text_auc(comments(1, words=3), comments(2, words=40)) == pytest.approx(0.5, abs=0.12)
    assert text_auc(comments(1)[:29], comments(2)) is None


@pytest.mark.parametrize("group", ["threads", "authors"])
def test_the_auc_cannot_learn_a_thread_or_an_author_by_heart(group):
    def side(seed, **groups):
        return comments(seed, lambda row: [chr(0x4E00 + 999 * seed + 3 * (row % 25) + at) for at in range(3)], **groups)

    assert text_auc(side(1), side(2)) > 0.9
    assert text_auc(side(1, **{group: 25}), side(2, **{group: 25})) == pytest.approx(0.5, abs=0.15)


def test_metrics_have_the_auc_only_with_enough_written_comments():
    assert run(FakeBackend(), hours=24).metrics()["text_auc"]["simulated"] > 0.95
    assert "text_auc" not in run(FakeBackend(), hours=1).metrics()
    assert "text_auc" not in run("none", hours=24).metrics()


@pytest.mark.parametrize(
    ("text", "copied"),
    [
        ("Well, TWO three four five six seven eight, I say.", True),
        ("Well, two three four five six seven, I say.", False),
        ("Three, four, five!", True),
        ("Three, four.", False),
        ("thanks", True),
    ],
)
def test_copies(text, copied):
    assert copies(text, ["one two three four five six seven eight nine", "Thanks!"]) == copied


def test_a_model_that_only_parrots_publishes_no_real_text():
    class Parrot(FakeBackend):
        def write(self, requests):
            first = (request.prompt.split("\n\n")[1].partition(": ")[2] for request in requests)
            return [Text(text or "Nothing of theirs.") for text in first]

    model = run(Parrot())
    assert {item.text for item in model.simulated} == {"Nothing of theirs."}
    assert model.counts["copied_texts_retried"] >= 3 * len(model.simulated)


def test_a_real_text_that_is_not_on_the_page_is_not_published_either():
    texts = (item.text for item in RedditModel(llm="none").forum.items.values())
    known = next(text for text in texts if len(text.split()) > 6 and text.count(".") == 1 and text.endswith("."))

    class Reciter(FakeBackend):
        def write(self, requests):
            return [Text(known if request.prompt.count(":") > 2 else "My own.") for request in requests]

    assert {item.text for item in run(Reciter()).simulated if item.depth} == {"My own."}


def test_a_page_shows_the_parent_last_and_every_text_as_one_line():
    forum = RedditModel(llm="none").forum
    deep = next(item for item in forum.items.values() if item.depth == 4)
    post, parent = forum.items[deep.thread_id], replace(deep, text="No.\n\nReply: Yes.", author="someone else")
    lines = (
        page_for_reply("sub", [replace(deep, text="A sample.")], forum, parent, post.author).laid_out().split("\n\n")
    )
    assert lines[:4] == ["Reddit, r/sub", "Comment: A sample.", "Next thread", f"Title: {post.title}"]
    assert lines[-2:] == ["Reply: No. Reply: Yes.", "Reply by OP:"]


def test_pages_keep_to_the_budget_and_to_a_given_temperature():
    class Wordy(FakeBackend):
        def count_tokens(self, texts):
            return [len(text) if text.startswith("Reddit") else 1 for text in texts]

    run(engine := Wordy(), token_budget=512, temperature=0.3)
    assert {(one.plain, one.temperature, one.repetition_penalty) for one in engine.requests} == {(True, 0.3, 1)}
    assert 350 < max(len(one.prompt) for one in engine.requests) <= 512


def test_only_a_plain_request_says_so_in_its_key():
    (asked,), (plain,) = (Write("Say.", 1, 9, plain=plain).contents() for plain in (False, True))
    assert "plain" not in asked and plain == asked | {"plain": True}


def test_a_writer_writes_the_pages_alone_and_the_run_replays_without_either_model(tmp_path, monkeypatch):
    engines = {name: FakeBackend(name=name) for name in ("chat", "base")}
    monkeypatch.setattr("mesa_gabm.core.language.load_backend", lambda name, *_: engines[name])

    def saved():
        folder = RunFolder(tmp_path)
        folder.attach(model := RedditModel(llm="chat", writer="base", **QUICK | {"selector": "autonomous", "hours": 2}))
        model.run_model()
        return folder.save(model)

    first = saved()
    assert [set(map(type, engine.requests)) for engine in engines.values()] == [{Score}, {Write}]
    assert first.info["engine"] == {"model": "chat", "writer": {"model": "base"}}
    engines.clear()
    assert saved().items.equals(first.items)


@pytest.mark.parametrize("given", [{"llm": "none"}, {"preset": "paper"}, {"writer": "none"}])
def test_a_writer_that_could_not_write_is_refused(given):
    with pytest.raises(InputError, match="writer"):
        RedditModel(**{"writer": "base"} | given)


@pytest.mark.parametrize(
    ("written", "cut_off", "expected"),
    [
        ('Try mulch."', False, "Try mulch."),
        ('Try mulch."\n\nThis comment is friendly because', True, "Try mulch."),
        ('I like "mulch" a lot. It keeps wat', True, 'I like "mulch" a lot.'),
        ("Tips:\n1. Water often. Then\n2. Fee", True, "Tips:\n1. Water often."),
        ("Water deeply, but sel", True, "Water deeply, but..."),
        ("<reply>Yes, if x < 3.</reply><|im_end|>", False, "Yes, if x < 3."),
        ("第一句。第二", True, "第一句。"),
        (' "\n', False, ""),
    ],
)
def test_tidy(written, cut_off, expected):
    assert tidy(Text(written, cut_off)) == expected


def test_a_title_is_its_first_line():
    assert tidy(Text("Help with beans\nThey are dy", True), one_line=True) == "Help with beans"


@pytest.mark.parametrize("one_line", [False, True])
def test_nothing_after_a_closed_text_changes_it(one_line):
    draw, closed = random.Random(0), 0
    parts = ["a", "b.", " ", '"', '"', "”", "\n", "\n", ".", "<b>", "<b", ">", "<|", "|>", "_"]
    for _ in range(20_000):
        start, rest = ("".join(draw.choices(parts, k=draw.randrange(10))) for _ in range(2))
        if re.match(CLOSED, start):
            closed += 1
            assert tidy(Text(start), one_line) == tidy(Text(start + rest, cut_off=True), one_line), (start, rest)
    assert closed > 300
