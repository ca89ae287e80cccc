"""Crashes, damage, a full disk and a database that goes away."""

import glob
import os
import resource
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from driftline.models.live import LiveEnsemble
from driftline.service.store import checkpoints
from driftline.service.store.database import Database
from driftline.service.store.errors import SetAside, Unavailable
from tests.engine.doomed import POISON, doomed, poisoned
from tests.engine.driver import eventually, plane, sql, without
from tests.service_process import free_port, problem


@pytest.fixture
def used(database_url, start):
    """A database in which the ensembles `e` and `calm` have the same rows and a checkpoint."""
    engine = start(database_url)
    for name in ("e", "calm"):
        engine.create(name, members=[{"kind": "last_value"}, {"kind": "linear"}], policies=[])
        engine.observe(name, plane(120))
    engine.close()
    return database_url


def test_a_kill_during_the_migration_leaves_a_database_that_opens(database_url, start):
    doomed(database_url, "CREATE TABLE driftline_waiting")
    assert start(database_url).observe("e", plane(1)).rows == 1


@pytest.mark.parametrize(
    "statement, kept",
    [("INSERT INTO driftline_ids", 0), ("INSERT INTO driftline_parts", 100)],
    ids=["in a commit", "in a checkpoint"],
)
def test_a_kill_loses_nothing_and_a_retry_repeats_nothing(used, start, statement, kept):
    doomed(used, statement)
    engine = start(used)
    assert engine.describe("e")["rows"] == 120 + kept
    for name in ("e", "calm"):
        assert engine.observe(name, plane(100, 1, ids="r")).rows == 220
    assert (engine.opinion("e"), engine.events("e")) == (engine.opinion("calm"), engine.events("calm"))


@pytest.mark.parametrize(
    "damage, reason",
    [
        ("UPDATE driftline_pages SET data = substr(data, 2)", "damaged"),
        ("DELETE FROM driftline_parts WHERE name = 'member m1'", "checksum"),
        ("UPDATE driftline_checkpoints SET release = 'other'", "another release of driftline"),
        ("UPDATE driftline_checkpoints SET libraries = '{}'", "another release of numpy"),
    ],
)
def test_a_checkpoint_that_cannot_be_trusted_is_rebuilt_from_the_log(used, start, damage, reason):
    first = start(used)
    before = first.opinion("e")
    first.close()
    sql(used, damage)
    for _ in range(2):  # the second time it has been mended
        engine = start(used)
        assert engine.opinion("e") == before
        [event] = [event for event in engine.events("e") if event["kind"] == "relearned"]
        assert reason in event["reason"]
        engine.close()


def test_a_checkpoint_outlives_changes_to_libraries_of_which_it_holds_nothing(used, start, monkeypatch):
    installed = checkpoints.library_versions() | {"sklearn": "99", "a_new_plug_in": "1"}
    monkeypatch.setattr(checkpoints, "library_versions", lambda: installed)
    monkeypatch.setattr(LiveEnsemble, "learning", lambda *_: pytest.fail("it learned again"))
    assert start(used).metrics("e")["rows"] == 120


def test_a_row_that_fails_every_replay_sets_its_ensemble_aside_until_it_is_taken_back(
    used, start, monkeypatch
):
    engine = start(used)
    for name in ("e", "calm"):
        engine.observe(name, plane(5, 1))
    monkeypatch.setattr(LiveEnsemble, "learning", poisoned(lambda: 1 / 0))
    for call in (lambda: engine.observe("e", POISON), lambda: engine.opinion("e")):
        with pytest.raises(SetAside, match=r"batch 3 .*ZeroDivisionError"):
            call()
    assert engine.opinion("calm") and "batch 3" in engine.resume("e")["set_aside"]
    assert [batch["batch"] for batch in engine.batches("e")] == [3, 2, 1]
    engine.undo("e", 3)
    assert engine.opinion("e") == engine.opinion("calm")


def test_a_row_that_kills_the_process_at_every_replay_sets_its_ensemble_aside(used, start):
    for _ in range(4):  # when it comes, and then in three replays
        doomed(used, "poison")
    engine = start(used)
    with pytest.raises(SetAside, match=r"batch 2 .*the process died"):
        engine.opinion("e")
    assert engine.opinion("calm")
    assert engine.resume("e")["rows"] == 121 and engine.opinion("e")  # this process has no such fault


def test_a_batch_whose_bytes_are_damaged_is_named_and_can_be_taken_back(used, start):
    engine = start(used)
    engine.observe("e", plane(100, 1, ids="r"))
    engine.close()
    sql(used, "DELETE FROM driftline_checkpoints")
    sql(used, "UPDATE driftline_entries SET data = substr(data, 1, 500) WHERE position = 2")
    engine = start(used)
    with pytest.raises(SetAside, match="batch 2"):
        engine.opinion("e")
    engine.undo("e", 2)
    assert engine.opinion("e") == engine.opinion("calm")
    assert engine.observe("e", plane(100, 1, ids="r")).rows == 220


def test_a_change_of_settings_that_is_taken_back_is_no_longer_shown(used, start):
    engine = start(used)
    engine.configure("e", {"label_wait": "3d"})
    engine.configure("e", {"aggregator": {"kind": "mode"}})
    engine.close()
    sql(used, "DELETE FROM driftline_checkpoints")
    sql(used, "UPDATE driftline_entries SET data = substr(data, 1, 9) WHERE position = 3")
    engine = start(used)
    assert "batch 3" in engine.describe("e")["set_aside"]
    engine.undo("e", 3)
    shown = engine.describe("e")
    assert (shown["label_wait"], shown["aggregator"]["kind"]) == ("3d", "stack")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to limit another process's files")
def test_a_full_disk_refuses_writes_serves_predictions_and_recovers(start_service):
    service, rows = start_service(), plane(600, ids="r")
    service.observe("e", rows[:300])
    unlimited = resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (1, unlimited[1]))
    reply = service.http.post("/observations", json={"ensemble": "e", "rows": rows[300:]})
    assert "again" in problem(reply, 503) and "retry-after" in reply.headers
    question = [without(row, "id", "y") for row in rows[:5]]
    assert service.predict("e", question)

    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, unlimited)
    assert service.observe("e", rows)["accepted"] == 300
    service.observe("calm", rows)
    service.crash()
    service.start()
    assert service.predict("e", question) == service.predict("calm", question)


@pytest.fixture
def own_postgres(postgres_url):
    """A server that the test may stop: its URL, and `pg_ctl` for it."""
    found = [shutil.which("pg_ctl"), *sorted(glob.glob("/usr/lib/postgresql/*/bin/pg_ctl"))]
    if not (program := next(filter(None, reversed(found)), None)):
        pytest.skip("needs pg_ctl, to run a PostgreSQL server that it may stop")
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def pg_ctl(*words):
            command = [program, "--silent", "--pgdata=data", "--log=log", *words]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        pg_ctl("initdb", "-o", "--auth=trust --username=test --no-locale --encoding=UTF8 --no-sync")
        with open(f"{folder}/data/postgresql.conf", "a") as settings:
            settings.write(f"listen_addresses='127.0.0.1'\nport={port}\nunix_socket_directories=''\n")
        pg_ctl("start")
        yield f"postgresql://test@127.0.0.1:{port}/postgres", pg_ctl
        pg_ctl("stop", "--mode=immediate")


def test_postgres_restarts_between_and_during_requests(own_postgres, start):
    url, pg_ctl = own_postgres
    engine, rows = start(url), plane(150, ids="r")
    for name in ("e", "calm"):
        engine.create(name)
    engine.observe("calm", rows)
    engine.observe("e", rows[:50])
    pg_ctl("restart", "--mode=immediate")
    assert engine.observe("e", rows[50:100]).rows == 100

    with ThreadPoolExecutor() as pool, Database(url) as other:
        with pytest.raises(Unavailable), other.write() as connection:
            connection.exec_driver_sql("LOCK TABLE driftline_ids IN SHARE MODE")  # it holds the write halfway
            writing = pool.submit(engine.observe, "e", rows[100:])
            eventually(lambda: sql(url, "SELECT 1 FROM pg_locks WHERE NOT granted"))
            pg_ctl("stop", "--mode=immediate")
        assert isinstance(writing.exception(), Unavailable)
    with pytest.raises(Unavailable):
        engine.ping()
    pg_ctl("start")
    assert engine.observe("e", rows).accepted == 50
    assert engine.opinion("e") == engine.opinion("calm")
    engine.close()
