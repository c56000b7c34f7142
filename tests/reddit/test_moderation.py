import time
from functools import cache

import pandas as pd
import pytest
from helpers import FakeBackend

from mesa_gabm import InjectPost, InputError, Moderator, RedditModel
from mesa_gabm.reddit.forum import Item
from mesa_gabm.reddit.text.budget import quoted_body
from mesa_gabm.reddit.text.pages import describe_post

CUTOFF = pd.Timestamp("2024-06-01T10:00Z")


def build(*interventions, llm="none", hours=12):
    return RedditModel(llm=llm, interventions=interventions, cutoff=CUTOFF, hours=hours, max_probes=4, rng=1)


def run(*interventions, **arguments):
    model = build(*interventions, **arguments)
    model.run_model()
    return model


def is_hoax(item):
    return "hoax" in f"{item.title} {item.text}"


@pytest.mark.parametrize("field", ["matches", "share_like"])
@pytest.mark.parametrize("injected", [[], [InjectPost(title="A hoax before the moderator's time")]])
def test_a_function_that_reads_text_is_refused_where_there_is_none(field, injected):
    with pytest.raises(InputError, match=r"write no text.*is_hoax"):
        build(*injected, Moderator(at=1, **{field: is_hoax}))


def test_a_function_that_reads_only_some_texts_is_refused_when_it_does():
    with pytest.raises(InputError, match="write no text"):
        run(Moderator(matches=lambda item: item.depth > 1 and "hoax" in item.text))


def test_a_function_of_depth_and_author_needs_no_text():
    model = run(Moderator(matches=cache(lambda item: item.depth == 1 and item.author != "nobody")))
    new = model.items().query("simulated and depth == 1")
    assert len(new) > 3 and new["removed"].notna().all()


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("condition", [{"pattern": "HOAX"}, {"matches": is_hoax}])
def test_a_moderator_catches_the_post_of_its_own_step_in_either_order(order, condition):
    both = [InjectPost(at=1, title="A hoax"), Moderator(at=1, delay_minutes=30, **condition)]
    model = run(InjectPost(title="An older hoax"), *both[::order], hours=2)
    removed = model.items().set_index("id")["removed"].dropna()
    assert removed["t3_injected2"] == CUTOFF + pd.Timedelta(minutes=90) and "t3_injected1" not in removed


@pytest.mark.parametrize("pattern", [r"(a|aa)+$", r"^(\w|\w\w|\s)*$", r"(?:(?:x{9999}){9999}){9999}", "x{99999999999}"])
def test_a_pattern_without_end_is_refused_before_the_run(pattern):
    started = time.process_time()
    with pytest.raises(InputError, match=r"backtracks|repeats its parts|too large"):
        build({"kind": "moderator", "pattern": pattern}, llm=FakeBackend())
    assert time.process_time() - started < 10


def test_a_pattern_that_backtracks_on_one_text_alone_is_refused_there():
    with pytest.raises(InputError, match="backtracks"):
        run(Moderator(pattern=r"(ab|abab)+$"), InjectPost(title="ab" * 200 + "!"), hours=1)


def test_an_injected_post_reaches_agents_whole():
    engine = FakeBackend()
    run(InjectPost(title="Rule update: no memes", text="From today. Edit: for good.", pinned=True), llm=engine)
    prompts = "\n".join(request.prompt for request in engine.requests)
    assert "Title: Rule update: no memes\n\nPost: From today. Edit: for good." in prompts and '"Rule"' not in prompts


def test_only_a_real_body_loses_its_later_edits():
    fields = ("t3_p", None, "t3_p", "ann", 0, "Thesis update: done", "Any advice?\n\n**EDIT 2:** thanks!\nFine.", 0)
    assert describe_post(Item(*fields)) == '"Thesis update: done": "Any advice?"'
    assert quoted_body(Item(*fields, simulated=True), 99) == '"Any advice? **EDIT 2:** thanks! Fine."'
