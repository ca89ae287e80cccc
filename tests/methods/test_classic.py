"""What each classic method does beyond the contract."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor, RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from driftline.models.classic.boosters import XGBoost
from driftline.models.classic.flat_trees import FlatTrees
from driftline.models.errors import InvalidInput, LimitExceeded
from driftline.models.members.scaling import Scaler
from driftline.models.registry import MEMBERS
from tests.methods.tables import error, fitted, problem, table_of, untrained

CLASSES, NUMBERS = "classification", "regression"
BOOSTERS = [
    pytest.param(one["kind"], marks=pytest.mark.skipif(not one["tasks"], reason="an extra"))
    for one in MEMBERS.describe()
    if one["kind"] in ("gradient_boosting", "xgboost", "lightgbm")
]


@settings(max_examples=25, deadline=None)
@given(x=arrays(np.float32, (30, 3), elements=st.floats(-1e6, 1e6, width=32)))
def test_flat_trees_answer_as_scikit_learns_do_even_at_thresholds(x):
    forest = RandomForestClassifier(3, random_state=0).fit(x, np.arange(30) % 3)
    edges = np.repeat(forest[0].tree_.threshold[:, None], 3, axis=1).astype(np.float32)
    rows = np.vstack([x, edges, np.nextafter(edges, np.float32(1e9)), np.nextafter(edges, np.float32(-1e9))])
    assert_allclose(FlatTrees(forest.estimators_).total(rows) / 3, forest.predict_proba(rows))


@pytest.mark.parametrize("task", [CLASSES, NUMBERS])
def test_adaboost_answers_as_scikit_learns_does(task):
    table, test = problem(task, 150), problem(task, 100, seed=1)
    member = fitted("adaboost", task, table, trees=10)
    scale, said = member._scaler.transform, member.predict(test)
    if task == CLASSES:
        peer = AdaBoostClassifier(
            DecisionTreeClassifier(max_depth=3, min_weight_fraction_leaf=0.1 / 150),
            n_estimators=10,
            random_state=0,
        )
        assert_array_equal(said.argmax(axis=1), peer.fit(scale(table.x), table.y).predict(scale(test.x)))
    else:
        peer = AdaBoostRegressor(DecisionTreeRegressor(max_depth=3), n_estimators=10, random_state=0)
        peer.fit(scale(table.x), (table.y - member._shift) / member._scale)
        assert_allclose(said[:, 0], peer.predict(scale(test.x)) * member._scale + member._shift)


def test_adaboost_answers_where_no_stump_beats_chance():
    table = table_of([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], outputs=2)
    assert_allclose(fitted("adaboost", CLASSES, table, max_depth=1).predict(table), 0.5)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_knn_answers_as_scikit_learns_does(weights):
    table, test = problem(NUMBERS, 150), problem(NUMBERS, 50, seed=1)
    scale = Scaler(table, knee=3.0).transform
    peer = KNeighborsRegressor(7, weights=weights).fit(scale(table.x), table.y)
    said = fitted("knn", NUMBERS, table, k=7, weights=weights).predict(test)
    assert_allclose(said[:, 0], peer.predict(scale(test.x)), atol=1e-5)


def test_naive_bayes_is_gaussian_for_numbers_and_counts_categories():
    table = problem(CLASSES, 150)
    table.columns = np.arange(2)
    said = fitted("naive_bayes", CLASSES, table, variance_smoothing=1e-12).predict(table)
    assert_allclose(said, GaussianNB().fit(table.x[:, :2], table.y).predict_proba(table.x[:, :2]), atol=1e-5)
    member = fitted("naive_bayes", CLASSES, table_of([[0], [0], [1], [1]], [0, 0, 0, 1], 2, categorical=[0]))
    seen = 3 / 4 * 3 / 5 / (3 / 4 * 3 / 5 + 1 / 4 * 1 / 3)
    assert_allclose(member.predict(table_of([[0], [9], [np.nan]], outputs=2))[:, 0], [seen, 0.75, 0.75])


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("random_forest", {"trees": 30}),
        ("bagging", {}),
        ("bagging", {"row_share": 0.5, "replacement": False}),
        ("bagging", {"member": {"kind": "knn", "params": {"k": 1}}, "feature_share": 0.75}),
    ],
)
def test_the_out_of_bag_score_foretells_the_test_score(kind, params):
    table, test = problem(CLASSES, 800), problem(CLASSES, 2000, seed=1)
    table.y[::3], test.y[::3] = 0, 0  # noise, which a score on training rows would not show
    member = fitted(kind, CLASSES, table, **params)
    assert member.details()["out_of_bag_score"] == pytest.approx(
        1 - error(member.predict(test), test), abs=0.07
    )


def test_random_subspaces_leave_no_row_out_of_the_bag():
    member = fitted("bagging", NUMBERS, problem(NUMBERS, 50), replacement=False, feature_share=0.5)
    assert member.details() == {"out_of_bag_score": None}
    assert {len(patch) for patch in member._patches} == {2} and len(set(map(tuple, member._patches))) > 2


@pytest.mark.parametrize("kind", BOOSTERS)
@pytest.mark.parametrize("quantile", [0.1, 0.9])
def test_the_quantile_loss_leaves_its_share_below(kind, quantile):
    random = np.random.default_rng(0)
    x = random.uniform(1, 3, (4000, 1))
    table = table_of(x, x[:, 0] * random.exponential(size=4000))
    member = fitted(kind, NUMBERS, table.take(slice(2000)), loss="quantile", quantile=quantile, max_depth=2)
    assert np.mean(table.y[2000:] < member.predict(table)[2000:, 0]) == pytest.approx(quantile, abs=0.04)


@pytest.mark.parametrize("kind", BOOSTERS)
def test_the_poisson_loss_finds_the_rate_and_refuses_negative_counts(kind):
    random = np.random.default_rng(0)
    x = random.uniform(-3, 2, (3000, 1))
    table = table_of(x, random.poisson(np.exp(x[:, 0])))
    rates = fitted(kind, NUMBERS, table, loss="poisson", max_depth=2).predict(table)
    assert rates.min() > 0 and np.abs(rates - np.exp(x)).mean() < 0.15
    with pytest.raises(ValueError, match="0 or more"):
        fitted(kind, NUMBERS, replace(table, y=table.y - 1), loss="poisson")


def test_boosting_stops_early_on_noise_and_l2_holds_it_back():
    table = table_of(
        *np.split(np.random.default_rng(0).normal(size=(500, 4)), [3], axis=1)[:1], np.arange(500) % 7
    )
    assert fitted("gradient_boosting", NUMBERS, table, patience=5).details()["trees"] < 20
    assert fitted("gradient_boosting", NUMBERS, problem(NUMBERS, 500), patience=5).details()["trees"] > 20
    free, held = (fitted("gradient_boosting", NUMBERS, table, l2=l2).predict(table).std() for l2 in (1, 1e4))
    assert held < free / 5


def test_boosting_grows_on_from_its_last_state_up_to_a_limit():
    table, params = problem(NUMBERS, 300), {"trees": 5, "grow": 10, "max_trees": 25}
    members = [fitted("gradient_boosting", NUMBERS, table, **params)]
    for _ in range(3):
        successor = untrained("gradient_boosting", NUMBERS, **params)
        successor.inherit(members[-1])
        members.append(copy.deepcopy(successor))
        members[-1].fit(table)
    assert [member.details()["trees"] for member in members] == [5, 15, 25, 5]
    first, second, third, _ = (error(member.predict(table), table) for member in members)
    assert third < 0.7 * second < 0.49 * first


@pytest.mark.parametrize("params", [{}, {"holdout": 0.4}, {"passthrough": True}])
def test_stacking_is_not_taken_in_by_a_member_that_memorises(params):
    table, test = problem(NUMBERS, 400), problem(NUMBERS, 300, seed=1)
    table.y += np.random.default_rng(0).normal(size=400)
    members = [{"kind": "knn", "params": {"k": 1}}, {"kind": "linear"}]
    assert error(fitted("stacking", NUMBERS, table, members=members, **params).predict(test), test) < 0.3
    assert error(fitted("knn", NUMBERS, table, k=1).predict(test), test) > 0.8


def test_ensembles_nest_and_weigh_their_own_members():
    inner = {"kind": "ensemble", "params": {"members": [{"kind": "linear"}, {"kind": "knn"}]}}
    table, test = problem(NUMBERS, 300), problem(NUMBERS, 100, seed=1)
    member = fitted(
        "ensemble", NUMBERS, table, members=[inner, {"kind": "random"}], aggregator={"kind": "stack"}
    )
    assert error(member.predict(test), test) < 0.35


@pytest.mark.parametrize("kind", ["adaptive_random_forest", "streaming_random_patches", "hoeffding_tree"])
def test_a_streaming_member_with_a_rising_feature_can_be_copied(kind):
    table = table_of(np.arange(1500.0)[:, None], np.ones(1500))
    member = fitted(kind, NUMBERS, table, **({} if kind == "hoeffding_tree" else {"trees": 1}))
    assert_allclose(copy.deepcopy(member).predict(table.take([0])), 1)


@pytest.mark.parametrize(
    ("kind", "params", "words"),
    [
        ("gradient_boosting", {"loss": "poisson"}, "poisson is not a loss for classification"),
        ("gradient_boosting", {"quantile": 0.9}, "only if loss is quantile"),
        ("bagging", {"member": {"kind": "knn", "params": {"k": 0}}}, "'knn', params.k"),
        (
            "ensemble",
            {"members": [{"kind": "knn"}], "aggregator": {"kind": "vote"}},
            "no aggregator kind 'vote'",
        ),
    ],
)
def test_params_that_cannot_be_meant_are_refused(kind, params, words):
    with pytest.raises(InvalidInput, match=words):
        untrained(kind, CLASSES, **params)


def test_nested_counts_multiply_toward_the_limit():
    with pytest.raises(LimitExceeded, match="100,000 models"):
        untrained("bagging", CLASSES, copies=1000, member={"kind": "random_forest"})


def test_nesting_through_aggregators_is_limited_too():
    member = {"kind": "knn"}
    for _ in range(50):
        aggregator = {"kind": "meta", "params": {"meta_learner": member}}
        member = {"kind": "ensemble", "params": {"members": [{"kind": "knn"}], "aggregator": aggregator}}
    with pytest.raises(LimitExceeded, match="nesting"):
        untrained("ensemble", CLASSES, **member["params"])


def test_an_extra_that_is_absent_serves_no_task_and_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(XGBoost, "extra", "absent")
    assert [one["tasks"] for one in MEMBERS.describe() if one["kind"] == "xgboost"] == [[]]
    with pytest.raises(InvalidInput, match=r'pip install "\.\[absent\]"'):
        untrained("xgboost", CLASSES)
