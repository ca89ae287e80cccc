"""Saved ensembles open again, also in another release, and run no code unasked."""

import json
import pickle
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from driftline.models import DriftlineError, Ensemble, recipes
from driftline.models.errors import InvalidInput
from driftline.models.library import journal, saved

ROWS = [{"price": at % 7, "sky": ["clear", "rain", None][at % 3]} for at in range(90)]
SALES = [2.0 * row["price"] + 5 * (row["sky"] == "rain") for row in ROWS]
FORMAT_1 = Path(__file__).with_name("format_1")
DAYS = np.datetime64("2026-01-01") + np.arange(90)


def lived():
    """An ensemble with every kind of call behind it."""
    ensemble = Ensemble("regression", ["linear", "random"], aggregator="mean", seed=3)
    ensemble.fit(ROWS[:40], SALES[:40], ts=DAYS[:40])
    ensemble.add_member("knn", ROWS[:10], SALES[:10], k=2)
    ensemble.configure(aggregator={"kind": "weighted", "params": {"power": 4}})
    ensemble.learn(ROWS[40:], SALES[40:], ts=DAYS[40:])
    ensemble.retrain_member(ensemble.add_member("tree", last="30d"), start="2026-01-20")
    ensemble.remove_member("m2")
    return ensemble


@pytest.mark.parametrize("trust", [False, True])
def test_a_loaded_ensemble_goes_on_exactly_as_the_saved_one(tmp_path, trust):
    ensemble = lived()
    ensemble.save(tmp_path / "a")
    Ensemble.load(tmp_path / "a", trust=trust).save(tmp_path / "a")
    loaded = Ensemble.load(tmp_path / "a", trust=not trust)
    assert loaded.members() == ensemble.members()
    assert_array_equal(loaded.learn(ROWS, SALES, ts=DAYS + 90), ensemble.learn(ROWS, SALES, ts=DAYS + 90))
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


@pytest.mark.parametrize("trust", [False, True])
def test_the_state_is_not_unpickled_unless_it_is_trusted_and_current(tmp_path, monkeypatch, trust):
    ensemble = lived()
    ensemble.save(tmp_path / "a")
    monkeypatch.delattr(pickle, "loads")
    if trust:
        monkeypatch.setattr(saved, "code_version", lambda: "another release")
    assert Ensemble.load(tmp_path / "a", trust=trust).members() == ensemble.members()


CALLS = [
    lambda e, x, y, ts: e.fit(x, y),
    lambda e, x, y, ts: e.learn(x, y),
    lambda e, x, y, ts: e.learn(x, y, np.arange(len(x)) % 3, ts=ts, series=["a"] * len(x)),
    lambda e, x, y, ts: e.learn_one(x[0] | {"new": "text"}, y[0]),
    lambda e, x, y, ts: e.add_member("knn", last=len(x)),
    lambda e, x, y, ts: e.add_member("knn", x, y, k=2),
    lambda e, x, y, ts: e.add_member("knn", x, y, k=0),
    lambda e, x, y, ts: e.retrain_member("m2", x, y),
    lambda e, x, y, ts: e.retrain(last="3d"),
    lambda e, x, y, ts: e.remove_member("m1"),
    lambda e, x, y, ts: e.configure(aggregator="weighted"),
    lambda e, x, y, ts: e.configure(policies=[{"kind": "add_per_chunk", "params": {"chunk_size": 40}}]),
    lambda e, x, y, ts: e.predict_interval(x),
]


@settings(max_examples=20)
@given(
    task=st.sampled_from(["classification", "regression"]),
    calls=st.lists(st.tuples(st.integers(0, len(CALLS) - 1), st.integers(1, 90)), min_size=3, max_size=8),
)
def test_after_any_calls_the_file_alone_gives_the_same_ensemble(tmp_path_factory, task, calls):
    ensemble, path = (
        Ensemble(task, ["linear", "knn"], aggregator="mean"),
        tmp_path_factory.getbasetemp() / "a",
    )
    for call, size in calls:
        with suppress(DriftlineError):
            CALLS[call](ensemble, ROWS[-size:], SALES[-size:], DAYS[-size:])
    ensemble.save(path)
    loaded = Ensemble.load(path)
    assert loaded.events() == ensemble.events() and loaded.describe() == ensemble.describe()
    assert_allclose(*(each.learn(ROWS, SALES).astype(float) for each in (loaded, ensemble)), atol=1e-6)


def test_a_table_of_the_first_format_opens():
    """These files were written by the first release, and are never written again. They lack the cache."""
    loaded = Ensemble.load(FORMAT_1 / "sales.driftline")
    assert [(member["id"], member["kind"], member["trained_rows"]) for member in loaded.members()][1:] == [
        ("m3", "knn", 10),
        ("m4", "tree", 71),
    ]
    about = loaded.describe()
    assert (about["rows"], about["seed"], about["aggregator"]["params"]) == (90, 3, {"power": 4})
    assert about["features"] == {"price": "number", "sky": "category"}
    assert np.abs(loaded.predict(ROWS, ts=DAYS + 90) - SALES).mean() < 1


def test_a_forecast_of_the_first_format_opens():
    ahead = Ensemble.load(FORMAT_1 / "shops.driftline").forecast(1)
    assert ahead["series"].tolist() == ["a", "b"] and ahead["y"].tolist() == pytest.approx([5, 50])
    assert ahead["ts"][0].isoformat() == "2026-01-11T00:00:00+01:00"


def test_nested_classifiers_of_the_first_format_open():
    loaded = Ensemble.load(FORMAT_1 / "nested.driftline", trust=True)
    assert loaded.predict([[0], [9]]).tolist() == [False, True] and loaded.members()[0]["kind"] == "Ensemble"


def test_members_keep_their_ids_when_the_default_recipe_changes(tmp_path, monkeypatch):
    ensemble = Ensemble("regression").fit(ROWS, SALES)
    ensemble.remove_member("m2")
    ensemble.retrain_member(ensemble.add_member("knn"), last=20).save(tmp_path / "a")
    monkeypatch.setitem(recipes.PRESETS["regression"], "default", {"members": [recipes.Spec(kind="tree")]})
    assert Ensemble.load(tmp_path / "a").members() == ensemble.members()


def test_an_ensemble_within_an_ensemble_is_stored_without_driftlines_classes(tmp_path, monkeypatch):
    inner = Ensemble("regression", [], aggregator="mean")
    inner.add_member("knn", k=1)
    x = np.arange(90)[:, None]
    ensemble = Ensemble("regression", [inner, make_pipeline(inner)]).fit(x, SALES)
    ensemble.save(tmp_path / "a")
    with ZipFile(tmp_path / "a") as archive:
        assert b"driftline" not in archive.read("objects.pickle")
    monkeypatch.setattr(saved, "code_version", lambda: "another release")
    assert_array_equal(Ensemble.load(tmp_path / "a", trust=True).predict(x), ensemble.predict(x))


def test_own_objects_need_trust(tmp_path, monkeypatch):
    ensemble = Ensemble("regression", [LinearRegression()]).fit(ROWS, SALES)
    ensemble.save(tmp_path / "a")
    with pytest.raises(InvalidInput, match="can run any code"):
        Ensemble.load(tmp_path / "a")
    assert_array_equal(Ensemble.load(tmp_path / "a", trust=True).predict(ROWS), ensemble.predict(ROWS))
    monkeypatch.setattr(saved, "code_version", lambda: "another release")
    assert_array_equal(Ensemble.load(tmp_path / "a", trust=True).predict(ROWS), ensemble.predict(ROWS))


def long_stream(**settings):
    ensemble = Ensemble("regression", ["linear"], history=64, **settings)
    ensemble.learn(ROWS * 4, SALES * 4)
    ensemble.add_member("knn", last=50)
    for _ in range(2):
        ensemble.learn(ROWS * 4, SALES * 4)
    return ensemble


def test_a_long_stream_waits_on_disk_and_is_saved_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "MEMORY_CELLS", 1200)
    ensemble = long_stream()
    assert sum(len(kept.entry.rows or ()) for kept in ensemble._session.journal._kept) == 360
    pickle.loads(pickle.dumps(ensemble)).save(tmp_path / "a")
    assert Ensemble.load(tmp_path / "a").metrics() == ensemble.metrics()


def test_with_a_retention_it_learns_again_from_the_latest_rows(tmp_path):
    long_stream(retention=300).save(tmp_path / "a")
    assert Ensemble.load(tmp_path / "a", trust=True).describe()["rows"] == 1080
    with pytest.warns(UserWarning, match="the 360 rows"):
        loaded = Ensemble.load(tmp_path / "a")
    assert len(loaded.members()) == 2 and loaded.score(ROWS, SALES) > 0.95


def test_other_files_are_refused_with_the_cause(tmp_path):
    lived().save(path := tmp_path / "a")
    for content in (path.read_bytes()[:-200], b"", b"price,sales\n"):
        path.write_bytes(content)
        with pytest.raises(InvalidInput, match="not a saved ensemble"):
            Ensemble.load(path)
    with ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": saved.FORMAT + 1}))
    with pytest.raises(InvalidInput, match="later release"):
        Ensemble.load(path)
