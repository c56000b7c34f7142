"""Checkpoints that can also see, run as models of text."""

import json
from pathlib import Path

import pytest
from helpers import SMALL_LLM
from test_engines import TINY

from mesa_gabm import Score, Write, load_backend

VISION = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXT = {"mistral3": {"model_type": "mistral", "sliding_window": None}, "gemma3": {"sliding_window": 24}}


def seeing_model(folder, architecture):
    import torch
    from transformers import AutoConfig, AutoModelForImageTextToText, AutoTokenizer

    torch.manual_seed(0)
    text = TINY | TEXT[architecture] | {"head_dim": 32}
    config = AutoConfig.for_model(architecture, text_config=text, vision_config=dict(VISION))
    model = AutoModelForImageTextToText.from_config(config).eval()
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(SMALL_LLM).save_pretrained(folder)
    return model


def plain_scores(model, checkpoint, request):
    import torch

    prompt, scores = checkpoint.encode_prompt(request.prompt), []
    for option in checkpoint.encode_options(request.options):
        with torch.inference_mode():
            steps = model(torch.tensor([prompt + option[:-1]])).logits[0, -len(option) :].log_softmax(-1)
        scores.append(sum(float(step[token]) for step, token in zip(steps, option, strict=True)))
    return scores


@pytest.mark.engine
@pytest.mark.parametrize("architecture", TEXT)
def test_transformers_scores_and_writes_without_the_vision_tower(tmp_path, architecture):
    whole = seeing_model(tmp_path, architecture)
    backend, request = load_backend(str(tmp_path), "transformers"), Score("Pick one.", ("yes", "no, never"))
    assert not [name for name, _ in backend._model.named_parameters() if "vision" in name]
    expected = plain_scores(whole, backend._checkpoint, request)
    assert backend.score([request])[0].logprobs == pytest.approx(expected, abs=1e-3)
    assert backend.write([Write("Say.", 1, 4, min_tokens=4)])[0].usage.generated_tokens == 4


@pytest.mark.vllm
def test_a_mistral_checkpoint_keeps_its_template_beside_mistral_common(tmp_path):
    import mistral_common

    from mesa_gabm.backends.checkpoint import Checkpoint

    seeing_model(tmp_path, "mistral3")
    (tmp_path / "tekken.json").symlink_to(Path(mistral_common.__file__).parent / "data" / "tekken_240911.json")
    settings = json.loads((tmp_path / "tokenizer_config.json").read_text())
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings | {"tokenizer_class": "TokenizersBackend"}))
    assert Checkpoint(str(tmp_path), {}).encode_prompt("Hi.") == Checkpoint(SMALL_LLM, {}).encode_prompt("Hi.")


@pytest.mark.vllm
def test_vllm_scores_without_the_vision_tower(tmp_path):
    pytest.importorskip("torchvision", reason="vLLM imports multimodal models only beside torchvision")
    whole = seeing_model(tmp_path, "mistral3")
    backend, request = load_backend(str(tmp_path), "vllm"), Score("Pick one.", ("yes", "no, never"))
    (names,) = backend._llm.apply_model(lambda model: [name for name, _ in model.named_parameters()])
    assert names and not [name for name in names if "vision" in name]
    expected = plain_scores(whole, backend._checkpoint, request)
    assert backend.score([request])[0].logprobs == pytest.approx(expected, abs=1e-3)
    backend.close()
