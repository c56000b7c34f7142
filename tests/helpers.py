"""Fakes and small builders."""

import gzip
import json
import sys
import uuid
from functools import cache
from zlib import crc32

import numpy as np
import pytest

from mesa_gabm import Scores, Situation, Text
from mesa_gabm.backends import answer_wave
from mesa_gabm.cli import main
from mesa_gabm.reddit.data.trace import SAMPLE
from mesa_gabm.turns import KeyedRandom, Usage, drive

SMALL_LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


def hashed_logit(prompt, option):
    return 2 * KeyedRandom.of(prompt, option).uniform()


class FakeBackend:
    """Deterministic, and sensitive to every character of a prompt. A token is a word."""

    def __init__(self, logit=hashed_logit, name="fake", fingerprint=None):
        self.logit = logit
        self.identity = {"model": name}
        # Two fakes of one name may answer differently, so each has its own entries in the probe cache.
        self.fingerprint = fingerprint or uuid.uuid4().hex
        self.batches = []

    @property
    def requests(self):
        return [request for batch in self.batches for request in batch]

    def score(self, requests):
        self.batches.append(list(requests))
        return [
            Scores(tuple(self.logit(r.prompt, option) - 9 for option in r.options), self._usage(r, 0)) for r in requests
        ]

    def write(self, requests):
        self.batches.append(list(requests))
        return [
            Text(f"Text {KeyedRandom.of(r.prompt, r.seed).seed()} here.", False, self._usage(r, 3)) for r in requests
        ]

    def count_tokens(self, texts):
        return [len(text.split()) for text in texts]

    def _usage(self, request, generated):
        return Usage(len(request.prompt.split()), len(request.prompt.split()), generated)


@cache
def bag_of_words(text):
    counts = np.bincount([crc32(word.encode()) % 32 for word in text.lower().split()], minlength=32)
    return counts / np.linalg.norm(counts)


class WordEmbedder:
    def embed(self, texts):
        return list(map(bag_of_words, texts))


def run_turn(turn, backend):
    return drive(turn, lambda wave: answer_wave(backend, wave))


def probabilities(selector, decision, backend, probes=None, seed=0):
    situation = Situation(KeyedRandom.of(seed, "decision"), KeyedRandom.of(seed), lambda name: probes)
    return run_turn(selector.probabilities(decision, situation), backend)


def sample_records():
    files = sorted(SAMPLE.glob("*.gz"))
    return [json.loads(line) for file in files for line in gzip.decompress(file.read_bytes()).splitlines()]


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def post(id, time, author="ann", **fields):
    return {"id": id, "created_utc": time, "author": author, "title": f"Title {id}", "selftext": "Text.", **fields}


def comment(id, parent, time, author="bob", thread="t3_p", **fields):
    return {
        "id": id,
        "created_utc": time,
        "author": author,
        "link_id": thread,
        "parent_id": parent,
        "body": "Hi.",
        **fields,
    }


def command(monkeypatch, *words):
    monkeypatch.setattr(sys, "argv", ["mesa-gabm", *map(str, words)])
    with pytest.raises(SystemExit) as stop:
        main()
    return stop.value.code


HOSTILE = "<b>Hi</b> **x** {{ 7*7 }} $a^$ <img src=x onerror=window.broken=1>"


def hostile_data(folder):
    """The sample, in which every post's title would do something if it were not taken as text."""
    return write_records(
        folder / "data.jsonl", [r | {"title": HOSTILE} if "title" in r else r for r in sample_records()]
    )
