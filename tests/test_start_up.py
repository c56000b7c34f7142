import subprocess
import sys

import pytest
from helpers import command

import mesa_gabm
from mesa_gabm import public
from mesa_gabm.games import GAMES

HELP_OF_ALL = """
import sys
from typer.main import get_command
from mesa_gabm.cli import app

for words in [[], *([name] for name in get_command(app).commands)]:
    app([*words, "--help"], standalone_mode=False)
print({"numpy", "pandas", "scipy", "mesa", "matplotlib", "torch", "solara"} & set(sys.modules))
"""


def test_no_help_loads_a_heavy_library():
    printed = subprocess.check_output([sys.executable, "-c", HELP_OF_ALL], text=True)
    assert printed.count("Usage:") > 5 and printed.splitlines()[-1] == "set()"


def test_the_help_agrees_with_the_code_that_it_does_not_load(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "300")
    assert command(monkeypatch, "games", "--help") == 0
    printed = capsys.readouterr().out
    assert all(name in printed for name in GAMES)


def test_the_package_offers_its_public_names_and_no_others():
    names = {}
    exec("from mesa_gabm import *", names)
    assert names.keys() - {"__builtins__"} == set(public.__all__) <= set(dir(mesa_gabm))
    with pytest.raises(AttributeError, match="has no attribute 'Reddit'"):
        mesa_gabm.Reddit  # noqa: B018
