"""The protocol of members for classes and numbers."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

from driftline.models.arrays import Array
from driftline.models.kinds import Params
from driftline.models.learner import Trainable
from driftline.models.members.legend import Legend

Inputs = Literal["features", "recent", "delayed", "last"]


@dataclass(slots=True)
class Table:
    """Rows as a member sees them.

    x: (rows, width) float64 in C order, NaN for missing. Later tables may be wider.
    columns: (inputs,) the columns of `x` that the member may use. It keeps those of its fit.
    categorical: (width,) True where a column holds the codes 0, 1, 2... of a category.
    outputs: the number of classes so far, which may grow after a fit; 1 for numbers.
    y: (rows,) float64 numbers or class positions. weight: (rows,). Both may be empty in `predict`.
    scaled: (width,) True where a column needs no scaling.
    last: the column with the series' last label, for a member whose `inputs` is "last".
    legend: the user's names for columns and codes, where they have any.
    in_order: False if the rows are sorted by class, so that the later ones are no newer.
    timed: whether the rows have `ts`.
    """

    x: Array
    columns: Array
    categorical: Array
    outputs: int
    y: Array
    weight: Array
    scaled: Array | None = None
    last: int | None = None
    legend: Legend | None = None
    in_order: bool = True
    timed: bool = False

    def __len__(self) -> int:
        return len(self.x)

    def take(self, which: Array | slice) -> "Table":
        return replace(self, x=self.x[which], y=self.y[which], weight=self.weight[which])


class MemberParams(Params):
    inputs: Literal["features", "recent", "delayed"] = "features"
    """What it sees where rows have `ts`. `features`: x and the calendar. `recent`: also the latest
    labels, for the next step only. `delayed`: also labels from up to 128 rows back, for any step."""


class Member(Trainable):
    """Needs only `fit` and `predict`. One that learns row by row sets `online` and overrides `learn`.

    Answers are float64 of shape (rows, outputs): class probabilities, or the number in one
    column. Classes past the last one that it knows may be left off. NaN in a row abstains from it.
    A row's answer must not depend on the other rows.
    """

    Params: ClassVar[type[Params]] = MemberParams
    harmonics = False  # True to get the calendar as sines and cosines, which suit smooth models

    @property
    def online(self) -> bool:
        return False

    @property
    def inputs(self) -> Inputs:
        return getattr(self.params, "inputs", "features")

    @property
    def rehearses(self) -> bool:
        return False

    def fit(self, table: Table) -> None:
        """Train a new member, on as little as one row. A pure function of the table and the seed."""
        raise NotImplementedError

    def predict(self, table: Table) -> Array:
        """Changes nothing."""
        raise NotImplementedError

    def learn(self, table: Table) -> Array:
        """Answer each row, then learn it."""
        return self.predict(table)

    def frozen(self) -> Self | None:
        """An online member as it is now, unmoved by later rows; None if such a copy costs too much.

        Its answers show the aggregator how far to trust the member when labels come late.
        """
        return None

    def twin(self, **state: Any) -> Self:
        """A copy that shares all but these attributes. It is quicker than `copy.copy`."""
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__ | state
        return twin

    def rehearse(self, history: Table, rows: int) -> None:
        """Go over the history again, after each block, if it `rehearses`.

        Row `n` of the `rows` so far is at `n % len(history)`.
        """

    def prepare(self, table: Table) -> None:
        """In place of `fit`, for the successor of a member that `rehearses`; `take_over` follows."""

    def take_over(self, old: Self) -> None:
        """Go on from all that the predecessor has learned up to now."""

    def adapt(self) -> None:
        """Drift was detected: trust the past less."""

    def importances(self) -> Array | None:
        """(inputs,) how much each column of its fit matters, if it can tell."""
        return None
