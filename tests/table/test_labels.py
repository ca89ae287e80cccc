"""Rare, late, weighted and corrected labels, and the scores that are kept of them."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from driftline.models import changes
from driftline.models.rows import Rows
from tests.table.streams import ask, cut, demand, ensemble, error, plane
from tests.table.test_adapting import add, member


def payments(size, seed):
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, size))
    return Rows(size, {"a": a, "b": b, "c": c}, ((a > 1.4) & (b < -1.4) & (rng.random(size) < 0.8)).tolist())


@pytest.fixture(scope="module")
def fraud():
    live = ensemble("classification", history=2048)
    live.learn(payments(20_000, 0))
    return live


def test_a_rare_class_outlives_the_window_and_keeps_its_rate(fraud):
    test = payments(20_000, 1)
    chance = ask(fraud, test).probabilities[:, 1]
    assert metrics.average_precision_score(test.y, chance) > 0.65
    assert chance.mean() == pytest.approx(np.mean(test.y), rel=0.4)


@pytest.mark.parametrize("setting", [{"threshold": {"true": 0.05}}, {"costs": {"true": {"false": 19}}}])
def test_a_threshold_or_its_equal_in_costs_decides(fraud, setting):
    fraud.apply(changes.Configure({"threshold": None, "costs": None} | setting))
    said = ask(fraud, payments(5000, 2))
    assert said.values() == (said.probabilities[:, 1] >= 0.05).tolist()
    assert sum(said.values()) > (said.probabilities[:, 1] >= 0.5).sum()


def test_a_heavy_row_counts_as_many():
    coin = (np.random.default_rng(0).random(3000) < 0.5).tolist()
    live = ensemble("classification")
    live.learn(Rows(3000, plane(3000).x, coin, weight=np.where(coin, 400.0, 100.0)))
    said = ask(live, plane(500, 1))
    assert said.probabilities[:, said.classes.index(True)].mean() == pytest.approx(0.8, abs=0.05)


def test_scores_by_class_agree_with_scikit_learn():
    rows, live = payments(6000, 3), ensemble("classification")
    said = live.learn(rows).predictions
    y, answers, chance = rows.y[1:], said.values()[1:], np.nan_to_num(said.probabilities[1:, 1])
    scores = live.metrics()
    assert scores["classes"]["true"] == pytest.approx(
        {
            "rows": sum(y),
            "precision": metrics.precision_score(y, answers),
            "recall": metrics.recall_score(y, answers),
            "average_precision": metrics.average_precision_score(y, chance),
        },
        abs=0.02,
    )
    assert scores["log_loss"]["overall"] == pytest.approx(metrics.log_loss(y, chance.clip(1e-6)), rel=0.01)


def test_a_joined_label_is_scored_against_what_was_served():
    rows, live = demand(1300), ensemble()
    live.learn(cut(rows, 0, 1000))
    served = ask(live, cut(rows, 1000), remember=True)
    learned = live.learn(replace(cut(rows, 1000), served=served.served))
    assert learned.predictions.point.tolist() == served.point.tolist()


def test_what_was_served_keeps_its_classes_when_they_are_renumbered():
    rows, late = plane(300), plane(200, 1)
    before, after = ensemble("classification"), ensemble("classification")
    before.learn(rows)
    after.learn(cut(rows, next(at for at, label in enumerate(rows.y) if label != rows.y[0])))
    assert before.learner.classes == after.learner.classes[::-1]
    served = ask(before, late, remember=True)
    learned = after.learn(replace(late, served=served.served)).predictions
    assert learned.values() == served.values()
    assert learned.probabilities.tolist() == served.probabilities[:, ::-1].tolist()


def test_one_odd_time_releases_no_held_label():
    rows, live = demand(640), ensemble(label_delay="200h")
    rows.ts[[500, 600, 639]] = 0, 5e9, np.nan
    live.learn(rows)
    assert live.metrics()["held_labels"] == pytest.approx(200, abs=3)


def test_served_bytes_of_another_release_are_ignored():
    rows = demand(200)
    strange = replace(rows, served=[b"\x07junk", b"\x01" * 40, None, b""] * 50)
    assert error(ensemble(), strange)[1:].tolist() == error(ensemble(), rows)[1:].tolist()


@pytest.mark.parametrize("delay", [200, "200h"])
def test_a_delayed_backfill_scores_like_labels_that_really_came_late(delay):
    walk = np.random.default_rng(0).normal(size=3000).cumsum()
    rows, live, really = replace(demand(3000), y=walk), ensemble(), []
    live.learn(cut(rows, 0, 1000))
    for at in range(1000, 2750, 50):
        really += list(np.abs(ask(live, cut(rows, at + 200, at + 250)).point - walk[at + 200 : at + 250]))
        live.learn(cut(rows, at, at + 50))
    delayed = error(ensemble(label_delay=delay), rows)[1200:2950].mean()
    assert delayed == pytest.approx(np.mean(really), rel=0.35)
    assert delayed < 1.4 * np.abs(walk[1200:2950] - walk[968:2718]).mean(), "the last label that it had"
    assert delayed > 5 * error(ensemble(), rows)[1200:].mean()


def test_an_ensemble_answers_while_every_label_is_held():
    live = ensemble("classification", label_delay=1000)
    live.learn(Rows(2, {}, ["a", "b"]))
    assert ask(live, Rows(1)).values() == ["b"]


def test_a_correction_reaches_training_and_the_scores():
    a, ids = np.arange(500.0) % 50, [f"r{at}" for at in range(500)]
    live = ensemble("classification", members=[{"kind": "extra_trees"}])
    live.learn(Rows(500, {"a": a}, ["fine"] * 500, id=ids))
    live.correct(Rows(500, {"a": a}, ["fraud"] * 500, id=ids).take(np.flatnonzero(a >= 40)))
    assert live.metrics()["ensemble"]["overall"] == pytest.approx(0.2, abs=0.001)
    assert member(live, add(live, "extra_trees"))["error"] < 0.02
    assert ask(live, Rows(1, {"a": np.array([45.0])})).values() == ["fraud"]
