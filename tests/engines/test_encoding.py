"""Tokenising in pieces, against tokenising whole texts, for each family of tokenizer."""

import random

import pytest
from helpers import SMALL_LLM

pytestmark = pytest.mark.engine

PARTS = ["of", "the", "it's", "Post", "07", "é", "e\u0301", "好", "🙂", '"', "...", ":", "\n", "\t", "  "]
PARTS += [" of the", " the", " Post", " ", "\n\n"] * 3
# Llama 3 and Qwen join line breaks to the punctuation before them.
JOINING = r"(?i:'s)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"


def texts(seed, count):
    draw = random.Random(seed)
    return ["".join(draw.choices(PARTS, k=draw.randrange(40))) for _ in range(count)]


def tokenizer_of(family):
    from tokenizers import Regex, Tokenizer, models, normalizers, trainers
    from tokenizers import pre_tokenizers as pre
    from transformers import AutoTokenizer, PreTrainedTokenizerFast

    if family == "smollm":
        return AutoTokenizer.from_pretrained(SMALL_LLM)
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer, tokenizer.pre_tokenizer = {
        "joining": (
            normalizers.NFC(),
            pre.Sequence([pre.Split(Regex(JOINING), "isolated"), pre.ByteLevel(False, use_regex=False)]),
        ),
        "metaspace": (None, pre.Metaspace(prepend_scheme="first")),
        "prepending": (normalizers.Prepend("▁"), pre.Metaspace(prepend_scheme="never")),
        "across words": (normalizers.Replace(" ", "▁"), pre.Split(" ", "merged_with_next")),
        "no splitting": (None, None),
    }[family]
    tokenizer.train_from_iterator(texts(0, 300), trainers.BpeTrainer(vocab_size=600, show_progress=False))
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer)


@pytest.mark.parametrize("family", ["smollm", "joining", "metaspace", "prepending", "across words", "no splitting"])
def test_pieces_give_the_tokens_of_the_whole_text(family, monkeypatch):
    from mesa_gabm.backends.encoding import Encoder

    monkeypatch.setattr("mesa_gabm.backends.encoding._KEPT_CHARACTERS", 30_000)
    tokenizer = tokenizer_of(family)
    encoder = Encoder(tokenizer)
    assert encoder._words_are_apart == (family in ("smollm", "joining", "metaspace"))
    for batch in (texts(1, 500), texts(1, 1000), texts(2, 500)):
        assert list(map(list, encoder.encode(batch))) == tokenizer(batch, add_special_tokens=False)["input_ids"]


def test_a_shared_paragraph_is_tokenised_once(monkeypatch):
    from mesa_gabm.backends.encoding import Encoder

    encoder, seen = Encoder(tokenizer_of("smollm")), []
    tokenise = encoder._tokenise
    monkeypatch.setattr(encoder, "_tokenise", lambda texts: seen.extend(texts) or tokenise(texts))
    for user in range(3):
        encoder.encode([f"A feed that everybody sees: 1\n\nYou are user {user}."])
    assert "".join(seen).count("everybody") == 1
