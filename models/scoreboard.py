"""Test-then-train error of an ensemble and of the last-value baseline."""

import copy
import sys
from typing import Any

import numpy as np

from driftline.models.arrays import Array, grown, kernel
from driftline.models.blocks import BLOCK, block_room, into_block
from driftline.models.class_scores import ClassScores
from driftline.models.kinds import Task
from driftline.models.learner import Outcome
from driftline.models.rows import Label, Rows, id_keys, label_key, label_name

ROLLING = 1024  # rows behind a rolling figure
AMENDABLE = 32_768  # rows whose scores a correction can still change
MARKS = 128  # points on the timeline; when it is full, neighbours are merged
SHRINK = 2.0**-96  # sums of errors are kept this much smaller, so that no finite label overflows them
ROW = np.dtype(
    [(name, "f8") for name in ("ts", "truth", "point", "baseline", "weight")]
    + [("key", "u8"), ("anomaly", "?")]
)


class Scoreboard:
    """Keeps the latest rows' outcomes, totals over all rows, and a timeline of bounded length.

    Error is the share of wrong labels or the mean absolute error, with rows counted by weight.
    """

    def __init__(self, task: Task) -> None:
        self._classes = ClassScores() if task == "classification" else None
        self._rows = np.zeros(0, ROW)
        self._probabilities = np.zeros((0, 0), np.float32)
        self._series: list[str | None] = [None] * ROLLING
        self._count = 0
        self._totalled = 0
        self._totals = np.zeros(6)
        self._unmarked = np.zeros(6)  # kept apart: one wild label would drown differences of totals
        self._marks: list[dict[str, Any]] = []
        self._stride = BLOCK

    def room(self) -> int:
        """The most rows that `add` takes next, so that they do not wrap around."""
        return block_room(self._count)

    def add(self, outcome: Outcome, rows: Rows, which: slice) -> None:
        size, at = len(outcome.truth), self._count % AMENDABLE
        if at + size > len(self._rows):
            self._rows = grown(self._rows, max(BLOCK, 2 * len(self._rows)))
        new = self._rows[at : at + size]
        new["truth"], new["point"], new["baseline"] = outcome.truth, outcome.point, outcome.baseline
        new["ts"] = np.nan if rows.ts is None else rows.ts[which]
        new["weight"] = 1 if rows.weight is None else rows.weight[which]
        new["key"] = 0 if rows.id is None else id_keys(rows.id[which])
        new["anomaly"] = False if outcome.anomaly is None else outcome.anomaly
        if outcome.probabilities is not None:
            known = outcome.probabilities.shape[1]
            self._probabilities = grown(grown(self._probabilities, len(self._rows)), known, axis=1)
            self._probabilities[at : at + size, :known] = outcome.probabilities
        at %= ROLLING
        self._series[at : at + size] = [None] * size if rows.series is None else rows.series[which]
        self._count += size
        if self._count - self._totalled >= ROLLING:
            self._total()

    def correct(self, rows: Rows, classes: list[Label] | None) -> None:
        assert rows.id is not None and rows.y is not None
        self._total()
        codes = {label_key(label): code for code, label in enumerate(classes or [])}
        truths = rows.y if classes is None else [codes[label_key(label)] for label in rows.y]
        amended = dict(zip(id_keys(rows.id).tolist(), truths, strict=True))
        slots = np.flatnonzero(np.isin(self._rows["key"], np.array(list(amended), np.uint64)))
        self._tally(slots, -1)
        self._rows["truth"][slots] = [amended[key] for key in self._rows["key"][slots].tolist()]
        self._tally(slots, 1)

    def summary(self, classes: list[Label] | None) -> dict[str, Any]:
        latest, untotalled = self._latest(ROLLING), self._latest(self._count - self._totalled)
        rolling, overall = _means(self._sums(latest)), _means(self._totals + self._sums(untotalled))
        summary: dict[str, Any] = {
            "metric": "mean_absolute_error" if classes is None else "error_rate",
            "window": ROLLING,
            "ensemble": {"rolling": rolling[0], "overall": overall[0]},
            "baseline": {"rolling": rolling[1], "overall": overall[1]},
        }
        if self._classes is None or classes is None:
            return summary | {"bias": {"rolling": rolling[2], "overall": overall[2]}}
        recent, whole = ClassScores(), copy.deepcopy(self._classes)  # looking must change nothing
        whole.add(self._rows[untotalled], self._probabilities[untotalled], 1)
        recent.add(self._rows[latest], self._probabilities[latest], 1)
        names = [label_name(label) for label in classes]
        return summary | {
            "log_loss": {"rolling": recent.log_loss(), "overall": whole.log_loss()},
            "classes": dict(zip(names, whole.by_class(len(names)), strict=True)),
        }

    def recent(self, classes: list[Label] | None) -> list[dict[str, Any]]:
        """The latest rows, oldest first: what was predicted for each, and what it turned out to be."""

        def value(number: float) -> Any:
            return None if number != number else number if classes is None else classes[int(number)]

        latest = self._latest(ROLLING)
        return [
            {
                "row": row,
                "ts": None if ts != ts else ts,
                "series": self._series[row % ROLLING],
                "y": value(truth),
                "predicted": value(point),
                "anomaly": anomaly,
            }
            for row, (ts, truth, point, _, _, _, anomaly) in enumerate(
                self._rows[latest].tolist(), self._count - len(latest)
            )
        ]

    def mark_due(self) -> bool:
        return self._count % self._stride == 0 and not into_block(self._count)

    def mark(self, ts: float | None, weights: dict[str, float]) -> None:
        """Add a point to the timeline, with the weight of each role."""
        self._total()
        self._marks.append({"row": self._count, "ts": ts, "sums": self._unmarked, "weights": weights})
        self._unmarked = np.zeros(6)
        if len(self._marks) == MARKS:
            pairs = zip(self._marks[::2], self._marks[1::2], strict=True)
            self._marks = [later | {"sums": earlier["sums"] + later["sums"]} for earlier, later in pairs]
            self._stride *= 2

    def timeline(self) -> list[dict[str, Any]]:
        """The whole stream in even steps, each with the error since the step before."""
        points = []
        for mark in self._marks:
            error, baseline, _ = _means(mark["sums"])
            points.append(
                {"row": mark["row"], "ts": mark["ts"], "error": error, "baseline": baseline}
                | {"anomalies": round(mark["sums"][5]), "weights": mark["weights"]}
            )
        return points

    def _latest(self, size: int) -> Array:
        return np.arange(max(self._count - size, 0), self._count) % AMENDABLE

    def _total(self) -> None:
        if self._totalled < self._count:
            self._tally(self._latest(self._count - self._totalled), 1)
            self._totalled = self._count

    def _tally(self, slots: Array, sign: int) -> None:
        sums = sign * self._sums(slots)
        self._totals += sums
        self._unmarked += sums
        if self._classes is not None:
            self._classes.add(self._rows.take(slots), self._probabilities.take(slots, axis=0), sign)

    def _sums(self, slots: Array) -> Array:
        return _sum_up(self._rows, slots, self._classes is not None)


@kernel
def _sum_up(rows: Array, slots: Array, classes: bool) -> Array:
    """Weighted sums of 1, error and signed error; of 1 and the baseline's error; and the anomalies."""
    sums = np.zeros(6)
    for slot in slots:
        row = rows[slot]
        truth = row["truth"] * SHRINK
        own, base = row["point"] * SHRINK - truth, row["baseline"] * SHRINK - truth
        if not np.isnan(own):
            sums[0] += row["weight"]
            sums[1] += row["weight"] * ((own != 0) * SHRINK if classes else abs(own))
            sums[2] += row["weight"] * own
        if not np.isnan(base):
            sums[3] += row["weight"]
            sums[4] += row["weight"] * ((base != 0) * SHRINK if classes else abs(base))
        sums[5] += row["anomaly"]
    return sums


def _means(sums: Array) -> tuple[float | None, float | None, float | None]:
    scored, error, bias, baseline_scored, baseline, _ = sums.tolist()
    return _mean(error, scored), _mean(baseline, baseline_scored), _mean(bias, scored)


def _mean(total: float, weight: float) -> float | None:
    largest = sys.float_info.max  # two finite numbers can lie further apart than this
    return max(min(total / weight / SHRINK, largest), -largest) if weight > 0 else None
