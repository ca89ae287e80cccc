"""The columns of the one matrix that all members read. Columns are only ever appended."""

from typing import Literal

import numpy as np

from driftline.models.arrays import NOTHING, Array, grown
from driftline.models.members.base import Inputs, Member, Table
from driftline.models.members.legend import Legend

Form = Literal["number", "category", "clock", "wave", "flag"]
LAST = 0  # the column of the series' last label


class Layout:
    """What each column holds: which `inputs` it belongs to, its form, and the user's feature behind it.

    A "clock" column is for trees, and its "wave" twins are for smooth models.
    """

    def __init__(self) -> None:
        self.names: list[str] = []
        self.categorical = np.zeros(0, bool)
        self.scaled = np.zeros(0, bool)
        self.outputs = 1
        self.legend = Legend()
        self.timed = False
        self.in_order = True  # False while the rows look like a file that is sorted by class
        self._kinds: list[tuple[Inputs, Form]] = []
        self._selected: dict[tuple[Inputs, bool], Array] = {}
        self.add("last")

    @property
    def width(self) -> int:
        return len(self.names)

    def add(self, group: Inputs, form: Form = "number", name: str = "(recent labels)") -> int:
        column = self.width
        self.names.append(name)
        self._kinds.append((group, form))
        self._selected = {}
        self.categorical, self.scaled = grown(self.categorical, column + 1), grown(self.scaled, column + 1)
        self.categorical[column], self.scaled[column] = form == "category", form in ("wave", "flag")
        return column

    def select(self, inputs: Inputs, harmonics: bool) -> Array:
        if (inputs, harmonics) not in self._selected:
            unwanted = "clock" if harmonics else "wave"
            wanted = [group in ("features", inputs) and form != unwanted for group, form in self._kinds]
            self._selected[inputs, harmonics] = np.flatnonzero(wanted)
        return self._selected[inputs, harmonics]

    def table(self, x: Array, y: Array = NOTHING, weight: Array = NOTHING) -> Table:
        """Rows for members that are fitted already, and so know their columns."""
        about = self.scaled, LAST, self.legend, self.in_order, self.timed
        return Table(x, self.select("features", False), self.categorical, self.outputs, y, weight, *about)

    def table_for(self, member: Member, x: Array, y: Array, weight: Array) -> Table:
        table = self.table(x, y, weight)
        table.columns = self.select(member.inputs, member.harmonics)
        return table
