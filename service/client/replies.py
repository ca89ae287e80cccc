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
    """One row a prediction: `y`, `lower_80` and `upper_80` for a level, `p_spam` for a class."""
    import pandas as pd

    def flat(prediction: Json) -> Json:
        row = {key: prediction[key] for key in ("series", "step", "ts") if prediction.get(key) is not None}
        row["y"] = prediction["y"]
        for level, (lower, upper) in prediction.get("intervals", {}).items():
            row |= {f"lower_{level}": lower, f"upper_{level}": upper}
        row |= {f"p_{label}": p for label, p in prediction.get("probabilities", {}).items()}
        return row | {key: prediction[key] for key in ("anomaly", "members") if key in prediction}

    frame = pd.DataFrame([*map(flat, predictions)] or {"y": []})
    if any("probabilities" in prediction for prediction in predictions) and frame["y"].isna().any():
        frame["y"] = pd.Series([p["y"] for p in predictions], dtype=object)  # a gap must not make 3 into 3.0
    if "ts" in frame and pd.api.types.is_string_dtype(frame["ts"]):
        frame["ts"] = pd.to_datetime(frame["ts"], format="ISO8601", utc=True).dt.tz_convert(zone or "UTC")
    return frame
