"""`driftline export`, `import` and `backup`, beside an engine that is serving."""

import gzip
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from driftline.models.kinds import Spec
from driftline.service.cli import main
from driftline.service.engine import upkeep
from driftline.service.store import catalog, drafts
from tests.engine.driver import eventually, labels, plane, sql


def run(*words, database):
    return main([*map(str, words), "--database", database])


def eventful(engine):
    """An ensemble with every kind of entry. Returns the rows that still wait for their label."""
    late = plane(40, 1, ids="late")
    engine.create("e")
    engine.observe(
        "e", [row | {"ts": 1_700_000_000_000 + at * 1000} for at, row in enumerate(plane(120, ids="r"))]
    )
    engine.undo("e", engine.observe("e", [{"x": {"a": 1}, "y": "oops"}]).batch)
    engine.add_member("e", Spec(kind="extra_trees"))
    engine.configure("e", {"threshold": {"up": 0.4}})
    engine.predict("e", late)
    engine.observe("e", [*labels(late[:20]), {"id": "r0", "y": True}, {"x": {"c": "nul\0"}, "y": 3}])
    return late[20:]


def test_an_imported_ensemble_goes_on_as_the_exported_one_does(engine, tmp_path, start):
    waiting, file, other = eventful(engine), tmp_path / "e.jsonl.gz", str(tmp_path / "other.db")
    assert run("export", "e", file, database=engine.url) == 0
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert run("import", file, database=other) == 0
    assert run("import", file, "--name", "copy", database=engine.url) == 0

    outcomes = []
    for holder, name in ((engine, "e"), (engine, "copy"), (start(other), "e")):
        receipt = holder.observe(name, [*labels(waiting), {"id": "r0", "y": True}])
        assert (receipt.accepted, receipt.duplicates) == (20, 1)
        outcomes.append((receipt.rows, holder.opinion(name), holder.recent(name), holder.events(name)))
    assert outcomes[0] == outcomes[1] == outcomes[2]


def test_rows_from_before_a_policy_that_needs_times_are_imported(sqlite_url, start, tmp_path):
    engine = start(sqlite_url)
    engine.create("e")
    engine.observe("e", plane(5))
    engine.observe("e", [row | {"ts": "2026-05-01"} for row in plane(5, 1)])
    engine.configure("e", {"policies": [{"kind": "retrain", "params": {"every": "7d"}}]})
    assert run("export", "e", tmp_path / "e.gz", database=sqlite_url) == 0
    assert run("import", tmp_path / "e.gz", "--name", "copy", database=sqlite_url) == 0
    assert engine.opinion("copy") == engine.opinion("e")


@pytest.mark.parametrize(
    "spoil, cause",
    [
        (lambda data: data[:-20], "not a whole export"),
        (lambda data: b"ts,y\n1,2\n", "not a whole export"),
        (lambda data: edited(data, b'"driftline_export":1', b'"driftline_export":2'), "newer release"),
        (
            lambda data: edited(data, b'{"kind":"extra_trees","params":{}}', b'{"kind":"os.system"}'),
            "os.system",
        ),
        (lambda data: edited(data, b'"a":[', b'"a":[1,'), "do not make labelled rows"),
    ],
)
def test_a_bad_file_is_refused_and_leaves_nothing(sqlite_url, start, tmp_path, capsys, spoil, cause):
    eventful(start(sqlite_url))
    file, other = tmp_path / "e.jsonl.gz", str(tmp_path / "other.db")
    run("export", "e", file, database=sqlite_url)
    file.write_bytes(spoil(file.read_bytes()))
    assert run("import", file, database=other) == 1
    assert cause in capsys.readouterr().err
    assert sql(other, "SELECT id FROM driftline_logs UNION SELECT log_id FROM driftline_entries") == []


def test_what_a_killed_import_wrote_is_deleted_once_it_is_abandoned(engine, tmp_path, monkeypatch):
    def killed(*_):
        raise SystemExit

    def logs():
        return len(sql(engine.url, "SELECT DISTINCT log_id FROM driftline_entries"))

    engine.observe("e", plane(5, ids="r"))
    run("export", "e", file := tmp_path / "e.jsonl.gz", database=engine.url)
    assert run("import", file, "--name", "whole", database=engine.url) == 0
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(catalog, "add_log", killed)
        patch.setattr(drafts, "discard", killed)
        run("import", file, "--name", "cut", database=engine.url)
    assert logs() == 3

    monkeypatch.setattr(upkeep, "SWEEP_S", 0)
    monkeypatch.setattr(drafts, "ABANDONED_S", 0)
    eventually(lambda: logs() == 2)
    assert engine.opinion("whole") == engine.opinion("e")


def edited(data, old, new):
    return gzip.compress(gzip.decompress(data).replace(old, new))


def test_nothing_is_overwritten_or_made_by_mistake(sqlite_url, start, tmp_path, capsys):
    start(sqlite_url).observe("e", plane(1))
    file, typo = tmp_path / "e.jsonl.gz", tmp_path / "typo.db"
    run("export", "e", file, database=sqlite_url)
    exported = file.read_bytes()
    for words, database, cause in [
        (("export", "e", file), sqlite_url, "exists"),
        (("backup", file), sqlite_url, "exists"),
        (("import", file), sqlite_url, "--name"),
        (("export", "other", typo), sqlite_url, "no ensemble"),
        (("backup", tmp_path / "copy.db"), str(typo), "no database"),
    ]:
        assert run(*words, database=database) == 1
        assert cause in capsys.readouterr().err
    assert file.read_bytes() == exported and not typo.exists()


def test_a_backup_taken_under_load_is_one_moment_of_the_database(engine, tmp_path, start):
    rows, copy = plane(300, ids="r"), tmp_path / "copy.db"
    engine.create("e")
    engine.observe("e", rows[:100])
    with ThreadPoolExecutor(1) as pool:
        writing = pool.map(lambda at: engine.observe("e", rows[at : at + 5]), range(100, 300, 5))
        assert run("backup", copy, database=engine.url) == 0
        list(writing)
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600
    restored = start(str(copy))
    held = restored.describe("e")["rows"]
    assert restored.observe("e", rows).duplicates == held >= 100
    assert restored.opinion("e") == engine.opinion("e")


def test_a_backup_moves_a_whole_database_to_postgres(sqlite_url, postgres_url, start):
    first = start(sqlite_url)
    eventful(first)
    before = first.opinion("e"), first.batches("e")
    first.close()
    assert [run("backup", postgres_url, database=sqlite_url) for _ in range(2)] == [0, 1]
    second = start(postgres_url)
    assert (second.opinion("e"), second.batches("e")) == before
