"""Awkward but meaningful rows just work."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from driftline.models.kinds import Setup
from driftline.models.members.base import Table
from driftline.models.members.mlp import Mlp, MlpParams
from driftline.models.rows import Rows
from tests.table.streams import START, ask, cut, demand, ensemble, error, line, plane


@pytest.mark.parametrize("offset, factor", [(1.7e9, 1), (0, 1e-9), (-1e15, 1e6), (0, 1e30)])
def test_offsets_and_scales_do_not_matter(offset, factor):
    rows = line(800)
    moved = Rows(800, {"a": offset + factor * rows.x["a"]}, offset + factor * rows.y)
    assert error(ensemble(), moved)[400:].mean() < 0.11 * factor


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("at", [0, 3, 12, 200, 600])
@pytest.mark.parametrize("where", ["x", "y"])
def test_one_wild_value_does_not_spoil_what_follows(where, at, timed):
    rows = replace(line(1100), ts=np.arange(1100.0) if timed else None)
    (rows.y if where == "y" else rows.x["a"])[at] = 1e12
    live = ensemble()
    assert error(live, rows)[at + 300 :].mean() < 0.13
    assert {member["status"] for member in live.members()} <= {"active", "training"}


def test_a_true_change_of_scale_is_followed():
    rows = line(3000)
    rows.y[1000:] *= 1000
    assert error(ensemble(), rows)[2200:].mean() < 1000 * 0.5


def test_ids_and_timestamps_as_features_do_little_harm():
    rows = plane(2000)
    extra = {"id": [f"order {at}" for at in range(2000)], "sent": START + np.arange(2000.0)}
    assert error(ensemble("classification"), replace(rows, x=rows.x | extra))[500:].mean() < 0.04


def test_a_category_with_many_values_is_learned():
    rng = np.random.default_rng(0)
    shops, level = rng.integers(300, size=6000), rng.normal(0, 10, 300)
    rows = Rows(6000, {"shop": [f"s{shop}" for shop in shops]}, level[shops] + rng.normal(size=6000))
    assert error(ensemble(), rows)[4000:].mean() < 1.5


def test_a_feature_that_appears_late_is_taken_up():
    rows = line(3000, noise=0)
    late = np.where(np.arange(3000) < 2000, np.nan, np.random.default_rng(5).normal(size=3000))
    rows = Rows(3000, rows.x | {"b": late}, rows.y + 3 * np.nan_to_num(late))
    assert error(ensemble(), rows)[2600:].mean() < 0.3


def test_that_a_value_is_missing_can_be_the_signal():
    missing = np.random.default_rng(0).random(1000) < 0.3
    rows = Rows(1000, {"a": np.where(missing, np.nan, line(1000).x["a"])}, missing.tolist())
    assert error(ensemble("classification"), rows)[200:].mean() < 0.01


@pytest.mark.parametrize("size", [50, 700])
def test_rows_sorted_by_class_are_no_trend(size):
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(4), size)
    rows = Rows(4 * size, {"a": labels % 2 + rng.normal(0, 0.2, 4 * size)}, labels.tolist())
    rows.x["b"] = labels // 2 + rng.normal(0, 0.2, 4 * size)
    live = ensemble("classification")
    live.learn(rows)
    assert np.mean(ask(live, rows).point != labels) < 0.04


def test_each_series_has_its_own_recent_labels():
    walks = np.random.default_rng(0).normal(size=(600, 3)).cumsum(axis=0) + np.array([0, 500, -2000])
    rows = Rows(1800, {}, walks.ravel(), np.repeat(np.arange(600.0), 3), ["a", "b", "c"] * 600)
    assert error(ensemble(), rows)[900:].mean() < 1.0


def test_one_mistyped_date_strands_nothing():
    rows = demand(1500)
    clean = error(ensemble(), rows)[1010:].mean()
    rows.ts[1000] += 1e10
    assert error(ensemble(), rows)[1010:].mean() < 1.05 * clean


def test_constant_labels_and_no_features_are_answered_exactly():
    live = ensemble()
    live.learn(Rows(300, {}, np.full(300, 12.5), np.arange(300.0)))
    said = ask(live, Rows(2, ts=np.array([300.0, 900.0])), levels=(80,))
    assert said.point == pytest.approx(12.5) and said.intervals[80] == pytest.approx(12.5)


def test_a_huge_steady_label_is_answered_closely_from_the_second_row():
    rows = Rows(100, line(100).x, 1e15 + np.arange(100.0) % 2, np.arange(100.0))
    assert error(ensemble(), rows)[1:].max() < 5


def test_memory_levels_off():
    rows, live, sizes = demand(12_288), ensemble(history=1024), []
    for start, stop in ((0, 8191), (8191, 12_287)):
        live.learn(cut(rows, start, stop))
        sizes.append(len(pickle.dumps(live.learner)))
    assert sizes[1] < 1.05 * sizes[0]


def test_the_floor_at_zero_lifts_with_the_first_negative_label():
    rows = Rows(330, {}, 300.5 - np.arange(330.0), np.arange(330.0))
    said = ensemble().learn(rows).predictions.point
    assert said[301] == 0, "no label had been negative"
    assert said[303:].max() < 0
    in_two = ensemble()
    in_two.learn(cut(rows, 0, 305))
    assert in_two.learn(cut(rows, 305)).predictions.point.tolist() == said[305:].tolist()


def shops(sizes, days):
    rng, day, shop = np.random.default_rng(0), *np.divmod(np.arange(days * len(sizes)), len(sizes))
    offer = rng.normal(size=len(day))
    y = np.array(sizes)[shop] * np.exp(0.3 * offer + rng.normal(0, 0.05, len(day)))
    return Rows(len(y), {"offer": offer}, y, 1.0 * day, [f"shop {at}" for at in shop])


def test_a_small_series_is_answered_as_well_as_a_large_one():
    rows, live = shops(np.geomspace(3, 30_000, 10), 300), ensemble()
    shares = (error(live, rows) / rows.y)[2000:].reshape(-1, 10).mean(axis=0)
    assert live.learner.inferred()["learned_as"] == "logarithm"
    assert shares.max() < 0.07, "the noise alone gives 0.04"


def test_series_that_only_lie_far_apart_keep_their_unit():
    rows, live = shops([1, 1], 300), ensemble()
    live.learn(replace(rows, y=rows.y + np.tile([5, 5000], 300)))
    assert live.learner.inferred()["learned_as"] != "logarithm"


def test_classes_that_differ_only_in_their_shape_are_told_apart():
    rng = np.random.default_rng(0)
    shared, wide = rng.normal(size=600), rng.random(600) < 0.5
    gap = rng.normal(size=600) * np.where(wide, 1.0, 0.1)
    rows = Rows(600, {"a": shared + gap, "b": shared - gap}, wide.tolist())
    assert error(ensemble("classification", members=[{"kind": "discriminant"}]), rows)[200:].mean() < 0.2


def test_one_wild_label_makes_no_series_large():
    rows, live = shops([50] * 200, 6), ensemble()
    rows.y[700] = 1e6
    live.learn(rows)
    assert live.learner.inferred()["learned_as"] != "logarithm"


def test_a_large_series_that_joins_late_is_soon_taken_up():
    rows, live = shops([20, 30, 50, 100_000], 1800), ensemble()
    rows = rows.take(np.flatnonzero((np.arange(rows.size) > 5600) | (rows.y < 1000)))
    shares = error(live, rows) / rows.y
    assert live.learner.inferred()["learned_as"] == "logarithm"
    assert shares[-800:].mean() < 0.07


def test_a_network_answers_as_before_when_its_scales_change():
    rng, setup = np.random.default_rng(0), Setup("regression", 0)
    x = np.concatenate([rng.normal(size=(1000, 2)), rng.normal(2, 3, size=(1000, 2))])[::-1].copy()
    table = Table(x, np.arange(2), np.zeros(2, bool), 1, 3 * x[:, 0] + 40, np.ones(2000))
    old, new, calm = Mlp(MlpParams(), setup), Mlp(MlpParams(), setup), table.take(slice(1000, None))
    old.fit(calm)
    new.prepare(table)
    new.take_over(old)
    assert np.abs(new.predict(calm) - old.predict(calm)).mean() < 0.1
