"""Taking a batch back."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from driftline.models.errors import InvalidInput, NotFound
from driftline.models.kinds import Spec
from tests.engine.driver import eventually, labels, plane
from tests.engine.unruly import fits_begun


def line(count, seed, scale=1):
    return [row | {"y": scale * (3 * row["x"]["a"] + 40)} for row in plane(count, seed)]


def test_the_list_of_batches_shows_the_bad_one_also_after_a_restart(database_url, start):
    first = start(database_url)
    first.create("e", "regression")
    first.observe("e", line(200, 0))
    bad = first.observe("e", line(30, 1, scale=100)).batch
    listed = first.batches("e")
    first.close()

    engine = start(database_url)
    assert engine.batches("e") == listed
    assert [(batch["batch"], batch["rows"]) for batch in listed] == [(bad, 30), (bad - 1, 200)]
    assert listed[0]["error"] > 50 * listed[1]["error"]
    assert engine.batches("e", before=bad) == listed[1:]


@pytest.mark.parametrize("restart_at", [0, 1, 2], ids=["checkpoint before", "at", "after"])
def test_a_batch_taken_back_leaves_no_trace(database_url, start, restart_at):
    def sized(rows):
        return [row | {"x": row["x"] | {"size": at % 7}} for at, row in enumerate(rows)]

    good = [plane(150), sized(plane(150, 1))]
    bad = [{"id": "r", "x": {"a": 1, "size": "n/a", "stray": 1}, "y": "oops"}]
    engine = start(database_url)
    for name in ("e", "clean"):
        engine.create(name)
    for at, rows in enumerate([good[0], bad, good[1]]):
        engine.observe("e", rows)
        if at == restart_at:
            engine.close()
            engine = start(database_url)
    engine.observe("clean", good[0] + good[1])

    engine.undo("e", 2)
    mended, clean = engine.describe("e"), engine.describe("clean")
    assert [mended[key] for key in ("rows", "features", "classes")] == [
        300,
        clean["features"],
        clean["classes"],
    ]
    assert engine.opinion("e") == engine.opinion("clean")
    with pytest.raises(InvalidInput, match="size"):
        engine.observe("e", bad)
    assert engine.observe("e", [plane(1)[0] | {"id": "r"}]).accepted == 1
    with pytest.raises(NotFound, match="no batch 2"):
        engine.undo("e", 2)
    after = engine.opinion("e")
    engine.close()
    assert start(database_url).opinion("e") == after


def test_the_old_state_serves_and_learns_until_the_new_one_is_ready(database_url, start, gate):
    engine = start(database_url)
    gate.unlink()
    for name in ("e", "clean"):
        engine.create(name)
        engine.observe(name, plane(50))
        engine.add_member(name, Spec(kind="unruly_kernel", params={"gate": str(gate)}))
    bad = engine.observe("e", [{"x": {"a": 1, "size": 1}, "y": "oops"}]).batch
    later = [row | {"x": row["x"] | {"size": "large"}} for row in plane(20, 1)]
    engine.observe("clean", later)
    for mark in gate.parent.glob("*.begun"):
        mark.unlink()
    gate.touch()

    with ThreadPoolExecutor() as pool:
        undoing = pool.submit(engine.undo, "e", bad)
        eventually(lambda: fits_begun(gate))
        assert engine.observe("e", later).rows == 70
        assert "oops" in engine.predict("e", later).predictions.classes and not undoing.done()
        gate.unlink()
        undoing.result()
    assert engine.opinion("e") == engine.opinion("clean")


def test_rows_sent_again_as_corrections_outlive_the_batch_that_they_corrected(engine):
    right = [row | {"id": f"r{at}"} for at, row in enumerate(line(80, 0))]
    for name in ("e", "clean"):
        engine.create(name, "regression")
    cents = engine.observe("e", [row | {"y": 100 * row["y"]} for row in right]).batch
    assert engine.observe("e", right).corrected == 80
    engine.observe("clean", right)
    engine.undo("e", cents)
    assert (engine.describe("e")["rows"], engine.opinion("e")) == (80, engine.opinion("clean"))
    assert engine.observe("e", right).duplicates == 80


def test_a_correction_taken_back_restores_the_label(engine):
    rows = plane(3, ids="r")
    engine.create("e")
    engine.observe("e", rows)
    engine.undo("e", engine.observe("e", [{"id": "r0", "y": "oops"}]).batch)
    assert engine.observe("e", rows).duplicates == 3
    assert engine.recent("e")[0]["y"] == rows[0]["y"]


def test_rows_wait_again_when_their_labels_are_taken_back(engine):
    rows = plane(30, 1, ids="r")
    for name in ("e", "clean"):
        engine.create(name)
        engine.observe(name, plane(50))
        engine.predict(name, rows)
    engine.undo("e", engine.observe("e", [{"id": row["id"], "y": "oops"} for row in rows]).batch)
    for name in ("e", "clean"):
        assert engine.observe(name, labels(rows)).accepted == 30
    assert engine.opinion("e") == engine.opinion("clean")


def test_a_change_of_members_is_not_a_batch(engine):
    engine.create("e")
    engine.remove_member("e", "m1")
    for position in (1, 0, -1, 2**70):
        with pytest.raises(NotFound):
            engine.undo("e", position)
