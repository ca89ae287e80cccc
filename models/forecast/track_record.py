"""How well each voice has done, by series and horizon, and the blend that follows from it.

A voice is one of a member's forecasts. Its record is its error over the blend's on the same
questions, which compares voices that were not all asked and pools across series of any scale.
"""

from typing import NamedTuple

import numpy as np

from driftline.models.arrays import Array, kernel, vector_kernel
from driftline.models.forecast.by_series import BySeries, Record, regathered
from driftline.models.forecast.schedule import BUCKETS, NOT_KEPT, SLOTS, Agenda, bucket_of
from driftline.models.forecast.windows import LARGEST, Windows
from driftline.models.formulas import smoothed_size

OWN, BLEND = 0, 1  # a record is two fading sums of errors
ANY = BUCKETS  # the record over all horizons
SHOWN = BUCKETS + 1  # that of plain errors one step ahead, which is reported
RATE = 0.005
OFFSETTING = 0.3  # the share of an error that is forgiven if the blend erred the other way
PRIOR = 8.0  # how many of a series' own errors the record of all series counts for
NEWCOMER = 1.25  # the error that is expected of a voice with no record, over the blend's
f32 = np.float32


class Blend(NamedTuple):
    """For each question: the voices' answers (NaN abstains), their merit (the best one's error over
    their own) and weights, each (questions, voices); the weighted `centre` of the regular voices,
    and their `spread` around it. For each due, `misses` is the truth less that centre.
    """

    answers: Array
    merits: Array
    weights: Array
    centre: Array
    spread: Array
    misses: Array


class State(NamedTuple):
    """own: (series, buckets + 1, 2, voices). shared: for all series, and `SHOWN`, in float64.
    kept: (series, slots, voices) pending answers, and `centres` their blend.
    sizes: (series, buckets, 2) the number of the blend's errors and their mean size.
    naive: (buckets, 2) the record of the last value. guests: (voices,) True for a costly member's.
    """

    own: Array
    shared: Array
    kept: Array
    centres: Array
    sizes: Array
    naive: Array
    guests: Array


class TrackRecord(BySeries):
    by_series = ("own", "kept", "centres", "sizes")

    def __init__(self) -> None:
        self.own = np.zeros((0, BUCKETS + 1, 2, 0), f32)
        self.shared = np.zeros((BUCKETS + 2, 2, 0))
        self.kept = np.zeros((0, SLOTS, 0), f32)
        self.centres = np.zeros((0, SLOTS), f32)
        self.sizes = np.zeros((0, BUCKETS, 2))
        self.naive = np.zeros((BUCKETS, 2))
        self.guests = np.zeros(0, bool)

    def seat(self, sources: Array, guests: Array) -> None:
        """Voices now come in this order of their old places; -1 is a new one."""
        self.own, self.shared, self.kept = (
            regathered(old, sources) for old in (self.own, self.shared, self.kept)
        )
        self.kept[:, :, sources < 0] = np.nan
        self.guests = guests

    def introduce(self, voices: slice, trial: Array) -> None:
        """Start records from (buckets, 2, voices) sums of errors: their own, and the last value's."""
        naive = (self.naive[:, OWN] + 1) / (self.naive[:, BLEND] + 1)
        ratios = (trial[:, OWN] + 1) / (trial[:, BLEND] + 1) * naive[:, None]
        evidence = np.minimum(trial[:, BLEND], 30)
        self.own[..., voices] = 0
        self.shared[:ANY, OWN, voices], self.shared[:ANY, BLEND, voices] = ratios * evidence, evidence
        self.shared[ANY, :, voices] = self.shared[:ANY, :, voices].mean(axis=0)
        self.shared[SHOWN, :, voices] = self.shared[0, :, voices]

    def ratios(self) -> Array:
        """(voices,) the error one step ahead over the blend's; NaN for a voice with no record."""
        own, blend = self.shared[SHOWN]
        return own / np.where(blend > 0, blend, np.nan)

    def blend(self, windows: Windows, agenda: Agenda, answers: Array) -> Blend:
        """Blend the answers at each window, then score its dues."""
        size = len(answers)
        blend = Blend(
            answers,
            np.empty_like(answers),
            np.empty_like(answers),
            np.empty(size),
            np.empty(size),
            np.empty(len(agenda.dues)),
        )
        state = State(self.own, self.shared, self.kept, self.centres, self.sizes, self.naive, self.guests)
        _run(state, windows, agenda, blend)
        return blend


@vector_kernel
def _rate(own: Array, shared: Array, bucket: int, guests: Array, ratios: Array) -> None:
    """Each voice's error over the blend's: in this series, or in all while it has few errors here.

    Errors in the neighbouring buckets count half.
    """
    below, above = own[max(bucket - 1, 0)], own[min(bucket + 1, BUCKETS - 1)]
    for voice in range(len(ratios)):
        ratio = 1.0 if guests[voice] else NEWCOMER
        ratio = (shared[ANY, OWN, voice] + 3 * ratio) / (shared[ANY, BLEND, voice] + 3)
        pooled = (shared[bucket, OWN, voice] + PRIOR * ratio) / (shared[bucket, BLEND, voice] + PRIOR)
        errors = own[bucket, OWN, voice] + (below[OWN, voice] + above[OWN, voice]) / 2
        misses = own[bucket, BLEND, voice] + (below[BLEND, voice] + above[BLEND, voice]) / 2
        here = (errors + PRIOR * pooled) / (misses + PRIOR)
        lately = (own[ANY, OWN, voice] + 2 * PRIOR * ratio) / (own[ANY, BLEND, voice] + 2 * PRIOR)
        ratios[voice] = here + 1e-6 if guests[voice] else 0.6 * here + 0.4 * lately + 1e-6


@vector_kernel
def _weigh(answers: Array, guests: Array, merits: Array, weights: Array) -> tuple[float, float]:
    """Turn the ratios in `merits` into merits and weights. Returns the centre and the spread.

    A guest is asked too seldom to be one voice among many, so it is weighed against the whole blend.
    """
    best, total, centre, spread, visiting = f32(np.inf), f32(0), f32(0), f32(0), f32(0)
    for voice in range(len(answers)):
        if not guests[voice] and not np.isnan(answers[voice]):
            best = min(best, merits[voice])
    for voice in range(len(answers)):
        if np.isnan(answers[voice]):
            merits[voice] = weights[voice] = 0
        elif guests[voice]:
            merits[voice], weights[voice] = 0, (f32(1) / min(max(merits[voice], f32(0.1)), f32(100))) ** 4
            visiting += weights[voice]
        else:
            merits[voice] = best / merits[voice]
            weights[voice] = max(merits[voice], f32(0.01)) ** 9
            total += weights[voice]
            centre += weights[voice] * answers[voice]
    centre = centre / total if total else f32(0)
    whole = visiting + f32(total > 0)
    for voice in range(len(answers)):
        if merits[voice]:
            weights[voice] /= total
            spread += weights[voice] * abs(answers[voice] - centre)
        weights[voice] /= max(whole, f32(1e-30))
    return float(centre), float(spread)


@vector_kernel
def _add(
    record: Array, answers: Array, truth: float, miss: float, weight: float, rate: float, forgiven: float
) -> None:
    """`miss` is the truth less the blend."""
    own, blend, size = record[OWN], record[BLEND], abs(miss) * weight
    for voice in range(len(answers)):
        error = truth - answers[voice]
        if error == error:
            error = abs(error) * weight * (1 - forgiven if error * miss < 0 else 1)
            own[voice] += min(error, 10 * max(size, 1.0)) + 1e-12 - rate * own[voice]
            blend[voice] += size + 1e-12 - rate * blend[voice]


@kernel
def _score(state: State, series: int, due: Record, miss: float, crowd: float) -> None:
    size, answers, bucket = state.sizes[series, due.bucket], state.kept[series, due.slot], due.bucket
    if due.teaches:
        size[0] += 1
        size[1] = smoothed_size(size[1], abs(miss) * due.unit, size[0], RATE)
    # Errors count in proportion to the series' usual one, and a wild one as five of those.
    weight = due.weight / max(size[1] / due.unit, abs(miss) / 5, 0.05)
    _add(state.own[series, bucket], answers, due.truth, miss, weight, RATE, OFFSETTING)
    _add(state.own[series, ANY], answers, due.truth, miss, weight, 1.5 * RATE, OFFSETTING)
    _add(state.shared[bucket], answers, due.truth, miss, weight, RATE / crowd, OFFSETTING)
    _add(state.shared[ANY], answers, due.truth, miss, weight, RATE / crowd, OFFSETTING)
    if not bucket:
        _add(state.shared[SHOWN], answers, due.truth, miss, weight, 2 * RATE / crowd, 0.0)
    naive = state.naive[bucket]
    naive[OWN] += min(abs(due.truth) * weight, 50.0) - RATE / crowd * naive[OWN]
    naive[BLEND] += abs(miss) * weight - RATE / crowd * naive[BLEND]


@kernel
def _run(state: State, windows: Windows, agenda: Agenda, blend: Blend) -> None:
    for window in range(len(windows.frames)):
        series, floor = windows.frames[window].series, max(windows.frames[window].floor, -10 * LARGEST)
        for at in range(windows.starts[window], windows.starts[window + 1]):
            answers, slot = blend.answers[at], agenda.slots[at]
            for voice in range(len(answers)):
                if answers[voice] < floor or answers[voice] > 10 * LARGEST:
                    answers[voice] = max(floor, min(answers[voice], 10 * LARGEST))
            _rate(
                state.own[series], state.shared, bucket_of(windows.ahead[at]), state.guests, blend.merits[at]
            )
            blend.centre[at], blend.spread[at] = _weigh(
                answers, state.guests, blend.merits[at], blend.weights[at]
            )
            if slot != NOT_KEPT:
                state.centres[series, slot] = blend.centre[at]
                for voice in range(len(answers)):
                    state.kept[series, slot, voice] = answers[voice]
        for at in range(agenda.starts[window], agenda.starts[window + 1]):
            due = agenda.dues[at]
            blend.misses[at] = due.truth - state.centres[series, due.slot]
            if due.weight:
                _score(state, series, due, blend.misses[at], windows.crowd)
