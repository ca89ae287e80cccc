"""Opening SQLite or PostgreSQL, and the transactions that the rest of the store runs in."""

import logging
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa
from filelock import FileLock, Timeout

from driftline.service.store.errors import CannotOpen, Unavailable
from driftline.service.store.statements import execute_text
from driftline.service.store.tables import REVISION, VERSION_TABLE

logger = logging.getLogger("driftline.store")

_FAILURES = (sa.exc.DBAPIError, sqlite3.Error)
_MIGRATION_LOCK = 0x64726966746C696E
_SQLITE_SETUP = (
    "PRAGMA journal_mode=WAL",
    "PRAGMA synchronous=FULL",
    "PRAGMA fullfsync=ON",
    "PRAGMA journal_size_limit=67108864",
    "PRAGMA cache_size=-16384",
)
# A replica that freezes while it holds a log's lock must not stop the others for good.
_POSTGRES_SETUP = ("SET lock_timeout='30s'", "SET idle_in_transaction_session_timeout='2min'")
# Without these, a server that vanishes holds a request for as long as TCP's defaults allow.
_POSTGRES_NETWORK = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "30000"}


class Database:
    """A migrated database. One process owns a SQLite file; any number share PostgreSQL.

    A `guest` opens a SQLite file beside its owner, and must change nothing that the owner has read.
    Without `create`, a SQLite file must exist.
    """

    def __init__(self, url: str, *, guest: bool = False, create: bool = True) -> None:
        self.url = parse_url(url)
        self.shared = self.url.get_backend_name() == "postgresql"
        # SQLite has one writer. Queueing here is quicker and fairer than its busy handler's sleeps.
        self.writing: AbstractContextManager[Any] = nullcontext() if self.shared else threading.RLock()
        self._owner: FileLock | None = None
        self._writer: sa.Connection | None = None
        self._claims: dict[int, object] = {}
        self._engine = self._create_engine()
        try:
            if not self.shared:
                self._make_file(create)
            if not guest:
                self._own()
            self._migrate()
        except BaseException as error:
            self.close()
            if isinstance(error, Unavailable | OSError):
                raise CannotOpen(f"The database {self} cannot be opened: {_cause(error)}.") from None
            raise

    def __str__(self) -> str:
        return self.url.set(query={}).render_as_string(hide_password=True).replace("+psycopg", "")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self.writing:
            self._close_writer()
        self._engine.dispose()
        if self._owner:
            self._owner.release()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A connection on which each statement stands alone."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except _FAILURES as error:
            raise _unavailable(error) from error

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Reads that all see the same moment, while writers go on."""
        with self.read() as connection:
            connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ" if self.shared else "BEGIN")
            if self.shared:
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout=0")
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """One transaction, which is on disk when the block ends."""
        connect: Callable[[], AbstractContextManager[sa.Connection]]
        connect = self._engine.connect if self.shared else self._kept_writer
        try:
            with self.writing, connect() as connection, connection.begin():
                execute_text(
                    connection, "BEGIN ISOLATION LEVEL READ COMMITTED" if self.shared else "BEGIN IMMEDIATE"
                )
                yield connection
        except _FAILURES as error:
            raise _unavailable(error) from error

    @contextmanager
    def claim(self, key: int) -> Iterator[bool]:
        """Whether nobody else holds this key. A claim ends with its block, or with its process."""
        if not self.shared:
            mine = self._claims.setdefault(key, token := object()) is token
            try:
                yield mine
            finally:
                if mine:
                    del self._claims[key]
            return
        with self.read() as connection:
            mine = bool(connection.scalar(sa.select(sa.func.pg_try_advisory_lock(key))))
            try:
                yield mine
            finally:
                if mine:
                    connection.execute(sa.select(sa.func.pg_advisory_unlock(key)))

    @contextmanager
    def _kept_writer(self) -> Iterator[sa.Connection]:
        """SQLite's one writer keeps its connection, and with it the pages that it has cached."""
        self._writer = self._writer or self._engine.connect()
        try:
            yield self._writer
        except _FAILURES:
            self._close_writer()  # a commit that failed may have left its transaction open
            raise

    def _close_writer(self) -> None:
        if writer := self._writer:
            self._writer = None
            writer.invalidate()
            writer.close()

    def _create_engine(self) -> sa.Engine:
        url = self.url.set(query=_POSTGRES_NETWORK | dict(self.url.query)) if self.shared else self.url
        try:
            engine = sa.create_engine(
                url,
                isolation_level="AUTOCOMMIT",  # the drivers' own BEGIN is too late for DDL, and not IMMEDIATE
                pool_size=4,
                max_overflow=-1,  # the engine's threads are the bound
                pool_use_lifo=True,
                pool_pre_ping=self.shared,
                hide_parameters=True,
                paramstyle="pyformat" if self.shared else "named",  # so that `statements` passes dicts on
                connect_args={} if self.shared else {"timeout": 30},
            )
        except ImportError:
            raise CannotOpen("PostgreSQL needs psycopg: install driftline's `postgres` extra.") from None

        @sa.event.listens_for(engine, "connect")
        def set_up(connection: Any, _: Any) -> None:
            for statement in _POSTGRES_SETUP if self.shared else _SQLITE_SETUP:
                connection.execute(statement)

        return engine

    def _make_file(self, create: bool) -> None:
        path = Path(self.url.database or "")
        if not path.exists():
            if not create:
                raise CannotOpen(f"There is no database at {path}: name yours with --database.")
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)  # SQLite gives its WAL files the same mode

    def _own(self) -> None:
        if self.shared or self._owner:
            return
        owner = FileLock(f"{self.url.database}.lock", mode=0o600, thread_local=False)
        try:
            owner.acquire(timeout=0)
        except Timeout:
            raise CannotOpen(
                f"Another driftline process is using {self.url.database}, and a SQLite file serves only one. "
                "Stop it, choose another --database, or use PostgreSQL to run several."
            ) from None
        self._owner = owner

    def _migrate(self) -> None:
        with self.read() as connection:
            if (found := _revision(connection)) == REVISION:
                return
        if found > REVISION:
            raise CannotOpen(
                f"The database {self} was written by a newer release of driftline (its revision is "
                f"{found}, and this release knows up to {REVISION}). Upgrade driftline."
            )
        from alembic import command, config  # slow to import, and needed once a release

        settings = config.Config()
        settings.set_main_option("script_location", str(files("driftline.migrations")).replace("%", "%%"))
        self._own()
        with self.write() as connection:
            if self.shared:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            settings.attributes["connection"] = connection
            command.upgrade(settings, "head")


def parse_url(text: str) -> sa.URL:
    """A database URL with its driver. Text that is not a URL is the path of a SQLite file."""
    try:
        url = sa.make_url(text) if "://" in text else sa.URL.create("sqlite", database=text)
    except (sa.exc.ArgumentError, ValueError):
        raise CannotOpen("The database URL cannot be read: check its user, host and port.") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise CannotOpen("The database must be sqlite:///FILE or postgresql://USER@HOST/NAME.")
    return sa.URL.create("sqlite", database=os.path.realpath(os.path.expanduser(url.database or "")))


def _unavailable(error: Exception) -> Unavailable:
    # The driver's words may name hosts and users, so they are for the operator only.
    logger.warning("The database failed: %s", _cause(error))
    return Unavailable(
        "The database could not be reached or written to. Send the request again: "
        "rows with an id are never learned twice."
    )


def _revision(connection: sa.Connection) -> str:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return ""
    return connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar() or ""


def _cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return str(error).strip().partition("\n")[0].rstrip(".")
