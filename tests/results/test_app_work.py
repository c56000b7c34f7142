"""The work behind the app, with no browser."""

import os
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from helpers import HOSTILE, FakeBackend, command, sample_records, write_records

from mesa_gabm import InputError, load_run, load_study
from mesa_gabm.app.forms import fields
from mesa_gabm.app.forms.recipes import Recipe, recipe_of
from mesa_gabm.app.frame.desk import Desk
from mesa_gabm.app.progress import Clock
from mesa_gabm.app.state import command_of, opened
from mesa_gabm.app.worker import Order, Worker
from mesa_gabm.studies.study import check_study

SMALL = {"hours": "2", "cutoff": "2024-06-01 16:00"}
SERVED = {"llm": "some-model", "backend": "Ollama, LM Studio or hosted"}


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def at_rest(worker):
    wait_until(lambda: not worker.progress.moving and not worker.progress.doing)
    return worker


def carried_out(worker, order=Order.FINISH, recipe=None):
    worker.give(order, recipe)
    return at_rest(worker)


def desk_with(out, mode="Reddit", comparing=False, **values):
    desk = Desk(out, mode=mode, comparing=comparing)
    for name, value in values.items():
        desk.change(name, value)
    return desk


def in_a_shell(line, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["sh", "-c", line], cwd=folder, env=os.environ | {"PATH": path}, check=True)


def assert_same_tables(one, other):
    one, other = load_run(one), load_run(other)
    assert one.info["parameters"] == other.info["parameters"] and len(one.decisions)
    assert one.tables.keys() == other.tables.keys()
    for name, table in one.tables.items():
        pd.testing.assert_frame_equal(table, other.tables[name])


def with_fake(backend, **more):
    return Recipe("reddit", SMALL | {"llm": backend, "beta": "1", "max_probes": "20"}, **more)


class Held(FakeBackend):
    """Its first batch lasts until the test lets it go."""

    def __init__(self):
        super().__init__()
        self.asked, self.let_go = threading.Event(), threading.Event()

    def score(self, requests):
        self.asked.set()
        assert self.let_go.wait(300)
        return super().score(requests)


@pytest.mark.parametrize("mode", ["Reddit", "Games"])
def test_a_shell_repeats_a_run_that_was_watched_from_the_command_shown(mode, tmp_path):
    odd = tmp_path / "it's $(touch broken) `touch broken`; a folder"
    odd.mkdir()
    values = SMALL | {"data": str(write_records(odd / "data.jsonl", sample_records())), "further": "feed_length=7"}
    if mode == "Games":
        values = {"game": "matrix", "matrix.own": "[[3, 0], [5, 1]]", "matrix.other": "[[3, 5], [0, 1]]"}
        values |= {"matrix.rounds": "3", "agents": "6"}
    desk = desk_with(odd, mode, llm="none", seed="5", **values)
    for order in (Order.STEP, Order.STEP, Order.FINISH):
        desk.go(order)
        worker = at_rest(desk.shown.worker)
        assert not worker.progress.error and worker.progress.finished == (order is Order.FINISH)
    assert (worker.folder / "report.html").is_file() and len(worker.state.finding) == 3

    in_a_shell(command_of(worker.folder) + "-again", tmp_path)
    assert_same_tables(worker.folder, f"{worker.folder}-again")
    assert load_run(worker.folder).info["parameters"]["seed"] == 5 and not (tmp_path / "broken").exists()


def test_pause_shows_at_once_in_calibration_and_holds_after_one_small_batch(tmp_path):
    worker = Worker(with_fake(backend := Held()), tmp_path / "paused")
    worker.give(Order.FINISH)
    assert backend.asked.wait(300) and worker.progress.status().endswith("Calibrating on real decisions")
    worker.give(Order.PAUSE)
    assert worker.progress.status().endswith("Paused, once the work in hand is done")
    backend.let_go.set()
    at_rest(worker)
    assert len(backend.batches) == 1 and len(backend.requests) <= 8 and worker.progress.tokens > 0

    carried_out(worker)
    plain = with_fake(FakeBackend()).build()
    plain.run_model()
    assert load_run(worker.folder).items["text"].tolist() == plain.items()["text"].tolist()


def test_a_run_that_was_reset_goes_on_and_asks_nothing_twice(tmp_path):
    worker = carried_out(Worker(with_fake(backend := FakeBackend()), tmp_path / "stopped"), Order.STEP)
    reached = carried_out(worker, Order.STEP).progress.step
    worker.give(Order.STOP)
    wait_until(lambda: not worker._alive)
    assert opened(worker.folder).run is None and "mesa-gabm reddit" in command_of(worker.folder)
    assert carried_out(worker, Order.STEP).progress.step > reached
    assert carried_out(worker).progress.finished and len(backend.requests) == len(set(backend.requests))
    assert_same_tables(worker.folder, carried_out(Worker(with_fake(FakeBackend()), tmp_path / "whole")).folder)


def test_a_higher_token_cap_continues_the_same_folder(tmp_path):
    recipe = with_fake(FakeBackend(), token_cap=3000)
    worker = carried_out(Worker(recipe, tmp_path / "run"))
    assert "raise the cap" in worker.progress.error and 0 < worker.progress.tokens <= 3000
    assert (raised := replace(recipe, token_cap=10**7)) == recipe
    assert carried_out(worker, recipe=raised).progress.finished
    assert "--token-cap 10000000" in command_of(worker.folder)


def test_a_changed_rule_is_a_study_that_survives_a_stop_and_that_its_command_repeats(tmp_path):
    rule = {"rule": "endowment", "new.public-goods.endowment": "20", "public-goods.rounds": "2"}
    desk = desk_with(tmp_path, "Games", True, game="public-goods", agents="8", seeds="2", **rule)
    desk.go(Order.FINISH)
    attempt = desk.shown
    desk.reset()
    wait_until(lambda: not attempt.worker._alive)
    assert not attempt.worker.progress.finished and desk.earlier() == [attempt]
    desk.bring_back(attempt)
    desk.go(Order.FINISH)
    folder = at_rest(attempt.worker).folder

    plays = {
        arm: [load_run(folder / "runs" / arm / f"seed-{seed}") for seed in (1, 2)] for arm in ("control", "new-rule")
    }
    endowments = [run.info["parameters"]["games"]["public-goods"]["endowment"] for arm in plays.values() for run in arm]
    assert endowments == [10, 10, 20, 20]
    control, changed = (sum(run.plays["action"].mean() for run in arm) / 2 for arm in plays.values())
    effects = attempt.worker.state.study.effects
    assert effects.set_index("outcome")["effect"]["public-goods bayesian contribution"] == pytest.approx(
        changed - control
    )
    in_a_shell(command_of(folder) + "-again", tmp_path)
    pd.testing.assert_frame_equal(load_study(f"{folder}-again").effects, effects)


@pytest.mark.parametrize("intervention", fields.INTERVENTIONS)
def test_each_intervention_is_sound_as_the_form_offers_it(intervention, tmp_path):
    values = {"llm": "none", "intervention": intervention, "inject-post.title": HOSTILE + '"\\'}
    study = recipe_of("Reddit", True, values).study(tmp_path)
    check_study(study)
    control, treated = (study.build(run).timeline.interventions for run in study.runs[:2])
    assert not control and [one.kind for one in treated] == [fields.INTERVENTIONS[intervention][0]]
    assert getattr(treated[0], "title", values["inject-post.title"]) == values["inject-post.title"]


@pytest.mark.parametrize(
    ("game", "new"),
    [
        ("prisoners-dilemma", {"continuation": 0.5}),
        ("ultimatum", {"strategy_method": True}),
        ("public-goods", {"punishment_cost": 1, "punishment_impact": 3}),
        ("beauty-contest", {"p": 0.5}),
        ("bargaining", {"delta": 0.5}),
        ("matrix", {"rounds": 2}),
    ],
)
def test_a_new_rule_of_each_game_reaches_the_changed_runs_alone(game, new, tmp_path):
    values = {f"new.{game}.{name}": str(value).lower() for name, value in new.items()}
    study = recipe_of("Games", True, values | {"game": game, "rule": next(iter(new))}).study(tmp_path)
    control, changed = (study.build(run).games[game].model_dump() for run in study.runs[:2])
    assert {name: value for name, value in changed.items() if value != control[name]} == new


@pytest.mark.parametrize(
    ("mode", "comparing", "values", "cause"),
    [
        ("Reddit", False, {"llm": " "}, "Name a language model"),
        ("Reddit", False, {"data": "~nosuchuser/x"}, "does not know"),
        ("Reddit", False, {"seed": "-1"}, "The seed must be a whole number"),
        ("Reddit", False, {"token_cap": "lots"}, "token_cap cannot be"),
        ("Reddit", False, {"further": "hours=3"}, "none of the further settings"),
        ("Reddit", False, {"further": "feed_length 3"}, "NAME=VALUE"),
        ("Reddit", False, SERVED, "server's address"),
        ("Reddit", False, SERVED | {"server": "https://example.invalid"}, "tick the box"),
        ("Reddit", True, {"seeds": "1"}, "from 2 upward"),
        ("Reddit", True, {"at": "noon"}, "must be a number"),
        ("Games", True, {}, "Give the new value of reward"),
    ],
)
def test_a_faulty_form_is_refused_in_words_and_begins_nothing(mode, comparing, values, cause, tmp_path):
    desk = desk_with(tmp_path, mode, comparing, **values)
    desk.go(Order.FINISH)
    assert cause in desk.refusal and not desk.attempts


def test_consent_is_for_one_server_and_reaches_the_command(tmp_path):
    desk = desk_with(tmp_path, **SERVED, server="https://example.invalid", allow_remote=True, key_variable="MY_KEY")
    line = recipe_of("Reddit", False, desk.values).command()
    assert "--backend openai --engine key_variable=MY_KEY --engine allow_remote=True" in line
    desk.change("server", "https://other.invalid")
    with pytest.raises(InputError, match="tick the box"):
        recipe_of("Reddit", False, desk.values)


def test_beta_is_asked_only_where_it_counts():
    def asked(**values):
        values = {"llm": "some-model", "beta": "2"} | values
        return "beta" in recipe_of("Games", False, values).parameters

    assert asked() and asked(players="human-like, bayesian")
    assert not (
        asked(players="human-like, llm-like") or asked(llm="none") or asked(**SERVED, server="http://localhost")
    )


def test_time_left_leaves_out_the_set_up_and_the_pauses(monkeypatch):
    now = [100.0]
    monkeypatch.setattr("mesa_gabm.app.progress.time", type("Time", (), {"monotonic": lambda: now[0]}))
    clock = Clock()
    now[0] += 500
    assert clock.left(0.1) is None
    with clock.stopped():
        now[0] += 900
    now[0] += 20
    assert clock.left(0.3) == pytest.approx(70)


@pytest.mark.parametrize("name", ["app", "report"])
def test_a_path_under_an_unknown_user_is_refused_in_words(name, monkeypatch):
    assert "does not know" in command(monkeypatch, name, "~nosuchuser/x")
