"""A model's chat template, made to give the same prompt every day and to stop where the answer starts."""

import re
from datetime import datetime
from typing import Any

from jinja2 import TemplateError

from mesa_gabm.errors import InputError

# Without a system message, many templates tell the model that it is a branded assistant.
SYSTEM = {"role": "system", "content": "You play the person described, and stay in that role."}

# Some templates would print today's date, and the same prompt would change overnight.
_DAY = datetime(2024, 7, 26)
_DATE_CODES = {f"%{code}": _DAY.strftime(f"%{code}") for code in "aAbBcdDeFHIjmMpRSTuwxXyYzZ"}
_DATE_CODES |= {f"%-{code[1]}": text.lstrip("0") or "0" for code, text in _DATE_CODES.items()}
# transformers hands a template no functions of ours, so its clock is replaced in the template's own language.
_STOPPED_CLOCK = (
    "{% macro strftime_now(format) %}{% set date = namespace(text=format) %}"
    f"{{% for code, text in {_DATE_CODES}.items() %}}"
    "{% set date.text = date.text.replace(code, text) %}{% endfor %}{{ date.text }}{% endmacro %}\n"
)
_SETTINGS = {"tokenize": False, "enable_thinking": False, "date_string": _DAY.strftime("%d %b %Y")}

# Private-use characters that stand for the messages of a trial chat.
_QUESTION, _ANSWER, _NEXT_QUESTION = "\U000f0001", "\U000f0002", "\U000f0003"
# Some templates look for a switch in any message, and would find one in "r/thinkpad".
_SWITCH = re.compile(r"/(?=(no_?)?think)")
_HIDDEN_SLASH = "\U000f0004"


class ChatTemplate:
    """Puts a prompt into a chat, up to the first word of the answer.

    Attributes:
        closing: What the template writes after the last answer of a chat.
    """

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        source = tokenizer.get_chat_template()
        self._source = _STOPPED_CLOCK + source if "strftime_now" in source else source
        self._opening = [SYSTEM]
        try:
            self._apply(_QUESTION)
        except TemplateError:
            self._opening = []  # Gemma 2's template, for one, refuses a system message.
        if self._opening and "/no_think" in source and _open_thought(self._after_question()):
            self._opening = [SYSTEM | {"content": f"{SYSTEM['content']} /no_think"}]
        before_answer, _, self.closing = self._after_question(_ANSWER).partition(_ANSWER)
        self._way_to_answer = self._find_way_to_answer(before_answer)

    def render(self, prompt: str) -> str:
        chat = self._apply(_SWITCH.sub(_HIDDEN_SLASH, prompt))
        return chat.replace(_HIDDEN_SLASH, "/") + self._way_to_answer

    def between_turns(self) -> str:
        """What the template writes between an answer and the next question."""
        return self._after_question(_ANSWER, _NEXT_QUESTION).partition(_ANSWER)[2].partition(_NEXT_QUESTION)[0]

    def _find_way_to_answer(self, before_answer: str) -> str:
        """What the model would have to write before its answer: a channel's name, or the end of its thoughts."""
        handed_over = self._after_question()
        # A space belongs to the answer's first token.
        way = before_answer.removeprefix(handed_over).rstrip(" ") if before_answer.startswith(handed_over) else ""
        tag = _open_thought(handed_over + way)
        if tag is None:
            return way
        if not re.fullmatch(r"<[\w:]+>|\[\w+\]", tag):
            raise InputError(
                f"The chat template of {self._tokenizer.name_or_path!r} makes the model think before it answers "
                f"({tag!r}), so its options cannot be scored. Choose a model that can answer at once."
            )
        end = f"{tag[0]}/{tag[1:]}"
        return way + (f"\n{end}\n\n" if (handed_over + way).endswith("\n") else end)

    def _after_question(self, *later: str) -> str:
        return self._apply(_QUESTION, *later).rpartition(_QUESTION)[2]

    def _apply(self, *messages: str) -> str:
        turns = [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(messages)]
        return self._tokenizer.apply_chat_template(
            self._opening + turns, chat_template=self._source, add_generation_prompt=len(turns) % 2 == 1, **_SETTINGS
        )


def _open_thought(text: str) -> str | None:
    """The last tag or line of a text, if it starts the model's thinking."""
    last = re.split(r"\n|(?=[<\[◁])", text.strip())[-1]
    ends_it = re.search(r"/|(?<![a-z])(end|no)", last.lower())
    return last if re.search("think|thought|reason", last.lower()) and not ends_it else None
