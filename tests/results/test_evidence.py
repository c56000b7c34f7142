import html
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import FakeBackend, command
from matplotlib.figure import Figure
from scipy import stats

from mesa_gabm import (
    Decision,
    GameModel,
    GenerativeAgent,
    GenerativeModel,
    InputError,
    RunFolder,
    estimate_tokens,
    load_run,
    load_study,
    run_study,
    views,
)
from mesa_gabm.selection import Case, Probes, Rewording
from mesa_gabm.studies import read_study
from mesa_gabm.studies.inference.intervals import bounds
from mesa_gabm.studies.inference.precision import OUT_OF_REACH, TOO_SOON, seeds_needed

VERSION_1 = Path(__file__).parents[1] / "formats" / "1"


def offer(price, sign="Sale."):
    return Decision("shop", f"{sign} {price} Buy or pass?", ("buy", "pass"), (0.5, 0.5), features={"price": price})


class Shop(GenerativeModel):
    """Real shoppers went by the price with the weight `planted`, and never by the sign."""

    def __init__(self, price=0.0, sign="Sale.", planted=-1.0, **arguments):
        super().__init__(**arguments)
        self.price, self.sign, self.planted, self.bought = price, sign, planted, []
        GenerativeAgent.create_agents(self, 40)

    def tick(self):
        for agent in self.agents:
            self.bought.append((yield from agent.decide(offer(self.price, self.sign))) == "buy")

    def cases(self, name):
        rng = np.random.default_rng(0)
        prices = rng.normal(size=600)
        buys = rng.random(600) < 1 / (1 + np.exp(-self.planted * prices))
        return [Case(offer(prices[user]), "buy" if buys[user] else "pass", str(user)) for user in range(600)]

    def probe_contexts(self, name):
        return Probes(lambda _, index: offer(index - 1.0), 3)

    def rewordings(self, name):
        return [Rewording("reordered", {"Buy or pass?": "Pass or buy?"})]

    def outcomes(self):
        return {"sales": sum(self.bought)}


def shop_study(folder, seeds=3, **changes):
    conditions = {"control": {}, "twin": {}, "dear": {"price": 1.0}, "loud": {"sign": "SALE!"}}
    study = {"model": Shop, "steps": 1, "seeds": seeds, "parameters": {"llm": "none"}, "conditions": conditions}
    results = run_study(study | changes, folder)
    assert not results.failures
    return results


def by_seed(rng, seeds, share):
    """Values of variance 1 at seven draws, and the truth, which is an eighth."""
    draws = rng.normal(size=8) * share**0.5
    values = draws[np.arange(seeds) % 7] + rng.normal(size=seeds) * (1 - share) ** 0.5
    return pd.Series(values, range(1, seeds + 1)), draws[7]


@pytest.mark.parametrize("seeds", [3, 14, 70])
@pytest.mark.parametrize("share", [0.1, 1])
def test_an_interval_covers_the_effect_at_the_true_weights(seeds, share):
    rng = np.random.default_rng(seeds)
    worlds = [by_seed(rng, seeds, share) for _ in range(150)]
    intervals = np.array([bounds(values, fitted=True) for values, _ in worlds])
    truths = np.array([truth for _, truth in worlds])
    assert np.mean((intervals[:, 0] < truths) & (truths < intervals[:, 1])) > 0.87


def test_with_many_seeds_an_interval_nears_the_prediction_interval_of_the_draws():
    values, _ = by_seed(np.random.default_rng(1), 7000, 0.5)
    means = values.groupby(values.index % 7).mean()
    margin = stats.t.ppf(0.975, 6) * means.std() * (1 + 1 / 7) ** 0.5
    assert np.ptp(bounds(values, fitted=True)) / 2 == pytest.approx(margin, rel=0.15)


def test_the_seeds_needed_are_students_or_out_of_reach():
    values, _ = by_seed(np.random.default_rng(2), 70, 0.5)
    fewest = next(n for n in range(2, 999) if stats.t.ppf(0.975, n - 1) * values.std() / n**0.5 <= 0.2)
    assert seeds_needed(values, False, 0.2) == (fewest, "")
    assert seeds_needed(values, True, 0.2) == (None, OUT_OF_REACH)
    assert seeds_needed(values[:5], True, 0.2) == (None, TOO_SOON)
    assert 7 <= seeds_needed(values, True, 1.1 * np.ptp(bounds(values, fitted=True)) / 2)[0] <= 70


def test_a_study_says_what_each_effect_rests_on(tmp_path):
    shop_study(tmp_path, precision={"sales": 1})
    study = load_study(tmp_path)
    effects = study.effects.set_index("condition")
    assert (effects["rests_on"] == "fitted: Features").all()
    assert effects.loc["twin", ["effect", "low", "high"]].tolist() == [0, 0, 0]
    assert effects.loc["loud", ["effect", "low", "high"]].isna().all() and "Not estimable" in effects["note"]["loud"]
    assert effects["effect"]["dear"] < 0 and "structure alone" in effects["note"]["dear"]
    sales = study.results.pivot(index="seed", columns="condition", values="value")
    assert effects["low"]["dear"] < stats.ttest_rel(sales["dear"], sales["control"]).confidence_interval().low
    assert study.signals.query("arm == 'dear'")["status"].tolist() == ["fitted", "absent", "absent"]
    (weight,) = study.weights.query("arm == 'dear'").itertuples()
    assert weight.low < -1 < weight.high
    page = html.unescape((tmp_path / "report.html").read_text())
    assert all(part in page for part in ("not estimable", "Held-out gain", "There is no language model.", TOO_SOON))
    assert [text.get_text() for text in views.plot_effects(study.effects, "sales", Figure().subplots()).texts] == [
        "not estimable"
    ]
    with pytest.raises(InputError, match="above 0"):
        study.seeds_needed(0)


def test_an_effect_that_only_a_dropped_signal_could_carry_is_not_estimable(tmp_path):
    conditions = {"control": {}, "dear": {"price": 1.0}}
    own = {"twice": lambda model: 2 * sum(model.bought)}
    study = shop_study(tmp_path, 2, parameters={"llm": "none", "planted": 0}, conditions=conditions, outcomes=own)
    assert len(study.effects) == 2 and study.effects["effect"].isna().all()
    assert study.effects["note"].str.contains("Not estimable.*Features").all()


def test_a_run_keeps_its_evidence_and_replays_within_rounding(tmp_path):
    def save():
        folder, model = RunFolder(tmp_path), Shop(llm="none", rng=1)
        folder.attach(model)
        model.step()
        folder.save(model)

    save()
    run = load_run(tmp_path)
    features = run.info["evidence"]["shop"][0]
    assert features["status"] == "fitted" and features["gain"] == pytest.approx(run.signals["gain"][0], abs=1e-4)
    assert f"{run.signals['gain'][0]:.3f}" in (tmp_path / "report.html").read_text()
    ax = views.plot_weights(run.weights, Figure().subplots())
    assert ax.collections[1].get_offsets().tolist() == [[run.weights["weight"][0], 0]]
    run.weights.assign(weight=run.weights["weight"] * (1 + 1e-8)).to_parquet(tmp_path / "weights.parquet")
    save()
    run.weights.assign(weight=run.weights["weight"] * 1.01).to_parquet(tmp_path / "weights.parquet")
    with pytest.raises(InputError, match="other results"):
        save()


def test_a_file_sweeps_the_assumed_weight_of_its_own_signal(tmp_path, monkeypatch, capsys):
    (tmp_path / "own.py").write_text(
        "from mesa_gabm.selection import Signal\n"
        "class Cost(Signal):\n    def values(self, decision):\n        return decision.features['price']\n"
        "def chance(model):\n    return model.tables()['decisions']['probabilities'][0][0]\n"
    )
    (tmp_path / "s.toml").write_text(
        f'model = "{Path(__file__).as_posix()}:Shop"\nseeds = 2\nsteps = 1\n[outcomes]\nchance = "own.py:chance"\n'
        '[parameters.signals.cost]\nkind = "own.py:Cost"\n[grid]\nsignals.cost.weight = [-1, 2]\n'
        "[conditions.control]\n[conditions.dear]\nprice = 1.0\n"
    )
    words = ["study", tmp_path / "s.toml", "--llm", "none", "--out", tmp_path / "out", "--precision", "sales=1"]
    assert command(monkeypatch, *words) == 0
    study = load_study(tmp_path / "out")
    chances = study.summary.query("outcome == 'chance'").pivot(columns="condition", index="signals.cost.weight")["mean"]
    log_odds = np.log(chances / (1 - chances))
    assert (log_odds["dear"] - log_odds["control"]).tolist() == pytest.approx([-1, 2])
    assert (study.effects["rests_on"] == "assumed: cost").all() and study.effects["note"].str.contains("assumed").all()
    printed = capsys.readouterr().out
    assert "assumed weight" in printed and printed.count("To know sales") == 2


def test_effects_under_two_wordings_stand_side_by_side(tmp_path):
    def heeds_order(prompt, option):
        return 3 * ("SALE!" in prompt and option == ("pass" if "Pass or" in prompt else "buy"))

    parameters, grid = {"llm": FakeBackend(heeds_order), "beta": 1}, {"wording": ["standard", "reordered"]}
    conditions = {"control": {}, "loud": {"sign": "SALE!"}}
    effects = shop_study(tmp_path, 2, parameters=parameters, grid=grid, conditions=conditions).effects
    assert np.sign(effects["effect"]).tolist() == [1, -1] and (effects["rests_on"] == "assumed: Opinion").all()
    assert "Effects under each wording" in (tmp_path / "report.html").read_text()


def test_an_arm_takes_the_controls_contexts_with_its_own_signals_and_wording():
    treated = {"sign": "SALE!", "wording": "reordered", "signals.features.weight": 2}
    parameters = {"llm": "none", "signals": {"features": {}}}
    design = {"model": Shop, "steps": 1, "seeds": 1, "parameters": parameters}
    study = read_study(design | {"conditions": {"control": {}, "loud": treated}})
    model = study.build(study.runs[1])
    assert model.probes("shop").context(None, 1).prompt == "Sale. 0.0 Pass or buy?"
    assert model.selector.signals[0].weight == 2


def test_a_dotted_key_reaches_into_a_list_and_must_lead_somewhere():
    suspended = {"interventions": [{"kind": "suspend-users"}]}
    design = {"model": "reddit", "seeds": 1, "conditions": {"control": {}, "a": suspended}}
    study = read_study(design | {"grid": {"interventions.1.users": [["Alice"]]}})
    control, treated = map(study.arguments, study.runs)
    assert control == {} and treated["interventions"][0]["users"] == ["Alice"] and "Alice" not in study.runs[1].arm
    with pytest.raises(InputError, match=r"signals\.hostil, which no condition has"):
        read_study(design | {"grid": {"signals.hostil.weight": [1]}})


def test_an_embedding_model_lies_beside_the_file_and_a_dry_run_loads_none(tmp_path, monkeypatch):
    monkeypatch.setattr("mesa_gabm.selection.signals.embedder", lambda name: pytest.fail(f"{name} was loaded"))
    signals = [{"kind": "meaning", "model": "./vectors"}]
    parameters = {"cutoff": "2024-06-01T16:00", "hours": 1, "signals": signals, "llm": "no/model"}
    study = read_study({"model": "reddit", "seeds": 1, "parameters": parameters, "folder": tmp_path})
    assert study.build(study.runs[0]).selector.signals[0].model == str(tmp_path / "vectors")
    assert estimate_tokens(study).generated_tokens > 0


def test_the_old_command_replays_a_run_of_version_1(tmp_path, monkeypatch):
    folder = shutil.copytree(VERSION_1 / "reddit", tmp_path / "run")
    words = ["reddit", "--llm", "none", "--seed", 1, "--hours", 1, "--cutoff", "2024-05-30T18:00", "--out", folder]
    assert command(monkeypatch, *words) == 0
    assert "different run" in command(monkeypatch, *words, "--selector", "bayesian")


def test_a_stored_run_at_the_earlier_default_of_beta_replays(tmp_path, monkeypatch):
    folder, model = RunFolder(tmp_path), GameModel("ultimatum", llm=FakeBackend(), agents=2, rng=0, beta=1)
    folder.attach(model)
    model.run_model()
    record = folder.save(model).info
    words = ["games", "ultimatum", "--llm", "fake", "--agents", 2, "--out", tmp_path]
    assert "beta was 1.0" in command(monkeypatch, *words)
    del record["evidence"]
    (tmp_path / "run.json").write_text(json.dumps(record))
    assert command(monkeypatch, *words) == 0
