"""Users' own estimators, members and aggregators, in the library and as plug-ins of the service."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from river import compose, forest, linear_model, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from driftline.models import Ensemble
from driftline.models.errors import Conflict, InvalidInput
from tests.methods.extras import Average, Constant, First, Highest

X, Y = load_iris(return_X_y=True)
NAMES = np.array(["c", "a", "b"])[Y]
FRAME = pd.DataFrame({"sky": ["clear", "rain", "fog"] * 20, "price": np.arange(60.0) % 7})
SALES = 2 * FRAME["price"] + 9 * (FRAME["sky"] == "rain")


def test_an_estimator_answers_as_it_would_alone():
    x, y = load_breast_cancer(return_X_y=True)
    labels = np.array(["malignant", "benign"])[y]
    tree = DecisionTreeClassifier(max_depth=3, max_features=5, class_weight={"benign": 5}, random_state=1)
    ensemble = Ensemble("classification", [tree], aggregator="mean").fit(x, labels)
    assert not hasattr(tree, "tree_")
    assert_allclose(ensemble.predict_proba(x), tree.fit(x, labels).predict_proba(x))
    assert ensemble.importances()["x22"] == pytest.approx(tree.feature_importances_[22])


@pytest.mark.parametrize(
    "member",
    [
        LinearSVC(),
        KNeighborsClassifier,
        forest.ARFClassifier(3, grace_period=10),
        preprocessing.StandardScaler() | linear_model.SoftmaxRegression(),
        Ensemble("classification", ["knn", "tree"]),
        {"kind": "bagging", "params": {"member": LinearSVC(), "copies": 3}},
        {
            "kind": "stacking",
            "params": {"members": ["knn", LinearSVC()], "meta_learner": DecisionTreeClassifier()},
        },
    ],
    ids=lambda member: type(member).__name__,
)
def test_it_learns_a_table_and_a_stream(member):
    order = np.random.default_rng(0).permutation(len(X))
    assert Ensemble("classification", [member]).fit(X[order], NAMES[order]).score(X, NAMES) > 0.78
    said = Ensemble("classification", [member], aggregator="mean").learn(X[order], NAMES[order])
    assert np.mean(said[75:] == NAMES[order][75:]) > 0.7


def test_a_bare_estimator_copes_with_text_and_gaps():
    gappy = FRAME.assign(extra=[np.nan, 1.0] * 30)
    ensemble = Ensemble("regression", [LinearRegression()], aggregator="mean").fit(gappy, SALES)
    assert_allclose(ensemble.predict(gappy), SALES, atol=1e-6)


def test_pipelines_get_features_by_name():
    encoder = make_column_transformer((OneHotEncoder(), ["sky"]), remainder="passthrough")
    streaming = (compose.Select("sky") | preprocessing.OneHotEncoder()) + compose.Select("price")
    members = [
        make_pipeline(encoder, LinearRegression()),
        streaming | linear_model.BayesianLinearRegression(),
    ]
    said = Ensemble("regression", members).fit(FRAME, SALES).predict_members(FRAME)
    assert_allclose(said["m1"], SALES, atol=1e-6)
    assert_allclose(said["m2"], SALES, atol=0.7)


def test_a_row_that_no_member_can_answer_is_not_guessed():
    encoder = make_column_transformer((OneHotEncoder(), ["sky"]))
    ensemble = Ensemble("regression", [make_pipeline(encoder, LinearRegression())]).fit(FRAME, SALES)
    with pytest.warns(UserWarning, match="unknown categories"), pytest.raises(Conflict, match="row 0"):
        ensemble.predict({"sky": "snow", "price": 1})


def test_own_members_and_aggregators_need_little():
    ensemble = Ensemble("regression", [Average()], aggregator=Highest()).fit([[0], [1]], [2, 4])
    assert ensemble.predict([[5]]) == [3]
    ensemble.add_member(Constant, value=3.5)
    assert ensemble.predict([[5]]) == [3.5]
    assert ensemble.configure(aggregator=First).predict([[5]]) == [3]


def test_a_forecast_refuses_an_aggregator_for_tables_and_goes_on():
    ensemble = Ensemble("forecast").fit([5.0] * 20)
    with pytest.raises(InvalidInput, match="the task is forecast"):
        ensemble.configure(aggregator=Highest())
    assert ensemble.forecast(1)["y"][0] == pytest.approx(5)


def test_a_member_for_another_task_is_refused_and_takes_no_id():
    ensemble = Ensemble("regression", ["linear"])
    with pytest.raises(InvalidInput, match="serves classification"):
        ensemble.add_member(type("Classes", (Constant,), {"tasks": ("classification",)}))
    assert ensemble.add_member("knn") == "m2"


def test_a_member_that_cannot_be_trained_says_why_and_does_not_join():
    ensemble = Ensemble("classification", ["knn"]).fit(X, Y)
    before = ensemble.predict(X)
    with pytest.raises(Conflict, match="'C' parameter"):
        ensemble.add_member(LogisticRegression(C=-1))
    assert len(ensemble.members()) == 1
    assert_array_equal(ensemble.predict(X), before)


ENTRY_POINTS = """
[driftline.members]
average = extras:Average
constant = extras:Constant
tree = extras:Average
broken = extras:Absent
[driftline.aggregators]
highest = extras:Highest
"""


def test_entry_points_become_kinds_that_survive_a_restart(tmp_path, start_service):
    shutil.copy(Path(__file__).with_name("extras.py"), tmp_path)
    (info := tmp_path / "extras-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: extras\nVersion: 1\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    service = start_service(PYTHONPATH=str(tmp_path))
    listed = {kind["kind"]: kind["description"] for kind in service.get("/admin/kinds")["members"]}
    assert listed["average"] == "The mean label." and "CART" in listed["tree"] and "broken" not in listed
    service.create("own", "regression", members=[{"kind": "average"}], aggregator={"kind": "highest"})
    service.observe("own", [{"x": {"a": 1}, "y": y} for y in (2, 4)])
    assert service.predict("own", [{"x": {"a": 1}}])[0]["y"] == 3
    service.post("/admin/ensembles/own/members", {"kind": "constant", "params": {"value": 3.5}})
    service.stop()
    service.start()
    assert service.predict("own", [{"x": {"a": 1}}])[0]["y"] == 3.5
