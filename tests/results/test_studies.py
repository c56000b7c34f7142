import json
import subprocess
import sys
from pathlib import Path

import mesa
import numpy as np
import pandas as pd
import pytest
from helpers import FakeBackend, command
from scipy import stats
from test_core import Election

from mesa_gabm import GameModel, InputError, RedditModel, estimate_tokens, load_run, load_study, run_study
from mesa_gabm.core.spending import Spending
from mesa_gabm.reporting.report import Report
from mesa_gabm.runs.report import run_report
from mesa_gabm.studies import read_study
from mesa_gabm.studies.effects import NO_DIFFERENCE, paired_effects, summarise
from mesa_gabm.studies.execution import execute
from mesa_gabm.studies.merged import run_merged
from mesa_gabm.studies.study import check_study

MODELS = Path(__file__).parents[2] / "models"
SMALL = {"cutoff": "2024-06-01T16:00", "hours": 2, "max_probes": 3, "feed_length": 4, "beta": 1}
MORE_POSTS = {"kind": "scale-rates", "at": 1, "decision": "action", "option": "post", "factor": 5}
ARMS = {"control": {}, "twin": {}, "more": {"interventions": [MORE_POSTS]}}


def design(llm, **changes):
    return {"model": "reddit", "seeds": 2, "parameters": SMALL | {"llm": llm}, "conditions": ARMS} | changes


def faked(log, **parameters):
    model = f"{Path(__file__).parents[1] / 'faked.py'}:Faked"
    return design(None, model=model, steps=24, parameters=SMALL | {"log": str(log), **parameters})


def logged(*logs):
    return [key for log in logs for line in log.read_text().splitlines() for key in line.split()[1:]]


def contents(folder):
    files = [*folder.glob("*.csv"), *folder.glob("runs/*/*/*.parquet"), *folder.glob("runs/*/*/metrics.json")]
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


@pytest.fixture(scope="module", autouse=True)
def without_reports():
    """Drawing them would take most of these tests' time, and test_views.py has them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mesa_gabm.runs.run_folder.run_report", lambda *_: (Report("", {}), {}))
        patch.setattr("mesa_gabm.studies.study.study_report", lambda *_: Report("", {}))
        yield


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    assert not run_study(faked(folder / "log"), folder / "out").failures
    return folder


def test_identical_arms_differ_by_exactly_zero_even_on_an_engine_that_never_repeats_itself(tmp_path):
    jitter = np.random.default_rng(0)
    results = run_study(design(FakeBackend(lambda prompt, option: jitter.normal())), tmp_path, at_once=2)
    twin = results.effects.query("condition == 'twin'").dropna(subset="effect")
    assert len(twin) > 15 and (twin["effect"] == 0).all() and twin["note"].str.endswith(NO_DIFFERENCE).all()
    control, twin, more = (load_run(tmp_path / "runs" / arm / "seed-2").decisions for arm in ARMS)
    pd.testing.assert_frame_equal(control, twin)
    pd.testing.assert_frame_equal(control.query("step <= 12"), more.query("step <= 12"))
    effects = results.effects.query("condition == 'more'").set_index("outcome")
    assert effects.loc["posts", "effect"] > 0 and "schedule" in effects.loc["visits", "note"]


def test_serial_and_merged_studies_are_equal_and_merging_makes_fewer_batches(undisturbed, tmp_path):
    run_study(faked(tmp_path / "log"), tmp_path / "out", at_once=1)
    assert contents(tmp_path / "out") == contents(undisturbed / "out")
    serial, merged = (len((folder / "log").read_text().splitlines()) for folder in (tmp_path, undisturbed))
    assert merged < 0.7 * serial


def test_a_run_of_a_study_is_the_run_that_the_model_gives_alone(tmp_path):
    run_study(design(FakeBackend(), seeds=[7]), tmp_path)
    alone = RedditModel(llm=FakeBackend(), rng=7, interventions=MORE_POSTS, **SMALL)
    alone.run_model()
    pd.testing.assert_frame_equal(load_run(tmp_path / "runs/more/seed-7").items, alone.items())


def test_merged_models_keep_mesas_clock_and_a_step_of_their_own():
    class Counted(Election):
        def step(self):
            super().step()
            self.counted = len(self.datacollector.tables["decisions"]["step"])

    plain, counted, stepped = Election(llm=FakeBackend(), rng=1), Counted(llm=FakeBackend()), Election(llm="none")
    assert [error for _, error in run_merged([plain, counted], steps=3)] == [None, None]
    for _ in range(3):
        stepped.step()
    assert (plain.steps, getattr(plain, "time", None)) == (3, getattr(stepped, "time", None))
    assert plain.tables()["decisions"]["step"].unique().tolist() == [1, 2, 3] and counted.counted == 24


def test_a_study_killed_at_several_points_computes_nothing_twice(undisturbed, tmp_path):
    study = faked(tmp_path / "log", kill_at=[1, 9, 20])
    program = f"import mesa_gabm; mesa_gabm.run_study({study!r}, {str(tmp_path / 'out')!r})"
    codes = [subprocess.run([sys.executable, "-c", program], check=False).returncode for _ in range(3)]
    assert codes == [-9] * 3
    with pytest.raises(InputError, match="not finished"):
        load_study(tmp_path / "out")
    run_study(study, tmp_path / "out")
    assert contents(tmp_path / "out") == contents(undisturbed / "out")
    assert sorted(logged(tmp_path / "log")) == sorted(logged(undisturbed / "log"))


def test_a_ray_cluster_gives_the_same_study_though_a_worker_dies(undisturbed, tmp_path):
    pytest.importorskip("ray")
    results = run_study(faked(tmp_path / "log", kill_at=[5], by_seed=True), tmp_path / "out", ray="local")
    assert not results.failures and contents(tmp_path / "out") == contents(undisturbed / "out")
    for log in tmp_path.glob("log-*"):
        assert len({line.split()[0] for line in log.read_text().splitlines()}) == 2
        assert len(logged(log)) == len(set(logged(log))) > 0


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_study_continues_after_ctrl_c_or_a_full_disk(undisturbed, tmp_path, monkeypatch, stop):
    def half_written(table, file, **_):
        Path(file).write_bytes(b"PAR1")
        raise stop

    with monkeypatch.context() as patch, pytest.raises(type(stop)):
        patch.setattr(pd.DataFrame, "to_parquet", half_written)
        run_study(faked(tmp_path / "log"), tmp_path / "out")
    assert not [*tmp_path.rglob("*.parquet"), *tmp_path.rglob("*.partial")]
    run_study(faked(tmp_path / "log"), tmp_path / "out")
    assert contents(tmp_path / "out") == contents(undisturbed / "out")
    assert sorted(logged(tmp_path / "log")) == sorted(logged(undisturbed / "log"))


def test_one_failed_run_loses_no_other(tmp_path):
    def picky(prompt, option):
        if "poison" in prompt:
            raise InputError("The prompt is too long.")
        return 0

    poisoned = {"interventions": [{"kind": "inject-post", "title": "poison"}]}
    broken = {"interventions": [{"kind": "call", "function": lambda model: 1 / (model.seed - 1)}]}
    results = run_study(design(FakeBackend(picky), conditions={"control": {}, "a": poisoned, "b": broken}), tmp_path)
    assert list(results.failures) == ["runs/a/seed-1", "runs/b/seed-1", "runs/a/seed-2"]
    assert "ZeroDivisionError" in results.failures["runs/b/seed-1"] and "too long" in results.failures["runs/a/seed-1"]
    assert results.summary.query("outcome == 'actions'")[["condition", "runs"]].to_numpy().tolist() == [
        ["control", 2],
        ["b", 1],
    ]
    assert results.effects.query("outcome == 'actions'")["pairs"].tolist() == [1]


def test_a_finished_study_replays_with_no_model_and_can_grow_but_not_change(tmp_path, monkeypatch):
    engines = [FakeBackend(name="some/model")]
    monkeypatch.setattr("mesa_gabm.core.language.load_backend", lambda *_: engines[0])
    run_study(design("some/model", seeds=1), tmp_path)
    first, engine = contents(tmp_path), engines.pop()
    assert run_study(design("some/model", seeds=1), tmp_path).info["usage"]["prompt_tokens"] == 0
    for change, cause in [
        ({"seeds": [2]}, "different study"),
        ({"seeds": 1, "conditions": ARMS | {"twin": {"beta": 2}}}, "beta was 1"),
    ]:
        with pytest.raises(InputError, match=cause):
            run_study(design("some/model", **change), tmp_path)
    assert contents(tmp_path) == first
    engines.append(FakeBackend(name="some/model"))
    engines[0].identity["version"] = 2
    assert "another engine" in run_study(design("some/model"), tmp_path).failures["runs/control/seed-2"]
    engines[0] = engine
    assert not run_study(design("some/model"), tmp_path).failures
    assert load_study(tmp_path).summary.query("outcome == 'actions'")["runs"].tolist() == [2, 2, 2]


def test_changed_code_does_not_replace_a_finished_study(tmp_path):
    def study(share, seeds=1):
        rule = {"kind": "moderator", "matches": lambda item: item.time % 1 < share}
        parameters = SMALL | {"llm": "none", "beta": 0}
        return design(None, seeds=seeds, parameters=parameters, conditions={"a": {"interventions": [rule]}})

    run_study(study(0), tmp_path)
    first = contents(tmp_path)
    for _ in range(2):
        with pytest.raises(InputError, match="other results"):
            run_study(study(1, seeds=2), tmp_path)
    assert contents(tmp_path) == first and load_study(tmp_path).info["finished"]


def test_intervals_are_students_and_effects_are_paired_within_a_cell():
    values = np.random.default_rng(1).normal(size=(2, 2, 5))
    rows = [
        (arm, beta, seed, "y", values[a, beta, seed])
        for a, arm in enumerate("ct")
        for beta in (0, 1)
        for seed in range(5)
    ]
    results = pd.DataFrame(rows, columns=["condition", "beta", "seed", "outcome", "value"]).sample(
        frac=1, random_state=0
    )
    (effect,) = paired_effects(results, ["beta"], ["c"], {}).query("beta == 1").itertuples()
    assert (effect.low, effect.high) == pytest.approx(stats.ttest_rel(values[1, 1], values[0, 1]).confidence_interval())
    (mean,) = summarise(results, ["beta"]).query("beta == 0 and condition == 't'").itertuples()
    assert (mean.low, mean.high) == pytest.approx(stats.ttest_1samp(values[1, 0], 0).confidence_interval())


def test_the_command_runs_a_file_with_a_grid_and_its_own_code(tmp_path, monkeypatch, capsys):
    (tmp_path / "own.py").write_text("def rows(model):\n    return len(model.plays())\n")
    (tmp_path / "s.toml").write_bytes(
        b'\xef\xbb\xbfmodel = "games"\r\nseeds = 2\r\n[parameters]\r\ngame = "public-goods"\r\nagents = 4\r\n'
        b'[grid]\r\nrounds = [2, 3]\r\n[outcomes]\r\n"=rows" = "own.py:rows"\r\n[conditions.control]\r\n'
        b"[conditions.rich]\r\nmarginal_return = 0.9\r\n"
    )
    assert command(monkeypatch, "study", tmp_path / "s.toml", "--llm", "none", "--out", tmp_path / "out") == 0
    assert "Paired effects" in capsys.readouterr().out
    results = pd.read_csv(tmp_path / "out" / "results.csv")
    assert list(results) == ["condition", "rounds", "seed", "outcome", "value"]
    rows = results[results["outcome"] == "'=rows"]
    assert len(rows) == 8 and (rows["value"] == 8 * rows["rounds"]).all()
    assert load_run(tmp_path / "out/runs/rich,rounds=3/seed-2").info["parameters"]["seed"] == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('model = "reddit"', "seeds must be given"),
        ('model = "reddit"\nseeds = 0', "seeds cannot be"),
        ('model = "reddit"\nseeds = [1, 1]', "twice"),
        ('model = "town"\nseeds = 1', "FILE.py:CLASS"),
        ('model = "town.py:Town"\nseeds = 1', "needs steps"),
        ('model = "town.py:Town"\nseeds = 1\nsteps = 1', "town.py does not exist"),
        ('model = "reddit"\nseeds = 1\ncontrol = "x"', "none of the conditions"),
        ('model = "reddit"\nseeds = 1\n[grids]', "Unknown parameter 'grids'"),
        ('model = "reddit"\nseeds = 1\n[grid]\nbeta = [1, -1]', "all, beta=-1: beta cannot be -1"),
        ('model = "reddit"\nseeds = 1\n[conditions."../x"]', "names a folder"),
        ('model = "reddit"\nseeds = 1\n[conditions.a]\n[conditions.b]\nbetta = 1', "condition b: Unknown parameter"),
        ('model = "reddit"\nseeds = 1\n[parameters]\nrng = 1', "Give the seeds"),
        ("model = reddit", "line 1"),
    ],
)
def test_a_bad_study_gives_one_message_and_no_folder(tmp_path, monkeypatch, text, cause):
    (tmp_path / "s.toml").write_text(text)
    assert cause in command(monkeypatch, "study", tmp_path / "s.toml", "--llm", "no/model", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_dry_run_needs_no_model_and_comes_near_the_real_count(tmp_path):
    engine = FakeBackend(lambda prompt, option: 0)
    run_study(design(engine), tmp_path)
    real = sum(len(request.prompt) for request in engine.requests) / 4
    estimate = estimate_tokens(design("no/such-model"))
    assert 0.7 * real < estimate.prompt_tokens < 1.5 * real
    assert 0 < estimate.computed_prompt_tokens < estimate.prompt_tokens and estimate.generated_tokens > 0


def test_a_dry_run_of_long_runs_plays_a_part_and_comes_near_the_real_count(monkeypatch):
    parameters = {"cutoff": "2024-06-01T16:00", "hours": 96, "signals": "opinion", "interventions": [MORE_POSTS]}
    engine, steps, tick = FakeBackend(lambda prompt, option: 0), [], RedditModel.tick
    for seed in (1, 2):
        RedditModel(llm=engine, rng=seed, **parameters).run_model()
    monkeypatch.setattr(RedditModel, "tick", lambda model: steps.append(model.step_number) or tick(model))
    estimate = estimate_tokens({"model": "reddit", "seeds": 2, "parameters": parameters})
    # A day past the intervention, which comes after an hour.
    assert max(steps) == 12 + 1 + 288
    written = sum(getattr(request, "max_tokens", 0) for request in engine.requests)
    assert estimate.generated_tokens == pytest.approx(written, rel=0.35)


def test_a_dry_run_counts_a_survey_once_a_run_however_long_that_is():
    def estimate(*interventions):
        parameters = {"cutoff": "2024-06-01T16:00", "hours": 240, "signals": "features", "interventions": interventions}
        return estimate_tokens({"model": "reddit", "seeds": 1, "parameters": parameters})

    survey = {"kind": "survey", "question": "Do you like it here?", "options": ["yes", "no"]}
    plain, surveyed = estimate(), estimate(survey)
    model = RedditModel(llm=(engine := FakeBackend()), cutoff="2024-06-01T16:00", signals="features", rng=1)
    model.survey(survey["question"], survey["options"])
    real = sum(len(request.prompt) for request in engine.requests) / 4
    assert 0.7 * real < surveyed.prompt_tokens - plain.prompt_tokens < 2.5 * real


def test_a_study_draws_one_report_when_its_results_change_and_a_runs_on_demand(tmp_path, monkeypatch):
    drawn, study = [], design("none", parameters={"llm": "none", "selector": "puppeteered", "hours": 2})
    monkeypatch.setattr("mesa_gabm.studies.study.study_report", lambda *_: drawn.append(1) or Report("", {}))
    for changes, count in [({}, 1), ({}, 1), ({"seeds": 3}, 2), ({"seeds": 3, "title": "Another"}, 3)]:
        run_study(study | changes, tmp_path)
        assert len(drawn) == count and list(tmp_path.rglob("report.html")) == [tmp_path / "report.html"]
    monkeypatch.setattr("mesa_gabm.runs.run_folder.run_report", run_report)
    assert command(monkeypatch, "report", run := tmp_path / "runs" / "more" / "seed-2") == 0
    assert "scale-rates" in (run / "report.html").read_text() and (run / "figure-run.png").exists()


def test_a_dry_run_counts_the_texts_of_each_selector_and_their_probes_once():
    def estimate(*betas):
        conditions = {f"beta-{beta}": {"selector": "bayesian", "beta": beta} for beta in betas}
        parameters = {"cutoff": "2024-06-01T16:00", "hours": 1, "max_probes": 2, "feed_length": 3}
        return estimate_tokens({"model": "reddit", "seeds": 1, "parameters": parameters, "conditions": conditions})

    one, two = estimate(1), estimate(1, 2)
    assert two.generated_tokens == 2 * one.generated_tokens > 0
    assert one.prompt_tokens < two.prompt_tokens < 1.9 * one.prompt_tokens


@pytest.mark.parametrize("file", sorted(MODELS.glob("*/*.toml")), ids=lambda file: f"{file.parent.name}/{file.name}")
def test_the_ready_studies_are_valid(file):
    study = read_study(file)
    check_study(study)
    assert len(study.seeds) >= 3 and (file.parent / "README.md").exists()


def sweep(kind, parameters, processes):
    seeds = {"rng": [1, 2]}
    new = hasattr(mesa.Model(), "time")
    rows = mesa.batch_run(
        kind, parameters | ({} if new else seeds), processes, display_progress=False, **seeds if new else {}
    )
    return pd.DataFrame(rows).drop(columns=["RunId", "iteration"])


@pytest.mark.parametrize(
    ("kind", "parameters", "reporter"),
    [
        (RedditModel, {"llm": "none", "hours": 3}, "actions"),
        (GameModel, {"llm": "none", "game": "public-goods", "agents": 8}, "public-goods llm-like, so far"),
    ],
)
def test_batch_run_is_seeded_in_one_process_and_in_two(kind, parameters, reporter):
    one, two = (sweep(kind, parameters, processes).groupby("rng")[reporter].first() for processes in (1, 2))
    alone = kind(rng=2, **parameters)
    alone.run_model()
    assert one.tolist() == two.tolist() and one[1] != one[2]
    assert one[2] == alone.datacollector.model_vars[reporter][-1]


def test_batch_run_loads_once_and_calibrates_once(monkeypatch):
    loads, engine = [], FakeBackend()
    monkeypatch.setattr("mesa_gabm.backends.loading._loaded", {})
    monkeypatch.setattr("mesa_gabm.backends.loading._ENGINES", {"transformers": lambda *_: loads.append(1) or engine})
    sweep(RedditModel, SMALL | {"backend": "transformers", "beta": [0.25, 1.0]}, 1)
    probes = [request for request in engine.requests if request.probe]
    assert len(loads) == 1 and len(probes) == len(set(probes)) > 0


def test_a_later_study_format_is_refused(tmp_path):
    (tmp_path / "study.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="later release"):
        load_study(tmp_path)


def test_seeds_that_ran_on_different_machines_replay_on_one(tmp_path):
    jitter = np.random.default_rng(0)
    study = read_study(design(FakeBackend(lambda prompt, option: jitter.normal()), conditions={"control": {}}))
    (tmp_path / "study.json").write_text('{"format_version": 1, "finished": false}')
    for run in study.runs:
        assert [result.error for result in execute(study, [run], tmp_path, 1, Spending())] == [None]
    grown = run_study(dict(study) | {"conditions": {"control": {}, "twin": {}}}, tmp_path)
    assert not grown.failures and (grown.effects["effect"].dropna() == 0).all()


def test_a_grids_labels_hold_no_username_and_no_address():
    grid = {"feed": [lambda *_: []], "interventions": [[{"kind": "suspend-users", "users": ["Alice"]}]]}
    (run,) = read_study({"model": "reddit", "seeds": 1, "grid": grid}).runs
    assert "Alice" not in run.arm and "0x" not in run.arm and "<lambda>" in run.arm


@pytest.mark.parametrize("line", ["interventions = 5", 'engine = "x"', "server = 5", "data = 5", "llm = 5"])
def test_a_parameter_of_the_wrong_type_gets_a_message(tmp_path, monkeypatch, line):
    (tmp_path / "s.toml").write_text(f'model = "reddit"\nseeds = 1\n[parameters]\n{line}')
    assert "In the condition all" in command(monkeypatch, "study", tmp_path / "s.toml", "--dry-run")
