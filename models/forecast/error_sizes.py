"""How large the next error is likely to be: from the horizon, recent errors, phase and disagreement."""

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.forecast.by_series import BySeries, Record
from driftline.models.forecast.schedule import BUCKETS, LONGEST, Agenda, bucket_of
from driftline.models.forecast.track_record import Blend
from driftline.models.forecast.windows import Windows
from driftline.models.formulas import smoothed, smoothed_size

PHASES = 96
PRIOR = 4.0  # how many of a series' own errors the sizes in all series count for

SIZES = np.dtype(
    [
        ("count", "f8", BUCKETS),
        ("usual", "f8", BUCKETS),
        ("recent", "f8", 2),  # one step ahead, over a few steps and over a few dozen
        ("last", "f8"),  # the latest error one step ahead, with its sign
        ("phase", "f4", PHASES),  # the share by which errors at each phase exceed the usual
    ]
)
# For one question, in its window's units. `expected` is the best guess of the error's size, and
# `steady` one that the latest errors do not move.
OUTLOOK = np.dtype([(name, "f8") for name in ("expected", "steady", "usual", "recent", "last")])


class ErrorSizes(BySeries):
    by_series = ("sizes",)

    def __init__(self) -> None:
        self.sizes = np.zeros(0, SIZES)
        self.shared = np.zeros((BUCKETS, 2))  # the number of errors, and their mean size in units

    def outlook(self, windows: Windows, agenda: Agenda, blend: Blend) -> Array:
        """(questions,) of `OUTLOOK`. Learns from each window's dues after its questions."""
        outlook = np.empty(len(windows.ahead), OUTLOOK)
        _run(self.sizes, self.shared, windows, agenda, blend.spread, blend.misses, outlook)
        return outlook


@kernel
def _usual(sizes: Record, shared: Array, unit: float, usual: Array) -> None:
    """The usual error in each bucket. One with few errors follows the bucket before it."""
    pooled_before, own_before = 0.8, 0.8
    for bucket in range(BUCKETS):
        count = shared[bucket, 0]
        pooled = (count * shared[bucket, 1] + PRIOR * pooled_before * 1.3) / (count + PRIOR)
        expected, count = own_before * pooled / pooled_before, sizes.count[bucket]
        usual[bucket] = (count * min(sizes.usual[bucket] / unit, 1e6) + PRIOR * expected) / (count + PRIOR)
        pooled_before, own_before = pooled, usual[bucket]


@kernel
def _phase(cell: int, season: int) -> int:
    return cell % season * min(season, PHASES) // season


@kernel
def _learn(sizes: Record, shared: Array, due: Record, miss: float, season: int, crowd: float) -> None:
    bucket, size = due.bucket, abs(miss) * due.unit
    sizes.count[bucket] += 1
    count = sizes.count[bucket]
    sizes.usual[bucket] = smoothed_size(sizes.usual[bucket], size, count, 0.01)
    shared[bucket, 0] += 1
    shared[bucket, 1] = smoothed_size(shared[bucket, 1], abs(miss), shared[bucket, 0], 0.01 / crowd)
    relative = size / (sizes.usual[bucket] + 1e-300)
    if bucket == 0:
        sizes.last = miss * due.unit
        for at, rate in enumerate((0.3, 0.04)):
            sizes.recent[at] = smoothed(sizes.recent[at], min(relative, 30.0) * sizes.usual[0], count, rate)
    phase = _phase(due.target, season)
    sizes.phase[phase] += 0.03 * (min(relative, 6.0) - 1 - sizes.phase[phase])


@kernel
def _run(
    all_sizes: Array,
    shared: Array,
    windows: Windows,
    agenda: Agenda,
    spread: Array,
    misses: Array,
    outlook: Array,
) -> None:
    usual, season = np.empty(BUCKETS), windows.seasons.middle
    for window in range(len(windows.frames)):
        frame = windows.frames[window]
        sizes, fast, slow = all_sizes[frame.series], 1.0, 1.0
        _usual(sizes, shared, frame.unit, usual)
        if sizes.count[0] > 3 and sizes.usual[0] > 0:
            fast, slow = sizes.recent[0] / sizes.usual[0], sizes.recent[1] / sizes.usual[0]
        for at in range(windows.starts[window], windows.starts[window + 1]):
            ahead, view = windows.ahead[at], outlook[at]
            view.usual = usual[bucket_of(ahead)] + 1e-6
            if ahead > LONGEST:
                growth = np.log2((usual[-1] + 1e-6) / (usual[-3] + 1e-6)) / 2
                view.usual *= (ahead / LONGEST) ** min(max(growth, 0.05), 0.5)
            in_phase = 1 + sizes.phase[_phase(frame.origin + ahead, season)]
            view.steady = view.usual * in_phase
            view.expected = (view.usual * (1 + fast + slow + in_phase) + 2 * spread[at]) / 5
            view.recent, view.last = fast * view.usual, min(max(sizes.last / frame.unit, -1e6), 1e6)
        for at in range(agenda.starts[window], agenda.starts[window + 1]):
            if agenda.dues[at].teaches:
                _learn(sizes, shared, agenda.dues[at], misses[at], season, windows.crowd)
