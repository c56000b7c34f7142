import html
import re
import shutil

import mesa
import numpy as np
import pandas as pd
import pytest
from market import Market
from matplotlib.figure import Figure
from scipy import stats

from mesa_gabm import InputError, RedditModel, RunFolder, load_run, report_batch, run_study, views
from mesa_gabm.reddit.report.calibration.finding import calibration_finding
from mesa_gabm.reddit.report.summary import how_close
from mesa_gabm.reporting.blocks import figure
from mesa_gabm.reporting.style import palette
from mesa_gabm.runs import Run
from mesa_gabm.studies.display.finding import what_was_found

NULL = {"llm": "none", "selector": "puppeteered", "hours": 12}


def read(file):
    page = file.read_text(encoding="utf-8")
    first = re.search(r"<section.*?</section>", page, re.DOTALL)[0]
    return html.unescape(page), [html.unescape(one) for one in re.findall(r"<p>(.*?)</p>", first)]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    path = tmp_path_factory.mktemp("study")
    eager = {"kind": "scale-rates", "decision": "action", "option": "post", "factor": 6, "at": 1}
    conditions = {"eager": {"interventions": [eager]}, "control": {}, "ranked": {"feed": "most-active"}}
    design = {"model": "reddit", "seeds": 3, "headline": ["posts"], "parameters": NULL, "conditions": conditions}
    return path, run_study(design, path)


def test_a_study_states_its_treatments_and_is_as_close_as_all_its_controls(study):
    path, results = study
    page, (simulated, closeness, change) = read(path / "report.html")
    assert "after 1 hour the rate of choosing “post” in the decision “action” is multiplied by 6" in simulated
    assert "feed is most-active instead of newest" in simulated
    actions = results.results.query("outcome == 'actions' and condition == 'control'")["value"]
    assert f"agents wrote {actions.mean():.0f} posts and comments on average over 3 runs" in closeness
    assert f"({actions.min():.0f} to {actions.max():.0f})" in page and "This run has interventions" not in page
    posts = results.results.query("outcome == 'posts'").pivot(index="seed", columns="condition", values="value")
    low, high = stats.ttest_rel(posts["eager"], posts["control"]).confidence_interval()
    assert f"{figure(low)} to {figure(high)}" in change and "3 seeds (too few to trust)" in change
    assert page.count("<img") == page.count("<figcaption") > 2


def test_a_treated_run_claims_no_effect(study):
    run = load_run(study[0] / "runs/eager/seed-1")
    simulated, closeness, change = RedditModel.domain.finding(run)
    assert "r/SyntheticGardening (a made-up sample" in simulated and "12 hours" in simulated
    assert f"agents wrote {len(run.actions)} posts" in closeness
    assert "multiplied by 6, but with no control" in change and change.endswith("their usual rates alone.")


def metrics_of(real=True, **values):
    span = {"low": 10, "median": 15, "high": 20}
    return {
        "window": {"hours": 24, "real": real, "training_windows": 9},
        "by_day": [{"real": real}],
        "measures": {
            name: {"simulated": value, "real": 12 if real else None, "training": span} for name, value in values.items()
        },
    }


def test_closeness_names_the_misses_and_a_forecast_and_counts_run_by_run():
    assert (
        "1 of 2 measures lie within the range of 9 earlier real days (outside it: users; for the real hours it is 2"
        in (how_close([metrics_of(actions=11, users=21)]))
    )
    forecast = how_close([metrics_of(False, actions=11)])
    assert "untested forecast" in forecast and "real users" not in forecast
    # Their mean lies within the range, and neither of them does.
    assert " 0% of the runs' measures" in how_close([metrics_of(actions=5), metrics_of(actions=25)])


def test_no_measure_sets_the_scale_of_another():
    metrics = metrics_of(actions=15, users=20, mean_depth=1e6)
    metrics["measures"]["deep_share"] = {"simulated": 0, "real": 0.1, "training": {"low": 0, "median": 0, "high": 0}}
    ax = views.plot_measures(metrics, Figure().subplots())
    simulated, real = (dots.get_offsets()[:, 0].tolist() for dots in ax.collections)
    assert simulated == [0.5, 1, 1.75, 0.5] and real == pytest.approx([0.2, 0.2, 0.2, 1.75])
    ax.figure.draw_without_rendering()
    key = ax.get_legend().get_window_extent()
    assert key.y0 >= 0 and key.y1 <= ax.xaxis.label.get_window_extent().y0


@pytest.mark.parametrize(
    ("changes", "said", "unsaid"),
    [
        ({}, "“a” lowered sales by 2 (95% interval 1 to 3); this rests on 9 seeds and weights fitted", "too few"),
        ({"high": 0.5}, "No effect is clear", "lowered"),
        ({"rests_on": "fitted: Features; assumed: Opinion"}, "mere assumptions (Opinion)", "no signal"),
        ({"low": np.nan, "high": np.nan, "pairs": 1}, "single seed", "lowered"),
        ({"effect": np.nan, "low": np.nan, "note": "Not estimable."}, "No effect can be estimated", "clear"),
    ],
)
def test_an_effect_is_claimed_only_where_it_is_clear(changes, said, unsaid):
    row = {"condition": "a", "control": "b", "outcome": "sales", "pairs": 9, "effect": -2.0, "low": -3.0, "high": -1.0}
    sentence = what_was_found(pd.DataFrame([row | {"note": "", "rests_on": "fitted: Features"} | changes]), ["sales"])
    assert said in sentence and unsaid not in sentence


def test_a_calibration_says_where_signals_helped():
    def found(low, high, status="fitted"):
        gain = {"mean": np.log(1.25) * np.sign(high), "low": low, "high": high}
        return {"cases": 10, "gain": gain, "steps": [{"signal": "Features", "status": status}]}

    tests = {"a": found(0.1, 0.3), "b": found(-0.1, 0.3), "c": found(-0.3, -0.1), "d": found(0, 0, "dropped")}
    info = {"engine": None, "parameters": {"subreddit": "x", "cutoff": "2024-05-01T00:00", "hours": 48}}
    tested, closeness, change = calibration_finding(Run(info, {"signal_test": tests}, {}))
    assert "40 real decisions" in tested and "fitted to real decisions (Features)" in change
    parts = ("did better in “a” (+25.0%)", "not do clearly better in “b”", "worse in “c” (-20.0%)", "go by in “d”")
    assert all(part in closeness for part in parts)


def test_a_model_of_ones_own_claims_no_realism_and_no_effect(tmp_path):
    (folder := RunFolder(tmp_path / "run")).attach(model := Market(llm="none", rng=1))
    model.step()
    folder.save(model)
    simulated, closeness, change = read(tmp_path / "run/report.html")[1]
    assert "Market" in simulated and "no real data" in closeness and "nothing about effects" in change
    design = {"model": Market, "seeds": 1, "steps": 1, "parameters": {"llm": "none"}, "grid": {"prices": [1, 2]}}
    run_study(design, tmp_path / "study")
    page, finding = read(tmp_path / "study/report.html")
    assert "means but no effects" in finding[2] and "prices is 2 instead of 1" in page


def test_no_two_conditions_share_a_colour():
    assert len(set(palette(["control", "puppeteered", "mine", "bayesian", "solved", "yours", "real"]).values())) == 7


def rows_of(values, seeds):
    """Two steps and two agents a run. The outcome is `values` at the last step."""
    runs = [(price, seed, value) for price, own in values.items() for seed, value in zip(seeds, own, strict=True)]
    return [
        {"RunId": run, "iteration": 0, "Step": step, "price": price, "rng": seed, "sales": value * step}
        | {"AgentID": agent, "wealth": agent}
        for run, (price, seed, value) in enumerate(runs)
        for step in (1, 0)
        for agent in (1, 2)
    ]


SALES = {1: [10, 20, 30, 40, 50], 2: [12, 23, 32, 44, 52]}


@pytest.mark.parametrize(
    ("seeds", "test", "said"),
    [
        (range(5), stats.ttest_rel(SALES[2], SALES[1]), "5 paired seeds"),
        ([None] * 5, stats.ttest_ind(SALES[2], SALES[1], equal_var=False), "5 unpaired runs"),
        ([1, 1, 2, 2, 3], stats.ttest_rel([17.5, 38, 52], [15, 35, 50]), "3 paired seeds"),
    ],
)
@pytest.mark.parametrize("form", [list, pd.DataFrame])
def test_a_batch_is_paired_only_by_its_seeds(tmp_path, seeds, test, said, form):
    file = report_batch(Market, {"price": [1, 2]}, form(rows_of(SALES, seeds)), tmp_path / "b.html", {"price": 1})
    page, finding = read(file)
    assert "{} to {}".format(*map(figure, test.confidence_interval())) in finding[2] and said in finding[2]
    assert "wealth" not in page


def test_a_batch_run_of_mesas_gets_a_report_that_names_nobody(tmp_path):
    treatments = [None, {"kind": "suspend-users", "most_active": 20}]
    grid = NULL | {"hours": 2, "interventions": treatments, "feed": ["newest", "most-active"]}
    seeds = {"rng": [1, 2]}
    arguments = (grid, seeds) if hasattr(mesa.Model(), "time") else (grid | seeds, {})
    rows = mesa.batch_run(RedditModel, arguments[0], display_progress=False, **arguments[1])
    page, finding = read(
        report_batch(RedditModel, grid, rows, tmp_path / "b.html", {"interventions": None}, ["actions"])
    )
    assert "8 runs, in 4 conditions" in finding[0] and "2 paired seeds" in finding[2]
    assert "silences the 20 most active" in page and "interventions 2, feed=newest - interventions=None" in page
    assert "user_" not in page and "://" not in page


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"rows": []}, "they lack RunId"),
        ({"control": {"cost": 1}}, "not varied"),
        ({"control": {"price": 3}}, "do not list"),
        ({"outcomes": ["wealth"]}, "The rows have sales"),
        ({"out": "results.csv"}, "ends in .html"),
        ({"parameters": {"price": [lambda: 1, lambda: 2]}}, "told apart"),
        ({"rows": rows_of(SALES, range(5)) + rows_of(SALES, range(5, 10))}, "same RunId"),
    ],
)
def test_a_batch_that_cannot_be_read_is_refused(tmp_path, changes, cause):
    given = {"parameters": {"price": [1, 2]}, "rows": rows_of(SALES, range(5)), "out": tmp_path / "b.html"}
    with pytest.raises(InputError, match=cause):
        report_batch(Market, **given | changes)


def test_a_batch_report_quotes_no_data(tmp_path):
    records = [{"author": "Alice", "body": "A secret"}]
    rows = [row | {"data": records} for row in rows_of(SALES, range(5))]
    page, finding = read(report_batch(Market, {"price": [1, 2], "data": [records]}, rows, tmp_path / "b.html"))
    assert "Alice" not in page and "secret" not in page and "means but no effects" in finding[2]


@pytest.mark.browser
def test_a_report_fits_a_phone(study):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 800}, offline=True)
        page.goto((study[0] / "report.html").as_uri())
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth && image.width)")
        assert page.evaluate("document.documentElement.scrollWidth") == 390 and min(widths) > 300


def test_an_effect_on_stylised_players_rests_on_their_formulas_whoever_else_plays(tmp_path):
    def effect(players):
        (tmp_path / "study.toml").write_text(f"""
            model = "games"
            seeds = 3
            parameters = {{game = "public-goods", llm = "none", players = "{players}", agents = 8, rounds = 3}}
            conditions = {{control = {{marginal_return = 0.4}}, richer = {{marginal_return = 0.9}}}}
        """)
        effects = run_study(tmp_path / "study.toml", tmp_path / players).effects
        return effects.set_index("outcome").loc["public-goods human-like contribution", ["low", "high", "rests_on"]]

    alone, beside = effect("human-like"), effect("human-like,bayesian")
    assert alone.tolist() == beside.tolist() and alone.rests_on == "assumed: the stylised players' formulas"
