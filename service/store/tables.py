"""The tables. A change here needs a migration, and a new `REVISION`."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text

REVISION = "0001"
VERSION_TABLE = "driftline_version"

metadata = MetaData()


def _key(name: str, kind: Any = BigInteger) -> Column:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _filled(name: str, kind: Any) -> Column:
    return Column(name, kind, nullable=False)


# Every write to a log, its ids or its ensembles locks its row here. `catalog.Log` explains the columns.
logs = Table(
    "driftline_logs",
    metadata,
    _key("id"),
    _filled("head", BigInteger),
    _filled("rows", BigInteger),
    _filled("revision", BigInteger),
    _filled("epoch", Integer),
    _filled("trimmed", BigInteger),
    _filled("trimmed_rows", BigInteger),
    _filled("schema", Text),
    _filled("categorical", Text),
)

ensembles = Table(
    "driftline_ensembles",
    metadata,
    _key("id"),
    _filled("name", Text),
    _filled("log_id", BigInteger),
    _filled("leads", Boolean),
    _filled("created", Double),
    _filled("initial", Text),
    _filled("settings", Text),
    _filled("lineage", Text),
    _filled("settled", Integer),
    Column("suspect", Text),
    Index("driftline_ensembles_by_name", "name", unique=True),
    Index("driftline_ensembles_by_log", "log_id"),
)

entries = Table(
    "driftline_entries",
    metadata,
    _key("log_id"),
    _key("position"),
    Column("ensemble_id", BigInteger),
    _filled("source", Text),
    _filled("received", Double),
    _filled("rows", Integer),
    _filled("corrected", Integer),
    Column("ts", Double),
    _filled("size", Integer),
    _filled("data", LargeBinary),
)

# One row each time that an id got a label: first when it was learned, then at each correction.
ids = Table(
    "driftline_ids",
    metadata,
    _key("log_id"),
    _key("key", LargeBinary),
    _key("position"),
    _key("place", Integer),
    _filled("label", LargeBinary),
    sqlite_with_rowid=False,
)

waiting = Table(
    "driftline_waiting",
    metadata,
    _key("log_id"),
    _key("key", LargeBinary),
    _filled("since", Double),
    Column("ts", Double),
    _filled("data", LargeBinary),
    Index("driftline_waiting_by_since", "log_id", "since"),
    Index("driftline_waiting_by_ts", "log_id", "ts", "since"),
)

# Logs that are being imported and have no name yet, with the time of their latest write.
drafts = Table("driftline_drafts", metadata, _key("log_id"), _filled("written", Double))

# An ensemble's test-then-train error on each batch.
scores = Table(
    "driftline_scores",
    metadata,
    _key("ensemble_id"),
    _key("position"),
    _filled("error", Double),
    sqlite_with_rowid=False,
)

verdicts = Table(
    "driftline_verdicts",
    metadata,
    _key("ensemble_id"),
    _key("fit", Text),
    _filled("position", BigInteger),
    Column("failure", Text),
)

# A checkpoint has a part for each member and one for the rest; a part lists the pages that hold its bytes.
checkpoints = Table(
    "driftline_checkpoints",
    metadata,
    _key("ensemble_id"),
    _filled("position", BigInteger),
    _filled("epoch", Integer),
    _filled("release", Text),
    _filled("libraries", Text),
    _filled("checksum", LargeBinary),
)

parts = Table(
    "driftline_parts",
    metadata,
    _key("ensemble_id"),
    _key("name", Text),
    _filled("place", Integer),
    _filled("pages", LargeBinary),
)

pages = Table(
    "driftline_pages",
    metadata,
    _key("ensemble_id"),
    _key("digest", LargeBinary),
    _filled("data", LargeBinary),
)
