"""Saved ensembles open again, also in another release, and run no code unasked."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LinearRegression

from driftline.models import Ensemble
from driftline.models.errors import InvalidInput
from driftline.models.library import journal, saved

ROWS = [{"price": at % 7, "sky": ["clear", "rain", None][at % 3]} for at in range(90)]
SALES = [2.0 * row["price"] + 5 * (row["sky"] == "rain") for row in ROWS]
DAYS = np.datetime64("2026-01-01") + np.arange(90)


def lived():
    """An ensemble with every kind of call behind it."""
    ensemble = Ensemble("regression", ["linear", "random"], aggregator="mean", seed=3)
    ensemble.fit(ROWS[:40], SALES[:40], ts=DAYS[:40])
    ensemble.add("knn", ROWS[:10], SALES[:10], k=2)
    ensemble.configure(aggregator={"kind": "weighted", "params": {"power": 4}})
    ensemble.learn(ROWS[40:], SALES[40:], ts=DAYS[40:])
    ensemble.train(ensemble.add("tree", last="30d"), start="2026-01-20")
    ensemble.remove("m2")
    return ensemble


@pytest.mark.parametrize("trust", [False, True])
def test_a_loaded_ensemble_goes_on_exactly_as_the_saved_one(tmp_path, trust):
    ensemble = lived()
    ensemble.save(tmp_path / "a")
    Ensemble.load(tmp_path / "a", trust=trust).save(tmp_path / "a")
    loaded = Ensemble.load(tmp_path / "a", trust=not trust)
    assert loaded.describe() == ensemble.describe()
    assert_array_equal(loaded.learn(ROWS, SALES, ts=DAYS + 90), ensemble.learn(ROWS, SALES, ts=DAYS + 90))
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


@pytest.mark.parametrize("trust", [False, True])
def test_the_state_is_not_unpickled_unless_it_is_trusted_and_current(tmp_path, monkeypatch, trust):
    ensemble = lived()
    ensemble.save(tmp_path / "a")
    monkeypatch.delattr(pickle, "loads")
    if trust:
        monkeypatch.setattr(saved, "code_version", lambda: "another release")
    assert Ensemble.load(tmp_path / "a", trust=trust).describe() == ensemble.describe()


def test_a_file_of_the_first_format_opens():
    loaded = Ensemble.load(Path(__file__).with_name("format_1.npz"))
    assert [member["kind"] for member in loaded.describe()] == ["linear", "knn", "tree"]
    assert np.abs(loaded.predict(ROWS, ts=DAYS + 90) - SALES).mean() < 1


def test_own_objects_need_trust(tmp_path, monkeypatch):
    ensemble = Ensemble("regression", [LinearRegression()]).fit(ROWS, SALES)
    ensemble.save(tmp_path / "a")
    with pytest.raises(InvalidInput, match="can run any code"):
        Ensemble.load(tmp_path / "a")
    assert_array_equal(Ensemble.load(tmp_path / "a", trust=True).predict(ROWS), ensemble.predict(ROWS))
    monkeypatch.setattr(saved, "code_version", lambda: "another release")
    assert_array_equal(Ensemble.load(tmp_path / "a", trust=True).predict(ROWS), ensemble.predict(ROWS))


def test_a_long_stream_needs_trust_and_another_release_learns_its_latest_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "KEPT_ROWS", 300)
    ensemble = Ensemble("regression", ["linear"], history=64)
    ensemble.learn(ROWS * 4, SALES * 4)
    ensemble.add("knn", last=50)
    for _ in range(2):
        ensemble.learn(ROWS * 4, SALES * 4)
    ensemble.save(tmp_path / "a")
    with pytest.raises(InvalidInput, match="outgrown"):
        Ensemble.load(tmp_path / "a")
    monkeypatch.setattr(saved, "code_version", lambda: "another release")
    with pytest.warns(UserWarning, match="latest 360 rows"):
        assert Ensemble.load(tmp_path / "a", trust=True).score(ROWS, SALES) > 0.95


def test_other_files_are_refused_with_the_cause(tmp_path):
    lived().save(path := tmp_path / "a.npz")
    for content in (path.read_bytes()[:-200], b"", b"price,sales\n"):
        path.write_bytes(content)
        with pytest.raises(InvalidInput, match="not a saved ensemble"):
            Ensemble.load(path)
    np.savez(path, manifest=np.frombuffer(json.dumps({"format": saved.FORMAT + 1}).encode(), np.uint8))
    with pytest.raises(InvalidInput, match="later release"):
        Ensemble.load(path)
