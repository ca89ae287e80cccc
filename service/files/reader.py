"""From a file to the rows that the same data in JSON would give."""

import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from driftline.models.rows import Column, Label, Rows
from driftline.models.schema import Schema
from driftline.models.settings import Limits
from driftline.service.files.dates import holds_dates
from driftline.service.files.formats import read_table
from driftline.service.files.options import FileOptions
from driftline.service.files.roles import Roles, assign, lengthen
from driftline.service.files.table import Table, as_text, quoted
from driftline.service.files.times import Times
from driftline.service.files.values import Kind, Values
from driftline.service.files.words import mention_numbers, mention_twins, tidied

FEATURE = "x."  # in a reader's frame, this keeps features apart from y, ts, series, id, weight and line
_KINDS: dict[str | None, Kind] = {"number": "number", "category": "text"}


@dataclass(frozen=True)
class FileRows:
    """Loose rows, what a user should know about how they were read, and where each came from."""

    rows: Rows
    warnings: list[str]
    lines: pl.Series
    unit: str

    def locate(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"


def read_rows(
    body: bytes,
    media_type: str | None,
    options: FileOptions,
    limits: Limits,
    *,
    learning: bool,
    schema: Schema | None = None,
    categorical: Collection[str] = (),
) -> FileRows:
    """A file's rows: in time order when `learning`, else in file order.

    `schema` and `categorical` are those of the ensemble that the file must fit. For one that does
    not exist yet, a bare `Schema(task)` passes the task on.
    """
    table = read_table(io.BytesIO(body), media_type, options, limits, schema.features if schema else ())
    return Reader(options, schema, categorical, learning=learning).rows(table)


class Reader:
    """Reads one file, whole or in parts."""

    def __init__(
        self,
        options: FileOptions,
        schema: Schema | None,
        categorical: Collection[str] = (),
        *,
        learning: bool,
    ) -> None:
        self._options, self._schema, self._categorical = options, schema, categorical
        self.learning = learning
        self._notes: list[str] = []
        self._values = Values(options, self._notes)
        self._times = Times(options, counts_steps=schema is not None and schema.clock == "steps")

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(self._notes))[:20]

    def rows(self, table: Table) -> FileRows:
        frame = self.frame(table)
        order = self._order(frame)
        columns = {cells.name: cells for cells in frame.iter_columns()}
        lines = columns.pop("line")
        loose: dict[str, Any] = {name: _loose(cells, order) for name, cells in columns.items()}
        x = {name.removeprefix(FEATURE): loose.pop(name) for name in columns if name.startswith(FEATURE)}
        if "y" in loose and columns["y"].dtype == pl.String and self._schema and self._schema.classes:
            loose["y"] = _known_labels(loose["y"], self._schema.classes)
        dated = "ts" in loose and bool(getattr(columns["ts"].dtype, "time_zone", None))
        if dated:
            loose["ts"] = loose["ts"].astype(np.int64) / 1e6
        rows = Rows(frame.height, x, **loose, dated=dated)
        return FileRows(rows, self.warnings, lines if order is None else lines[order], table.unit)

    def frame(self, table: Table) -> pl.DataFrame:
        """The table's rows in file order, with a typed column for each feature and role."""
        table, options = lengthen(table, self._options) if self.learning else (table, self._options)
        roles = assign(table, options, self._schema.features if self._schema else (), learning=self.learning)
        self._notes += table.notes
        columns = {"line": table.lines}
        if roles.time:
            columns["ts"] = self._times.read(table, roles.time)
        columns |= self._typed(table, roles)
        columns |= {key: _names(table, names) for key in ("series", "id") if (names := getattr(roles, key))}
        if self.learning and roles.series and table.hand_made:
            mention_twins(",".join(roles.series), columns["series"], self._notes)
        if self.learning and roles.id and options.id is None:
            table.refuse(
                roles.id[0],
                ~columns["id"].is_first_distinct() & columns["id"].is_not_null(),
                f"came before, so this row would not be learned. "
                f"If it names the row, set `id={roles.id[0]}`; "
                f"if a shop or a sensor, `series={roles.id[0]}`; to make it a feature, an empty `id=`",
            )
        if not roles.time and options.time is None:
            self._mention_dates(columns, roles.features)
        return pl.DataFrame([cells.alias(name) for name, cells in columns.items()])

    def in_order(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame if (order := self._order(frame)) is None else frame.rechunk()[order]

    def _order(self, frame: pl.DataFrame) -> np.ndarray | None:
        """The rows' places by time if they are to be learned; None where the file's own order holds."""
        if not self.learning or "ts" not in frame or frame["ts"].is_sorted():
            return None
        return frame["ts"].to_frame().with_row_index().sort("ts", maintain_order=True)["index"].to_numpy()

    def _typed(self, table: Table, roles: Roles) -> dict[str, pl.Series]:
        """The features, the target and the weight, each in the type that the ensemble knows it by."""
        schema, values = self._schema, self._values
        known = schema.features if schema else {}
        kinds: dict[str, Kind | None] = {
            column: None if name in self._categorical else _KINDS.get(known.get(name))
            for column, name in roles.features.items()
        }
        if self.learning:
            kinds |= {roles.target[0]: self._target_kind()} | dict.fromkeys(roles.weight, "number")
        kinds |= {name: "text" for name in roles.text if name in kinds}
        values.survey(table, kinds, roles.text)
        columns = {}
        for column, name in roles.features.items():
            coded = name in self._categorical or not (self.learning or name in known)
            cells = columns[FEATURE + name] = values.read(table, column, kinds[column], coded=coded)
            if cells.dtype == pl.String and kinds[column] is None and not coded:
                mention_numbers(column, cells, self._notes)
        if self.learning:
            [target], coded = roles.target, schema is not None and schema.task == "classification"
            classes = schema.classes if schema else ()
            columns["y"] = values.read(table, target, kinds[target], coded=coded, classes=classes)
            if columns["y"].dtype == pl.String and schema is None:
                mention_numbers(target, columns["y"], self._notes)
            if roles.weight:
                columns["weight"] = values.read(table, roles.weight[0], "number")
        return columns

    def _target_kind(self) -> Kind | None:
        if self._schema is None:
            return None
        if self._schema.task != "classification":
            return "number"
        return "text" if any(isinstance(label, str) for label in self._schema.classes.values()) else None

    def _mention_dates(self, columns: dict[str, pl.Series], features: dict[str, str]) -> None:
        for column, name in features.items():
            if (cells := columns[FEATURE + name]).dtype == pl.String and holds_dates(cells):
                note = f"The column {quoted(column)} holds dates but was read as a category"
                self._notes.append(f"{note}: if it is the time, set `time={column}`.")
                return


def _names(table: Table, columns: Sequence[str]) -> pl.Series:
    """Ids or series, as written. Several columns make one name, such as `north/soap`."""
    parts = []
    for name in columns:
        cells = table.columns[name]
        table.refuse_nested(name, "and so not a name")
        parts.append(tidied(cells) if name in table.loose else as_text(cells))
    if len(parts) == 1:
        return parts[0]
    escaped = [part.fill_null("").str.replace_all(r"([\\/])", r"\$1") for part in parts]
    return pl.select(pl.concat_str(escaped, separator="/")).to_series()


def _loose(cells: pl.Series, order: np.ndarray | None) -> Column:
    if cells.dtype != pl.Float64 and not cells.dtype.is_temporal():
        return (cells if order is None else cells.rechunk()[order]).to_list()
    return cells.to_numpy(writable=True) if order is None else cells.to_numpy().take(order)


def _known_labels(texts: list[str | None], classes: dict[str, Label]) -> list[Label | None]:
    """Text as the classes that the ensemble knows by that spelling, be they text, numbers or booleans."""

    def label(text: str) -> Label:
        same = classes.get(text.lower().removesuffix(".0"), text)
        return classes.get(text, text if isinstance(same, str) else same)

    labels = {text: None if text is None else label(text) for text in set(texts)}
    return [labels[text] for text in texts]
