"""From the ensemble's own errors: intervals, anomaly flags, the mean beside the median, and metrics."""

from typing import Any, NamedTuple

import numpy as np

from driftline.models import conformal
from driftline.models.arrays import Array, kernel
from driftline.models.forecast.by_series import BySeries, Record
from driftline.models.forecast.schedule import BUCKETS, NOT_KEPT, SLOTS, Agenda, bucket_of
from driftline.models.forecast.windows import Windows

LEVEL = 80  # the interval whose coverage is reported
MEMORY = 500.0
SMALL_COUNT = 10.0  # below this, the median of a series of whole numbers is a whole number

KEPT = np.dtype([(name, "f4") for name in ("median", "point", "size", "steady", "low", "high")])
# What was said about a due, in the units of y; `z` is its error over the expected size.
VERDICT = np.dtype([("point", "f8"), ("z", "f8"), ("anomaly", "?")], align=True)
COUNT, ERROR, BIAS, COVERED = range(4)


class State(NamedTuple):
    """kept: (series, slots) of `KEPT`. skews: (series, buckets, 2) fading sums of errors and of their
    steady sizes. scores: (series, buckets, 4) totals. histograms: (buckets, cells), and `edges`
    their quantiles at `LEVEL`."""

    kept: Array
    skews: Array
    scores: Array
    histograms: Array
    edges: Array


class Calibration(BySeries):
    by_series = ("kept", "skews", "scores")

    def __init__(self) -> None:
        self.kept = np.zeros((0, SLOTS), KEPT)
        self.skews = np.zeros((0, BUCKETS, 2))
        self.scores = np.zeros((0, BUCKETS, 4))
        self.histograms = np.zeros((BUCKETS, conformal.CELLS))
        self.edges = np.tile([-1.87, 1.87], (BUCKETS, 1))

    def settle(
        self, windows: Windows, agenda: Agenda, medians: Array, outlook: Array, whole: Array, mean: bool
    ) -> tuple[Array, Array]:
        """The point for each question, in its window's units, and a `VERDICT` on each due.

        whole: (windows,) True where all values so far were whole numbers.
        """
        points, verdicts = np.empty(len(medians)), np.empty(len(agenda.dues), VERDICT)
        state = State(self.kept, self.skews, self.scores, self.histograms, self.edges)
        _run(state, windows, agenda, medians, outlook, whole, mean, points, verdicts)
        return points, verdicts

    def quantiles(self, ahead: Array, share: float) -> Array:
        """For each horizon, the error over its expected size below which this share lies."""
        return _quantiles(self.histograms, ahead, share)

    def by_horizon(self, series: int | slice) -> list[dict[str, Any]]:
        totals = self.scores[series].reshape(-1, BUCKETS, 4).sum(axis=0)
        return [
            {"from": (1 << bucket) // 2 + 1, "to": 1 << bucket, **summary(totals[bucket])}
            for bucket in np.flatnonzero(totals[:, COUNT]).tolist()
        ]


def summary(totals: Array) -> dict[str, Any]:
    count, *sums = totals.tolist()
    means = [total / count if count and np.isfinite(total) else None for total in sums]
    return {"forecasts": int(count), **dict(zip(("error", "bias", "coverage"), means, strict=True))}


@kernel
def _quantiles(histograms: Array, ahead: Array, share: float) -> Array:
    by_bucket, quantiles = np.empty(BUCKETS), np.empty(len(ahead))
    for bucket in range(BUCKETS):
        young = bucket and histograms[bucket, conformal.BINS] < conformal.ENOUGH
        by_bucket[bucket] = by_bucket[bucket - 1] if young else conformal.quantile(histograms[bucket], share)
    for at in range(len(ahead)):
        quantiles[at] = by_bucket[bucket_of(ahead[at])]
    return quantiles


@kernel
def _skew(skews: Array, bucket: int) -> float:
    """The mean error over its steady size. Long horizons lean on the next step's while they have few."""
    borrowed = 0.25 if bucket else 0.0
    return (skews[bucket, 0] + borrowed * skews[0, 0]) / (skews[bucket, 1] + borrowed * skews[0, 1] + 1e-300)


@kernel
def _judge(state: State, series: int, due: Record, crowd: float, verdict: Record) -> None:
    kept, histogram = state.kept[series, due.slot], state.histograms[due.bucket]
    miss = due.truth - kept.median
    verdict.point, verdict.z = due.level + due.unit * kept.point, miss / kept.size
    verdict.anomaly = conformal.is_anomaly(histogram, verdict.z) or (
        not due.varies and abs(verdict.z) > 100 and state.scores[series, 0, COUNT] >= conformal.ENOUGH
    )
    scores, skew = state.scores[series, due.bucket], state.skews[series, due.bucket]
    scores[COUNT] += 1
    scores[ERROR] += abs(verdict.point - due.y)
    scores[BIAS] += verdict.point - due.y
    scores[COVERED] += kept.low <= np.float32(due.truth) <= kept.high
    if not due.teaches:
        return
    skew[0] += min(max(verdict.z, -30.0), 30.0) * kept.size * due.unit - 0.01 * skew[0]
    skew[1] += kept.steady * due.unit - 0.01 * skew[1]
    conformal.record(histogram, verdict.z, MEMORY * np.sqrt(crowd))
    if histogram[conformal.BINS] % 16 == 0:
        for side, share in enumerate((0.5 - LEVEL / 200, 0.5 + LEVEL / 200)):
            state.edges[due.bucket, side] = conformal.quantile(histogram, share)


@kernel
def _run(
    state: State,
    windows: Windows,
    agenda: Agenda,
    medians: Array,
    outlook: Array,
    whole: Array,
    mean: bool,
    points: Array,
    verdicts: Array,
) -> None:
    for window in range(len(windows.frames)):
        frame = windows.frames[window]
        for at in range(windows.starts[window], windows.starts[window + 1]):
            bucket, point = bucket_of(windows.ahead[at]), medians[at]
            y = frame.level + frame.unit * point
            if mean and frame.varies:
                point += outlook[at].steady * _skew(state.skews[frame.series], bucket)
            elif whole[window] and abs(y) < SMALL_COUNT:
                point = (np.round(y) - frame.level) / frame.unit
            points[at] = max(point, frame.floor)
            if agenda.slots[at] != NOT_KEPT:
                kept = state.kept[frame.series, agenda.slots[at]]
                kept.median, kept.point, kept.size = medians[at], points[at], outlook[at].expected
                kept.steady = outlook[at].steady
                kept.low = min(medians[at] + outlook[at].expected * state.edges[bucket, 0], points[at])
                kept.high = max(medians[at] + outlook[at].expected * state.edges[bucket, 1], points[at])
        for at in range(agenda.starts[window], agenda.starts[window + 1]):
            _judge(state, frame.series, agenda.dues[at], windows.crowd, verdicts[at])
