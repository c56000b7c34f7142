import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon

from mesa_gabm.reddit import metrics
from mesa_gabm.reddit.times import HOUR


def actions(*rows):
    """Rows of author, hour and depth."""
    table = [
        {"author": a, "time": h * HOUR, "depth": d, "parent_id": None if d == 0 else "x"} for a, h, d in rows
    ]
    return pd.DataFrame(table, columns=["author", "time", "depth", "parent_id"]).astype({"depth": "Int64"})


def test_day_measures_worked_by_hand():
    day = actions(("a", 0.1, 0), ("a", 0.2, 0), ("b", 0.3, 0), ("b", 2.5, 1), ("b", 2.6, 4), ("c", 1, None))
    assert metrics.post_share(day) == 0.5
    assert metrics.mean_depth(day) == 2.5
    # Posts by hour are 3, 0, 0: mean 1 and sample variance 3.
    assert metrics.fano_factor(day, 0, 3.5 * HOUR) == 3


def test_an_empty_table_gives_no_figures():
    assert (
        metrics.post_share(actions())
        is metrics.mean_depth(actions())
        is metrics.fano_factor(actions(), 0, 9 * HOUR)
        is None
    )
    assert metrics.per_user_errors(actions(), actions(("a", 0, 0))) == {
        "users": 0,
        "js_divergence": None,
        "post_rate_mae": None,
    }


def test_per_user_errors_cover_the_users_on_both_sides():
    simulated = actions(("a", 0, 0), ("b", 0, 1), ("only here", 0, 0))
    real = actions(("b", 0, 2), ("a", 0, 0), ("a", 0, 1), ("only there", 0, 0))
    expected = {"users": 2, "js_divergence": (1.5 - 0.75 * np.log2(3)) / 2, "post_rate_mae": 0.25}
    assert metrics.per_user_errors(simulated, real) == pytest.approx(expected)


@given(st.integers(0, 20), st.integers(0, 20))
def test_the_divergence_is_the_square_of_scipys_distance(first, second):
    p, q = np.array([first, 20 - first]) / 20, np.array([second, 20 - second]) / 20
    assert metrics.js_divergence(p, q) == pytest.approx(jensenshannon(p, q, base=2) ** 2)
