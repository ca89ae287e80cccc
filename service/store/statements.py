"""Reading and writing rows of numbers, text and bytes, with none of SQLAlchemy's work for each value."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

Item = TypeVar("Item")

_ROWS_A_STATEMENT = 64


def insert(connection: sa.Connection, table: sa.Table, rows: Sequence[tuple[Any, ...]]) -> None:
    """Each row has all the table's columns, in order.

    Many go in one statement, since SQLite's driver hands the GIL over at each, and may wait long for it.
    """
    for some in chunks(rows, _ROWS_A_STATEMENT):
        text = _insert(table, connection.dialect.name, len(some))
        execute_text(connection, text, tuple(chain.from_iterable(some)))


def upsert(connection: sa.Connection, table: sa.Table, rows: list[dict[str, Any]], *, replace: bool) -> None:
    """Insert rows. Where a key is taken, `replace` says which row stays."""
    if rows:
        statement = _upsert(table, connection.dialect.name, replace)
        connection.exec_driver_sql(_compiled(statement, connection.dialect), rows)


def find(
    connection: sa.Connection, columns: Sequence[sa.Column], log_id: int, keys: Sequence[bytes]
) -> Iterator[Any]:
    """These columns of the rows that have one of these keys in a log."""
    names, mark = ", ".join(f'"{column.name}"' for column in columns), _mark(connection.dialect.name)
    for some in chunks(keys):
        among = f'log_id = {mark} AND "key" IN ({", ".join([mark] * len(some))})'
        query = f"SELECT {names} FROM {columns[0].table.name} WHERE {among}"
        yield from connection.exec_driver_sql(query, (log_id, *some)).all()


def execute_constant(connection: sa.Connection, statement: sa.ClauseElement, values: dict[str, Any]) -> None:
    """Run a statement that a module made once."""
    execute_text(connection, _compiled(statement, connection.dialect), values)


def execute_text(connection: sa.Connection, text: str, values: Any = ()) -> None:
    """SQLAlchemy would take longer than SQLite does. For PostgreSQL, it notices a lost connection."""
    if connection.dialect.name == "sqlite":
        connection.connection.cursor().execute(text, values)
    else:
        connection.exec_driver_sql(text, values)


def chunks(items: Sequence[Item], size: int = 1000) -> Iterator[Sequence[Item]]:
    """Slices that are short enough for one statement."""
    return (items[at : at + size] for at in range(0, len(items), size))


def _mark(dialect: str) -> str:
    return "?" if dialect == "sqlite" else "%s"


@cache
def _insert(table: sa.Table, dialect: str, count: int) -> str:
    row = f"({', '.join([_mark(dialect)] * len(table.c))})"
    names = ", ".join(f'"{column.name}"' for column in table.c)
    return f"INSERT INTO {table.name} ({names}) VALUES {', '.join([row] * count)}"


@cache
def _upsert(table: sa.Table, dialect: str, replace: bool) -> sa.Insert:
    insert = (sqlite if dialect == "sqlite" else postgresql).insert(table)
    if not replace:
        return insert.on_conflict_do_nothing()
    values = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    return insert.on_conflict_do_update(index_elements=table.primary_key, set_=values)


@lru_cache(64)
def _compiled(statement: sa.ClauseElement, dialect: sa.Dialect) -> str:
    return str(statement.compile(dialect=dialect))
