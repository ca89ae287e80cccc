"""A table in its user's own terms, which is what code from outside driftline expects."""

from collections.abc import Sequence
from typing import Any

from driftline.models.members.base import Table

UNSEEN = "(unseen)"


class Naming:
    """The table's usable `columns` and their `names`, in `order` as far as it goes, and its `labels`.

    A table with no legend, such as a meta-learner's, has positions for names and codes for labels.
    """

    def __init__(self, table: Table, order: Sequence[str] = ()) -> None:
        legend, places = table.legend, {name: at for at, name in enumerate(order)}
        names = {
            at: legend.names[at] if legend else f"x{at}"
            for at in table.columns.tolist()
            if not legend or at in legend.names
        }
        self.columns = sorted(names, key=lambda at: places.get(names[at], len(places)))
        self.names = [names[at] for at in self.columns]
        self.labels: list[Any] = legend.classes[: table.outputs] if legend else []
        if set(map(type, self.labels)) not in ({str}, {int}, {bool}):
            self.labels = list(range(table.outputs))  # estimators cannot sort, or take, a mix of types
        self._codes = {label: code for code, label in enumerate(self.labels)}
        self.positional = not table.categorical[self.columns].any() and all(
            name == f"x{at}" for at, name in enumerate(self.names)
        )

    def code(self, label: Any) -> int:
        if label not in self._codes:
            raise ValueError(f"it answered {label!r}, which is not one of the classes")
        return self._codes[label]

    def values(self, table: Table) -> list[list[Any]]:
        """Each column as numbers or as text, with NaN for missing."""
        values = table.x[:, self.columns].T.tolist()
        for column, at in zip(values, self.columns, strict=True):
            if table.legend and (texts := table.legend.texts(at)) is not None:
                column[:] = [texts.get(code, UNSEEN) if code == code else code for code in column]
        return values
