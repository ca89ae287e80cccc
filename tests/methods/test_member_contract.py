"""What every member for classes and numbers promises. A kind is tested as soon as it is registered."""

import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from driftline.models import Ensemble
from driftline.models.arrays import grown
from driftline.models.classic.parts import answer, question
from driftline.models.registry import AGGREGATORS, MEMBERS, POLICIES
from tests.methods.tables import error, fitted, problem, table_of

IGNORE_FEATURES = {"last_value", "random"}
SMALL = {
    "bagging": {"copies": 5},
    "random_forest": {"trees": 10},
    "adaboost": {"trees": 15},
    "adaptive_random_forest": {"trees": 3, "grace_period": 30},
    "streaming_random_patches": {"trees": 3, "grace_period": 30, "feature_share": 0.75},
    "leveraging_bagging": {"trees": 2, "resampling": 2},
    "hoeffding_tree": {"grace_period": 20, "delta": 0.2},
    "stacking": {"folds": 3},
    "ensemble": {
        "members": [{"kind": "linear"}, {"kind": "mlp", "params": {"replay": 1}}],
        "aggregator": {"kind": "weighted"},
    },
}
CASES = [
    (listed["kind"], task) for listed in MEMBERS.describe() for task in listed["tasks"] if task != "forecast"
]
every_member = pytest.mark.parametrize(("kind", "task"), CASES)
every_learner = pytest.mark.parametrize(("kind", "task"), [c for c in CASES if c[0] not in IGNORE_FEATURES])


def fit(kind, task, table):
    return fitted(kind, task, table, **SMALL.get(kind, {}))


@cache
def _pickled(kind, task):
    return pickle.dumps(fit(kind, task, problem(task, 300)))


def trained(kind, task):
    return pickle.loads(_pickled(kind, task))


def ask(member, table):
    said = answer(member, question(table))
    assert said.shape == (len(table), table.outputs) and said.dtype == np.float64
    assert np.isfinite(said).all()
    if member.setup.task == "classification":
        assert said.min() >= 0
        assert_allclose(said.sum(axis=1), 1, atol=1e-4)
    return said


def assert_learned(said, test):
    assert error(said, test) < (0.35 if test.outputs > 1 else 1.2)  # a constant errs by 0.65 and 1.8


@pytest.mark.parametrize(
    "listed",
    [listed for registry in (MEMBERS, AGGREGATORS, POLICIES) for listed in registry.describe()],
    ids=lambda listed: listed["kind"],
)
def test_params_are_described_and_bounded(listed):
    assert listed["description"]
    for name, field in listed["params"]["properties"].items():
        assert field.get("description"), name
        for option in field.get("anyOf", [field]):
            if option.get("type") in ("integer", "number"):
                assert {"minimum", "exclusiveMinimum"} & set(option), name
                assert {"maximum", "exclusiveMaximum"} & set(option), name


@every_learner
def test_it_learns(kind, task):
    test = problem(task, 200, seed=1)
    assert_learned(ask(trained(kind, task), test), test)


@every_member
def test_a_fit_is_repeatable_leaves_its_table_alone_and_survives_pickling(kind, task):
    table, test = problem(task, 300), problem(task, 50, seed=1)
    before = pickle.dumps(table)
    assert_array_equal(ask(fit(kind, task, table), test), ask(trained(kind, task), test))
    assert pickle.dumps(table) == before


@every_member
def test_an_answer_does_not_depend_on_the_other_rows(kind, task):
    member, test = trained(kind, task), problem(task, 20, seed=1)
    alone = [ask(member, test.take([at]))[0] for at in range(len(test))]
    assert_allclose(alone, ask(member, test), rtol=1e-12, atol=1e-12)


@every_member
def test_learning_answers_first_and_ignores_cuts_and_questions(kind, task):
    whole, single, stream = trained(kind, task), trained(kind, task), problem(task, 40, seed=2)
    for at, expected in enumerate(whole.learn(stream)):
        row = stream.take([at])
        assert_allclose(ask(single, row)[0], expected, rtol=1e-9, atol=1e-12)
        assert_allclose(single.learn(row)[0], expected, rtol=1e-9, atol=1e-12)


@every_member
def test_later_rows_may_have_more_columns_categories_and_classes(kind, task):
    member, test = trained(kind, task), problem(task, 30, seed=1)
    x = np.column_stack([test.x, np.ones(30)])
    x[:10, 3], x[10:15] = 7, np.nan
    outputs = test.outputs + (task == "classification")
    wider = replace(table_of(x, np.full(30, outputs - 1), outputs, categorical=[3]), columns=test.columns)
    ask(member, wider)
    assert np.isfinite(grown(member.learn(wider), outputs, axis=1)).all()
    ask(member, wider)


@every_member
@pytest.mark.parametrize("case", ["one row", "two rows", "one label", "constant", "missing", "no columns"])
def test_it_answers_after_a_degenerate_fit(kind, task, case):
    table = problem(task, 24)
    table = {
        "one row": table.take([0]),
        "two rows": table.take([table.y.argmin(), table.y.argmax()]),
        "one label": replace(table, y=np.full(24, 2.0)),
        "constant": replace(table, x=np.ones_like(table.x)),
        "missing": replace(table, x=np.full_like(table.x, np.nan)),
        "no columns": replace(table, columns=table.columns[:0]),
    }[case]
    test = replace(problem(task, 10, seed=1), columns=table.columns)
    said = ask(fit(kind, task, table), test)
    if case == "one label" and kind != "random":
        assert error(said, replace(test, y=np.full(10, 2.0))) < 0.11


@every_learner
def test_units_and_wild_values_do_no_harm(kind, task):
    def odd(table):
        x = table.x * [1e-9, 1, 1, 1] + [0, 1.7e9, 0, 0]
        x[0, 2] = 1e200
        return replace(table, x=x, y=table.y if task == "classification" else 5 + 1e-7 * table.y)

    test = problem(task, 200, seed=1)
    said = ask(fit(kind, task, odd(problem(task, 300))), odd(test))
    assert_learned(said if task == "classification" else (said - 5) * 1e7, test)


@every_learner
def test_heavy_rows_outweigh_light_ones(kind, task):
    table, test = problem(task, 400), problem(task, 200, seed=1)
    heavy = np.arange(400) % 2 == 0
    y = np.where(heavy, table.y, table.outputs - 1 - table.y)
    assert_learned(ask(fit(kind, task, replace(table, y=y, weight=np.where(heavy, 1, 1e-3))), test), test)


@every_learner
def test_it_keeps_to_its_columns(kind, task):
    table, test = problem(task, 60), problem(task, 20, seed=1)
    table.columns = test.columns = np.array([1, 2])
    member = fit(kind, task, table)
    assert_array_equal(ask(member, replace(test, x=test.x * [-1, 1, 1, 0])), ask(member, test))


@every_learner
def test_importances_point_at_the_signal(kind, task):
    shares = trained(kind, task).importances()
    assert shares is None or (shares.shape == (4,) and shares.min() >= 0 and shares.argmax() == 0)


@every_member
@settings(max_examples=6, deadline=None)
@given(x=arrays(float, (12, 2), elements=st.floats(-1e12, 1e12) | st.just(np.nan)), data=st.data())
def test_any_small_table_gives_a_finite_answer(kind, task, x, data):
    y = data.draw(arrays(float, 12, elements=st.integers(0, 2)))
    table = table_of(x, y, 3 if task == "classification" else 1)
    ask(fit(kind, task, table), table)


@pytest.mark.parametrize("task", ["classification", "regression", "forecast"])
def test_every_kind_joins_a_timed_stream_and_goes_on_alike_after_a_restart(task):
    table = problem("classification" if task == "classification" else "regression", 200)
    x = [{"a": a, "b": b, "gappy": gappy, "kind": f"k{code}"} for a, b, gappy, code in table.x.tolist()]
    hours = np.datetime64("2026-01-01T00") + np.arange(200)
    ensemble = Ensemble(task, ["last_value"])
    ensemble.learn(x[:120], table.y[:120], ts=hours[:120])
    kinds = {kind for kind, served in CASES if served == task.replace("forecast", "regression")}
    if task == "forecast":  # these take seconds on lags, and get them just as hoeffding_tree does
        kinds -= {"adaptive_random_forest", "streaming_random_patches"}
    for kind in sorted(kinds):
        ensemble.add_member(kind, **SMALL.get(kind, {}))
    restarted = pickle.loads(pickle.dumps(ensemble))
    said = ensemble.learn(x[120:], table.y[120:], ts=hours[120:])
    cuts = [slice(at, at + 27) for at in range(120, 200, 27)]
    again = np.concatenate([restarted.learn(x[cut], table.y[cut], ts=hours[cut]) for cut in cuts])
    assert_allclose(again, said, atol=1e-6)
    assert [member for member in ensemble.members() if member["status"] != "active"] == []
