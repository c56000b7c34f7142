"""What a study will cost, found by running it with a stand-in for the language model."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mesa_gabm.backends import ResponseStore, StoredBackend
from mesa_gabm.core import GenerativeModel
from mesa_gabm.runs import domain_of
from mesa_gabm.selection import Features, Meaning, Signal, describe
from mesa_gabm.selection.learning import Learning, Response
from mesa_gabm.studies.plan import PlannedRun, Study, read_study
from mesa_gabm.studies.study import check_study
from mesa_gabm.turns import KeyedRandom, Score, Scores, Text, Turn, Usage, Write

_CHARACTERS_A_TOKEN = 4
_BLOCK = 16 * _CHARACTERS_A_TOKEN
# The chat template, with its system message.
_TEMPLATE_TOKENS = 26
_MOST_LATER_SEEDS = 4


@dataclass
class _Meter:
    """Counts what an engine with an unbounded prefix cache would do. It has no leanings, and writes filler.

    Attributes:
        voice: Each gets filler of its own. With a real model, runs under two selectors soon part.
    """

    identity: Mapping[str, Any]
    voice: str
    _prefixes: set[int]

    def score(self, requests: Sequence[Score]) -> list[Scores]:
        return [Scores((0.0,) * len(one.options), self._read(one.prompt, len(one.options))) for one in requests]

    def write(self, requests: Sequence[Write]) -> list[Text]:
        return list(map(self._write, requests))

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [-(-len(text) // _CHARACTERS_A_TOKEN) for text in texts]

    def _write(self, request: Write) -> Text:
        usage, tokens = self._read(request.prompt + request.lead), request.max_tokens
        usage.generated_tokens = tokens
        noise = KeyedRandom.of("" if request.probe else self.voice, request.prompt, request.seed)
        words = noise.generator().integers(16**3, size=tokens).tolist()
        return Text(" ".join(f"{word:03x}" for word in words) + ".", False, usage)

    def _read(self, prompt: str, options: int = 0) -> Usage:
        prefix, known = 0, 0
        for start in range(0, len(prompt) - _BLOCK, _BLOCK):
            prefix = hash((prefix, prompt[start : start + _BLOCK]))
            known += _BLOCK * (prefix in self._prefixes)
            self._prefixes.add(prefix)
        whole, new = self.count_tokens([prompt, prompt[known:]])
        return Usage(whole + _TEMPLATE_TOKENS, new + options)


class _InMemory(ResponseStore):
    """Nothing is kept, and a file's commits would take as long as all the rest."""

    def __init__(self) -> None:
        self._answers: dict[str, Any] = {}

    def get(self, keys: Sequence[str]) -> dict[str, Any]:
        return {key: self._answers[key] for key in keys if key in self._answers}

    def add(self, answers: Mapping[str, Any], paid: Usage | None = None) -> None:
        self._answers |= answers

    @contextmanager
    def alone(self) -> Iterator[None]:
        yield


class _WithoutFits(Learning):
    """Embeddings and features cost no tokens, and leave the rates as they are unless their weight is assumed."""

    def response(self, selector: Any, name: str, signals: Sequence[Signal], budget: int) -> Turn[Response]:
        return super().response(selector, name, [one for one in signals if not _is_left_out(one)], budget)


def _is_left_out(signal: Signal) -> bool:
    return isinstance(signal, Meaning) or (type(signal) is Features and signal.weight is None)


@dataclass(frozen=True)
class _Played:
    """The tokens of one run as far as it was played, and those that the rest would take at its last cycle's pace.

    Attributes:
        cycles: How many were played, which is 1 for a model that has none.
    """

    usage: Usage
    rest: Usage
    cycles: float


class _Rehearsal:
    """Plays a study's runs one after another. They share their answers and prefix cache as they would in earnest."""

    def __init__(self, study: Study) -> None:
        self._study, self._probes = study, _InMemory()
        self._stores: dict[str, ResponseStore] = defaultdict(_InMemory)
        self._prefixes: dict[str, set[int]] = defaultdict(set)
        # Finding real cases takes longer than playing a cycle, so runs that have the same share what came of them.
        self._responses: dict[str, dict[tuple[Any, str], Response]] = defaultdict(dict)

    def play(self, run: PlannedRun) -> _Played:
        """A long run is played until one cycle after its last intervention."""
        model, most = self._study.build(run), self._study.steps or math.inf
        if not model.language:
            return _Played(Usage(), Usage(), 1)
        cycle, steps = domain_of(type(model)).cycle(model) or (math.inf, most)
        settled, steps = max(model.timeline.check().values(), default=-1) + 1, min(steps, most)
        left = steps - settled - cycle if settled + cycle < steps else 0
        # Over a long run, arms that began alike drift apart.
        self._connect(model, run, apart=left > 0)
        model.learning = _WithoutFits(**vars(model.learning))
        # Other models keep to their arm, since an intervention such as a game's new rules can change the cases.
        model.learning.responses = self._responses[self._study.calibration_of(run) if cycle < math.inf else run.arm]
        _advance(model, min(settled, steps))
        before = replace(model.usage)
        _advance(model, steps - left)
        last_cycle = Usage.total([model.usage, _times(before, -1)])
        model.timeline.review(ended=True)
        return _Played(model.usage, _times(last_cycle, left / cycle), model.step_number / cycle or 1)

    def _connect(self, model: GenerativeModel, run: PlannedRun, apart: bool) -> None:
        choice = self._study.engine_choice(run)
        voice = f"{KeyedRandom.of(describe(model.selector), run.arm * apart).bits():x}"
        model.language.share(self._stores[voice])
        meter = _Meter({"model": choice}, voice, self._prefixes[choice])
        model.language.engine = StoredBackend(meter, self._probes, probes_only=True)


def _advance(model: GenerativeModel, steps: float) -> None:
    while model.running and model.step_number < steps:
        model.step()


def _times(usage: Usage, factor: float) -> Usage:
    return Usage(*(round(factor * count) for count in vars(usage).values()))


def estimate_tokens(study: Study | Mapping[str, Any] | str | Path) -> Usage:
    """The tokens of a whole study from empty stores. No model is loaded or downloaded, and nothing is kept.

    Each arm's first seed pays for the set-up. The next, or the next few if runs are short, stand for all the others,
    and for the part of a long run that is not played.
    """
    study = read_study(study)
    check_study(study)
    rehearsal, others, parts = _Rehearsal(study), len(study.seeds) - 1, []
    arms = [run for run in study.runs if run.seed == study.seeds[0]]
    for run, first in [(run, rehearsal.play(run)) for run in arms]:
        count = min(others, _MOST_LATER_SEEDS, math.ceil(1 / first.cycles)) or int(first.rest.tokens > 0)
        seeds = study.seeds[1 : count + 1] if others else [run.seed + 1][:count]
        parts.append(first.usage)
        for later in (rehearsal.play(replace(run, seed=seed)) for seed in seeds):
            parts += [_times(later.usage, others / count), _times(later.rest, (others + 1) / count)]
    return Usage.total(parts)
