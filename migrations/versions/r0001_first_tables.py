"""The first tables."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text

revision = "0001"
down_revision = None


def _key(name: str, kind: Any = BigInteger) -> Column:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _filled(**kinds: Any) -> list[Column]:
    return [Column(name, kind, nullable=False) for name, kind in kinds.items()]


def upgrade() -> None:
    op.create_table(
        "driftline_logs",
        _key("id"),
        *_filled(head=BigInteger, rows=BigInteger, revision=BigInteger, epoch=Integer),
        *_filled(trimmed=BigInteger, trimmed_rows=BigInteger, schema=Text, categorical=Text),
    )
    op.create_table(
        "driftline_ensembles",
        _key("id"),
        *_filled(name=Text, log_id=BigInteger, leads=Boolean, created=Double),
        *_filled(initial=Text, settings=Text, lineage=Text, settled=Integer),
        Column("suspect", Text),
    )
    op.create_index("driftline_ensembles_by_name", "driftline_ensembles", ["name"], unique=True)
    op.create_index("driftline_ensembles_by_log", "driftline_ensembles", ["log_id"])
    op.create_table(
        "driftline_entries",
        _key("log_id"),
        _key("position"),
        Column("ensemble_id", BigInteger),
        *_filled(source=Text, received=Double, rows=Integer, corrected=Integer),
        Column("ts", Double),
        *_filled(size=Integer, data=LargeBinary),
    )
    op.create_table(
        "driftline_ids",
        _key("log_id"),
        _key("key", LargeBinary),
        _key("position"),
        _key("place", Integer),
        *_filled(label=LargeBinary),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "driftline_waiting",
        _key("log_id"),
        _key("key", LargeBinary),
        *_filled(since=Double),
        Column("ts", Double),
        *_filled(data=LargeBinary),
    )
    op.create_index("driftline_waiting_by_since", "driftline_waiting", ["log_id", "since"])
    op.create_index("driftline_waiting_by_ts", "driftline_waiting", ["log_id", "ts", "since"])
    op.create_table("driftline_drafts", _key("log_id"), *_filled(written=Double))
    op.create_table(
        "driftline_scores",
        _key("ensemble_id"),
        _key("position"),
        *_filled(error=Double),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "driftline_verdicts",
        _key("ensemble_id"),
        _key("fit", Text),
        *_filled(position=BigInteger),
        Column("failure", Text),
    )
    op.create_table(
        "driftline_checkpoints",
        _key("ensemble_id"),
        *_filled(position=BigInteger, epoch=Integer, release=Text, libraries=Text, checksum=LargeBinary),
    )
    op.create_table(
        "driftline_parts", _key("ensemble_id"), _key("name", Text), *_filled(place=Integer, pages=LargeBinary)
    )
    op.create_table(
        "driftline_pages", _key("ensemble_id"), _key("digest", LargeBinary), *_filled(data=LargeBinary)
    )
