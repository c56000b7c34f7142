import html
import inspect
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import HOSTILE, FakeBackend, command, hashed_logit, hostile_data
from matplotlib.figure import Figure
from scipy.special import softmax

from mesa_gabm import GameModel, InjectPost, RedditModel, RunFolder, run_study, views
from mesa_gabm.app.page import is_own_page
from mesa_gabm.views.figures import as_png
from mesa_gabm.views.threads import busiest_threads, conversation

ROOT = Path(__file__).parents[2]


def saved(folder, model):
    folder = RunFolder(folder)
    folder.attach(model)
    model.run_model()
    return folder.save(model)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tmp_path_factory.mktemp("views")


@pytest.fixture(scope="module")
def run(base):
    return saved(base / "run", RedditModel(hostile_data(base), llm=FakeBackend(), hours=6, max_probes=4, rng=1))


def test_a_decision_keeps_what_the_model_saw_and_said(run):
    assert run.decisions["prompt"].str.startswith("You are a member").all()
    for row in run.decisions.itertuples():
        assert row.raw == pytest.approx(softmax([hashed_logit(row.prompt, option) for option in row.options]))


def test_prompts_can_be_left_out():
    model = GameModel("ultimatum", llm=FakeBackend(), agents=2, keep_prompts=False)
    model.step()
    assert model.tables()["decisions"][["prompt", "raw"]].count().tolist() == [0, 2]


def test_the_report_leads_with_the_comparison_and_has_no_link(run, base):
    page = (base / "run" / "report.html").read_text()
    places = [
        page.index(part)
        for part in ("How close it came", "Simulated against real", "<img", "Sample threads", "Lazzaroni")
    ]
    assert places == sorted(places) and HOSTILE not in html.unescape(page)
    assert "://" not in page


def test_a_report_escapes_text(tmp_path):
    pinned = InjectPost(title=HOSTILE, pinned=True)
    saved(tmp_path / "run", RedditModel(llm="none", hours=24, rng=1, interventions=pinned))
    page = (tmp_path / "run" / "report.html").read_text()
    assert HOSTILE not in page and html.unescape(page).count(HOSTILE) == 2


@pytest.mark.parametrize("name", ["reddit", "games", "study"])
def test_folders_of_version_1_get_a_report(tmp_path, monkeypatch, name):
    folder = shutil.copytree(ROOT / "tests" / "formats" / "1" / name, tmp_path / name)
    assert command(monkeypatch, "report", folder) == 0
    assert "For a methods section" in (folder / "report.html").read_text()


def test_a_thread_is_read_depth_first_and_drawn_with_its_title_as_text(run):
    thread = busiest_threads(run.items)[0]
    rows = conversation(run.items, thread)
    graph, places = run.thread_graph(), {row["id"]: place for place, row in enumerate(rows)}
    assert all(
        places[row["id"]] + 1 in [places[reply] for reply in graph[row["id"]]] for row in rows if graph[row["id"]]
    )
    ax = views.plot_thread(run.items, thread, Figure().subplots())
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == len(rows) > 2
    # As mathematics, $a^$ would not even draw.
    assert as_png(ax.figure) and r"{{ 7*7 }} \$a^\$" in ax.get_title()


def test_depth_bars_are_the_shares_in_the_tables(run):
    depths = run.items.query("simulated and depth > 0")["depth"]
    bars = views.plot_depths(run.metrics, Figure().subplots()).containers[0]
    assert bars.datavalues == pytest.approx([np.mean(depths.clip(upper=8) == depth) for depth in range(1, 9)])


def test_every_plot_takes_an_axes():
    assert all("ax" in inspect.signature(getattr(views, name)).parameters for name in views.__all__)


def test_the_model_of_ones_own_is_short_public_and_runs_as_a_study(tmp_path, monkeypatch):
    source = (ROOT / "models" / "opinions" / "model.py").read_text()
    assert len(source.splitlines()) < 100 and "mesa_gabm." not in source and "._" not in source.replace(".__", "")

    def conformist(prompt, option):
        return 3.0 * any(f"{count} {option} it" in prompt for count in (3, 4))

    monkeypatch.setattr("mesa_gabm.core.language.load_backend", lambda *_: FakeBackend(conformist))
    study = run_study(ROOT / "models" / "opinions" / "study.toml", tmp_path)
    effects = study.effects.query("outcome == 'agreement'").set_index("condition")["effect"]
    assert effects["bayesian"] > 0 and not study.failures and (tmp_path / "report.html").exists()
    assert "is now 9" in command(
        monkeypatch, "study", ROOT / "models/opinions/study.toml", "--set", "residents=9", "--out", tmp_path
    )


@pytest.mark.parametrize("kind", [RedditModel, GameModel])
def test_mesas_own_app_accepts_the_models(kind):
    from mesa.visualization.solara_viz import _check_model_params

    assert _check_model_params(kind.__init__, {"beta": 1, "llm": "none"}) is None


@pytest.mark.parametrize(
    ("host", "origin", "own"),
    [
        ("localhost:8765", "http://localhost:8765", True),
        ("[::1]:8765", "http://[::1]:8765", True),
        ("localhost:8765", "https://example.org", False),
        ("example.org:8765", "http://example.org:8765", False),
    ],
)
def test_the_app_answers_only_its_own_page(host, origin, own):
    assert is_own_page({"host": [host], "origin": [origin]}) == own


def test_the_apps_script_turns_usage_reports_off():
    from solara.server import settings

    assert runpy.run_path(str(ROOT / "app.py"))["Page"] and not settings.telemetry.mixpanel_enable


@pytest.mark.engine
@pytest.mark.parametrize("file", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda file: file.stem)
def test_a_notebook_runs_and_draws(file, tmp_path, monkeypatch):
    import nbclient
    import nbformat
    from test_engines import random_model

    monkeypatch.setenv("MESA_GABM_LLM", random_model(tmp_path, "llama"))
    notebook = nbclient.execute(nbformat.read(file, 4), cwd=str(tmp_path), timeout=600)
    assert any("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))
