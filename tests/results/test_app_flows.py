"""Running, comparing and coming back to it, in real Chromium."""

import re
import shlex
from pathlib import Path

import pytest
from helpers import SMALL_LLM, command
from test_app import browser, click, expect, fill, idle_at, page, select, serving  # noqa: F401
from test_local_servers import LlamaCpp

from mesa_gabm import load_run, load_study

# ruff: noqa: F811
START = "2024-06-01 16:00"
TINY = "signals=features feed_length=3 history_tokens=24 max_tokens=8"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def app(home):
    """As a new user starts it, with no model downloaded."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", str(home / "models"))
        patch.delenv("HF_HUB_CACHE", raising=False)
        with serving("mesa_gabm.cli", "app", "--no-browser", "--out", home / "runs") as url:
            patch.undo()
            yield url


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def has_status(page, pattern):
    expect(page.locator(".status").last).to_have_text(re.compile(pattern))


def folder_shown(page):
    page.get_by_role("button", name="About this").click()
    expect(page.locator(".folder")).to_be_visible()
    return Path(page.locator(".folder").inner_text())


def an_hour_of(page, llm):
    fill(page, "Language model, or none", llm)
    fill(page, "Start of the simulation", START)
    fill(page, "Hours", "1")
    fill(page, "Further settings", TINY)


def texts_are_shown(page):
    run = load_run(folder_shown(page))
    texts = run.items.query("simulated")["text"].dropna()
    expect(page.locator(".item").first).to_contain_text(texts.iloc[-1].split()[0])
    assert run.info["usage"]["generated_tokens"] > 0
    return run


@pytest.mark.browser
def test_a_run_outlives_a_reload_another_view_a_changed_setting_and_reset(page, app):
    page.goto(app)
    an_hour_of(page, "none")
    fill(page, "Seed", "7")
    click(page, "Step")
    idle_at(page, r"\d+")
    status = page.locator(".status").inner_text()
    expect(page.locator(".details")).to_contain_text(
        re.compile(r"Simulated until 2024-06-01 16:\d\d UTC: .* of 1 hours")
    )

    page.reload()
    select(page, "Show", "Games")
    has_status(page, "Nothing has run yet")
    select(page, "Show", "Reddit")
    has_status(page, status)
    fill(page, "Seed", "8")
    click(page, "Restore its settings")
    expect(page.get_by_label("Seed")).to_have_value("7")

    click(page, "Reset")
    has_status(page, "Nothing has run yet")
    fill(page, "Hours", "5")
    click(page, "Earlier (1)")
    page.get_by_role("button", name="unfinished").click()
    has_status(page, status)
    expect(page.get_by_label("Hours")).to_have_value("1")
    click(page, "Run to the end")
    has_status(page, "Step 12, the last$")
    expect(button(page, "Play")).to_be_disabled()

    folder = folder_shown(page)
    expect(page.locator(".facts")).to_contain_text("2024-06-01 16:00 to 2024-06-01 17:00 UTC")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the report").click()
    assert Path(download.value.path()).read_bytes() == (folder / "report.html").read_bytes()
    assert load_run(folder).info["parameters"]["seed"] == 7


@pytest.mark.browser
def test_an_intervention_is_compared_on_a_phone_and_opens_again_as_a_study(page, app):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(app)
    click(page, "Try a change")
    click(page, "Show the settings")
    fill(page, "Language model, or none", "none")
    fill(page, "Start of the simulation", START)
    page.get_by_label("Hours", exact=True).fill("2")
    fill(page, "Pairs of runs", "3")
    click(page, "Hide the settings")
    click(page, "Compare")
    has_status(page, "Finished$")
    folder = folder_shown(page)
    effect = load_study(folder).effects.set_index("outcome").loc["actions"]
    cell = page.get_by_role("cell", name="{effect:.3g} ({low:.3g} to {high:.3g})".format(**effect)).first
    expect(cell).to_be_visible()
    assert page.locator(".main").evaluate("main => main.scrollWidth") <= 390

    select(page, "Show", "A saved run or study")
    fill(page, "Folder of a run", "~nosuchuser/x")
    expect(page.get_by_role("alert")).to_contain_text("does not know")
    select(page, "Or one of those saved", folder.name)
    has_status(page, "A finished study")
    expect(cell).to_be_visible()
    click(page, "Runs", "tab")
    page.locator(".arm", has_text="suspend-users").get_by_role("button", name="Seed 2").click()
    has_status(page, "The run of suspend-users with seed 2")
    assert folder_shown(page) == folder / "runs" / "suspend-users" / "seed-2"
    click(page, "Back to the study")
    expect(page.locator(".arm")).to_have_count(2)


@pytest.mark.browser
def test_a_changed_rule_is_compared_with_its_control(page, app, monkeypatch):
    page.goto(app)
    select(page, "Show", "Games")
    click(page, "Try a change")
    select(page, "Game", "public-goods")
    select(page, "Rule to change", "marginal_return")
    fill(page, "Its new value", "much")
    fill(page, "Players in each", "8")
    fill(page, "Pairs of runs", "2")
    click(page, "Compare")
    expect(page.get_by_role("alert")).to_contain_text("marginal_return cannot be 'much'")
    fill(page, "Its new value", "0.8")
    click(page, "Compare")
    expect(page.locator(".finding")).to_contain_text("0.8")
    click(page, "Any outcome", "tab")
    select(page, "Outcome", "public-goods bayesian payoff")
    effect = load_study(folder_shown(page)).effects.set_index("outcome")["effect"]["public-goods bayesian payoff"]
    expect(page.get_by_role("row", name="payoff").first).to_contain_text(f"{effect:.3g}")
    assert command(monkeypatch, *shlex.split(page.locator(".command").inner_text())[1:]) == 0


@pytest.mark.browser
def test_a_wrong_model_name_leaves_nothing_and_the_right_one_is_downloaded(page, app, home):
    page.goto(app)
    before = set(home.glob("runs/*"))
    an_hour_of(page, "")
    click(page, "Step")
    expect(page.get_by_role("alert")).to_contain_text("Name a language model")
    fill(page, "Language model, or none", SMALL_LLM + "t")
    click(page, "Step")
    expect(page.get_by_role("alert")).to_contain_text(SMALL_LLM + "t")
    expect(page.get_by_role("alert")).not_to_contain_text("Something went wrong")
    assert set(home.glob("runs/*")) == before and not list(home.glob("models/**/*.safetensors"))

    fill(page, "Language model, or none", SMALL_LLM)
    click(page, "Run to the end")
    has_status(page, "Loading the language model")
    click(page, "Pause")
    has_status(page, "Paused")
    click(page, "Run to the end")
    has_status(page, "the last$")
    assert texts_are_shown(page).info["engine"]["model"] == SMALL_LLM and list(home.glob("models/**/*.safetensors"))


@pytest.mark.local_server
def test_the_app_runs_on_llama_server_within_its_token_cap(page, app, tmp_path, monkeypatch):
    with LlamaCpp(tmp_path).started() as server:
        page.goto(app)
        an_hour_of(page, SMALL_LLM)
        select(page, "Where it runs", "A llama.cpp server")
        fill(page, "The server's address", server.url)
        fill(page, "Token cap", "100")
        click(page, "Run to the end")
        expect(page.get_by_role("alert")).to_contain_text("The token cap is reached")
        fill(page, "Token cap", "100000")
        click(page, "Run to the end")
        has_status(page, "the last$")
    assert texts_are_shown(page).info["engine"]["backend"] == "llama.cpp"
    expect(page.get_by_role("button", name="Earlier")).to_have_count(0)
    # With the server gone, the command checks the folder against its stored answers.
    assert command(monkeypatch, *shlex.split(page.locator(".command").inner_text())[1:]) == 0
