"""Distances between two samples of actions that lie from 0 to `largest`."""

from collections.abc import Sequence

import numpy as np
import scipy

from mesa_gabm.calibration.scoring import js_divergence
from mesa_gabm.turns import KeyedRandom

_BINS = 20
_DRAWS = 200


def kolmogorov_smirnov(first: np.ndarray, second: np.ndarray) -> float:
    """The largest gap between the two cumulative distributions."""
    # scipy's ks_2samp always works out a p-value too, which takes far longer, and an interval needs 200 of these.
    values = np.concatenate([first, second])
    below = [np.sort(sample).searchsorted(values, "right") / len(sample) for sample in (first, second)]
    return float(np.abs(below[0] - below[1]).max())


def wasserstein(first: np.ndarray, second: np.ndarray, largest: float) -> float:
    """The earth mover's distance, on a scale from 0 to 100."""
    return 100 * scipy.stats.wasserstein_distance(first, second) / largest


def jensen_shannon(first: np.ndarray, second: np.ndarray, largest: float) -> float:
    """The divergence in bits, over 20 equal bins."""
    histograms = [np.histogram(sample, _BINS, (0, largest))[0] for sample in (first, second)]
    return float(js_divergence(*histograms))


def cohens_d(first: np.ndarray, second: np.ndarray) -> float | None:
    """The second mean less the first, in pooled standard deviations. None if neither sample varies."""
    squares = len(first) * first.var() + len(second) * second.var()
    if squares < 1e-18:
        return None
    return float((second.mean() - first.mean()) / np.sqrt(squares / (len(first) + len(second) - 2)))


def spread_ratio(first: np.ndarray, second: np.ndarray) -> float | None:
    """The second standard deviation over the first. It shows the collapse that fidelity overlooks."""
    return float(second.std(ddof=1) / first.std(ddof=1)) if len(second) > 1 and first.std() > 1e-9 else None


def fidelity(mean_gap: float, ks: float) -> float:
    """The paper's score, from the gap in means as a share of the range, and the KS statistic."""
    return 1 - min(1, mean_gap) / 2 - ks / 2


def distances(first: np.ndarray, second: np.ndarray, largest: float) -> dict[str, float | None]:
    mean_gap, ks = float(abs(first.mean() - second.mean()) / largest), kolmogorov_smirnov(first, second)
    return {
        "fidelity": fidelity(mean_gap, ks),
        "mean_gap": mean_gap,
        "ks": ks,
        "wasserstein": wasserstein(first, second, largest),
        "jensen_shannon": jensen_shannon(first, second, largest),
        "cohens_d": cohens_d(first, second),
        "spread_ratio": spread_ratio(first, second),
    }


def intervals(samples: Sequence[np.ndarray], clusters: Sequence[np.ndarray], largest: float) -> dict[str, list[float]]:
    """95% intervals of `distances` from resampling whole clusters, which the two samples may share."""
    if min(len(np.unique(own)) for own in clusters) < 2:
        return {}
    names, places = np.unique(np.concatenate(clusters), return_inverse=True)
    generator, draws = KeyedRandom.of("intervals").generator(), []
    for _ in range(_DRAWS):
        copies = np.split(
            generator.multinomial(len(names), np.full(len(names), 1 / len(names)))[places], [len(samples[0])]
        )
        first, second = (np.repeat(sample, own) for sample, own in zip(samples, copies, strict=True))
        if min(len(first), len(second)) > 1:
            draws.append(distances(first, second, largest))
    known = {name: [value for draw in draws if (value := draw[name]) is not None] for name in draws[0]}
    return {name: np.quantile(values, [0.025, 0.975]).tolist() for name, values in known.items() if values}
