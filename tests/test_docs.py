import re
from pathlib import Path

import pytest
from helpers import FakeBackend, sample_records, write_records

from mesa_gabm import GenerativeModel
from mesa_gabm.reddit.report.calibration.testing import Calibration

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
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
