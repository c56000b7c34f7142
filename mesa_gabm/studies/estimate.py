"""What a study will cost, found by running it with a stand-in for the language model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mesa_gabm.backends import ResponseStore
from mesa_gabm.studies.merged import run_merged
from mesa_gabm.studies.plan import Study, read_study
from mesa_gabm.studies.study import check_study
from mesa_gabm.turns import KeyedRandom, Score, Scores, Text, Usage, Write

_CHARACTERS_A_TOKEN = 4
_BLOCK = 16 * _CHARACTERS_A_TOKEN
# The chat template, with its system message.
_TEMPLATE_TOKENS = 26
_SEEDS_PLAYED = 5


@dataclass
class _Meter:
    """Counts what an engine with an unbounded prefix cache would do. It has no leanings, and writes filler."""

    identity: Mapping[str, Any]
    _prefixes: set[int] = field(default_factory=set)

    def score(self, requests: Sequence[Score]) -> list[Scores]:
        return [Scores((0.0,) * len(one.options), self._read(one.prompt, len(one.options))) for one in requests]

    def write(self, requests: Sequence[Write]) -> list[Text]:
        return list(map(self._write, requests))

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [-(-len(text) // _CHARACTERS_A_TOKEN) for text in texts]

    def _write(self, request: Write) -> Text:
        usage, tokens = self._read(request.prompt + request.lead), request.max_tokens
        usage.generated_tokens = tokens
        words = KeyedRandom.of(request.prompt, request.seed).generator().integers(16**3, size=tokens)
        return Text(" ".join(f"{word:03x}" for word in words) + ".", False, usage)

    def _read(self, prompt: str, options: int = 0) -> Usage:
        prefix, known = 0, 0
        for start in range(0, len(prompt) - _BLOCK, _BLOCK):
            prefix = hash((prefix, prompt[start : start + _BLOCK]))
            known += _BLOCK * (prefix in self._prefixes)
            self._prefixes.add(prefix)
        whole, new = self.count_tokens([prompt, prompt[known:]])
        return Usage(whole + _TEMPLATE_TOKENS, new + options)


def estimate_tokens(study: Study | Mapping[str, Any] | str | Path) -> Usage:
    """The tokens of a whole study from empty stores. No model is loaded or downloaded, and nothing is kept.

    Five seeds are played through. A further one is taken to cost what those after the first did on average.
    """
    study = read_study(study)
    check_study(study)
    meters: dict[str, _Meter] = {}
    first, later = Usage(), Usage()
    with TemporaryDirectory(prefix="mesa-gabm-") as scratch:
        shared = ResponseStore(Path(scratch) / "shared.sqlite")
        for seed in study.seeds[:_SEEDS_PLAYED]:
            built = [(study.engine_choice(run), study.build(run)) for run in study.runs if run.seed == seed]
            models = [model for _, model in built if model.language]
            for choice, model in built:
                model.language.engine = meters.setdefault(choice, _Meter({"model": choice}))
                model.language.share(shared)
            for model, error in run_merged(models, study.steps):
                if error:
                    raise error
                (first if seed == study.seeds[0] else later).add(model.usage)
    times = (len(study.seeds) - 1) / max(len(study.seeds[1:_SEEDS_PLAYED]), 1)
    first.add(Usage(*(round(times * count) for count in vars(later).values())))
    return first
