"""Two models as one backend: one writes the plain pages, and the other does all else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mesa_gabm.backends.protocol import Backend, commit_size, gives_scores
from mesa_gabm.turns import Score, Scores, Text, Write


@dataclass(frozen=True)
class Pair:
    llm: Backend
    writer: Backend

    @property
    def identity(self) -> Mapping[str, Any]:
        return {**self.llm.identity, "writer": dict(self.writer.identity)}

    @property
    def can_score(self) -> bool:
        return gives_scores(self.llm)

    @property
    def requests_a_commit(self) -> int:
        return min(commit_size(self.llm), commit_size(self.writer))

    def score(self, requests: Sequence[Score]) -> list[Scores]:
        return self.llm.score(requests)

    def write(self, requests: Sequence[Write]) -> list[Text]:
        texts: dict[Write, Text] = {}
        for backend, plain in ((self.llm, False), (self.writer, True)):
            if own := [request for request in requests if request.plain == plain]:
                texts.update(zip(own, backend.write(own), strict=True))
        return [texts[request] for request in requests]

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return self.llm.count_tokens(texts)
