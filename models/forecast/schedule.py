"""Which forecasts are kept until their truth comes, and which have come due.

Horizons are learned in buckets: 1, 2, 3-4, 5-8 and so on to 128. From each step one horizon a
bucket is drawn, and long buckets only now and then, so that a series has few forecasts pending.
"""

from typing import NamedTuple

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.forecast.by_series import BySeries, Record
from driftline.models.forecast.effects import effect
from driftline.models.forecast.history import History
from driftline.models.forecast.rings import LAST, Rings, weight_of
from driftline.models.forecast.windows import LARGEST

BUCKETS = 8
LONGEST = 1 << (BUCKETS - 1)
SLOTS = 48
DENSE = 8  # buckets up to this horizon are asked from every step
NOT_KEPT = -1

PENDING = np.dtype(
    [("target", "i8"), ("ahead", "i8"), ("level", "f8"), ("unit", "f8"), ("varies", "?")], align=True
)
# `truth` is in the units of its window, and `y` as it was sent. `last` is the y before it was asked.
# `weight` is its row's over the usual one; 0 if the window was flat. For what cannot weigh its lessons,
# `teaches` is drawn with that chance.
DUE = np.dtype(
    [(name, "i8") for name in ("slot", "bucket", "ahead", "target")]
    + [(name, "f8") for name in ("truth", "y", "last", "level", "unit", "weight")]
    + [("varies", "?"), ("teaches", "?")],
    align=True,
)


class Agenda(NamedTuple):
    """What to do at each window: answer its questions and keep some, then learn from its dues.

    slots: (questions,) where each is kept, or `NOT_KEPT`.
    dues: of `DUE`. Window `w` has those from `starts[w]` to `starts[w + 1]`.
    """

    slots: Array
    starts: Array
    dues: Array

    @staticmethod
    def empty(windows: int, questions: int) -> "Agenda":
        """Keep nothing and learn nothing."""
        return Agenda(np.full(questions, NOT_KEPT), np.zeros(windows + 1, np.int64), np.empty(0, DUE))


class Schedule(BySeries):
    by_series = ("pending",)

    def __init__(self) -> None:
        self.pending = np.zeros((0, SLOTS), PENDING)

    def plan(self, history: History, ticks: Array, frames: Array, fits: Array) -> tuple[Array, Array, Agenda]:
        """The `starts` and `ahead` of the ticks' questions. A tick's first one is about its row."""
        size = len(ticks)
        starts, ahead = np.zeros(size + 1, np.int64), np.empty(size * (BUCKETS + 1), np.int64)
        agenda = Agenda(np.empty_like(ahead), np.zeros_like(starts), np.empty(size * SLOTS, DUE))
        # A sum or mean is final only once the next step has begun.
        wait = int(history.on_repeat != LAST)
        _plan(
            self.pending, history.rings, history.zero_gaps, wait, ticks, frames, fits, starts, ahead, agenda
        )
        asked, due = starts[-1], agenda.starts[-1]
        return starts, ahead[:asked], Agenda(agenda.slots[:asked], agenda.starts, agenda.dues[:due])


@kernel
def bucket_of(ahead: int) -> int:
    bucket = 0
    while 1 << bucket < ahead and bucket < BUCKETS - 1:
        bucket += 1
    return bucket


@kernel
def scramble(number: int) -> int:
    """A hash of 31 bits, for draws that must repeat."""
    mixed = (np.uint64(number) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return int(mixed >> np.uint64(33))


@kernel
def _draw(series: int, origin: int, bucket: int, length: int) -> int:
    """The horizon to ask in a bucket, or 0 for none."""
    top = 1 << bucket
    stride = max(top // DENSE, 1)
    draw = scramble((origin // stride * BUCKETS + bucket) ^ (series << 40))
    if origin % stride != (draw >> 12) % stride or top > 4 * length:
        return 0
    return top - draw % max(top // 2, 1)


@kernel
def _keep(pending: Array, frame: Record, ahead: int) -> int:
    for slot in range(len(pending)):
        kept = pending[slot]
        if not kept.ahead:
            kept.target, kept.ahead = frame.origin + ahead, ahead
            kept.level, kept.unit, kept.varies = frame.level, frame.unit, frame.varies
            return slot
    return NOT_KEPT


@kernel
def _collect(
    pending: Array,
    rings: Rings,
    series: int,
    until: int,
    zero_gaps: bool,
    fit: Array,
    dues: Array,
    count: int,
) -> int:
    mask = rings.values.shape[1] - 1
    for slot in range(len(pending)):
        kept = pending[slot]
        if not kept.ahead or kept.target > until:
            continue
        y = rings.values[series, kept.target & mask]
        if (zero_gaps or not np.isnan(y)) and kept.target > until - 2 * LONGEST:
            due = dues[count]
            due.slot, due.bucket, due.ahead, due.target = slot, bucket_of(kept.ahead), kept.ahead, kept.target
            due.y, due.unit, due.varies = 0.0 if np.isnan(y) else y, kept.unit, kept.varies
            due.weight = weight_of(rings, series, kept.target) * kept.varies
            due.teaches = scramble(kept.target ^ (series << 40)) < due.weight * 2**31
            last = rings.values[series, (kept.target - kept.ahead) & mask]
            due.last = 0.0 if np.isnan(last) else last
            due.level = kept.level + effect(fit, rings.known[series, kept.target & mask])
            due.truth = min(max((due.y - due.level) / kept.unit, -LARGEST), LARGEST)
            count += 1
        kept.ahead = 0
    return count


@kernel
def _plan(
    pending: Array,
    rings: Rings,
    zero_gaps: bool,
    wait: int,
    ticks: Array,
    frames: Array,
    fits: Array,
    starts: Array,
    ahead: Array,
    agenda: Agenda,
) -> None:
    asked = 0
    for at in range(len(ticks)):
        tick, frame, own = ticks[at], frames[at], pending[ticks[at].series]
        if tick.opens and tick.newest > tick.cell:
            # That the next sale comes at this horizon is news from the future, so nothing learns from it.
            ahead[asked], agenda.slots[asked] = tick.newest - tick.origin, NOT_KEPT
            asked += 1
        for bucket in range(BUCKETS):
            steps = (
                _draw(tick.series, tick.origin, bucket, frame.length) if bucket else tick.cell - tick.origin
            )
            if steps:
                ahead[asked], agenda.slots[asked] = steps, _keep(own, frame, steps)
                asked += 1
        starts[at + 1] = asked
        agenda.starts[at + 1] = _collect(
            own, rings, tick.series, tick.cell - wait, zero_gaps, fits[at], agenda.dues, agenda.starts[at]
        )
