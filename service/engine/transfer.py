"""An ensemble as a file of settings and rows: gzipped JSON lines, with no code and no pickle.

The first line is a `_Header`. The log's entries follow, then the rows that wait for a label.
"""

import gzip
import time
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any, Literal

import msgspec
from msgspec.structs import replace
from pydantic import ValidationError
from sqlalchemy import Connection

from driftline.models import changes
from driftline.models.errors import Conflict, InvalidInput
from driftline.models.kinds import Spec
from driftline.models.live import check_settings
from driftline.models.registry import MEMBERS
from driftline.models.rows import KEYS, Rows
from driftline.models.schema import Schema
from driftline.models.settings import Limits, Settings
from driftline.service.engine.admission import admit
from driftline.service.engine.runtime import check_name, no_such
from driftline.service.engine.state import concerns
from driftline.service.store import catalog, drafts, ids, journal, verdicts, waiting
from driftline.service.store.catalog import Catalog, Log, Record
from driftline.service.store.database import Database
from driftline.service.store.entry import Batch, Entry, listed, pack_served, unpack_served
from driftline.service.store.waiting import Held

FORMAT = 1
_ROWS_AT_ONCE = 20_000
# These rows were accepted once, under whichever limits and settings held then.
_NO_LIMITS = Limits.model_validate(dict.fromkeys(Limits.model_fields, 2**62))
_WAIVED: dict[str, Any] = {"on_repeat": "last", "policies": [], "label_delay": None, "frequency": None}


class _Format(msgspec.Struct):
    driftline_export: int


class _Header(_Format):
    name: str
    initial: dict[str, Any]
    settings: dict[str, Any]
    schema: Schema
    categorical: list[str]
    head: int
    trimmed: int
    trimmed_rows: int
    failed_fits: list[verdicts.Verdict]


class _Rows(msgspec.Struct, tag="batch", omit_defaults=True):
    position: int
    received: float
    source: Literal["request", "default_label"]
    x: dict[str, list[Any]]
    y: list[Any]
    ts: list[float | None] | None = None
    series: list[str | None] | None = None
    id: list[str | None] | None = None
    weight: list[float] | None = None
    served: list[bytes | None] | None = None
    dated: bool = False
    corrections: tuple[int, ...] = ()


class _Change(msgspec.Struct, tag="change"):
    position: int
    received: float
    change: changes.Change


class _Waiting(msgspec.Struct, tag="waiting"):
    since: float
    row: Held


_Line = _Rows | _Change | _Waiting


def export_ensemble(database: Database, name: str, file: IO[bytes]) -> int:
    """Write an ensemble as it is at one moment, and return the number of its rows in the file."""
    if (found := Catalog(database).find(name)) is None:
        raise no_such(name)
    with database.snapshot() as connection, gzip.GzipFile("", "wb", 3, file) as out:
        log = catalog.read_log(connection, found.id)
        if log is None or (record := log.named(name)) is None:
            raise no_such(name)
        for line in _lines(connection, log, record):
            out.write(msgspec.json.encode(line) + b"\n")
    return log.rows - log.trimmed_rows


def import_ensemble(database: Database, file: IO[bytes], name: str | None = None) -> tuple[str, int]:
    """Add an exported ensemble, and return its name and the number of its rows in the file.

    It is written in short transactions and named in the last, so a service may be running.
    """
    log_id = catalog.new_id()
    try:
        with gzip.GzipFile(fileobj=file) as lines:
            header = _header(lines.readline())
            log = _new_log(log_id, header, name or header.name)
            if Catalog(database).find(log.leader.name):
                raise Conflict(
                    f"There is already an ensemble named {log.leader.name!r}: choose another --name."
                )
            with database.write() as connection:
                drafts.begin(connection, log_id)
            log = _store(database, log, map(msgspec.json.Decoder(_Line).decode, lines))
        with database.write() as connection:
            drafts.finish(connection, log_id)
            verdicts.add(connection, log.leader.id, header.failed_fits)
            catalog.add_log(connection, replace(log, head=max(log.head, header.head)))
    except BaseException as error:
        with database.write() as connection:
            drafts.discard(connection, log_id)
        if isinstance(
            error, msgspec.DecodeError | ValidationError | gzip.BadGzipFile | zlib.error | EOFError
        ):
            cause = " ".join(str(error).split())[:200]
            raise InvalidInput(f"The file is not a whole export of driftline's: {cause}.") from None
        raise
    return log.leader.name, log.rows - log.trimmed_rows


def _lines(connection: Connection, log: Log, record: Record) -> Iterator[msgspec.Struct]:
    def own(served: bytes | None) -> bytes | None:
        return served and unpack_served(served).get(record.id, b"")

    yield _Header(
        FORMAT,
        record.name,
        record.initial.model_dump(mode="json"),
        record.settings.model_dump(mode="json"),
        log.schema,
        log.categorical,
        log.head,
        log.trimmed,
        log.trimmed_rows,
        verdicts.failures(connection, record.id),
    )
    for page in journal.pages(connection, log.id, 0, log.head):
        for entry in page:
            if isinstance(batch := entry.content, Batch):
                rows, source = batch.rows, entry.source
                assert source != "admin"
                x = {name: listed(column, rows.size) for name, column in rows.x.items()}
                keys = {key: listed(column, 0) for key in KEYS if (column := getattr(rows, key)) is not None}
                if rows.served:
                    keys["served"] = [own(served) for served in rows.served]
                yield _Rows(
                    entry.position,
                    entry.received,
                    source,
                    x,
                    **keys,
                    dated=rows.dated,
                    corrections=batch.corrections,
                )
            elif concerns(entry, record):
                yield _Change(entry.position, entry.received, batch)
    for row, since in waiting.every(connection, log.id):
        row.served = own(row.served)
        yield _Waiting(since, row)


def _header(line: bytes) -> _Header:
    if (found := msgspec.json.decode(line, type=_Format).driftline_export) > FORMAT:
        raise InvalidInput(f"The file was exported by a newer release of driftline, in format {found}.")
    return msgspec.json.decode(line, type=_Header)


def _new_log(id: int, header: _Header, name: str) -> Log:
    check_name(name)
    initial = check_settings(Settings.model_validate(header.initial))
    settings = check_settings(Settings.model_validate(header.settings), starting=False)
    record = Record(catalog.new_id(), name, True, time.time(), initial, settings, {})
    kept = {"rows": header.trimmed_rows, "trimmed": header.trimmed, "trimmed_rows": header.trimmed_rows}
    return Log(id, header.schema, header.categorical, **kept, records=(record,))


def _store(database: Database, log: Log, lines: Iterable[_Line]) -> Log:
    entries, held, size = list[Entry](), list[tuple[Held, float]](), 0

    def flush() -> None:
        with database.write() as connection:
            drafts.renew(connection, log.id)
            journal.insert(connection, log.id, entries)
            ids.add(connection, log.id, entries)
            waiting.put(connection, log.id, held)
        entries.clear()
        held.clear()

    for line in lines:
        if isinstance(line, _Waiting):
            line.row.served = _tagged(line.row.served, log)
            held.append((line.row, line.since))
        else:
            log, entry = _entry(log, line)
            entries.append(entry)
        if (size := size + (len(line.y) if isinstance(line, _Rows) else 1)) >= _ROWS_AT_ONCE:
            flush()
            size = 0
    flush()
    return log


def _entry(log: Log, line: _Rows | _Change) -> tuple[Log, Entry]:
    """A line is trusted no more than a request."""
    if line.position <= log.head:
        raise InvalidInput(f"In the file, batch {line.position} is out of order.")
    if isinstance(line, _Change):
        if isinstance(line.change, changes.AddMember):
            MEMBERS.check(Spec.model_validate(line.change.member), log.schema.task)
        owner = None if isinstance(line.change, changes.RemoveSeries) else log.leader.id
        return replace(log, head=line.position), Entry(
            line.position, line.change, "admin", line.received, owner
        )
    size, keys = len(line.y), {key: getattr(line, key) for key in KEYS}
    columns = [column for column in (*keys.values(), *line.x.values()) if column is not None]
    amends = all(line.id and 0 <= at < len(line.id) and line.id[at] is not None for at in line.corrections)
    if not size or None in line.y or not amends or any(len(column) != size for column in columns):
        raise InvalidInput(f"In the file, the columns of batch {line.position} do not make labelled rows.")
    keys["served"] = line.served and [_tagged(served, log) for served in line.served]
    loose = Rows(size, {**line.x}, **keys, dated=line.dated)
    schema, rows = admit(log, log.schema, loose, _NO_LIMITS, **_WAIVED)
    batch = Batch(rows, tuple(sorted(set(line.corrections))))
    log = replace(log, schema=schema, head=line.position, rows=log.rows + batch.accepted)
    return log, Entry(line.position, batch, line.source, line.received)


def _tagged(served: bytes | None, log: Log) -> bytes | None:
    return None if served is None else pack_served({log.leader.id: served} if served else {})
