"""A survey: its question, whom it asks, and its table."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Annotated, Any, Protocol, Self, TypeVar

import pandas as pd
from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from mesa_gabm.core.interventions import Intervened, Intervention
from mesa_gabm.core.language import Language
from mesa_gabm.core.settings import Settings
from mesa_gabm.core.surveys.interview import Respondent, chances
from mesa_gabm.core.surveys.log import SurveyLog
from mesa_gabm.errors import InputError
from mesa_gabm.selection import Decision
from mesa_gabm.turns import KeyedRandom, Turn, Usage, Write

T = TypeVar("T")
_COLUMNS = {
    "survey": "str",
    "step": "int64",
    "agent": "str",
    "option": "str",
    "probability": "float",
    "answer": "str",
    "memories": "int64",
    "prompt": "str",
}


class Surveyed(Intervened, Protocol):
    """What a survey needs of a model."""

    language: Language
    noise: KeyedRandom
    survey_log: SurveyLog

    @property
    def settings(self) -> Settings: ...

    def survey_population(self) -> Sequence[str]: ...

    def survey_respondents(self, names: Collection[str]) -> Mapping[str, Respondent]: ...

    def carry_out(self, turn: Turn[T]) -> T: ...


def _names(agents: Any) -> Any:
    listed = agents if isinstance(agents, Iterable) and not isinstance(agents, str) else [agents]
    return [getattr(agent, "key", agent) for agent in listed]


# A name may be a real person's, and a run's record is shown in its report.
_Agents = Annotated[
    list[str],
    Field(min_length=1),
    BeforeValidator(_names),
    PlainSerializer(lambda names: f"{len(names)} named", str, "json"),
]


class Survey(Intervention):
    """Asks agents a question, and changes nothing. Its time can also be `end`.

    Attributes:
        name: Labels its rows in the table `surveys`, and begins the names of its outcomes.
        options: The possible answers. Without any, the answer is free text.
        rates: The real share of each option. The respondents' mean equals it until they remember something.
        beta: The assumed weight of the language model's reading.
        agents: Whom to ask, as agents or their names. Default: everybody.
        first: Ask only the first so many. On Reddit these are the users who were most active before the cutoff.
        sample: Ask only so many, drawn by the seed and their names, so that all arms and all surveys ask the same.
    """

    kind = "survey"
    question: str = Field(pattern=r"\S")
    name: str = Field("survey", pattern=r"\S")
    options: list[Annotated[str, Field(coerce_numbers_to_str=True)]] = Field([])
    rates: list[float] | dict[Annotated[str, Field(coerce_numbers_to_str=True)], float] | None = None
    beta: float = Field(1, gt=0, le=100)
    agents: _Agents | None = Field(None, repr=False)
    first: int | None = Field(None, ge=1)
    sample: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _can_be_answered(self) -> Self:
        if len(self.options) == 1:
            raise ValueError("A closed question needs at least two options")
        if not self.options and (self.rates is not None or self.beta != 1):
            raise ValueError("rates and beta belong to a closed question, so give its options too")
        try:
            if self.options:
                self._decision()
        except InputError as error:
            raise ValueError(str(error).removesuffix(".")) from None
        return self

    @property
    def comes_last(self) -> bool:
        return self.at == "end"

    def check_fit(self, model: Surveyed) -> None:
        self._require_language(model)
        if sum(isinstance(one, Survey) and one.name == self.name for one in model.timeline.interventions) > 1:
            raise InputError(f"Two surveys are named {self.name!r}. Give each a name of its own.")
        if self.agents:
            # Whoever comes later may be somebody else in another arm.
            self._require_known(self.agents, set(model.survey_population()), "is not there from the start")

    def apply(self, model: Surveyed) -> None:
        steps = model.step_number if self.comes_last else model.step_number - 1
        model.survey_log.add(self.name, self.options, self.ask(model, steps))

    def ask(self, model: Surveyed, steps: int) -> pd.DataFrame:
        """The answers after so many steps: a row for each agent and option, or for each agent's free text."""
        self._require_language(model)
        panel, settings, question = self._panel(model), model.settings, self._put()
        prompts = {name: one.prompt(question) if settings.keep_prompts else None for name, one in panel.items()}
        noise = model.noise.at("survey", self.name, steps)
        answers = model.carry_out(self._closed(panel, noise) if self.options else self._open(panel, noise, settings))
        rows = [
            (self.name, steps, name, *answer, len(panel[name].memories), prompts[name]) for name, *answer in answers
        ]
        return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)

    def _panel(self, model: Surveyed) -> dict[str, Respondent]:
        names = list(dict.fromkeys(self.agents or model.survey_population()))[: self.first]
        if self.sample:
            drawn = set(sorted(names, key=lambda name: model.noise.at("survey panel", name).bits())[: self.sample])
            names = [name for name in names if name in drawn]
        if not names:
            raise InputError("The model has no generative agents, so a survey has nobody to ask.")
        known = model.survey_respondents(names)
        self._require_known(names, known, "is not in the model")
        budget, count_tokens = model.settings.token_budget, model.language.count_tokens
        return {name: known[name].within(budget, self._put(), count_tokens) for name in names}

    def _closed(self, panel: Mapping[str, Respondent], noise: KeyedRandom) -> Turn[list[tuple[Any, ...]]]:
        rows: list[tuple[Any, ...]] = []
        table = yield from chances(self._decision(), list(panel.values()), self.beta)
        for name, own in zip(panel, table.tolist(), strict=True):
            answer = self.options[noise.at(name).choose(self.options, own)]
            rows += [(name, option, chance, answer) for option, chance in zip(self.options, own, strict=True)]
        return rows

    def _open(
        self, panel: Mapping[str, Respondent], noise: KeyedRandom, settings: Settings
    ) -> Turn[list[tuple[Any, ...]]]:
        sampling = settings.model_dump(include={"max_tokens", "temperature", "repetition_penalty"})
        texts = yield [Write(one.prompt(self._put()), noise.at(name).seed(), **sampling) for name, one in panel.items()]
        answered = Usage()
        for text in texts:
            answered.note(text)
        answered.require_texts()
        return [(name, None, None, text.words or None) for name, text in zip(panel, texts, strict=True)]

    def _put(self) -> str:
        if not self.options:
            return self.question
        return f"{self.question}\nAnswer with {', '.join(self.options[:-1])} or {self.options[-1]}, and nothing else."

    def _decision(self) -> Decision:
        return Decision(self.name, self._put(), self.options, self.rates)

    def _require_language(self, model: Surveyed) -> None:
        if not model.language:
            raise InputError("A survey is answered by the language model, and llm is none. Name a language model.")
        if self.options:
            model.language.require_scores("A survey with options", "Use another engine, or ask for free text.")

    def _require_known(self, names: Sequence[str], known: Collection[str], fault: str) -> None:
        if unknown := [number for number, name in enumerate(names, start=1) if name not in known]:
            raise InputError(f"Agent {unknown[0]} of the survey {self.name!r} {fault}. Check the name.")
