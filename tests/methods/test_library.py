"""`Ensemble` as its users hold it."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from river import datasets, evaluate, metrics, preprocessing
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from driftline.models import Ensemble
from driftline.models.errors import Conflict, InvalidInput, NotFound

X, Y = load_iris(return_X_y=True)
NAMES = np.array(["setosa", "versicolor", "virginica"])[Y]


def shop(size=120):
    random = np.random.default_rng(0)
    price, sky = random.uniform(1, 9, size), random.choice(["clear", "rain"], size)
    columns = {
        "price": [None if at % 17 == 3 else value for at, value in enumerate(price.tolist())],
        "sky": [None if at % 19 == 5 else value for at, value in enumerate(sky.tolist())],
        "open": (np.arange(size) % 2 == 0).tolist(),
    }
    return columns, 20 - 2 * price + 5 * (sky == "clear")


def test_importing_the_errors_loads_nothing_heavy():
    code = "import sys, driftline.models.errors; print({'numpy', 'numba', 'river'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: pd.DataFrame(columns).astype({"sky": "category"}),
        pl.DataFrame,
        lambda columns: pl.DataFrame(columns).cast({"sky": pl.Categorical}),
        lambda columns: [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
    ],
)
def test_every_form_of_a_table_gives_the_same_answers(form):
    columns, y = shop()
    expected = Ensemble("regression", ["tree", "linear"]).fit(columns, y).predict(columns)
    ensemble = Ensemble("regression", ["tree", "linear"]).fit(form(columns), pd.Series(y))
    assert np.abs(expected - y).mean() < 0.7
    assert_array_equal(ensemble.predict(form(columns)), expected)
    assert_array_equal(ensemble.predict(list(zip(*columns.values(), strict=True))), expected)
    assert ensemble.predict_one({name: column[0] for name, column in columns.items()}) == expected[0]
    assert next(iter(ensemble.importances())) == "price"


def test_probabilities_are_in_the_order_of_the_sorted_classes():
    ensemble = Ensemble("classification", ["knn", "naive_bayes"]).fit(X[::-1], NAMES[::-1])
    assert ensemble.classes_.tolist() == ["setosa", "versicolor", "virginica"]
    assert_array_equal(ensemble.classes_[ensemble.predict_proba(X).argmax(axis=1)], ensemble.predict(X))
    assert ensemble.score(X, NAMES) > 0.93


def test_members_come_and_go_and_keep_their_ids_through_a_fit():
    ensemble = Ensemble("classification", ["random"])
    knn = ensemble.add_member("knn", k=3)
    ensemble.remove_member("m1")
    ensemble.fit(X, Y)
    useless, tree = ensemble.add_member("random"), ensemble.add_member("tree", last=60)
    shown = {member["id"]: member for member in ensemble.members()}
    assert list(shown) == [knn, useless, tree] == list(ensemble.predict_members(X))
    assert shown[useless]["weight"] < 0.1 < shown[knn]["weight"] and shown[tree]["trained_rows"] == 60
    with pytest.raises(NotFound):
        ensemble.remove_member("m1")


def test_each_member_may_have_data_of_its_own():
    ensemble = Ensemble("regression", [], aggregator="mean")
    low, high = (
        ensemble.add_member("knn", [[0], [1]], [10, 10]),
        ensemble.add_member("knn", [[0], [1]], [30, 30]),
    )
    assert ensemble.predict([[0]]) == [20]
    ensemble.retrain_member(high, [[0]], [50]).learn([[0]] * 100, [0] * 100)
    assert {id: y[0] for id, y in ensemble.predict_members([[0]]).items()} == {low: 10, high: 50}
    assert ensemble.retrain().predict([[0]]) == [0]


def test_an_aggregator_that_is_set_later_knows_the_members():
    ensemble = Ensemble("classification", ["knn", *["random"] * 4], aggregator="mode").fit(X, Y)
    assert ensemble.score(X, Y) < 0.8
    assert ensemble.configure(aggregator="weighted").score(X, Y) > 0.93


def test_rows_may_come_one_at_a_time_or_all_at_once():
    order = np.random.default_rng(0).permutation(len(X))
    whole, single = (Ensemble("classification", ["tree", "linear"]) for _ in range(2))
    expected, said = whole.learn(X[order], Y[order]), []
    for row, y in zip(X[order], Y[order], strict=True):
        said.append(single.predict_one(x := {f"x{at}": value for at, value in enumerate(row)}))
        single.learn_one(x, y)
    assert said == expected.tolist() and said[0] is None
    assert_allclose(single.predict_proba(X), whole.predict_proba(X))


def test_single_rows_that_are_learned_unasked_all_count(tmp_path):
    columns, y = shop(300)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    whole, single = (Ensemble("regression", ["tree", "linear"]) for _ in range(2))
    whole.learn(rows, y)
    for x, label in zip(rows, y, strict=True):
        single.learn_one(x, label)
    single.save(tmp_path / "a")
    for ensemble in (single, Ensemble.load(tmp_path / "a"), Ensemble.load(tmp_path / "a", trust=True)):
        assert_allclose(ensemble.predict(rows), whole.predict(rows))


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas])
def test_times_with_a_zone_keep_their_moment(form):
    hours = pd.date_range("2026-01-01", periods=6, freq="h", tz="Europe/Berlin")
    frame = form(pd.DataFrame({"at": hours[:5], "y": 1.0}))
    assert Ensemble("forecast").fit(frame, "y", ts="at").forecast(1)["ts"][0] == hours[5]


def test_numbers_of_any_type_may_have_gaps():
    frame = pd.DataFrame({"a": [0.5, None, 2, 4], "b": [1.5, 2, None, 4]})
    expected = Ensemble("regression", ["linear"]).fit(frame, [1, 2, 3, 4]).predict(frame)
    for other in (frame.astype("Float64"), frame.astype("float32"), pl.from_pandas(frame)):
        assert_array_equal(
            Ensemble("regression", ["linear"]).fit(other, [1, 2, 3, 4]).predict(other), expected
        )


def test_it_goes_on_learning_after_a_fit():
    x = np.random.default_rng(0).normal(size=(900, 1))
    ensemble = Ensemble("regression", ["linear", "tree"]).fit(x[:101], x[:101, 0])
    ensemble.learn(x[101:], -x[101:, 0])
    assert ensemble.predict([[1]]) < -0.7 and ensemble.metrics()["rows"] == 900


def test_scikit_learn_takes_it_as_its_own():
    ensemble = Ensemble("classification", ["naive_bayes"])
    ensemble.add_member("knn")
    assert [member["kind"] for member in clone(ensemble).members()] == ["naive_bayes", "knn"]
    assert cross_val_score(make_pipeline(StandardScaler(), ensemble), X, NAMES, cv=3).mean() > 0.9
    assert cross_val_score(ensemble, X, Y, cv=3, scoring="roc_auc_ovr").mean() > 0.97
    search = GridSearchCV(Ensemble("regression", ["random"]), {"members": [["random"], ["linear"]]}, cv=2)
    assert search.fit(*load_diabetes(return_X_y=True)).best_params_ == {"members": ["linear"]}
    assert search.best_score_ > 0.4


def test_river_takes_it_as_its_own():
    phishing = datasets.Phishing()
    assert (
        evaluate.progressive_val_score(phishing.take(400), Ensemble("classification"), metrics.ROCAUC()).get()
        > 0.85
    )
    piped = preprocessing.StandardScaler() | Ensemble("classification", ["linear"])
    assert evaluate.progressive_val_score(phishing.take(300), piped, metrics.Accuracy()).get() > 0.8
    stream = [({"a": at % 7}, 3.0 * (at % 7)) for at in range(200)]
    assert evaluate.progressive_val_score(stream, Ensemble("regression", ["knn"]), metrics.MAE()).get() < 1.5


@pytest.mark.parametrize("aggregator", ["stack", "mean"])
def test_intervals_hold_about_their_share(aggregator):
    random = np.random.default_rng(0)
    x = random.normal(size=(1500, 1))
    y = x[:, 0] + random.normal(size=1500)
    low, high = (
        Ensemble("regression", ["linear"], aggregator=aggregator)
        .fit(x[:1000], y[:1000])
        .predict_interval(x[1000:], 80)
        .T
    )
    assert 0.72 < np.mean((low <= y[1000:]) & (y[1000:] <= high)) < 0.88


def test_a_long_table_may_be_sorted_by_class():
    x = np.sort(np.random.default_rng(0).uniform(0, 3, (4000, 1)), axis=0)
    assert Ensemble("classification", ["tree", "linear", "random"]).fit(x, x // 1).score(x, x // 1) > 0.97


def test_the_default_recipe_may_be_fitted_on_a_table_that_is_sorted_by_y():
    random = np.random.default_rng(0)
    x = random.normal(size=(900, 2))
    y = x[:, 0] + 0.5 * random.normal(size=900)
    order = np.argsort(y[:600])
    assert Ensemble("regression").fit(x[order], y[order]).score(x[600:], y[600:]) > 0.7


def test_rows_with_no_label_or_weight_are_skipped_but_keep_their_place():
    said = Ensemble("regression", ["last_value"]).learn([[0]] * 5, [1, None, 3, 4, 5], [1, 1, 0, 1, 1])
    assert_array_equal(said, [np.nan, np.nan, np.nan, 1, 4])


def test_it_forecasts_from_values_alone_or_from_a_frame_of_series(tmp_path):
    hours = pd.date_range("2026-01-01", periods=246, freq="h")
    load = pd.Series(50 + 10 * np.sin(2 * np.pi * np.arange(246) / 24), hours)
    ensemble = Ensemble("forecast").fit(load[:240])
    ensemble.add_member(Ridge())
    ahead = ensemble.forecast(6, level=80)
    assert ahead["ts"].dt.tz_localize(None).tolist() == hours[240:].tolist()
    assert_allclose(ahead[["y", "lower_80", "upper_80"]].T, [load[240:]] * 3, atol=0.5)
    assert ensemble.members()[-1]["status"] == "active"
    steps = evaluate.progressive_val_score([({}, y) for y in load], Ensemble("forecast"), metrics.MAE())
    assert steps.get() < np.abs(np.diff(load)).mean() / 2
    shops = pl.DataFrame(
        {"at": np.tile(hours, 2), "shop": np.repeat(["a", "b"], 246), "y": np.r_[load, 2 * load]}
    )
    Ensemble("forecast").fit(shops, "y", ts="at", series="shop").save(tmp_path / "a")
    assert_allclose(Ensemble.load(tmp_path / "a").forecast(1, series="b")["y"], 120, atol=1)


def test_it_pickles_and_keeps_no_view_of_the_callers_array():
    x = X.copy()
    ensemble = Ensemble("classification", ["knn"]).fit(x, Y)
    x[:] = 0
    assert pickle.loads(pickle.dumps(ensemble)).retrain().score(X, Y) > 0.93


def test_a_duration_picks_from_the_rows_of_a_fit():
    days = np.datetime64("2026-01-01") + np.arange(150)
    ensemble = Ensemble("classification", ["knn"]).fit(X, Y, ts=days)
    assert ensemble.retrain(last="7d").members()[0]["trained_rows"] == 7


def test_a_threshold_takes_labels_as_they_are_and_can_give_way_to_costs():
    ensemble = Ensemble("classification", ["naive_bayes"], threshold={1: 1e-4}).fit(X, Y)
    assert np.mean(ensemble.predict(X) == 1) > 0.4
    ensemble.configure(threshold=None).configure(costs={2: {1: 1e4}})
    assert np.mean(ensemble.predict(X) == 2) > 0.4


def test_new_policies_leave_the_default_members_in_the_next_fit():
    ensemble = Ensemble("classification")
    kinds = [member["kind"] for member in ensemble.members()]
    assert [member["kind"] for member in ensemble.configure(policies=[]).fit(X, Y).members()] == kinds


def test_a_score_takes_the_names_of_columns():
    columns, y = shop()
    frame = pd.DataFrame(columns).assign(sales=y, day=pd.date_range("2026-01-01", periods=len(y)))
    ensemble = Ensemble("regression", ["linear"]).fit(frame, "sales", ts="day")
    assert ensemble.score(frame, "sales", ts="day") > 0.9


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda e: Ensemble("classify"), "task"),
        (lambda e: Ensemble("regression", ["naive_bayes"]), "no member kind 'naive_bayes' for regression"),
        (lambda e: Ensemble("regression", sed=1), "sed"),
        (lambda e: e.add_member("knn", k=0), "params.k"),
        (lambda e: e.add_member("knn", {"other": [1]}, [7], k=0), "params.k"),
        (lambda e: e.add_member(object()), "fit and predict"),
        (lambda e: e.add_member("tree", last=0), "last is 0"),
        (lambda e: e.add_member("tree", start=900), "No row"),
        (lambda e: e.fit(X, Y[:5]), "5 values of y, but 150"),
        (lambda e: e.fit(X), "no y"),
        (lambda e: e.learn([[1, 2, "a", 4]], [0]), "'x2' is .*'a', but must be a number"),
        (lambda e: e.learn([[1, 2, np.inf, 4]], [0]), "not a finite number"),
        (lambda e: e.fit({"at": pd.date_range("2026", periods=2)}, [0, 1]), "pass ts='at'"),
        (lambda e: e.learn_one([1, 2, 3, 4], 0), "dict of features"),
        (lambda e: e.predict(pl.DataFrame(X).lazy()), "LazyFrame"),
        (lambda e: e.predict_interval(X, [80, 90]), "one level"),
        (lambda e: e.predict(X[0]), r"One row is \[row\]"),
        (lambda e: e.predict(X[:, :3]), "3 columns, but the ensemble knows 4"),
        (lambda e: e.configure(seed=1), "cannot change"),
        (lambda e: e.configure(retention="7d"), "number of rows"),
        (lambda e: e.configure(default_label=0, label_after="1d"), "the service joins by id"),
        (lambda e: e.configure(aggregator="vote"), "no aggregator kind"),
        (lambda e: e.forecast(3), "Only a forecast"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(call, words):
    ensemble = Ensemble("classification", ["knn"]).fit(X, Y)
    before = ensemble.members(), ensemble.predict_proba(X).tolist()
    with pytest.raises(InvalidInput, match=words):
        call(ensemble)
    assert (ensemble.members(), ensemble.predict_proba(X).tolist()) == before


def test_it_says_when_it_is_not_trained():
    with pytest.raises(Conflict, match="call fit"):
        Ensemble("regression").predict(X)


def test_a_misspelt_feature_is_pointed_out():
    columns, y = shop()
    ensemble = Ensemble("regression", ["tree"]).fit(columns, y)
    with pytest.warns(UserWarning) as caught:
        ensemble.predict({"Price": 3, "sky": "rain"})
    assert "never seen the features ['Price']" in str(caught[0].message)
    assert "did not get the features ['price']" in str(caught[1].message)


def test_a_series_brings_its_periods_and_its_zone():
    months = pd.Series(range(24), pd.period_range("2024-01", periods=24, freq="M"))
    assert Ensemble("forecast").fit(months).forecast(1)["ts"][0] == pd.Timestamp("2026-01-01", tz="UTC")
    days = pd.Series(range(20), pd.date_range(end="2026-03-27", periods=20, tz="Europe/Berlin"))
    for way in ("fit", "learn"):
        (ensemble := Ensemble("forecast")).add_member("last_value")
        getattr(ensemble, way)(days)
        assert ensemble.forecast(5)["ts"].dt.hour.tolist() == [0] * 5
