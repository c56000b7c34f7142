"""What a study will cost, found by running it with a stand-in for the language model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mesa_gabm.backends import ResponseStore, StoredBackend
from mesa_gabm.selection import Meaning, Signal, describe
from mesa_gabm.selection.learning import Learning, Response
from mesa_gabm.studies.merged import run_merged
from mesa_gabm.studies.plan import Study, read_study
from mesa_gabm.studies.study import check_study
from mesa_gabm.turns import KeyedRandom, Score, Scores, Text, Turn, Usage, Write

_CHARACTERS_A_TOKEN = 4
_BLOCK = 16 * _CHARACTERS_A_TOKEN
# The chat template, with its system message.
_TEMPLATE_TOKENS = 26
_SEEDS_PLAYED = 5


@dataclass
class _Meter:
    """Counts what an engine with an unbounded prefix cache would do. It has no leanings, and writes filler.

    Attributes:
        selector: Each gets filler of its own. With a real model, runs under two selectors soon part.
    """

    identity: Mapping[str, Any]
    selector: str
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
        words = (
            KeyedRandom.of("" if request.probe else self.selector, request.prompt, request.seed)
            .generator()
            .integers(16**3, size=tokens)
        )
        return Text(" ".join(f"{word:03x}" for word in words) + ".", False, usage)

    def _read(self, prompt: str, options: int = 0) -> Usage:
        prefix, known = 0, 0
        for start in range(0, len(prompt) - _BLOCK, _BLOCK):
            prefix = hash((prefix, prompt[start : start + _BLOCK]))
            known += _BLOCK * (prefix in self._prefixes)
            self._prefixes.add(prefix)
        whole, new = self.count_tokens([prompt, prompt[known:]])
        return Usage(whole + _TEMPLATE_TOKENS, new + options)


class _WithoutEmbeddings(Learning):
    """Embeddings cost no tokens, and their model would have to be loaded."""

    def response(self, selector: Any, name: str, signals: Sequence[Signal], budget: int) -> Turn[Response]:
        return super().response(selector, name, [one for one in signals if not isinstance(one, Meaning)], budget)


def estimate_tokens(study: Study | Mapping[str, Any] | str | Path) -> Usage:
    """The tokens of a whole study from empty stores. No model is loaded or downloaded, and nothing is kept.

    Five seeds are played through. A further one is taken to cost what those after the first did on average.
    """
    study = read_study(study)
    check_study(study)
    prefixes: dict[str, set[int]] = defaultdict(set)
    first, later = Usage(), Usage()
    with TemporaryDirectory(prefix="mesa-gabm-") as scratch:
        probes = ResponseStore(Path(scratch) / "probes.sqlite")
        for run in study.runs:
            if run.seed not in study.seeds[:_SEEDS_PLAYED] or not (model := study.build(run)).language:
                continue
            choice, selector = study.engine_choice(run), f"{KeyedRandom.of(describe(model.selector)).bits():x}"
            meter = _Meter({"model": choice}, selector, prefixes[choice])
            model.learning = _WithoutEmbeddings(**vars(model.learning))
            model.language.share(ResponseStore(Path(scratch) / f"{selector}.sqlite"))
            model.language.engine = StoredBackend(meter, probes, probes_only=True)
            for _, error in run_merged([model], study.steps):
                if error:
                    raise error
            (first if run.seed == study.seeds[0] else later).add(model.usage)
    times = (len(study.seeds) - 1) / max(len(study.seeds[1:_SEEDS_PLAYED]), 1)
    first.add(Usage(*(round(times * count) for count in vars(later).values())))
    return first
