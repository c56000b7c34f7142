"""The rate test of Lazzaroni, Prattes and Lasser: how near do agents come to a target that we set?"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy
from scipy.special import softmax

from mesa_gabm.calibration.bench import Bench, Progress
from mesa_gabm.core import GenerativeModel
from mesa_gabm.errors import InputError
from mesa_gabm.selection import CountedPrior, Decision, SolvedOffsets
from mesa_gabm.turns import Usage, together

TARGETS = (0.01, 0.05, 0.1, 0.25, 0.5)
BETAS = (0.0, 0.25, 0.5, 1.0)


@dataclass(frozen=True)
class RateTest:
    """The outcome of `rate_test`.

    Attributes:
        rates: A row for each `method`, `beta`, `user` and `target`, with the mean probability as
            `expected` and the sampled rate as `observed`.
        probes: For each estimator what its probes cost, and for `solved` how sure they leave it.
    """

    rates: pd.DataFrame
    contexts: int
    probes: dict[str, dict[str, Any]]

    @property
    def noise_floor(self) -> float:
        """The mean absolute error of `observed` that sampling alone gives a perfect method."""
        return float(np.mean([sampling_error(target, self.contexts) for target in self.rates["target"].unique()]))

    def errors(self) -> pd.DataFrame:
        """By method and beta, the mean absolute errors, and Wilcoxon's p for a difference from `informed`."""
        gaps = self.rates[["expected", "observed"]].sub(self.rates["target"], axis=0).abs()
        informed = gaps[self.rates["method"] == "informed"]
        rows = [
            {"method": method, "beta": beta}
            | {f"mae_{column}": group[column].mean() for column in gaps}
            | {
                f"wilcoxon_{column}": _wilcoxon(group[column].to_numpy() - informed[column].to_numpy())
                for column in gaps
            }
            for (method, beta), group in gaps.groupby(
                [self.rates["method"], self.rates["beta"]], dropna=False, sort=False
            )
        ]
        return pd.DataFrame(rows)


def sampling_error(rate: float, draws: int) -> float:
    """The mean of |k / draws - rate| for a binomial k."""
    counts = np.arange(draws + 1)
    return float(scipy.stats.binom.pmf(counts, draws, rate) @ np.abs(counts / draws - rate))


def _wilcoxon(differences: np.ndarray) -> float:
    # Rounded, so that equal errors tie although they were computed differently.
    differences = differences.round(12)
    return float(scipy.stats.wilcoxon(differences).pvalue) if differences.any() else np.nan


def _aimed(decision: Decision, target: float) -> Decision:
    others = len(decision.options) - 1
    return replace(decision, rates=[target, *[(1 - target) / others] * others])


def rate_test(
    model: GenerativeModel,
    contexts: Mapping[Hashable, Sequence[Decision]],
    targets: Sequence[float] = TARGETS,
    betas: Sequence[float] = BETAS,
    progress: Progress | None = None,
) -> RateTest:
    """Set the rate of the first option to each target in turn, and see what each method makes of it.

    Args:
        contexts: For each user, equally many decisions of one name and with the same options. None may be
            among the model's probes.
    """
    bench = Bench(model, progress)
    shapes = {(len(own), decision.name, decision.options) for own in contexts.values() for decision in own}
    if len(shapes) != 1 or not all(contexts.values()):
        raise InputError("The rate test needs equally many contexts for each user, with one name and the same options.")
    ((count, name, options),) = shapes
    if len(options) < 2 or not all(0 < target < 1 for target in targets):
        raise InputError("The rate test needs at least two options, and targets between 0 and 1.")
    cells = [(user, target) for user in contexts for target in targets]
    offsets, probes = _fit(bench, name, [_aimed(contexts[user][0], target) for user, target in cells], betas)

    reading = [together(map(bench.logits, own)) for own in contexts.values()]
    telling = [together(bench.informed(_aimed(one, target)) for one in contexts[user]) for user, target in cells]
    read, told = bench.run("Rate test", together([together(reading), together(telling)]))
    logits = dict(zip(contexts, map(np.array, read), strict=True))
    methods = {
        ("autonomous", np.nan): [np.exp(logits[user]) for user, _ in cells],
        ("informed", np.nan): list(map(np.array, told)),
    }
    for (method, beta), fitted in offsets.items():
        methods[method, beta] = [
            softmax(beta * logits[user] + own, axis=1) for (user, _), own in zip(cells, fitted, strict=True)
        ]
    rows = []
    for (method, beta), tables in methods.items():
        for (user, target), table in zip(cells, tables, strict=True):
            # The same draws for every method, so that the paired tests compare methods and not luck.
            draws = model.noise.at("rate test", user, target).generator().random(count)
            rows.append((method, beta, str(user), target, table[:, 0].mean(), (draws < table[:, 0]).mean()))
    return RateTest(
        pd.DataFrame(rows, columns=["method", "beta", "user", "target", "expected", "observed"]), count, probes
    )


def _fit(
    bench: Bench, name: str, decisions: Sequence[Decision], betas: Sequence[float]
) -> tuple[dict[tuple[str, float], list[np.ndarray]], dict[str, dict[str, Any]]]:
    """Each estimator's offsets for each decision at each beta, and the facts about its probes."""
    probes = bench.model.probes(name)
    # The counted prior reads from the other end, so that neither finds the other's work in a cache.
    backwards = replace(probes, context=lambda user, index: probes.context(user, probes.count - 1 - index))
    configured = bench.selector.estimator_in_use
    solved = configured if isinstance(configured, SolvedOffsets) else SolvedOffsets()
    offsets, facts = {}, {}
    for method, estimator, source in [("counted", CountedPrior(), backwards), ("solved", solved, probes)]:
        usage, reader = Usage(), bench.reader(source)
        for beta in betas:
            fits = together(estimator.offsets(decision, beta, reader, bench.model.noise) for decision in decisions)
            offsets[method, beta] = bench.run(f"Probes, {method}", fits, usage)
        facts[method] = asdict(usage)
    samples = bench.run("Probes", together(solved.sample(decision, bench.reader(probes)) for decision in decisions))
    facts["solved"] |= {
        "contexts": max(len(sample.logits) for sample in samples),
        "own_contexts": max(sample.own for sample in samples),
        "standard_error": max(sample.standard_error for sample in samples),
    }
    return offsets, facts
