"""What every forecast promises, whatever the data."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from driftline.models.forecast import history, ridge
from tests.forecast.driver import Forecaster, error, rows_at, series, wave


def untidy_rows(seed, size=400):
    """Three series with gaps, repeats, late and stray rows, and features and weights that turn up later."""
    rng, clocks, rows = np.random.default_rng(seed), dict.fromkeys("abc", 0), []
    for at in range(size):
        name = str(rng.choice(list("aaabbc")))
        clocks[name] += int(rng.choice([1, 0, 3, 200], p=[0.85, 0.05, 0.09, 0.01]))
        step = clocks[name] + int(rng.choice([0, -4, 40, 10**6], p=[0.93, 0.04, 0.02, 0.01]))
        x = {"price": rng.normal()} if at > 100 and rng.random() < 0.9 else {}
        x |= {"shelf": str(rng.choice(list("xyz")))} if at > 200 else {}
        rows.append({"ts": step, "series": name, "y": 9 + np.sin(step) + rng.normal(), "x": x})
        if at > 250 and rng.random() < 0.3:
            rows[-1]["weight"] = rng.lognormal(0, 2)
    return rows


SETTINGS = [
    {"on_repeat": "last"},
    {"on_repeat": "sum", "gaps": "zero", "point": "mean", "history": 64},
    {"on_repeat": "mean", "history": 64},
    {
        "on_repeat": "last",
        "policies": [{"kind": "add_per_chunk", "params": {"member": {"kind": "linear"}, "chunk_size": 90}}],
    },
]


@pytest.mark.parametrize("chosen", SETTINGS, ids=str)
@settings(max_examples=3)
@given(seed=st.integers(0, 999), cuts=st.sets(st.integers(1, 399), min_size=20, max_size=150))
def test_neither_cuts_nor_questions_nor_pickling_change_an_answer(chosen, seed, cuts):
    rows, whole, cut, said = untidy_rows(seed), Forecaster(**chosen), Forecaster(**chosen), []
    expected = whole.learn(rows).predictions.point
    for start, stop in zip([0, *sorted(cuts)], [*sorted(cuts), len(rows)], strict=True):
        said += cut.learn(rows[start:stop]).predictions.point.tolist()
        cut.forecast(3)
        if stop % 7 == 0:
            cut = pickle.loads(pickle.dumps(cut, 5))
    np.testing.assert_array_equal(said, expected)
    one, other = (forecaster.forecast(20, levels=(80,)) for forecaster in (whole, cut))
    np.testing.assert_array_equal(one.point, other.point)
    np.testing.assert_array_equal(one.intervals[80], other.intervals[80])
    assert {member["status"] for member in whole.live.members()} == {"active"}


def test_a_row_is_answered_as_it_would_have_been_just_before():
    rows = [row | {"x": {"on": at % 5 == 0}} for at, row in enumerate(series(wave(330))) if at % 11]
    forecaster = Forecaster(rows[:200])
    for row in rows[200:]:
        asked = forecaster.predict([row]).point
        assert forecaster.learn([row | {"y": row["y"] + 3}]).predictions.point == approx(asked, rel=1e-6)


@settings(max_examples=30)
@given(
    st.lists(
        st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([0, 1, 5]), min_size=1, max_size=60
    )
)
def test_any_numbers_give_finite_nested_answers(values):
    forecaster = Forecaster(series(values))
    said = forecaster.forecast(200, levels=(50, 99))
    ladder = np.column_stack(
        [
            said.intervals[99][:, 0],
            said.intervals[50][:, 0],
            said.point,
            *(said.intervals[level][:, 1] for level in (50, 99)),
        ]
    )
    assert np.isfinite(ladder).all() and (ladder[:, 1:] >= ladder[:, :-1]).all()
    assert min(values) < 0 or ladder.min() >= 0
    assert {member["status"] for member in forecaster.live.members()} == {"active"}


@pytest.mark.parametrize("scale, offset", [(1e-9, 0), (1e12, 0), (1, 1e10), (-1, 0)])
def test_the_unit_of_y_does_not_matter(scale, offset):
    values = wave(424)
    said = Forecaster(series(values[:400] * scale + offset)).forecast(24)
    assert np.mean(np.abs((said.point - offset) / scale - values[400:])) < 1.2


def test_one_wild_value_is_flagged_and_soon_forgotten():
    values = wave(824)
    values[600] = 1e30
    forecaster = Forecaster()
    assert forecaster.learn(series(values[:800])).predictions.anomaly[600]
    said = forecaster.forecast(24, levels=(80,))
    assert error(said, values[800:]) < 1.5 and np.ptp(said.intervals[80], axis=1).max() < 10


def test_intervals_hold_their_level_as_the_noise_grows():
    values = wave(3000, 0) + np.random.default_rng(0).normal(size=3000) * np.linspace(1, 6, 3000)
    rows, inside = series(values), []
    forecaster = Forecaster(rows[:600])
    for at in range(600, 3000, 12):
        low, high = forecaster.forecast(12, levels=(80,)).intervals[80].T
        inside += ((low <= values[at : at + 12]) & (values[at : at + 12] <= high)).tolist()
        forecaster.learn(rows[at : at + 12])
    assert np.mean(inside) == approx(0.8, abs=0.03)
    by_horizon = forecaster.live.metrics()["by_horizon"]
    assert [(row["from"], row["to"]) for row in by_horizon[:3]] == [(1, 1), (2, 2), (3, 4)]
    assert [row["coverage"] for row in by_horizon[:4]] == approx([0.8] * 4, abs=0.05)


def test_a_start_in_the_past_forecasts_from_what_was_known_then():
    forecaster = Forecaster(rows_at(range(50), range(50)), members=[{"kind": "last_value"}])
    said = forecaster.forecast(2, start=30)
    assert said.ts.tolist() == [30, 31] and said.point.tolist() == [29, 29]


def test_series_keep_their_latest_steps_when_memory_is_rationed(monkeypatch):
    monkeypatch.setattr(history, "BUDGET_BYTES", 2**20)
    values = wave(1524)
    forecaster = Forecaster(series(values[:1500], series="long"))
    forecaster.learn([row for name in range(300) for row in series([1], series=str(name))])
    assert forecaster.live.learner.past("long", 2000)[1].tolist() == values[1500 - 512 : 1500].tolist()
    assert error(forecaster.forecast(24, series=["long"]), values[1500:]) < 1.2


def test_the_ridge_solver_agrees_with_numpy():
    rng = np.random.default_rng(0)
    inputs, moments, weights = rng.normal(size=(30, 9)), rng.normal(size=(2, 9)), np.empty((2, 9))
    ridge.solve(inputs.T @ inputs, np.full(9, 2.0), moments, weights)
    assert weights == approx(np.linalg.solve(inputs.T @ inputs + 2 * np.eye(9), moments.T).T, abs=1e-6)
