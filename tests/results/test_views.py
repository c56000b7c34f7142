import html
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import HOSTILE, FakeBackend, command, hashed_logit, hostile_data
from matplotlib.figure import Figure
from scipy.special import softmax

from mesa_gabm import GameModel, InjectPost, RedditModel, RunFolder, calibrate, load_study, run_study, views
from mesa_gabm.app.page import is_own_page
from mesa_gabm.reddit.report.threads import busiest_threads, conversation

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
    return saved(base / "run", RedditModel(hostile_data(base), llm=FakeBackend(), hours=6, max_probes=4, beta=1, rng=1))


def test_a_decision_keeps_what_the_model_saw_and_said(run):
    assert run.decisions["prompt"].str.startswith("You are a member").all()
    for row in run.decisions.itertuples():
        assert row.raw == pytest.approx(softmax([hashed_logit(row.prompt, option) for option in row.options]))


def test_prompts_can_be_left_out():
    model = GameModel("ultimatum", llm=FakeBackend(), agents=2, keep_prompts=False)
    model.step()
    assert model.tables()["decisions"][["prompt", "raw"]].count().tolist() == [0, 2]


def test_the_report_leads_with_its_finding_and_has_no_link(run, base):
    page = (base / "run" / "report.html").read_text()
    places = [
        page.index(part) for part in ("The finding", "<img", "Simulated against real", "Sample threads", "Lazzaroni")
    ]
    assert places == sorted(places) and HOSTILE not in html.unescape(page)
    assert "://" not in page


def test_a_report_escapes_text(tmp_path):
    pinned = InjectPost(title=HOSTILE, pinned=True)
    saved(tmp_path / "run", RedditModel(llm="none", hours=24, rng=1, interventions=pinned))
    page = (tmp_path / "run" / "report.html").read_text()
    assert HOSTILE not in page and html.unescape(page).count(HOSTILE) == 3


@pytest.mark.parametrize("name", ["reddit", "games", "study"])
def test_folders_of_version_1_get_a_report(tmp_path, monkeypatch, name):
    folder = shutil.copytree(ROOT / "tests" / "formats" / "1" / name, tmp_path / name)
    assert command(monkeypatch, "report", folder) == 0
    page = (folder / "report.html").read_text()
    assert page.index("The finding") < page.index("<img")
    assert "For a methods section" in page and ("Sample threads" if name == "reddit" else "(Human data.)") in page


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
    ax.figure.draw_without_rendering()
    assert r"{{ 7*7 }} \$a^\$" in ax.get_title()


def test_depth_bars_are_the_shares_in_the_tables(run):
    depths = run.items.query("simulated and depth > 0")["depth"]
    bars = views.plot_depths(run.metrics, Figure().subplots()).containers[0]
    assert bars.datavalues == pytest.approx([np.mean(depths.clip(upper=8) == depth) for depth in range(1, 9)])


def test_every_plot_draws_on_the_axes_that_it_is_given(run):
    games = GameModel(["prisoners-dilemma", "public-goods"], llm="none", agents=8, rng=1)
    games.run_model()
    paper, humans = games.metrics()["paper"], games.metrics()["humans"]["public-goods"]["decisions"]["contribution"]
    tested = calibrate(RedditModel(llm=FakeBackend(), cutoff="2024-05-27", hours=96, rng=0, max_probes=4), 2, 2, 6)
    study = load_study(ROOT / "tests" / "formats" / "1" / "study")
    outcome = "ultimatum human-like payoff"
    day = {"hours": 24, "simulated": {"actions": 3}, "real": {"actions": 4}}
    arguments = {
        ("plot_depths", "plot_activity", "plot_measures"): [run.metrics],
        ("plot_days",): [{"by_day": [day, day]}],
        ("plot_depths_by_condition", "plot_histograms"): [{"control": list(range(11))}],
        ("plot_thread",): [run.items, busiest_threads(run.items)[0]],
        ("plot_decision_rates",): [run.decisions],
        ("plot_weights",): [run.weights],
        ("plot_decision",): [run.decisions.iloc[0]],
        ("plot_reporter",): [run.actions["depth"]],
        ("plot_trajectories", "plot_beliefs_held"): [games.plays(), "public-goods"],
        ("plot_fidelity", "plot_means", "plot_distance", "plot_cooperation", "plot_beliefs"): [paper],
        ("plot_rounds",): [humans],
        ("plot_gains",): [tested.signals.findings],
        ("plot_rates", "plot_rate_errors"): [tested.rates],
        ("plot_beta",): [tested.metrics()["agency"]],
        ("plot_outcome",): [study.summary, outcome],
        ("plot_effects",): [study.effects, outcome],
    }
    assert sorted(name for names in arguments for name in names) == views.__all__
    for names, given in arguments.items():
        for name in names:
            ax, beside = Figure().subplots(2)
            assert getattr(views, name)(*given, ax=ax) is ax and ax.has_data() and not beside.has_data(), name


def test_a_figure_is_drawn_once_for_its_file_and_the_report(tmp_path, monkeypatch):
    drawn, draw = [], Figure.draw
    monkeypatch.setattr(Figure, "draw", lambda *args, **kwargs: drawn.append(draw(*args, **kwargs)))
    saved(tmp_path, GameModel("ultimatum", "puppeteered", llm="none", agents=4, rng=1))
    page, files = html.unescape((tmp_path / "report.html").read_text()), list(tmp_path.glob("figure-*.png"))
    assert len(drawn) == page.count("<img") >= len(files) > 0


def test_importing_the_package_and_its_plots_loads_nothing_heavy():
    program = "import sys, mesa_gabm.views; print(*{'matplotlib', 'solara', 'torch'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""


def test_the_model_of_ones_own_runs_as_a_study(tmp_path, monkeypatch):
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
