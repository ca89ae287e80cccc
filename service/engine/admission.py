"""`Schema.admit` for a log, whose rows may be learned again under another schema."""

from dataclasses import replace
from typing import Any

import numpy as np

from driftline.models import columns
from driftline.models.errors import InvalidInput
from driftline.models.records import rows_from
from driftline.models.rows import Column, Rows
from driftline.models.schema import Schema
from driftline.models.settings import Limits, Settings
from driftline.service.engine.state import shape
from driftline.service.store.catalog import Log
from driftline.service.store.entry import listed
from driftline.service.store.waiting import Held


def admit(log: Log, schema: Schema, rows: Rows, limits: Limits, **waived: Any) -> tuple[Schema, Rows]:
    """Loose rows in the form that a `Batch` has. `waived` replaces settings that must not refuse them."""
    settings = settings_of(log).model_copy(update=waived) if waived else settings_of(log)
    schema, admitted = schema.admit(rows, settings, limits, learning=True)
    return schema, as_sent(rows, admitted)


def join_alike(requests: list[Rows]) -> Rows | None:
    """Loose requests of one row each and of one form, joined so that they share admission's fixed cost."""
    if len(requests) == 1:
        return None
    forms = {(rows.size, type(rows.y), type(rows.id), type(rows.weight), shape(rows)) for rows in requests}
    if len(forms) > 1:
        return None
    size, *types, features = forms.pop()
    of_file = np.ndarray in (*types, *features)  # whose arrays are of any type
    return None if size != 1 or of_file else Rows.join(requests)


def admit_together(log: Log, requests: list[Rows], limits: Limits) -> list[Rows] | None:
    """Requests that `join_alike`, each as admitted, if all are sound and teach the schema nothing."""
    if (loose := join_alike(requests)) is None:
        return None
    try:
        schema, whole = admit(log, log.schema, loose, limits, on_repeat="last")
    except InvalidInput:
        return None
    # A batch has a time only if one of its rows has.
    if schema is not log.schema or (whole.ts is not None and np.isnan(whole.ts).any()):
        return None
    return whole.singles()


def admit_held(
    log: Log, schema: Schema, held: list[Held], y: Column | None, limits: Limits
) -> tuple[Schema, Rows]:
    """Rows that were kept for later, with their labels.

    The sender of a label cannot mend its row, so what no longer fits the schema counts as missing.
    """
    numeric = {name: kind == "number" for name, kind in schema.features.items()}
    dated = schema.dated if schema.clock else next((row.dated for row in held if row.ts is not None), False)

    def fits(name: str, value: Any) -> bool:
        if name not in numeric and len(numeric) < limits.features:
            numeric[name] = not isinstance(value, str) and name not in log.categorical
        return name in numeric and not (numeric[name] and isinstance(value, str))

    records = [
        {
            "id": row.id,
            "x": {name: value for name, value in row.x.items() if fits(name, value)},
            "ts": row.ts if row.dated == dated else None,
            "series": row.series,
            "weight": row.weight,
        }
        for row in held
    ]
    rows = replace(rows_from(records, limits), y=y, dated=dated)
    if all(row.weight == 1 for row in held):
        rows = replace(rows, weight=None)
    return admit(log, schema, rows, limits, on_repeat="last")


def as_sent(loose: Rows, admitted: Rows) -> Rows:
    """Admitted rows whose categories hold the numbers that were sent, not their spelling."""
    sent = {
        name: columns.labels(loose.x[name], name)
        for name, column in admitted.x.items()
        if isinstance(column, list) and column is not loose.x[name]
    }
    return replace(admitted, x=admitted.x | sent) if sent else admitted


def settings_of(log: Log) -> Settings:
    settings = log.leader.settings
    if settings.categorical == log.categorical:
        return settings
    return settings.model_copy(update={"categorical": log.categorical})


def has_values(rows: Rows) -> list[bool]:
    """For each row, whether it has any feature."""
    found = np.zeros(rows.size, bool)
    for column in rows.x.values():
        found |= (
            column == column if isinstance(column, np.ndarray) else [value is not None for value in column]
        )
        if found.all():
            break
    return found.tolist()


def bare_rows(rows: Rows) -> list[bool]:
    """For each row, whether it has no feature, time or series. With an id, that is another row's label."""
    beside = zip(has_values(rows), listed(rows.ts, rows.size), listed(rows.series, rows.size), strict=True)
    return [not has_x and ts is None and series is None for has_x, ts, series in beside]
