"""Durations that cannot be kept, members that cannot tell about themselves, and labels that overflow."""

import json

import numpy as np
import pytest
from river import dummy, stats

from driftline.models import Ensemble
from driftline.models.classic.trees import RandomForest
from driftline.models.errors import InvalidInput
from tests.methods.extras import Constant
from tests.service_process import problem
from tests.table import streams


@pytest.mark.parametrize(
    "settings",
    [
        {"policies": [{"kind": "add_per_chunk", "params": {"chunk_size": "7d"}}]},
        {"policies": [{"kind": "retrain", "params": {"last": "7d"}}]},
        {"label_delay": "7d"},
    ],
)
@pytest.mark.parametrize("x", [None, {"a": [1]}])
def test_first_rows_that_a_duration_cannot_measure_are_refused(settings, x):
    ensemble = Ensemble("regression", ["linear"], **settings)
    with pytest.raises(InvalidInput, match="'7d' needs rows with ts"):
        ensemble.learn(x, [1])
    with pytest.raises(InvalidInput, match="ts are step counts"):
        ensemble.learn(x, [1], ts=[5])
    ensemble.learn(x, [1], ts=["2026-01-01"])
    ensemble.learn({"b": [1]}, [1])  # one gap in the times stops no policy
    assert ensemble.metrics()["rows"] == 2


def test_the_service_refuses_them_too_and_keeps_nothing(service, name):
    service.create(name, "regression", policies=[{"kind": "add_per_chunk", "params": {"chunk_size": "7d"}}])
    reply = service.http.post("/observations", json={"ensemble": name, "x": {"a": 1}, "y": 2})
    assert "needs rows with ts" in problem(reply, 422)
    assert service.get(f"/admin/ensembles/{name}")["rows"] == 0


@pytest.mark.parametrize(
    ("told", "shown"),
    [
        (lambda: 1 / 0, {"failure": "ZeroDivisionError: division by zero"}),
        (lambda: {"sizes": np.arange(2), "mean": np.float32(1)}, {"sizes": [0, 1], "mean": 1}),
    ],
)
def test_details_are_json_whatever_a_member_does(told, shown):
    member = type("Odd", (Constant,), {"details": staticmethod(told)})
    ensemble = Ensemble("regression", [member]).fit([[0], [1]], [0, 1])
    assert json.loads(json.dumps(ensemble.members()))[0]["details"] == shown


@pytest.mark.parametrize("told", [lambda: 1 / 0, lambda: [1, 2, 3], lambda: [np.inf, 1]])
def test_a_member_with_faulty_importances_is_left_out_of_them(told, caplog):
    member = type("Odd", (Constant,), {"importances": staticmethod(told)})
    ensemble = Ensemble("regression", [member, "tree"]).fit([[0, 0], [1, 0]], [0, 1])
    assert ensemble.importances() == {"x0": 1, "x1": 0}
    assert "m1 (Odd) gave no importances" in caplog.text


class Parrot(dummy.StatisticRegressor):
    """Knows the label of any row that it has learned, and says 0 for the others."""

    learned = 0

    def __init__(self):
        super().__init__(stats.Mean())
        self.labels = {}

    def learn_one(self, x, y):
        Parrot.learned += 1
        self.labels[x["x0"]] = y

    def predict_one(self, x):
        return self.labels.get(x["x0"], 0)


@pytest.mark.parametrize(("last", "learned"), [(None, 200), (50, 50)])
def test_a_river_member_joins_in_one_pass_and_is_weighed_on_unseen_rows(monkeypatch, last, learned):
    monkeypatch.setattr(Parrot, "learned", 0)
    ensemble = Ensemble("regression", ["linear"]).fit(np.arange(200)[:, None], [3.0] * 200)
    ensemble.add_member(Parrot(), last=last)
    assert Parrot.learned == learned and ensemble.members()[1]["error"] == pytest.approx(3)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_forest_is_weighed_out_of_bag_in_its_one_fit(monkeypatch, task):
    fits, fit = [], RandomForest._fit
    monkeypatch.setattr(RandomForest, "_fit", lambda *given: fits.append(fit(*given)))
    random = np.random.default_rng(0)
    noise = Ensemble(task, [{"kind": "random_forest", "params": {"trees": 20, "min_leaf": 1}}])
    noise.fit(random.normal(size=(300, 3)), random.integers(2, size=300) + 10)
    assert len(fits) == 1 and 0.4 < noise.members()[0]["error"] < 0.6  # near 0 on the rows of its fit


def test_scores_stay_numbers_for_the_largest_labels():
    live, rows = streams.ensemble(members=[{"kind": "linear"}]), streams.line(640)
    rows.y[100:110] = 1.7e308 * (-1) ** np.arange(10)
    live.learn(rows)
    metrics = live.metrics()
    assert 1e305 < metrics["ensemble"]["overall"] < metrics["baseline"]["overall"] < 1e308
    assert 2 < live.scoreboard.timeline()[-1]["baseline"] < 5
