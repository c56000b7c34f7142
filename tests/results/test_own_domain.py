import html
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from helpers import command
from market import Market, Shopper

from mesa_gabm import Domain, InputError, RedditModel, RunFolder, load_run, run_study
from mesa_gabm.app.state import opened


def saved(path, model, steps=3):
    (folder := RunFolder(path)).attach(model)
    for _ in range(steps):
        model.step()
    folder.save(model)
    return load_run(path)


def page_of(path):
    return html.unescape((path / "report.html").read_text())


def test_a_domain_of_ones_own_has_its_section_also_where_its_code_is_not_at_hand(tmp_path):
    run = saved(tmp_path, Market(llm="none", rng=1))
    page, sales = page_of(tmp_path), (run.decisions.query("step == 2")["choice"] == "buy").sum()
    assert "<h1>A market</h1>" in page and "<h2>Sales</h2>" in page and f"<td>2</td><td>{sales}</td>" in page
    (tmp_path / "report.html").unlink()
    subprocess.run([sys.executable, "-m", "mesa_gabm.cli", "report", tmp_path], check=True)
    assert page_of(tmp_path) == page


@pytest.mark.parametrize(("content", "cause"), [(None, "comes from MarketDomain"), ('{"title": 1}', "is damaged")])
def test_a_section_is_not_lost_in_silence(tmp_path, monkeypatch, content, cause):
    saved(tmp_path, Market(llm="none", rng=1), steps=1)
    (tmp_path / "report.json").write_text(content) if content else (tmp_path / "report.json").unlink()
    assert cause in command(monkeypatch, "report", tmp_path) and "<h2>Sales</h2>" in page_of(tmp_path)


def test_a_study_has_the_section_and_records_every_setting(tmp_path, monkeypatch):
    @dataclass
    class Tariff:
        days: frozenset
        levels: np.ndarray

    prices = (3, Tariff(frozenset("ba"), np.array([0.5, 1])))
    run_study({"model": Market, "seeds": 1, "steps": 1, "parameters": {"llm": "none", "prices": prices}}, tmp_path)
    recorded = load_run(tmp_path / "runs/all/seed-1").info["purpose"]["arguments"]
    assert recorded == {"prices": [3, {"days": ["a", "b"], "levels": [0.5, 1]}]}
    page = page_of(tmp_path)
    assert "<h2>Sales</h2>" in page and command(monkeypatch, "report", tmp_path) == 0 and page_of(tmp_path) == page


def test_reporters_series_and_constructor_arguments_are_kept(tmp_path):
    run = saved(tmp_path, Market((4, 5), llm="none", rng=1))
    buys = (run.decisions["choice"] == "buy").groupby(run.decisions["step"]).sum().tolist()
    assert run.model_reporters.to_dict("list") == {"collection": [1, 2, 3], "buyers": buys}
    assert run.agent_reporters[["step", "choice"]].equals(run.decisions[["step", "choice"]])
    assert run.info["arguments"] == {"prices": [4, 5]} and "<td>[4, 5]</td>" in page_of(tmp_path)
    assert saved(tmp_path, Market((4, 5), llm="none", rng=1)).model_reporters.equals(run.model_reporters)
    with pytest.raises(InputError, match=r"prices was \[4, 5\]"):
        saved(tmp_path, Market((4, 6), llm="none", rng=1))


def test_any_reporter_and_any_metric_can_be_saved_and_metrics_are_shown(tmp_path, monkeypatch):
    class Odd(Market):
        domain = "retail"

        def __init__(self, shoppers=2, **arguments):
            super().__init__(**arguments)
            self.shoppers = list(Shopper.create_agents(self, shoppers))
            odd = {"mixed": lambda model: [1, "a", {}][model.steps - 1], "who": lambda model: model.shoppers[0]}
            self.datacollector = self.make_datacollector(
                model_reporters=odd, agenttype_reporters={Shopper: {"choice": "choice"}}
            )

        def metrics(self):
            # The keys and the table by which a Reddit run from an earlier release is known.
            return {"measures": {"gap": np.float32(0.25), "unknown": np.nan}, "counts": np.arange(2)}

        def tables(self):
            return super().tables() | {"items": super().tables()["decisions"]}

    run = saved(tmp_path, Odd(llm="none", rng=1))
    assert run.metrics == {"measures": {"gap": 0.25, "unknown": None}, "counts": [0, 1]}
    assert run.model_reporters["mixed"].tolist() == ["1", '"a"', "{}"] and len(run.shopper_reporters) == 33
    assert run.info["arguments"] == {"prices": [1, 2]}
    assert command(monkeypatch, "report", tmp_path) == 0 and "<td>measures.gap</td><td>0.25</td>" in page_of(tmp_path)


def test_a_domain_that_extends_reddits_keeps_its_graph_and_sees_no_real_text(tmp_path):
    class Quoting(type(RedditModel.domain)):
        def sections(self, run):
            return {"Real titles": run.items.query("not simulated")["title"].dropna().tolist()}

    class Forum(RedditModel):
        domain = Quoting()

    run = saved(tmp_path, Forum(llm="none", hours=3, rng=1), steps=36)
    assert len(run.thread_graph()) == len(run.items) and len(run.model_reporters) == 36
    titles, page = run.items.query("not simulated")["title"].dropna(), page_of(tmp_path)
    assert page.count("<p>A real post</p>") == len(titles) > 0 and not any(title in page for title in titles)


def test_a_section_with_something_that_is_no_block_is_refused(tmp_path):
    class Careless(Domain):
        def sections(self, run):
            return {"All": [run.decisions]}

    with pytest.raises(InputError, match="no DataFrame"):
        saved(tmp_path, type("Shop", (Market,), {"domain": Careless()})(llm="none"), steps=1)


def test_the_app_gets_the_section_of_a_stored_run(tmp_path):
    saved(tmp_path, Market(llm="none", rng=1), steps=1)
    assert "What the stall sold." in opened(tmp_path).report.sections["Sales"]
