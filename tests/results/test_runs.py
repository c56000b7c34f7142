import json
from collections import Counter

import networkx as nx
import pandas as pd
import pytest
from helpers import FakeBackend, command

from mesa_gabm import InputError, RedditModel, RunFolder, load_run


def start(path, backend=None, **arguments):
    folder = RunFolder(path)
    model = RedditModel(llm=backend or FakeBackend(), **{"rng": 1, "hours": 6} | arguments)
    folder.attach(model)
    return folder, model


def finish(folder, model):
    model.run_model()
    return folder.save(model)


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


def test_a_run_folder_gives_back_the_run(tmp_path):
    folder, model = start(tmp_path)
    finish(folder, model)
    run = load_run(tmp_path)
    pd.testing.assert_frame_equal(run.items, model.items())
    columns = ["id", "parent_id", "thread_id", "author", "time", "title", "text", "depth", "simulated", "score"]
    assert list(run.items) == columns
    assert list(run.decisions)[:7] == ["step", "agent", "decision", "options", "target", "probabilities", "choice"]
    assert nx.utils.graphs_equal(run.thread_graph(), model.thread_graph())
    assert run.metrics == model.metrics()
    assert run.info["usage"]["generated_tokens"] == model.usage.generated_tokens > 0
    assert run.info["parameters"]["cutoff"] == "2024-06-02T18:00:00+00:00"


def test_a_stopped_run_continues_without_asking_anything_twice(tmp_path):
    backends = FakeBackend(), FakeBackend(), FakeBackend()
    _, stopped = start(tmp_path / "a", backends[0])
    for _ in range(30):
        stopped.step()
    with pytest.raises(InputError, match="not finished"):
        load_run(tmp_path / "a")
    resumed = finish(*start(tmp_path / "a", backends[1]))
    pd.testing.assert_frame_equal(resumed.items, finish(*start(tmp_path / "b", backends[2])).items)
    assert Counter(backends[0].requests + backends[1].requests) == Counter(backends[2].requests)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"rng": 2}, "seed was 1"), ({"beta": 2}, "beta was fit"), ({"backend": FakeBackend(name="x")}, "model was")],
)
def test_a_folder_with_a_different_run_is_refused_and_untouched(tmp_path, change, cause):
    finish(*start(tmp_path))
    before = contents(tmp_path)
    with pytest.raises(InputError, match=cause):
        start(tmp_path, **change)
    assert contents(tmp_path) == before


def test_a_finished_run_is_replaced_only_by_itself(tmp_path):
    def feed_of(count):
        return lambda forum, user, time, length: forum.newest_posts(time, count)

    first = finish(*start(tmp_path, feed=feed_of(1)))
    assert finish(*start(tmp_path, feed=feed_of(1))).info["usage"]["generated_tokens"] == 0
    with pytest.raises(InputError, match="other results"):
        finish(*start(tmp_path, feed=feed_of(9)))
    pd.testing.assert_frame_equal(load_run(tmp_path).items, first.items)


def test_a_folder_with_other_files_is_refused(tmp_path):
    (tmp_path / "metrics.json").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        RunFolder(tmp_path)


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="later release"):
        load_run(tmp_path)


def test_the_command_prints_the_cutoff_the_threads_and_the_table(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("mesa_gabm.core.language.load_backend", lambda *_: FakeBackend())
    assert command(monkeypatch, "reddit", "--hours", 6, "--set", "feed_length=5", "--out", tmp_path) == 0
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("Cutoff: 2024-06-02 18:00 UTC", "synthetic", "agent: Text", "post share"))
    assert load_run(tmp_path).info["parameters"]["feed_length"] == 5


def test_a_run_in_which_nobody_acts_is_saved(tmp_path, monkeypatch):
    quiet = ["--cutoff", "2024-06-01T03:00", "--hours", 0.05]
    assert command(monkeypatch, "reddit", "--llm", "none", *quiet, "--out", tmp_path) == 0
    assert load_run(tmp_path).items.empty and not load_run(tmp_path).thread_graph()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nowhere.zst"], "nowhere.zst does not exist"),
        (["--set", "hours"], "KEY=VALUE"),
        (["--set", "rng=1"], "Unknown parameter"),
        (["--beta", "-1"], "beta cannot"),
        (["--hours", "2", "--set", "hours=3"], "given both"),
    ],
)
def test_bad_input_gives_one_message_and_no_folder(tmp_path, monkeypatch, words, cause):
    assert cause in command(monkeypatch, "reddit", *words, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()
