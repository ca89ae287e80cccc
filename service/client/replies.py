"""What the service answers, as typed values and data frames."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypedDict

if TYPE_CHECKING:
    import pandas as pd

Json = dict[str, Any]
_COUNTS = ("accepted", "duplicates", "corrected", "replaced", "unlabelled")


class Member(TypedDict):
    id: str
    kind: str
    params: Json
    origin: str
    status: Literal["training", "active", "failed"]
    weight: float | None
    error: float | None
    trained_rows: int


@dataclass
class Receipt:
    """What became of the rows of one call, summed over its requests. `rows` is the ensemble's total."""

    ensemble: str
    task: str | None = None
    created: bool = False
    batches: list[int] = field(default_factory=list)
    accepted: int = 0
    duplicates: int = 0
    corrected: int = 0
    replaced: int = 0
    unlabelled: int = 0
    unmatched: list[str] = field(default_factory=list)
    rows: int = 0
    warnings: list[str] = field(default_factory=list)
    predictions: "pd.DataFrame | None" = field(default=None, repr=False)

    def add(self, reply: Json) -> None:
        self.task, self.rows, self.created = reply["task"], reply["rows"], self.created or reply["created"]
        for count in _COUNTS:
            setattr(self, count, getattr(self, count) + reply[count])
        self.batches += [] if reply["batch"] is None else [reply["batch"]]
        self.unmatched += reply["unmatched"]
        self.warnings = list(dict.fromkeys(self.warnings + reply["warnings"]))


def as_frame(predictions: Sequence[Json], zone: str | None = None) -> "pd.DataFrame":
    """One row a prediction: `y`, `lower_80` and `upper_80` for a level, `probability_spam` for a class."""
    import pandas as pd

    def column(key: str) -> list[Any]:
        return [prediction.get(key) for prediction in predictions]

    def spread(key: str) -> "pd.DataFrame":
        """A column for each name in the objects under a key."""
        return pd.DataFrame([found or {} for found in column(key)] if key in keys else [])

    keys = set().union(*predictions)
    columns: dict[str, Any] = {key: column(key) for key in ("series", "step", "ts") if key in keys}
    columns = {key: values for key, values in columns.items() if values.count(None) < len(values)}
    y = column("y")
    # A gap must not make the class 3 into 3.0.
    columns["y"] = pd.Series(y, dtype=object) if "probabilities" in keys and None in y else y
    for level, bounds in spread("intervals").items():
        columns[f"lower_{level}"], columns[f"upper_{level}"] = zip(*bounds, strict=True)
    columns |= {f"probability_{label}": shares for label, shares in spread("probabilities").items()}
    frame = pd.DataFrame(columns | {key: column(key) for key in ("anomaly", "members") if key in keys})
    if "ts" in frame and pd.api.types.is_string_dtype(frame["ts"]):
        frame["ts"] = pd.to_datetime(frame["ts"], format="ISO8601", utc=True).dt.tz_convert(zone or "UTC")
    return frame
