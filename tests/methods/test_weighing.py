"""Worked cases for the weighted and dynamic aggregators, and the on_drift policy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from driftline.models import Ensemble
from tests.methods.tables import seated, table_of, votes_on


def test_fixed_weights_go_by_id():
    votes = votes_on(table_of([[0]], [0]), [10, 20, 50])
    assert_allclose(seated("weighted", "regression", 3, weights={"m1": 3, "m3": 0}).learn(votes), 12.5)
    votes = votes_on(table_of([[0]], [0], outputs=2), [[0.6, 0.4], [0.1, 0.9]])
    hard = seated("weighted", "classification", 2, weights={"m1": 3}, hard=True)
    assert_allclose(hard.combine(votes), [[0.75, 0.25]])


def test_weights_follow_recent_error_and_outlast_a_wild_label():
    aggregator, table = (
        seated("weighted", "regression", 2, power=1, half_life=10),
        table_of([[0]] * 300, [0] * 300),
    )
    aggregator.learn(votes := votes_on(table, [[1] * 300, [3] * 300]))
    assert_allclose(aggregator.weights(votes)[:, 0], [0.75, 0.25])
    table.y[0] = 1e15
    aggregator.learn(votes := votes_on(table, [[4] * 300, [1] * 300]))
    assert_allclose(aggregator.weights(votes)[:, 0], [0.2, 0.8], atol=1e-3)


@pytest.mark.parametrize(
    ("method", "expected"), [("knora_u", [2 / 7, 3 / 7, 2 / 7]), ("knora_e", [1, 0, 0]), ("ola", [0, 1, 0])]
)
def test_dynamic_selection_on_a_worked_case(method, expected):
    right = np.array([[1, 1, 0, 0, 1], [0, 1, 1, 1, 0], [1, 0, 0, 1, 1]])  # from the nearest row on
    votes = votes_on(table_of([[1], [2], [3], [4], [5]], [1] * 5, outputs=2), np.eye(2)[right])
    aggregator = seated("dynamic", "classification", 3, method=method, k=4, every=1)
    aggregator.learn(votes)
    assert_allclose(aggregator.weights(votes)[:, 0], expected)


@pytest.mark.parametrize("kind", ["dynamic", "meta"])
def test_local_experts_are_each_heard_in_their_own_region(kind):
    x = np.random.default_rng(0).uniform(-1, 1, (700, 1))
    votes = votes_on(table_of(x, np.abs(x[:, 0])), [x, -x])
    params = {"meta_learner": {"kind": "knn"}} if kind == "meta" else {}
    said = seated(kind, "regression", 2, **params).learn(votes)
    assert np.abs(said - np.abs(x))[400:].mean() < 0.02


X = np.random.default_rng(0).normal(size=(2600, 2))
Y = (X[:, 0] > 0) ^ (np.arange(2600) >= 1400)


def reacting(action, members):
    policy = {"kind": "on_drift", "params": {"action": action, "member": "knn"}}
    return Ensemble("classification", members, policies=[policy], aggregator="weighted")


@pytest.mark.parametrize(
    ("action", "members", "after"),
    [
        ("add", ["knn"], ["declared", "on_drift"]),
        ("retrain", ["knn"], ["declared"]),
        ("replace", ["knn"], ["on_drift"]),
        ("add", [], ["on_drift", "on_drift"]),
    ],
)
def test_on_drift_recovers_from_a_reversed_concept_however_rows_are_cut(action, members, after):
    ensemble, cut = reacting(action, members), reacting(action, members)
    said = ensemble.learn(X, Y)
    assert np.mean(said[1900:] != Y[1900:]) < 0.08
    assert [member["origin"] for member in ensemble.members()] == after
    assert_array_equal(
        np.concatenate([cut.learn(X[at : at + 37], Y[at : at + 37]) for at in range(0, 2600, 37)]), said
    )


def test_without_on_drift_the_old_concept_lingers():
    assert (
        np.mean(Ensemble("classification", ["knn"], aggregator="weighted").learn(X, Y)[1900:] != Y[1900:])
        > 0.3
    )


def test_the_mean_answers_while_the_meta_learner_cannot_be_fitted(caplog):
    learner = {"kind": "gradient_boosting", "params": {"loss": "poisson", "trees": 2}}
    aggregator, table = seated("meta", "regression", 2, meta_learner=learner), table_of([[0]] * 30, [-1] * 30)
    assert_allclose(aggregator.learn(votes_on(table, [[1] * 30, [3] * 30])), 2)
    assert "poisson loss needs" in caplog.text


def test_a_nested_ensemble_whose_part_rehearses_lives_through_its_refits():
    x = np.random.default_rng(0).normal(size=(600, 1))
    members = [{"kind": "mlp", "params": {"replay": 8}}, "knn"]
    ensemble = Ensemble("regression", [{"kind": "ensemble", "params": {"members": members}}])
    said = ensemble.learn(x, 3 * x[:, 0])
    assert "member_failed" not in {event["kind"] for event in ensemble.events()}
    assert np.abs(said - 3 * x[:, 0])[-200:].mean() < 0.3
