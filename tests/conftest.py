import os
from pathlib import Path

import pytest
from helpers import WordEmbedder
from hypothesis import settings

from mesa_gabm.backends.embedding import DEFAULT_EMBEDDINGS, embedder

os.environ.update(VLLM_NO_USAGE_STATS="1", HF_HUB_DISABLE_TELEMETRY="1", RAY_USAGE_STATS_ENABLED="0")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def cache_of_wider_fixtures(tmp_path_factory):
    os.environ["MESA_GABM_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MESA_GABM_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session", autouse=True)
def fake_embeddings():
    """Only a model that a test names is real."""

    def choose(name):
        return WordEmbedder() if name == DEFAULT_EMBEDDINGS else embedder(name)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mesa_gabm.selection.signals.embedder", choose)
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def real_reddit(real_data):
    return real_data / "reddit"
