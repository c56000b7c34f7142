import subprocess
import sys

import numpy as np
import pytest
from helpers import FakeBackend

from mesa_gabm import ActionSelector, Bayesian, Decision, GenerativeAgent, GenerativeModel, InputError, Probes


class Voter(GenerativeAgent):
    def turn(self):
        self.vote = yield from self.decide(Decision("vote", f"{self.name} votes", ("yes", "no"), (0.5, 0.5)))
        self.reason = yield from self.write("Why?")


class Election(GenerativeModel):
    def __init__(self, names="abcdefgh", **arguments):
        super().__init__(**arguments)
        self.voters = {name: Voter(self, name) for name in names}

    def probe_contexts(self, name):
        return Probes(lambda calibration, index: Decision(name, f"probe {index}", ("yes", "no")), 4)

    def outcome(self):
        self.step()
        return {name: (voter.vote, voter.reason) for name, voter in self.voters.items()}


def test_a_step_sends_one_batch_a_wave_and_logs_every_decision():
    backend = FakeBackend()
    model = Election(llm=backend, rng=1)
    outcome = model.outcome()
    assert [len(batch) for batch in backend.batches] == [4 + 8, 8]
    log = model.datacollector.get_table_dataframe("decisions")
    assert dict(zip(log["agent"], log["choice"], strict=True)) == {name: vote for name, (vote, _) in outcome.items()}
    assert model.usage.generated_tokens == 8 * 3


def test_an_agent_is_unaffected_by_who_else_exists_and_in_what_order():
    everyone = Election(llm=FakeBackend(), rng=1).outcome()
    assert Election("hca", llm=FakeBackend(), rng=1).outcome().items() <= everyone.items()
    assert Election(llm=FakeBackend(), rng=2).outcome() != everyone


@pytest.mark.parametrize("rng", [None, np.int64(3), np.random.default_rng(1)])
def test_the_recorded_seed_repeats_the_run(rng):
    first = Election(llm=FakeBackend(), rng=rng)
    assert first.outcome() == Election(llm=FakeBackend(), rng=first.description()["parameters"]["seed"]).outcome()


def test_the_null_model_is_puppeteered_and_writes_nothing():
    assert {reason for _, reason in Election(llm="none").outcome().values()} == {""}


def test_a_selector_that_gives_no_distribution_is_caught():
    class Broken(ActionSelector):
        def probabilities(self, decision, situation):
            yield from ()
            return [0.9, 0.9]

    with pytest.raises(ValueError, match="no distribution"):
        Election(llm="none", selector=Broken()).step()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"selector": "baysian"}, "Unknown selector"),
        ({"beta": -1}, "beta cannot be -1"),
        ({"betta": 1}, "Unknown parameter 'betta'"),
        ({"selector": Bayesian(0.5), "beta": 2}, "Give beta to the selector"),
        ({"selector": "informed", "llm": "none"}, "needs a language model"),
        ({"rng": -1}, "seed"),
        ({"backend": "ollama"}, "Unknown backend"),
        ({"backend": "transformers", "engine": {"token": "secret"}}, "HF_TOKEN"),
    ],
)
def test_bad_arguments_are_refused_before_a_model_loads(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Election(**{"llm": "/no/such/model"} | arguments)


def test_importing_the_package_loads_no_engine():
    program = "import sys, mesa_gabm.cli; print({'torch', 'transformers', 'vllm', 'solara'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_a_backend_given_as_an_object_uses_the_probe_cache():
    engine = FakeBackend()
    assert Election(llm=engine, rng=1).outcome() == Election(llm=engine, rng=1).outcome()
    assert sum(request.probe for request in engine.requests) == 4


def test_a_selectors_tuples_are_recorded():
    class Tilted(ActionSelector):
        def __init__(self):
            self.tilts = (0.5, np.float32(2))

        def probabilities(self, decision, situation):
            yield from ()

    assert Election(llm="none", selector=Tilted()).description()["parameters"]["selector"]["tilts"] == [0.5, 2]
