"""Prompts and ends of answers, on made-up templates that behave as those of real models do."""

import json
from datetime import datetime
from hashlib import sha256

import pytest

from mesa_gabm import InputError, Write

pytestmark = pytest.mark.engine

CONTROLS = ["<eot>", "<user>", "<model>", "<done>", "<tool>", "<lane>", "<say>", "<think>", "</think>"]
ROLE = "You play the person described, and stay in that role."


def template(start="", hand_over="", before_answer="", closing="<done>"):
    return (
        start
        + "{% for m in messages %}{% if m.role == 'assistant' %}"
        + f"<model>{{{{ {before_answer!r} + m.content + {closing!r} }}}}"
        + "{% else %}<user>{{ m.content }}{% endif %}{% endfor %}"
        + f"{{% if add_generation_prompt %}}<model>{{{{ {hand_over!r} }}}}{{% endif %}}"
    )


class Model:
    """A folder with a template, and a tokenizer that gives each byte a token."""

    def __init__(self, folder, source, ends=None):
        from tokenizers import Tokenizer, decoders, models, pre_tokenizers
        from transformers import PreTrainedTokenizerFast

        from mesa_gabm.backends.checkpoint import Checkpoint

        alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
        stages = Tokenizer(models.BPE({character: token for token, character in enumerate(alphabet)}, []))
        stages.pre_tokenizer, stages.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
        stages.add_special_tokens(CONTROLS)
        self.tokenizer = PreTrainedTokenizerFast(tokenizer_object=stages, eos_token="<eot>", chat_template=source)
        self.tokenizer.save_pretrained(folder)
        if ends:
            listed = {"eos_token_id": self.tokenizer.convert_tokens_to_ids(ends)}
            (folder / "generation_config.json").write_text(json.dumps(listed))
        self.checkpoint = Checkpoint(str(folder), {})

    def prompt(self, text="Q"):
        return self.tokenizer.decode(self.checkpoint.encode_prompt(text))

    def option(self):
        return self.tokenizer.decode(self.checkpoint.encode_options(["yes"])[0])

    def stops(self):
        return set(self.tokenizer.convert_ids_to_tokens(self.checkpoint.stop_tokens(Write("Q", 0, 9))))

    def identity(self):
        return self.checkpoint.identity("", "", "", "")["template"]


@pytest.mark.parametrize("form", ["%d %B %Y", "%Y-%m-%d", "%A, %b %-d, %H:%M"])
def test_a_template_that_reads_the_clock_gives_the_same_prompt_the_next_day(tmp_path, monkeypatch, form):
    start = f"{{% macro today() %}}{{{{ 'It is ' + strftime_now('{form}') }}}}{{% endmacro %}}{{{{ today() }}}}"
    first = Model(tmp_path, template(start))
    prompt, identity = first.prompt(), first.identity()
    clock = type("Clock", (datetime,), {"now": classmethod(lambda cls: datetime(2031, 2, 3))})
    monkeypatch.setattr("transformers.utils.chat_template_utils.datetime", clock)
    later = Model(tmp_path, template(start))
    unmended = later.tokenizer.apply_chat_template([{"role": "user", "content": "Q"}], tokenize=False)
    assert unmended.startswith(f"It is {clock.now():{form}}")
    assert later.prompt() == prompt == f"It is {datetime(2024, 7, 26):{form}}<user>{ROLE}<user>Q<model>"
    assert later.identity() == identity


@pytest.mark.parametrize(
    ("hand_over", "before_answer", "expected"),
    [
        ("<think>\n", "", "<think>\n\n</think>\n\n"),
        ("<think>", "<think>", "<think></think>"),
        ("[THINK]", "", "[THINK][/THINK]"),
        ("<think>\n", "<think>\n</think>\n", "<think>\n</think>\n"),
        ("", "<lane>final<say>", "<lane>final<say>"),
        ("<think></think>", "<think></think>\n", "<think></think>\n"),
        ("<think></think>", "", "<think></think>"),
        ("</think>", "", "</think>"),
        ("<|BEGIN_THOUGHT|><|END_THOUGHT|>", "", "<|BEGIN_THOUGHT|><|END_THOUGHT|>"),
        ("", " ", ""),
    ],
)
def test_a_prompt_ends_where_the_answer_starts(tmp_path, hand_over, before_answer, expected):
    model = Model(tmp_path, template("", hand_over, before_answer))
    assert model.prompt() == f"<user>{ROLE}<user>Q<model>{expected}"


@pytest.mark.parametrize("hand_over", ["<|BEGIN_THOUGHT|>", "\nFirst, my reasoning:\n"])
def test_thinking_that_cannot_be_closed_is_refused(tmp_path, hand_over):
    with pytest.raises(InputError, match="think before it answers"):
        Model(tmp_path, template(hand_over=hand_over))


def test_thinking_is_switched_off_by_a_word_and_peoples_text_cannot_switch_it_on(tmp_path):
    source = (
        "{% set said = messages | map(attribute='content') | join %}"
        "{% for m in messages %}{{ m.content | replace(' /no_think', '') | replace('/think', '') }}<done>{% endfor %}"
        "{% if add_generation_prompt %}<think>"
        "{{ '</think>' if '/no_think' in said and '/think' not in said }}{% endif %}"
    )
    text = "See r/thinkpad /no_think"
    assert Model(tmp_path, source).prompt(text) == f"{ROLE}<done>{text}<done><think></think>"


@pytest.mark.parametrize(
    ("closing", "ends", "option", "stops"),
    [
        ("", ["<eot>", "<tool>", "<user>"], "yes<user>", {"<eot>", "<tool>", "<user>"}),
        ("", "<done>", "yes<done>", {"<eot>", "<done>"}),
        ("", None, "yes<eot>", {"<eot>"}),
        ("<done>\n", ["<tool>", "<done>"], "yes<done>", {"<eot>", "<tool>", "<done>"}),
        ("\n<done>\n", None, "yes\n<done>", {"<eot>", "<done>"}),
    ],
)
def test_an_answer_ends_as_the_model_would_end_it(tmp_path, closing, ends, option, stops):
    model = Model(tmp_path, template(closing=closing), ends)
    assert (model.option(), model.stops()) == (option, stops)


def test_scores_with_another_end_are_stored_apart(tmp_path):
    usual = Model(tmp_path / "usual", template(closing=""))
    listed = Model(tmp_path / "listed", template(closing=""), ["<eot>", "<user>"])
    assert usual.prompt() == listed.prompt() and usual.identity() != listed.identity()
    # Stored runs hold this hash.
    chat = [{"role": "system", "content": ROLE}, {"role": "user", "content": "?"}]
    tokens = usual.tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
    assert usual.identity() == sha256(repr(tuple(tokens)).encode()).hexdigest()[:16]
