"""Admin changes while rows and questions keep coming, and members that fail in training."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from driftline.models.errors import Conflict, InvalidInput, NotFound
from driftline.models.kinds import Spec
from driftline.models.spans import Span
from driftline.service.store import verdicts
from driftline.service.store.database import Database
from driftline.service.store.tables import metadata
from tests.engine.driver import eventually, plane, sql
from tests.engine.unruly import fits_begun


def status(engine, id):
    return next(member["status"] for member in engine.members("e") if member["id"] == id)


def gated(gate, kind="unruly_kernel"):
    return Spec(kind=kind, params={"gate": str(gate)})


def alive(pid):
    return os.path.exists(f"/proc/{pid}")


def test_members_are_added_retrained_and_removed(engine):
    engine.create("e", members=[Spec(kind="random")], policies=[])
    engine.observe("e", plane(300))
    with pytest.raises(Conflict, match="last"):
        engine.remove_member("e", "m1")
    with pytest.raises(InvalidInput, match="nonesuch"):
        engine.add_member("e", Spec(kind="nonesuch"))

    added = engine.add_member("e", Spec(kind="extra_trees"))
    assert (added["status"], added["trained_rows"]) == ("active", 300)
    assert engine.retrain_member("e", added["id"], Span(start=100, stop=149))["trained_rows"] == 50
    engine.remove_member("e", "m1")
    assert [vote.id for vote in engine.predict("e", plane(1), explain=True).predictions.votes] == [
        added["id"]
    ]
    with pytest.raises(NotFound):
        engine.remove_member("e", "m1")
    assert set(engine.importances("e")) == {"a", "b"}
    kinds = [event["kind"] for event in engine.events("e", limit=3)]
    assert kinds == ["member_added", "member_retrained", "member_removed"]
    assert [event for _, event in engine.announced] == engine.events("e")


def test_serving_goes_on_while_a_member_trains_and_a_replay_repeats_its_timing(database_url, start, gate):
    engine = start(database_url)
    engine.create("e")
    engine.observe("e", plane(150))
    with ThreadPoolExecutor() as pool:
        adding = pool.submit(engine.add_member, "e", gated(gate))
        eventually(lambda: fits_begun(gate))
        assert engine.observe("e", plane(150, 1)).rows == 300 and engine.opinion("e")
        assert status(engine, "m3") == "training" and not adding.done()
        gate.unlink()
        assert adding.result()["status"] == "active"
    engine.observe("e", plane(50, 2))
    before = engine.opinion("e"), engine.events("e")
    engine.close()

    sql(database_url, "DELETE FROM driftline_checkpoints")
    engine = start(database_url)
    assert (engine.opinion("e"), engine.events("e")) == before
    assert engine.announced == []


def test_a_member_that_is_training_at_a_stop_goes_live_after_the_start(database_url, start, gate):
    first = start(database_url)
    first.create("e")
    first.observe("e", plane(50))
    assert first.add_member("e", gated(gate), wait=False)["status"] == "training"
    first.close()
    gate.unlink()
    second = start(database_url)
    eventually(lambda: status(second, "m3") == "active")


def test_predictions_do_not_wait_while_learning_waits_for_a_fit(sqlite_url, start, gate):
    engine, policy = start(sqlite_url), {"member": gated(gate).model_dump(), "chunk_size": 64}
    engine.create("e", policies=[Spec(kind="add_per_chunk", params=policy)])
    engine.observe("e", plane(10))
    with ThreadPoolExecutor() as pool:
        learning = pool.submit(engine.observe, "e", plane(100, 1))
        eventually(lambda: fits_begun(gate))
        assert engine.opinion("e") and not learning.done()
        gate.unlink()
        assert learning.result().rows == 110


def test_settings_change_live_and_stay_changed(database_url, start):
    first = start(database_url)
    first.create("e")
    first.observe("e", plane(150))
    stacked = first.opinion("e")
    assert first.configure("e", {"aggregator": {"kind": "mode"}})["aggregator"]["kind"] == "mode"
    with pytest.raises(InvalidInput, match="clone"):
        first.configure("e", {"seed": 1})
    voted = first.opinion("e")
    first.close()
    sql(database_url, "DELETE FROM driftline_checkpoints")
    assert start(database_url).opinion("e") == voted != stacked


def test_a_member_that_raises_or_crashes_in_training_is_left_out(sqlite_url, start, gate):
    engine = start(sqlite_url)
    engine.create("e")
    engine.observe("e", plane(50))
    before = engine.opinion("e")
    for does, cause in (("raise", "ArithmeticError: no luck"), ("crash", "crashed the process")):
        member = engine.add_member("e", Spec(kind="unruly", params={"does": does}))
        assert member["status"] == "failed" and cause in member["failure"]
    assert engine.opinion("e") == before
    assert engine.add_member("e", Spec(kind="unruly"))["status"] == "active"


def test_a_member_that_hangs_is_killed_and_a_replay_agrees(database_url, start, gate):
    first = start(database_url, fit_timeout_s=0.3)
    first.create("e")
    first.observe("e", plane(50))
    member = first.add_member("e", gated(gate, "unruly"))
    assert member["status"] == "failed" and "longer than the limit" in member["failure"]
    assert not any(map(alive, fits_begun(gate)))
    first.close()

    gate.unlink()  # the fit would now succeed
    sql(database_url, "DELETE FROM driftline_checkpoints")
    assert start(database_url).members("e")[-1] == member


def test_a_fit_that_timed_out_is_tried_again_once_a_batch_that_it_saw_is_taken_back(
    database_url, start, gate
):
    first = start(database_url, fit_timeout_s=0.3)
    first.create("e")
    _, seen = first.observe("e", plane(50)), first.observe("e", plane(5, 1))
    assert first.add_member("e", gated(gate, "unruly"))["status"] == "failed"
    unseen = first.observe("e", plane(5, 2))
    first.close()

    gate.unlink()
    engine = start(database_url)
    engine.undo("e", unseen.batch)
    assert status(engine, "m3") == "failed"
    engine.undo("e", seen.batch)
    assert status(engine, "m3") == "active"


def test_of_the_fits_that_ended_in_time_only_the_latest_are_remembered(database_url, monkeypatch):
    monkeypatch.setattr(verdicts, "KEPT_SUCCESSES", 2)
    with Database(database_url) as database, database.write() as connection:
        for at, failure in enumerate(["too slow", None, None, None]):
            verdicts.add(connection, 1, [verdicts.Verdict(f"m1@{at}", at, failure)])
    assert sql(database_url, "SELECT position FROM driftline_verdicts ORDER BY 1") == [(0,), (2,), (3,)]


def test_removing_a_member_ends_its_training(sqlite_url, start, gate):
    engine = start(sqlite_url)
    engine.create("e")
    engine.observe("e", plane(50))
    member = engine.add_member("e", gated(gate, "unruly"), wait=False)
    [pid] = eventually(lambda: fits_begun(gate))
    engine.remove_member("e", member["id"])
    eventually(lambda: not alive(pid))


def test_a_deleted_ensemble_leaves_nothing_behind(database_url, start):
    first = start(database_url)
    first.create("e")
    first.observe("e", plane(150, ids="r"))
    first.predict("e", plane(2, ids="w"))
    first.close()
    engine = start(database_url)
    engine.delete("e")
    for table in metadata.tables:
        assert sql(database_url, f"SELECT count(*) FROM {table}") == [(0,)]
    assert engine.observe("e", [{"id": "r0", "x": {"a": "text"}, "y": 2.5}]).created
