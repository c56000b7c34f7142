import random
import re

import pytest

from mesa_gabm import Text
from mesa_gabm.reddit.text.tidying import CLOSED, tidy


@pytest.mark.parametrize(
    ("written", "cut_off", "expected"),
    [
        ('Try mulch."', False, "Try mulch."),
        ('Try mulch."\n\nThis comment is friendly because', True, "Try mulch."),
        ('I like "mulch" a lot. It keeps wat', True, 'I like "mulch" a lot.'),
        ("Tips:\n1. Water often. Then\n2. Fee", True, "Tips:\n1. Water often."),
        ("Water deeply, but sel", True, "Water deeply, but..."),
        ("<reply>Yes, if x < 3.</reply><|im_end|>", False, "Yes, if x < 3."),
        ("第一句。第二", True, "第一句。"),
        (' "\n', False, ""),
    ],
)
def test_tidy(written, cut_off, expected):
    assert tidy(Text(written, cut_off)) == expected


def test_a_title_is_its_first_line():
    assert tidy(Text("Help with beans\nThey are dy", True), one_line=True) == "Help with beans"


@pytest.mark.parametrize("one_line", [False, True])
def test_nothing_after_a_closed_text_changes_it(one_line):
    draw, closed = random.Random(0), 0
    parts = ["a", "b.", " ", '"', '"', "”", "\n", "\n", ".", "<b>", "<b", ">", "<|", "|>", "_"]
    for _ in range(20_000):
        start, rest = ("".join(draw.choices(parts, k=draw.randrange(10))) for _ in range(2))
        if re.match(CLOSED, start):
            closed += 1
            assert tidy(Text(start), one_line) == tidy(Text(start + rest, cut_off=True), one_line), (start, rest)
    assert closed > 300
