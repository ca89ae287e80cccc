"""A row's weight says how far it is believed."""

import numpy as np
import pytest
from pytest import approx

from tests.forecast.driver import Forecaster, error, rows_at, series, wave


def weighted(rows, weights):
    return [row | {"weight": float(weight)} for row, weight in zip(rows, weights, strict=True)]


@pytest.mark.parametrize("spoiled", [slice(399, 400), slice(370, 400), slice(330, 390)], ids=str)
def test_light_rows_hardly_move_a_forecast_or_its_interval(spoiled):
    truth, weights = wave(424), np.ones(400)
    values = truth[:400].copy()
    values[spoiled], weights[spoiled] = 500, 1e-6
    said = Forecaster(weighted(series(values), weights)).forecast(24, levels=(80,))
    assert error(said, truth[400:]) < 3 and np.ptp(said.intervals[80], axis=1).mean() < 6
    assert error(Forecaster(series(values)).forecast(24), truth[400:]) > 5


def test_only_the_ratios_of_weights_matter():
    rows = series(wave(200))
    plain = Forecaster(rows).forecast(5).point
    for weight in (1e-4, 300):
        assert Forecaster(weighted(rows, [weight] * 200)).forecast(5).point == approx(plain)


def test_weights_that_grow_with_time_leave_old_values_as_they_are():
    values = wave(424)
    said = Forecaster(weighted(series(values[:400]), 1.02 ** np.arange(400))).forecast(24)
    assert error(said, values[400:]) < 1.2


def test_the_mean_of_repeats_is_weighted_also_after_a_correction():
    rows = weighted(rows_at([0, 1, 1], [1, 4, 8]), [1, 3, 1])
    rows = [row | {"id": str(at)} for at, row in enumerate(rows)]
    forecaster = Forecaster(rows, on_repeat="mean")
    assert forecaster.live.learner.past(None, 9)[1] == approx([1, 5])
    forecaster.live.correct(forecaster.admit([rows[1] | {"y": 0}]))
    assert forecaster.live.learner.past(None, 9)[1] == approx([1, 2])
