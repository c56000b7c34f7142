"""How vLLM is started and stopped in this process, on tiny random models."""

import weakref

import pytest
from helpers import SMALL_LLM
from test_engines import TINY

from mesa_gabm import InputError, Score, Write, load_backend

pytestmark = pytest.mark.vllm

ASKED = [Score("Pick one.", ("yes", "no"))]
WIDE = {"hidden_size": 64, "head_dim": 32, "num_hidden_layers": 2}
LINEAR = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_key_head_dim": 128,
    "linear_value_head_dim": 128,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
    "num_experts": 2,
    "num_experts_per_tok": 1,
    "moe_intermediate_size": 64,
    "shared_expert_intermediate_size": 64,
}


def saved(folder, architecture="llama", **config):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

    torch.manual_seed(0)
    config = AutoConfig.for_model(architecture, **TINY | WIDE | config)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(SMALL_LLM).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def start():
    from mesa_gabm.backends.vllm.in_process import VllmBackend, _running

    def close_all():
        for backend in list(_running):
            backend.close()

    close_all()
    yield VllmBackend
    close_all()


def weights_of(backend):
    return weakref.ref(backend._llm.apply_model(lambda model: next(model.parameters()))[0])


def test_a_model_of_2048_tokens_runs_and_refuses_a_longer_prompt(start, tmp_path):
    backend = start(saved(tmp_path, max_position_embeddings=2048), 3000)
    assert len(backend.score(ASKED)[0].logprobs) == 2
    with pytest.raises(InputError, match="holds 2048"):
        backend.score([Score("word " * 2100, ("a",))])
    weights = weights_of(backend)
    backend.reserve(9000)
    assert weights() is weights_of(backend)()


def test_a_larger_context_frees_the_engine_that_it_replaces(start, tmp_path):
    folder = saved(tmp_path, max_position_embeddings=16384)
    backend = load_backend(folder, "vllm", context=1000)
    weights, before = weights_of(backend), backend.score(ASKED)[0].logprobs
    assert load_backend(folder, "vllm", context=4000) is backend
    assert weights() is not None
    assert load_backend(folder, "vllm", context=5000) is backend
    assert weights() is None
    assert backend.score(ASKED)[0].logprobs == pytest.approx(before, abs=1e-4)
    assert backend.score([Score("word " * 4500, ("a",))])[0].usage.prompt_tokens > 4500


def test_two_engines_run_together_and_a_third_frees_them_until_they_are_asked(start, tmp_path):
    first, second = (start(saved(tmp_path / name), 100) for name in "ab")
    weights, before = [weights_of(first), weights_of(second)], first.score(ASKED)[0].logprobs
    assert second.score(ASKED) and all(one() is not None for one in weights)
    start(saved(tmp_path / "c"), 100, gpu_memory_utilization=0.6)
    assert all(one() is None for one in weights)
    with pytest.warns(UserWarning, match="gpu_memory_utilization"):
        assert first.score(ASKED)[0].logprobs == pytest.approx(before, abs=1e-4)


def test_a_hybrid_model_writes_and_where_it_caches_reuses_less_than_a_block(start, tmp_path):
    # Qwen3.5's layers, in blocks of 1,088 tokens. vLLM imports Qwen3.5 itself only beside torchvision.
    folder, asked = saved(tmp_path, "qwen3_next", **LINEAR), [Score("word " * 150, ("yes",))]
    backend = start(folder, 100)
    assert backend.write([Write("other " * 1500, 1, 4, min_tokens=4)])[0].usage.generated_tokens == 4
    (uncached,) = backend.score(asked)
    backend.close()
    as_on_a_gpu = start(folder, 100, enable_prefix_caching=True, enable_chunked_prefill=True)
    (first,), (again,) = as_on_a_gpu.score(asked), as_on_a_gpu.score(asked)
    assert again.usage.computed_prompt_tokens < 32 < first.usage.computed_prompt_tokens
    assert again.logprobs == pytest.approx(uncached.logprobs, abs=0.1)


def test_a_multimodal_model_is_started_for_text_alone(tmp_path, monkeypatch):
    import vllm

    from mesa_gabm.backends.vllm.settings import EngineSettings

    settings = EngineSettings(saved(tmp_path), {})
    monkeypatch.setattr(vllm.config.ModelConfig, "is_multimodal_model", True)
    assert vllm.EngineArgs(**settings.arguments(100)).language_model_only


@pytest.mark.parametrize(
    ("engine", "message"),
    [
        ({"logprobs_mode": "raw_logits"}, "logprobs_mode"),
        ({"speculative_config": {"method": "ngram", "num_speculative_tokens": 2}}, "min_p"),
    ],
)
def test_settings_that_would_change_answers_are_refused_before_loading(start, tmp_path, engine, message):
    with pytest.raises(InputError, match=message):
        start(saved(tmp_path), 100, **engine)
