"""The app and the report in real Chromium. .ci/browser installs it, and Solara's front end."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pytest
from helpers import HOSTILE, FakeBackend, hostile_data
from test_engines import random_model

from mesa_gabm import RedditModel, RunFolder, ScaleRates

pytestmark = pytest.mark.browser
sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
expect.set_options(timeout=90_000)
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-sync"]


@contextmanager
def serving(*words):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [sys.executable, "-m", *map(str, words), "--port", str(port)]
    with (
        TemporaryDirectory() as out,
        subprocess.Popen(
            command, cwd=Path(__file__).parents[2], env=os.environ | {"MESA_GABM_APP_OUT": out}, start_new_session=True
        ) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while server.poll() is None and time.monotonic() < deadline and not is_up(port):
                time.sleep(0.3)
            yield f"http://localhost:{port}"
        finally:
            os.killpg(server.pid, 9)


def is_up(port):
    try:
        return httpx.get(f"http://localhost:{port}/readyz").is_success
    except httpx.TransportError:
        return False


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[*QUIET, "--disable-component-update"]
        )


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1500, "height": 1000}) as context:
        context.set_default_timeout(90_000)
        yield context.new_page()


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MESA_GABM_CACHE", str(tmp_path_factory.mktemp("cache")))
        with serving("solara", "run", "app.py", "--no-open", "--production") as url:
            yield url


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    base = tmp_path_factory.mktemp("finished")
    no_new_posts = ScaleRates(decision="action", option="post", factor=0)
    model = RedditModel(hostile_data(base), llm=FakeBackend(), hours=3, rng=1, beta=1, interventions=no_new_posts)
    folder = RunFolder(base / "run")
    folder.attach(model)
    model.run_model()
    folder.save(model)
    return folder.path


def fill(page, label, text):
    page.get_by_label(label).fill(text)
    page.get_by_label(label).press("Enter")


def select(page, label, option):
    box = page.locator(".v-select", has=page.get_by_text(label, exact=True))
    box.click()
    page.get_by_role("option", name=option, exact=True).click()
    expect(box).to_contain_text(option)


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()


def idle_at(page, step):
    expect(page.locator(".status")).to_have_text(re.compile(rf"Step {step}$"))


def shows_literally(page):
    expect(page.locator(".item .title").first).to_have_text(HOSTILE)
    assert page.locator(".item b, .item strong, .item img, .item .katex").count() == 0
    assert page.evaluate("window.broken") is None


def test_reddit_steps_changes_its_selector_and_opens_a_thread(page, live, tmp_path):
    page.goto(live)
    select(page, "Beta (fit, or an assumed weight)", "1")
    fill(page, "Data (empty", str(hostile_data(tmp_path)))
    fill(page, "Language model, or none", random_model(tmp_path / "model", "llama"))
    click(page, "Step")
    # The page answers while the model loads.
    expect(page.locator(".status")).to_contain_text(re.compile("Reading|Loading|Calibrating"))
    idle_at(page, r"\d+")
    click(page, "Evidence", "tab")
    expect(page.get_by_role("cell", name="assumed").first).to_be_visible()
    select(page, "Selector", "puppeteered")
    fill(page, "Language model, or none", "none")
    click(page, "Play")
    expect(page.locator(".item").nth(3)).to_be_visible()
    click(page, "Pause")
    idle_at(page, r"\d+")
    page.locator(".item", has_text="<b>Hi</b>").get_by_role("button", name="Thread").first.click()
    shows_literally(page)
    expect(page.locator("figure img").first).to_be_visible()
    click(page, "Against real data", "tab")
    expect(page.locator("figcaption").nth(2)).to_be_visible()


def test_games_step_beside_the_humans(page, live):
    page.goto(live)
    select(page, "Show", "Games")
    select(page, "Game", "public-goods")
    fill(page, "Populations", "human-like, puppeteered")
    for step in (1, 2):
        click(page, "Step")
        idle_at(page, step)
    expect(page.locator("figure img").first).to_be_visible()
    click(page, "Against real data", "tab")
    expect(page.get_by_text("People played to the end")).to_be_visible()
    click(page, "Play")
    idle_at(page, "10, the last")
    expect(page.locator(".finding")).to_be_visible()
    expect(page.get_by_role("tab", selected=True)).to_have_text("Against real data")
    expect(page.get_by_role("cell", name=re.compile("humans|people")).first).to_be_visible()


def test_a_finished_run_opens_with_no_model(page, finished):
    with serving("mesa_gabm.cli", "app", finished, "--no-browser") as url:
        page.goto(url)
        click(page, "Threads", "tab")
        shows_literally(page)
        page.get_by_role("button", name="About this run").click()
        expect(page.locator(".facts")).to_contain_text("is multiplied by 0")
        fill(page, "Folder of a run", str(finished / "nowhere"))
        expect(page.get_by_role("alert")).to_contain_text("is not a run folder")


def test_the_report_shows_no_real_text_and_asks_for_nothing(page, finished):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((finished / "report.html").as_uri())
    expect(page.locator(".item .title").first).to_have_text("A real post")
    assert "onerror" not in page.content() and page.evaluate("window.broken") is None
    assert [url for url in asked if not url.startswith("data:")] == [page.url]
    assert set(page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")) == {True}
