"""Does a language model predict who answers a reply, beyond what Features and Meaning already know?

python benchmarks/language_signals.py DATA --cutoff 2021-11-10 --days 18 --store runs/language.sqlite

Each way to ask is cross-validated on cases from the first half of the days. One that gains there keeps its
weight and is tried on fresh cases from the second half, which confirm it only if their interval is above 0.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import typer

from mesa_gabm import Bayesian, RedditModel
from mesa_gabm.backends import Backend, ResponseStore, StoredBackend, answer_wave
from mesa_gabm.backends.checkpoint import Tokens
from mesa_gabm.backends.transformers.backend import TransformersBackend
from mesa_gabm.reddit import HeldOut
from mesa_gabm.reddit.decisions import Answer
from mesa_gabm.reddit.times import DAY
from mesa_gabm.selection import Case, Decision
from mesa_gabm.selection.learning import Learning, Response
from mesa_gabm.selection.logit import Choices
from mesa_gabm.selection.signals import Features, Meaning, Opinion, Question, Signal
from mesa_gabm.selection.terms import Columns, Regression
from mesa_gabm.turns import KeyedRandom, Score, Scores, Turn, Usage, ask, drive, metered, together

FOLDS = 10
CASES_A_BATCH = 20
Z = 1.96


@dataclass(frozen=True)
class NextWords(Score):
    """Asks how likely the prompt's own text is to go on with each option."""

    def contents(self) -> list[dict[str, Any]]:
        return [{"text": self.prompt, "next": self.options}]


class Engine(TransformersBackend):
    """Scores `NextWords` inside the chat's open message, so that it shares its prefix with a question."""

    def score(self, requests: Sequence[Score]) -> list[Scores]:
        prompts, options = zip(*map(self._tokens, requests), strict=True)
        with torch.inference_mode():
            return self._runner.score(prompts, options)

    def _tokens(self, request: Score) -> tuple[Tokens, list[Tokens]]:
        checkpoint = self._checkpoint
        prompt, options = checkpoint.encode_prompt(request.prompt), checkpoint.encode_options(request.options)
        if isinstance(request, NextWords):
            closing = max(place for place, token in enumerate(prompt) if token == checkpoint.end_token)
            return prompt[:closing], [option[:-1] for option in options]
        return prompt, options


class Continuation(Signal):
    """The log-probability that the conversation's next line is this user's."""

    needs_language = reads_words = True

    def values(self, decision: Decision) -> Turn[float]:
        conversation, _, _ = decision.prompt.rpartition("\n\n")
        return (yield from ask(NextWords(conversation, ("\nYou:",)))).logprobs[0]


WAYS = {
    "opinion": Opinion(),
    "invites": Question("Does this invite a reply?"),
    "disagrees": Question("Does this disagree with the reader?"),
    "continuation": Continuation(),
}


def balanced(cases: Sequence[Case], count: int) -> list[Case]:
    """As many of each choice, weighted back to their real shares. A larger count keeps a smaller one's cases."""
    drawn = []
    for choice in Answer.options:
        alike = [case for case in cases if case.choice == choice]
        order = KeyedRandom.of("language signals", choice).generator().permutation(len(alike))[: count // 2]
        drawn += [alike[index].changed(weight=len(alike) / len(order)) for index in order]
    return drawn


def read(backend: Backend, signals: Sequence[Signal], cases: Sequence[Case]) -> np.ndarray:
    """By signal, case and option. All signals read a case together, since their prompts start alike."""
    usage, start, readings = Usage(), time.process_time(), []
    for first in range(0, len(cases), CASES_A_BATCH):
        turns = (signal.read(case.decision) for case in cases[first : first + CASES_A_BATCH] for signal in signals)
        readings += drive(metered(together(turns), usage), partial(answer_wave, backend))
        spent = f"{usage.computed_prompt_tokens} tokens computed in {time.process_time() - start:.0f} s of CPU"
        typer.echo(f"{len(readings) // len(signals)} of {len(cases)} cases, {spent}", err=True)
    numbers = [sum(values.values(), np.zeros(len(Answer.options))) for values in readings]
    return np.reshape(numbers, (len(cases), len(signals), -1)).swapaxes(0, 1)


def choices_under(response: Response, model: RedditModel, cases: Sequence[Case]) -> Choices:
    return Choices(cases, np.concatenate(model.carry_out(response.log_probabilities(cases))))


def fit(choices: Choices, numbers: np.ndarray) -> Regression:
    return Regression(choices, Columns([{"signal": numbers[0]}]), numbers.reshape(-1, 1))


def gains(known: Choices, known_numbers: np.ndarray, unseen: Choices, numbers: np.ndarray) -> np.ndarray:
    """The gain on each unseen case, at the weight and offsets that the selector would fit on the known ones."""
    (weight,) = fit(known, known_numbers).weights
    offsets = known.offsets(weight * known_numbers.ravel())
    within = numbers.clip(known_numbers.min(axis=0), known_numbers.max(axis=0))
    return unseen.gains(weight * within.ravel() + unseen.spread_out(offsets))


def cross_validated(choices: Choices, numbers: np.ndarray) -> np.ndarray:
    """The gain on each case, at a weight that was fitted on other users."""
    folds = pd.factorize(pd.Series([case.user for case in choices.cases]))[0] % FOLDS

    def part(members: np.ndarray) -> tuple[Choices, np.ndarray]:
        cases = [choices.cases[index] for index in np.flatnonzero(members)]
        return Choices(cases, choices.base[members.repeat(choices.sizes)]), numbers[members]

    found = np.zeros(len(folds))
    for fold in np.unique(folds):
        found[folds == fold] = gains(*part(folds != fold), *part(folds == fold))
    return found


def weight_of(choices: Choices, numbers: np.ndarray) -> tuple[float, float]:
    """The log-odds that one standard deviation of the signal adds, and their standard error."""
    regression = fit(choices, numbers)
    errors, _ = regression.uncertainty(KeyedRandom.of("language signals"))
    spread = math.sqrt(np.cov(numbers[:, 0] - numbers[:, 1], aweights=choices.weights))
    return regression.weights[0] * spread, errors[0] * spread


def interval(mean: float, error: float, digits: int = 4) -> str:
    return f"{mean:.{digits}f} ({mean - Z * error:.{digits}f} to {mean + Z * error:.{digits}f})"


def main(
    data: list[Path],
    cutoff: str = typer.Option(...),
    days: int = typer.Option(..., min=2),
    store: Path = typer.Option(...),  # noqa: B008
    llm: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    dtype: str = "bfloat16",
    way: list[str] = typer.Option(list(WAYS), help=f"Any of: {', '.join(WAYS)}."),  # noqa: B008
    first: int = typer.Option(240, min=60),
    fresh: int = typer.Option(200, min=0),
    token_budget: int = 512,
    history_tokens: int = 0,
) -> None:
    if unknown := sorted(set(way) - WAYS.keys()):
        raise typer.BadParameter(f"Unknown way {unknown[0]!r}. Choose from: {', '.join(WAYS)}.")
    backend = StoredBackend(Engine(llm, dtype=dtype), ResponseStore(store))
    prompts = {"token_budget": token_budget, "history_tokens": history_tokens}
    model = RedditModel(data, llm=backend, rng=0, cutoff=cutoff, hours=24 * days, **prompts)
    answer, start = Answer(HeldOut(model).scene), model.training.cutoff
    learning = Learning(lambda _: answer.cases(-math.inf, start), why_no_scores="There is no language model.")
    cheap = model.carry_out(Bayesian(signals=[Features(), Meaning()]).response(answer.name, learning))
    print("Before the cutoff:", ", ".join(f"{one.signal.label} {one.status}" for one in cheap.findings))
    # The last replies leave time for their answers, so that no outcome comes from after the days.
    end = start + days * DAY - answer.scene.habits.conversations.horizon
    middle = (start + end) / 2

    cases = balanced(answer.cases(start, middle), first)
    rates, known = (choices_under(response, model, cases) for response in (Response(), cheap))
    print(f"{len(cases)} first cases of {len({case.user for case in cases})} users")
    print("Features and Meaning over the rates:", interval(*known.mean((known.base - rates.base)[known.chosen])))
    readings = dict(zip(way, read(backend, [WAYS[name] for name in way], cases), strict=True))
    on_top = {name: known.mean(cross_validated(known, numbers)) for name, numbers in readings.items()}
    table = {
        name: {
            "gain over the rates": interval(*rates.mean(cross_validated(rates, numbers))),
            "gain on top": interval(*on_top[name]),
            "weight on top, per SD": interval(*weight_of(known, numbers), digits=2),
        }
        for name, numbers in readings.items()
    }
    print(pd.DataFrame(table).T.to_string(), flush=True)

    if fresh and (promising := [name for name in way if on_top[name][0] > 0]):
        cases = balanced(answer.cases(middle, end), fresh)
        unseen = choices_under(cheap, model, cases)
        print(f"{len(cases)} fresh cases of {len({case.user for case in cases})} users")
        for name, numbers in zip(promising, read(backend, [WAYS[name] for name in promising], cases), strict=True):
            gain, error = unseen.mean(gains(known, readings[name], unseen, numbers))
            verdict = "confirmed" if gain > Z * error else "not confirmed"
            weight = interval(*weight_of(unseen, numbers), digits=2)
            print(f"{name}: gain on top {interval(gain, error)}, {verdict}; weight on these cases alone {weight}")


if __name__ == "__main__":
    typer.run(main)
