"""What leaves memory, and what leaves the log."""

from weakref import WeakSet

import pytest

from driftline.models.errors import Conflict
from driftline.models.kinds import Spec
from driftline.models.live import LEARNERS
from driftline.models.table.learner import TableLearner
from driftline.service.engine import loaded, upkeep
from driftline.service.engine.state import State
from driftline.service.store import pickled
from tests.engine.driver import eventually, plane, sql

DAY = 86_400


def test_idle_ensembles_leave_memory_and_come_back_unchanged(database_url, start, monkeypatch):
    learners = WeakSet()

    def watched(settings):
        learners.add(learner := TableLearner(settings))
        return learner

    monkeypatch.setitem(LEARNERS, "classification", watched)
    engine = start(database_url, idle_s=0.1)
    engine.create("e")
    engine.observe("e", plane(150))
    before = engine.opinion("e")
    eventually(lambda: not engine.in_memory())
    eventually(lambda: not learners)
    assert engine.opinion("e") == before


def test_only_the_ensembles_used_last_stay_in_memory(sqlite_url, start, monkeypatch):
    monkeypatch.setattr(upkeep, "ALWAYS_LOADED", 1)
    monkeypatch.setattr(pickled, "size", lambda _, size=pickled.size: 1000 * (size(_) > 1000))
    engine = start(sqlite_url, max_loaded_bytes=2500)
    for name in "abcde":
        engine.create(name)
        engine.observe(name, plane(3))
    eventually(lambda: engine.in_memory() == {"d", "e"})
    assert [each["rows"] for each in engine.ensembles()["ensembles"]] == [3] * 5
    assert [each["name"] for each in engine.ensembles(offset=1, limit=2)["ensembles"]] == ["b", "c"]


def test_an_ensemble_in_use_stays_in_memory_however_large(sqlite_url, start, monkeypatch):
    monkeypatch.setattr(upkeep, "ALWAYS_LOADED", 1)
    engine = start(sqlite_url, max_loaded_bytes=1)
    for name in "ab":
        engine.observe(name, plane(3))
    eventually(lambda: engine.in_memory() == {"b"})


def test_a_start_loads_nothing_and_a_load_learns_nothing_again(database_url, start, monkeypatch):
    monkeypatch.setattr(loaded, "COPIED_PAGES", 2)
    first = start(database_url)
    first.create("e")
    first.observe("e", plane(250))
    before = first.opinion("e")
    first.close()
    monkeypatch.setattr(State, "following", None)
    second = start(database_url)
    assert not second.in_memory()
    assert second.opinion("e") == before


def test_checkpoints_are_written_while_serving_with_a_row_for_each_member(engine, monkeypatch):
    monkeypatch.setattr(loaded, "REPLAY_ENTRIES", 2)
    engine.create("e", policies=[])
    for seed in range(3):
        engine.observe("e", plane(5, seed))
    eventually(lambda: sql(engine.url, "SELECT position FROM driftline_checkpoints") == [(3,)])
    names = sql(engine.url, "SELECT name FROM driftline_parts ORDER BY place")
    assert names == [("member m1",), ("member m2",), ("ensemble",)]


def test_retention_bounds_the_log_and_changes_no_prediction(database_url, start):
    engine, rows = start(database_url), plane(300, ids="r")
    for name, retention in (("e", 80), ("whole", None)):
        engine.create(name, retention=retention)
        engine.add_member(name, Spec(kind="random"))
        for at in range(0, 300, 50):
            engine.observe(name, rows[at : at + 50])
    eventually(lambda: engine.describe("e")["kept_rows"] == 100)
    assert (engine.describe("e")["rows"], len(engine.batches("e")), len(engine.batches("whole"))) == (
        300,
        2,
        6,
    )
    assert sql(database_url, "SELECT count(*) FROM driftline_ids") == [(400,)]
    with pytest.raises(Conflict, match="retention"):
        engine.undo("e", 2)
    engine.close()
    engine = start(database_url)
    assert engine.opinion("e") == engine.opinion("whole")

    engine.undo("e", engine.batches("e")[0]["batch"])  # only what is kept can be learned again
    assert engine.metrics("e")["rows"] == 50 and "random" in [
        member["kind"] for member in engine.members("e")
    ]


def test_a_correction_whose_row_is_past_the_retention_does_no_harm(sqlite_url, start):
    engine = start(sqlite_url)
    engine.create("e")
    engine.observe("e", plane(20, ids="r"))
    engine.observe("e", [{"id": "r0", "y": "amended"}, *plane(20, 1)])
    engine.configure("e", {"retention": 20})
    eventually(lambda: engine.describe("e")["kept_rows"] == 20)
    engine.clone("e", "trial", {})
    assert engine.metrics("trial")["rows"] == 20 and engine.opinion("trial")


def test_retention_by_duration_is_not_fooled_by_a_mistyped_date(sqlite_url, start):
    engine = start(sqlite_url)
    engine.create("e")
    for day in (0, 9000, *range(1, 10), 9000):
        engine.observe("e", [plane(1)[0] | {"ts": 1_700_000_000 + day * DAY}])
    engine.configure("e", {"retention": "3d"})
    eventually(lambda: engine.describe("e")["kept_rows"] == 6)
    assert engine.batches("e")[-1]["ts"] == "2023-11-19T22:13:20Z"
