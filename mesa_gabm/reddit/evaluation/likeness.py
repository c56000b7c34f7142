"""How well simulated comments can be told from real ones by their wording."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

FEWEST_TEXTS = 30
# A classifier gains from more texts and longer ones, so figures are comparable only at like sizes.
MOST_TEXTS = 200
WORDS = 15
_FOLDS = 5
_REPEATS = 4


def text_auc(first: pd.DataFrame, second: pd.DataFrame, words: int = WORDS) -> float | None:
    """The cross-validated AUC of a logistic regression on character 2- to 4-grams. 0.5 is chance, and 1 is certainty.

    Both tables have `text`, `thread_id` and `author`. None if either has too few texts, or they cannot be held out.
    """
    sides = [side[side["text"].str.strip().str.len() > 0] for side in (first, second)]
    if (count := min(*map(len, sides), MOST_TEXTS)) < FEWEST_TEXTS:
        return None
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.pipeline import make_pipeline

    texts = _of_equal_length([side.iloc[np.arange(count) * len(side) // count] for side in sides], words)
    is_first = np.arange(2 * count) < count
    # The blanks give even a text of one character an n-gram.
    grams = CountVectorizer(analyzer="char", ngram_range=(2, 4), lowercase=False).fit_transform(
        " " + texts["text"] + " "
    )
    aucs, pairs = [], []
    for train, test in _folds(texts):
        if len(set(is_first[train])) == len(set(is_first[test])) == 2:
            classifier = make_pipeline(TfidfTransformer(sublinear_tf=True), LogisticRegression(class_weight="balanced"))
            scores = classifier.fit(grams[train], is_first[train]).decision_function(grams[test])
            aucs.append(roc_auc_score(is_first[test], scores))
            pairs.append(is_first[test].sum() * (~is_first[test]).sum())
    # Rounded, so that a replay gives the same whatever the order of the sums.
    return round(float(np.average(aucs, weights=pairs)), 3) if aucs else None


def _of_equal_length(sides: list[pd.DataFrame], words: int) -> pd.DataFrame:
    """Texts are paired by rank of length, and both are cut to the shorter, so that length tells nothing."""
    split = [side.assign(text=side["text"].str.split()) for side in sides]
    ranked = [side.sort_values("text", key=lambda texts: texts.map(len), kind="stable") for side in split]
    lengths = np.minimum(*(side["text"].map(len).to_numpy() for side in ranked)).clip(max=words)
    cut = (
        side.assign(text=[" ".join(text[:length]) for text, length in zip(side["text"], lengths, strict=True)])
        for side in ranked
    )
    return pd.concat(cut, ignore_index=True)


def _folds(texts: pd.DataFrame) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Masks for training and testing. No thread and no author has texts in both."""
    threads, names = pd.factorize(texts["thread_id"])
    for repeat in range(_REPEATS):
        folds = np.random.default_rng(repeat).permutation(len(names))[threads] % _FOLDS
        for fold in range(_FOLDS):
            test = folds == fold
            yield ~test & ~texts["author"].isin(texts["author"][test].dropna()).to_numpy(), test
