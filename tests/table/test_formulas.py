"""Kernels against slow, plain versions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftline.models import conformal
from driftline.models.drift import DriftWatch
from driftline.models.formulas import kalman_gain
from driftline.models.members import network
from driftline.models.members.base import Table
from driftline.models.members.binning import bin_edges, binned
from driftline.models.members.discriminant import _whiten
from driftline.models.members.scaling import NUMBER, Scaler, centre_and_spread

seeds = st.integers(0, 10_000)


@given(seeds)
def test_the_kalman_filter_without_noise_is_ridge_regression(seed):
    rng = np.random.default_rng(seed)
    x, y, precision = rng.normal(size=(30, 4)), rng.normal(size=30), rng.uniform(0.1, 3, 30)
    weights, covariance, gain = np.zeros(4), np.eye(4) / 0.5, np.empty(4)
    for row, label, sure in zip(x, y, precision, strict=True):
        kalman_gain(covariance, row, sure, 0.0, gain)
        weights += gain * sure * (label - weights @ row)
    assert weights == pytest.approx(
        np.linalg.solve(x.T * precision @ x + 0.5 * np.eye(4), x.T * precision @ y)
    )


@given(seeds, st.integers(1, 9), st.integers(1, 20))
def test_the_network_answers_as_matrix_products_do(seed, inputs, hidden):
    rng = np.random.default_rng(seed)
    x, first, second = (
        rng.normal(size=shape) for shape in ((5, inputs), (inputs + 1, hidden), (hidden + 1, 1))
    )
    plan = np.array([np.arange(inputs), [NUMBER] * inputs, [0] * inputs, [1] * inputs, [np.nan] * inputs])
    flat = np.concatenate([first.ravel(), second.ravel()]).astype(np.float32)
    said = network.answer(x, plan, 99.0, flat, np.array([inputs, hidden, 1]), np.array([10.0, 2.0]))
    sums = x @ first[:-1] + first[-1]
    expected = (sums + np.hypot(sums, 1) - 1) / 2 @ second[:-1] + second[-1]
    assert said == pytest.approx(10 + 2 * expected, abs=1e-3)


@given(seeds, st.integers(1, 60))
def test_bins_keep_order_and_part_the_missing(seed, distinct):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random((300, 1)) < 0.1, np.nan, rng.integers(distinct, size=(300, 1)))
    bins, known = binned(x, np.array([0]), bin_edges(x))[:, 0].astype(int), ~np.isnan(x[:, 0])
    assert bins[~known].max() < bins[known].min()
    assert np.all(np.diff(bins[known][np.argsort(x[known, 0])]) >= 0)
    assert distinct > 30 or len(set(bins[known])) == len(set(x[known, 0]))


def test_centre_and_spread_ignore_one_wild_value():
    values = np.random.default_rng(0).normal(5, 2, 900)
    assert centre_and_spread(np.append(values, [1e12, np.nan])) == pytest.approx(
        (values.mean(), values.std()), rel=0.03
    )


@pytest.mark.parametrize("side", [1, -1])
def test_a_column_with_one_long_tail_is_read_as_its_root(side):
    even = np.random.default_rng(0).uniform(size=900)
    x = np.column_stack([even, 7 + side * even**6])
    table = Table(x, np.arange(2), np.zeros(2, bool), 1, even, np.ones(900))
    z = Scaler(table, knee=9.0, roots=True).transform(x)
    for column, expected in zip(z.T, (even, side * even**3), strict=True):
        assert column == pytest.approx((expected - expected.mean()) / expected.std(), abs=0.03)


@given(seeds, st.integers(1, 12))
def test_whitening_inverts_the_cholesky_factor(seed, size):
    rows = np.random.default_rng(seed).normal(size=(40, size))
    covariance, whitener = rows.T @ rows / 40, np.zeros((size, size), np.float32)
    assert _whiten(covariance.copy(), whitener) == pytest.approx(-np.linalg.slogdet(covariance)[1] / 2)
    assert whitener == pytest.approx(np.linalg.inv(np.linalg.cholesky(covariance)), abs=1e-4)


@pytest.mark.parametrize(("later", "reported"), [(0.2, False), (0.05, False), (0.35, True)])
def test_drift_is_a_rise_in_error_however_long_the_calm_before(later, reported):
    rates = np.repeat([0.2, later], [64_000, 1280])
    wrong, watch, rows = 1.0 * (np.random.default_rng(0).random(len(rates)) < rates), DriftWatch(False), []
    for row in range(64, len(wrong) + 1, 64):
        watch.add(wrong[row - 64 : row])
        rows += [row] * watch.drifted(row)
    assert bool(rows) == reported
    assert all(row > 64_000 for row in rows)


def test_conformal_quantiles_match_the_errors_seen():
    errors, histogram = np.random.default_rng(0).exponential(size=5000) - np.log(2), np.zeros(conformal.CELLS)
    for z in errors:
        conformal.record(histogram, z, 1e9)
    shares = [0.05, 0.25, 0.75, 0.95]
    assert [conformal.quantile(histogram, q) for q in shares] == pytest.approx(
        np.quantile(errors, shares), abs=0.03
    )
