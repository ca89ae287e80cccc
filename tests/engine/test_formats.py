"""What is stored: the tables, the log's bytes and a checkpoint's pages."""

import stat

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st

from driftline.models import changes
from driftline.models.rows import KEYS, Rows
from driftline.models.spans import Span
from driftline.service.store import pickled, tables
from driftline.service.store.database import Database
from driftline.service.store.entry import Batch, listed, pack, unpack
from driftline.service.store.errors import CannotOpen
from tests.engine.driver import plane, sql


def plain(batch):
    rows = batch.rows
    columns = {**rows.x, **{f".{key}": getattr(rows, key) for key in KEYS}}
    values = {name: (type(column), listed(column, rows.size)) for name, column in columns.items()}
    return repr((values, rows.dated, batch.corrections))


def test_the_migrations_build_the_tables_that_the_code_expects(database_url):
    with Database(database_url) as database, database.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": tables.VERSION_TABLE})
        assert context.get_current_revision() == tables.REVISION
        assert compare_metadata(context, tables.metadata) == []


def test_a_database_from_a_newer_release_is_refused(database_url):
    sql(database_url, f"UPDATE {tables.VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(CannotOpen, match="newer release"):
        Database(database_url)


def test_one_process_owns_a_sqlite_file_by_whichever_path(tmp_path):
    with Database(str(tmp_path / "a.db")):
        (tmp_path / "link.db").symlink_to(tmp_path / "a.db")
        with pytest.raises(CannotOpen, match="Another driftline process"):
            Database(f"sqlite:///{tmp_path / 'link.db'}")
    Database(str(tmp_path / "a.db")).close()


def test_database_files_are_private(tmp_path, start):
    start(f"sqlite:///{tmp_path}/new/driftline.db").observe("e", plane(1))
    paths = [tmp_path / "new", *(tmp_path / "new").iterdir()]
    assert len(paths) == 5 and not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths)


def test_what_cannot_be_opened_is_explained_without_the_password(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database " * 100)
    for url, cause in [
        (str(tmp_path / "notes.txt"), "not a database"),
        ("mysql://user:secret@localhost/db", "must be sqlite"),
        ("sqlite:///:memory:", "must be sqlite"),
        ("postgresql://user:secret@localhost:port/db", "cannot be read"),
        (f"postgresql://user:secret@/db?host={tmp_path}&password=secret", "cannot be opened|extra"),
    ]:
        with pytest.raises(CannotOpen, match=cause) as refusal:
            Database(url)
        assert "secret" not in str(refusal.value)


VALUES = (
    st.none() | st.booleans() | st.integers(-(2**63) + 1, 2**63 - 1) | st.floats(allow_nan=False) | st.text()
)


@given(st.data(), st.sampled_from([1, 3, 400]))
def test_a_batch_comes_back_from_its_bytes_as_it_was(data, size):
    def repeated(values):
        return st.lists(values, min_size=1, max_size=3).map(lambda some: (some * size)[:size])

    numbers, texts = repeated(st.floats()).map(np.array), repeated(st.none() | st.text())
    rows = Rows(
        size,
        data.draw(st.dictionaries(st.text(), numbers | repeated(VALUES), max_size=3)),
        data.draw(numbers | repeated(VALUES)),
        data.draw(st.none() | numbers),
        id=data.draw(st.none() | texts),
        served=data.draw(st.none() | repeated(st.none() | st.binary())),
        dated=data.draw(st.booleans()),
    )
    assert plain(unpack(pack(Batch(rows, (0,))), "request")) == plain(Batch(rows, (0,)))


def test_entries_of_the_first_format_stay_readable():
    batch = bytes.fromhex(
        "0185a473697a6501a17882a161c408000000000000f83fa16391a26f6ea46b65797383a17991c3a27473c40800000040"
        "fc54d941a2696491a172a56461746564c3ab636f7272656374696f6e739100"
    )
    rows = Rows(1, {"a": np.array([1.5]), "c": ["on"]}, [True], np.array([1.7e9]), id=["r"], dated=True)
    assert plain(unpack(batch, "request")) == plain(Batch(rows, (0,)))
    change = b'\x01{"change":"add_member","member":{"kind":"tree"},"span":{"last":"7d"}}'
    assert unpack(change, "admin") == changes.AddMember({"kind": "tree"}, Span(last="7d"))


def test_only_the_pages_that_changed_are_written_again():
    series = np.random.default_rng(0).normal(size=(1000, 1024))
    member = {"series": series}
    state = {"member": member, "also": series, "column order": np.asfortranarray(series[:50])}
    stored = dict(pickled.cut(pickled.dump({"member": member, "rest": state}), (), {}))
    series[500] += 1
    new = dict(pickled.cut(pickled.dump({"member": member, "rest": state}), stored, lists := {}))
    assert len(stored) > 250 and len(new) == 1

    loaded = pickled.load(list(lists.values()), (stored | new).items())
    assert loaded["also"] is loaded["member"]["series"] and loaded["also"].flags.writeable
    np.testing.assert_equal(loaded, state)
    with pytest.raises(pickled.Refused):
        pickled.load(list(lists.values()), stored.items())
