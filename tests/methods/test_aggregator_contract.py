"""What every aggregator for classes and numbers promises."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from driftline.models.arrays import grown
from driftline.models.registry import AGGREGATORS
from tests.methods.tables import error, problem, seated, votes_on

CASES = [
    (one["kind"], task, {}) for one in AGGREGATORS.describe() for task in one["tasks"] if task != "forecast"
]
CASES += [
    ("dynamic", task, {"method": m}) for task in ("classification", "regression") for m in ("knora_e", "ola")
]
every_aggregator = pytest.mark.parametrize(("kind", "task", "params"), CASES)
every_learner = pytest.mark.parametrize(
    ("kind", "task", "params"), [case for case in CASES if case[0] not in ("mean", "median", "mode")]
)


def panel(task, size, seed=0):
    """A good member, then two useless ones."""
    table = problem(task, size, seed)
    random = np.random.default_rng(seed + 100)
    if task == "classification":
        good = 0.8 * np.eye(3)[table.y.astype(int)] + 0.2 * random.dirichlet([1, 1, 1], size)
        answers = [good, *random.dirichlet([0.3] * 3, (2, size))]
    else:
        answers = [table.y[:, None] + random.normal(0, 0.2, (size, 1)), *random.normal(0, 2, (2, size, 1))]
    return table, votes_on(table, answers)


def trained(kind, task, params):
    aggregator = seated(kind, task, 3, **params)
    aggregator.learn(panel(task, 300)[1])
    return aggregator


@every_learner
def test_useless_members_fade(kind, task, params):
    aggregator, (table, votes) = trained(kind, task, params), panel(task, 200, seed=1)
    assert error(aggregator.combine(votes), table) < (0.03 if task == "classification" else 0.35)
    assert aggregator.weights(votes)[0].mean() > 0.55


@every_aggregator
def test_learning_answers_first_and_ignores_cuts_questions_and_pickling(kind, task, params):
    whole, single, votes = (
        seated(kind, task, 3, **params),
        seated(kind, task, 3, **params),
        panel(task, 90)[1],
    )
    for at, expected in enumerate(whole.learn(votes)):
        row, single = votes.take(slice(at, at + 1)), pickle.loads(pickle.dumps(single))
        assert_allclose(single.combine(row)[0], expected, atol=1e-9)
        assert_allclose(single.learn(row)[0], expected, atol=1e-9)


@every_aggregator
def test_a_result_does_not_depend_on_the_other_rows(kind, task, params):
    aggregator, votes = trained(kind, task, params), panel(task, 20, seed=1)[1]
    alone = [aggregator.combine(votes.take(slice(at, at + 1)))[0] for at in range(20)]
    assert_allclose(alone, aggregator.combine(votes), atol=1e-12)


@every_aggregator
def test_members_may_abstain(kind, task, params):
    aggregator, votes = trained(kind, task, params), panel(task, 80, seed=1)[1]
    votes.answers[0, ::2] = votes.answers[:, 1] = np.nan
    said, weights = aggregator.learn(votes), aggregator.weights(votes)
    assert np.flatnonzero(np.isnan(said).any(axis=1)).tolist() == [1]
    assert weights.min() >= 0 and not weights[0, ::2].any()
    assert_allclose(np.delete(weights.sum(axis=0), 1), 1)
    if task == "classification":
        assert_allclose(np.delete(said.sum(axis=1), 1), 1)


@every_learner
def test_what_is_known_of_a_member_follows_it_to_another_seat(kind, task, params):
    aggregator, (table, votes) = trained(kind, task, params), panel(task, 200, seed=1)
    aggregator.seat(("m3", "m1"))
    said = aggregator.combine(replace(votes, answers=votes.answers[[2, 0]]))
    assert error(said, table) < (0.03 if task == "classification" else 0.35)


@every_aggregator
def test_members_columns_and_classes_may_be_added(kind, task, params):
    aggregator, (table, votes) = trained(kind, task, params), panel(task, 80, seed=1)
    aggregator.seat(("m1", "m2", "m3", "m4"))
    outputs = table.outputs + (task == "classification")
    table = replace(
        table, x=grown(table.x, 5, axis=1), categorical=grown(table.categorical, 5), outputs=outputs
    )
    table.y[::5] = outputs - 1
    said = aggregator.learn(votes_on(table, grown(votes.answers[[0, 1, 2, 0]], outputs, axis=2)))
    assert said.shape == (80, outputs) and np.isfinite(said).all()
