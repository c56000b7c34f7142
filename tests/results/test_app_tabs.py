"""The tabs of a run and Why? in real Chromium."""

# ruff: noqa: F811

import os
import re
from pathlib import Path

import pytest
from crowded import crowded, so_far
from helpers import HOSTILE, SMALL_LLM
from test_app import browser, expect, page, serving  # noqa: F401

from mesa_gabm import GameModel, RunFolder
from mesa_gabm.app.why.wording import percent
from mesa_gabm.reddit.report.threads import busiest_threads, byline, conversation

pytestmark = pytest.mark.browser
PHONE = {"width": 390, "height": 800}
TINY = {"llm": SMALL_LLM, "backend": "transformers", "beta": 1, "max_probes": 2}


@pytest.fixture(scope="module")
def url():
    here = Path(__file__).parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(here.parent), prepend=os.pathsep)
        patch.setenv("SOLARA_THEME_SHOW_BANNER", "false")
        with serving("solara", "run", here / "crowded.py", "--no-open", "--production") as url:
            yield url


@pytest.fixture(scope="module")
def runs():
    """By step, what that page's run must hold."""
    model, found = crowded(selector="puppeteered", hours=6), {}
    for step in (3, 33):
        while model.step_number < step:
            model.step()
        found[step] = so_far(model)
    return found


@pytest.fixture
def phone(page, url):
    page.set_viewport_size(PHONE)
    page.goto(url)
    return page


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def go_on(page):
    page.get_by_role("button", name="Go on").dispatch_event("click")
    expect(page.locator(".status")).to_have_text("Step 33")


def type_in(page, label, text):
    page.get_by_label(label).fill(text)
    page.get_by_label(label).press("Enter")


def choose(page, label, option):
    page.locator(".v-select", has=page.get_by_text(label, exact=True)).click()
    page.get_by_role("option", name=option, exact=True).click()


def assert_fits(page):
    wider = "[document.documentElement, ...document.querySelectorAll('.run-tab, .why')]"
    assert page.evaluate(f"{wider}.filter(one => one.scrollWidth > one.clientWidth + 1).length") == 0
    assert page.evaluate("window.broken") is None


def bylines(items):
    return [byline(row) for row in items.to_dict("records")]


def newest(run):
    return run.items[run.items["simulated"]].sort_values("time")[::-1]


def saved(model, path):
    folder = RunFolder(path)
    folder.attach(model)
    model.run_model()
    return folder.save(model)


def test_the_feed_says_what_happened_and_reaches_its_first_item(phone, runs):
    expect(phone.locator(".note")).to_contain_text("no language model, so its agents write no words")
    go_on(phone)
    items = newest(runs[33])
    expect(phone.locator(".item .byline")).to_have_text(bylines(items[:20]))
    deeds = [re.compile("^Replied to " if depth else "^Started a new thread") for depth in items["depth"][:20]]
    expect(phone.locator(".deed")).to_have_text(deeds)
    press(phone, "Next")
    expect(phone.locator(".item .byline")).to_have_text(bylines(items[20:40]))
    expect(phone.locator(".item").first).to_be_in_viewport()
    press(phone, "Last")
    expect(phone.locator(".item .byline").last).to_have_text(bylines(items)[-1])
    assert len(items) > 100
    assert_fits(phone)


def test_the_thread_button_goes_to_its_comment_on_a_later_page(phone, runs):
    go_on(phone)
    items, feed = runs[33].items, newest(runs[33])[:20]
    places = [[row["id"] for row in conversation(items, one.thread_id)].index(one.id) for one in feed.itertuples()]
    deepest = places.index(max(places))
    assert max(places) >= 4
    expect(phone.locator(".item")).to_have_count(20)
    press(phone.locator(".item").nth(deepest), "Thread")
    expect(phone.locator(".sought .byline")).to_have_text(bylines(feed)[deepest])
    expect(phone.locator(".sought")).to_be_in_viewport()
    assert_fits(phone)


def test_a_thread_and_an_open_why_stay_while_the_run_goes_on(phone, runs):
    before, after = (busiest_threads(runs[step].items)[0] for step in (3, 33))
    assert before != after
    open_tab(phone, "Threads")
    title = runs[3].items.set_index("id")["title"][before]
    expect(phone.locator(".item .title")).to_have_text(title)
    press(phone, "Why?")
    expect(phone.locator(".why")).to_contain_text("No signal moved it.")
    told = phone.locator(".why").text_content()
    go_on(phone)
    expect(phone.locator(".why")).to_have_text(told)
    press(phone, "Close")
    size = runs[33].items.query("thread_id == @before")["simulated"].sum()
    expect(phone.locator(".v-select__selection")).to_contain_text(f"({size} simulated)")
    expect(phone.locator(".item .title")).to_have_text(title)
    assert_fits(phone)
    phone.locator(".v-select").click()
    expect(phone.get_by_role("option").first).to_contain_text(HOSTILE[:30])
    expect(phone.get_by_role("option").first).to_be_in_viewport(ratio=0.99)


def test_decisions_are_filtered_and_paged(phone, runs):
    go_on(phone)
    open_tab(phone, "Decisions")
    decisions, count = runs[33].decisions, phone.locator(".count")
    expect(count).to_have_text(f"Decisions 1 to 20 of {len(decisions)}")
    type_in(phone, "Page", "7")
    wanted = [f"Step {row.step}, {row.agent}" for row in decisions[120:140].itertuples()]
    expect(phone.locator(".entry .byline")).to_have_text(wanted)
    type_in(phone, "Page", "9999")
    expect(count).to_contain_text(f"to {len(decisions)} of {len(decisions)}")
    choose(phone, "Decision", "Answer a reply?")
    choose(phone, "Choice", "leave it unanswered")
    ignored = decisions.query("choice == 'ignore'")
    expect(count).to_have_text(f"Decisions 1 to 20 of {len(ignored)}")
    agent = ignored["agent"].iloc[-1]
    type_in(phone, "Agent's name", agent)
    expect(phone.locator(".entry")).to_have_count(ignored["agent"].tolist().count(agent))
    press(phone, "Why?")
    expect(phone.locator(".why")).to_contain_text("These decisions led to no post or comment.")
    assert_fits(phone)
    press(phone, "Close")
    type_in(phone, "At step", "soon")
    expect(phone.get_by_text("No decision fits these filters.")).to_be_visible()


def assert_why_shows(page, own):
    """The open Why? has these decisions and no others, with the real model's prompts and its push."""
    why = page.locator(".why")
    expect(why.locator(".why-top")).to_contain_text(own["agent"].iloc[0])
    expect(why.locator(".decision")).to_have_count(len(own))
    chances = [percent(row.probabilities[list(row.options).index(row.choice)]) for row in own.itertuples()]
    expect(why.locator(".final .chance")).to_contain_text(chances)
    expect(why.locator(".decision").first).to_contain_text("The language model's opinion, at an assumed weight,")
    why.get_by_text("What the language model was asked").first.click()
    expect(why.locator(".prompt").first).to_be_visible()
    assert why.locator(".prompt").all_text_contents() == own["prompt"].dropna().tolist()
    assert_fits(page)
    press(page, "Close")
    expect(why).to_have_count(0)


def test_a_real_models_prompts_and_texts_for_two_users_in_one_step(page, tmp_path):
    run = saved(crowded(**TINY, feed_length=3, max_tokens=24, hours=1 / 12, rng=2), tmp_path)
    items, texts = newest(run), run.items.set_index("id")["text"]
    behind = run.decisions.merge(run.actions[["step", "agent", "occasion", "id"]])
    assert run.actions["agent"].nunique() >= 2 and run.actions["step"].nunique() == 1
    with serving("mesa_gabm.cli", "app", tmp_path, "--no-browser") as url:
        page.goto(url)
        open_tab(page, "Feed")
        for place, item in enumerate(items.itertuples()):
            press(page.locator(".rows .item").nth(place), "Why?")
            expect(page.locator(".why .item").last).to_contain_text(item.text)
            assert item.text.strip()
            own = behind[behind["id"] == item.id]
            # The last prompt shows what the item replies to.
            assert item.parent_id is None or texts[item.parent_id][:20] in own["prompt"].iloc[-1]
            assert_why_shows(page, own)
        page.set_viewport_size(PHONE)
        press(page, "Thread")
        expect(page.locator(".sought")).to_contain_text(items["text"].iloc[0])
        expect(page.locator(".sought")).to_be_in_viewport()
    page.goto((tmp_path / "report.html").as_uri())
    # The report leaves out the words that a real item has too.
    shown = [text for text in page.locator(".item.simulated .text").all_text_contents() if text.strip("[.] ")]
    assert shown and all(any(text.split("[...]")[0].strip() in own for own in items["text"]) for text in shown)
    assert SMALL_LLM in page.content() and "onerror" not in page.content()


def test_a_real_models_prompts_for_two_players_in_one_step(page, tmp_path):
    run = saved(GameModel("ultimatum", **TINY, agents=2, rng=1), tmp_path)
    assert run.decisions["step"].tolist() == [1, 1]
    with serving("mesa_gabm.cli", "app", tmp_path, "--no-browser") as url:
        page.goto(url)
        open_tab(page, "Moves")
        for play in run.plays.itertuples():
            press(page.locator(".entry", has_text=play.player), "Why?")
            expect(page.locator(".why")).to_contain_text(f"Payoff: {play.payoff:g}.")
            assert_why_shows(page, run.decisions[run.decisions["agent"] == play.player])
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("body")).to_contain_text(SMALL_LLM)
    expect(page.get_by_role("cell", name="assumed").first).to_be_attached()
