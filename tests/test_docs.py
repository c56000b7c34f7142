import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import FakeBackend, sample_records, write_records

from mesa_gabm import GenerativeModel, load_study
from mesa_gabm.reddit.report.calibration.testing import Calibration

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page) and page != TUTORIAL], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    (tmp_path / "dump").mkdir()
    write_records(tmp_path / "dump" / "all.jsonl", sample_records())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mesa_gabm.core.language.load_backend", lambda *_: FakeBackend())
    names = {}
    exec("\n".join(examples(page)), names)
    ran = any(isinstance(value, GenerativeModel) and value.steps for value in names.values())
    assert ran or any(isinstance(value, Calibration) for value in names.values())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_tutorial_runs_as_written_and_gives_its_table(tmp_path):
    text = TUTORIAL.read_text(encoding="utf-8")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    interpreters = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "toml":
            (tmp_path / "study.toml").write_text(code, encoding="utf-8")
        else:
            subprocess.run([*interpreters[language], code], cwd=tmp_path, env=environment, check=True)

    assert all((tmp_path / report).is_file() for report in re.findall(r"`(runs/\S+\.html)`", text))
    study = load_study(tmp_path / "runs" / "regulars")
    effects = study.effects.set_index("outcome")
    rows = re.findall(r"^\| `(\w+)` \| (\S+) \| (\S+) to (\S+) \|$", text, re.MULTILINE)
    assert [outcome for outcome, *_ in rows] == study.info["headline"]
    for outcome, *printed in rows:
        assert [f"{effects.loc[outcome, column]:.3g}" for column in ("effect", "low", "high")] == printed


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    pages = {page.relative_to(ROOT).as_posix() for page in PAGES} - {"README.md", "docs/index.md"}
    assert {page for page in pages if f"({page})" not in readme} == set()
