"""The seasons of a forecast, and finding them by autocorrelation, pooled over series."""

from typing import NamedTuple

import numpy as np

from driftline.models.arrays import Array, kernel

LONGEST = 1100
MOST_MULTIPLES = 32


class Seasons(NamedTuple):
    """In steps; 1 for none. Of two seasons, the shorter is also the `middle` one, which is the main one.

    `year` is its exact length if steps are a day to two weeks long, and else 0.
    """

    shortest: int
    middle: int
    longest: int
    year: float

    @staticmethod
    def of(lengths: tuple[int, ...], year: float) -> "Seasons":
        ordered = sorted(lengths) or [1]
        return Seasons(ordered[0], ordered[(len(ordered) - 1) // 2], ordered[-1], year)

    @property
    def lengths(self) -> list[int]:
        return sorted({self.shortest, self.middle, self.longest} - {1})


@kernel
def same_phase(ahead: int, season: int) -> int:
    """How far back the latest value lies that is in phase with a step ahead."""
    return -ahead % season


def find_seasons(samples: list[Array], calendar: tuple[int, ...]) -> tuple[int, ...]:
    """Seasons, shortest first: the calendar's, unless the data clearly has one or two others.

    >>> steps = np.arange(600)
    >>> find_seasons([np.sin(steps * 2 * np.pi / 17)], ())
    (17,)
    """
    samples = [sample / np.ptp(sample) for sample in samples if len(sample) >= 10 and np.ptp(sample) > 0]
    if not samples:
        return calendar
    lags = min(int(np.median([len(sample) for sample in samples])) // 2, LONGEST)
    samples = [sample for sample in samples if len(sample) > lags]
    noise = 1 / np.sqrt(np.median([len(sample) for sample in samples]) * np.sqrt(len(samples)))
    correlation = _correlation(samples, lags)
    first = _strongest(correlation, noise)
    if not first:
        return calendar
    if calendar:
        expected = max((correlation[season] for season in calendar if season < lags), default=1)
        related = any(season % first == 0 or first % season == 0 for season in calendar)
        if related or correlation[first] < max(expected, 0) + 0.4:
            return calendar
    rest = _correlation([_without(sample, first) for sample in samples], lags)
    second = _strongest(rest, 2 * noise)  # taking one season out leaves ripples
    multiple = _multiple(samples, first, lags)
    if not second or abs(second - first) < 0.2 * first or abs(second - multiple) < 0.1 * multiple:
        second = multiple
    return tuple(sorted({first, second}))


def _correlation(samples: list[Array], lags: int) -> Array:
    """The mean autocorrelation of the changes, which shows sharp seasons, and of the detrended values."""
    curves = []
    for sample in samples:
        changes, steps = np.diff(sample), np.arange(len(sample))
        most = np.quantile(np.abs(changes), 0.98) or 1
        for values in (changes.clip(-most, most), sample - np.polyval(np.polyfit(steps, sample, 1), steps)):
            power = np.abs(np.fft.rfft(values - values.mean(), 1 << (2 * len(values)).bit_length())) ** 2
            covariance = np.fft.irfft(power)[: lags + 1]
            curves.append(covariance / (covariance[0] + 1e-12))
    return np.mean(curves, axis=0)


def _strongest(correlation: Array, noise: float) -> int:
    """The shortest lag whose peak is about as high as any; 0 if none stands out."""
    inner = correlation[2:-1]
    peaks = np.flatnonzero((inner > correlation[1:-2]) & (inner >= correlation[3:]) & (inner > 3 * noise)) + 2
    clear = [lag for lag in peaks.tolist() if _prominence(correlation, lag) > max(0.1, 4 * noise)]
    if not clear:
        return 0
    lag = next(lag for lag in clear if correlation[lag] >= 0.8 * correlation[clear].max())
    # That may be a ripple on the side of a broad peak. The true season also has peaks at its multiples.
    near = np.arange(lag, min(lag + lag // 5 + 1, len(correlation)))
    multiples = np.arange(1, min((len(correlation) - 1) // near[-1], 4) + 1)
    return int(near[correlation[near[:, None] * multiples].sum(axis=1).argmax()])


def _prominence(correlation: Array, lag: int) -> float:
    """A season has a trough on both sides. Noise on a slow series makes one at lag 1 only."""
    before, after = correlation[lag // 2 : lag], correlation[lag + 1 : lag + lag // 2 + 1]
    return correlation[lag] - max(before.min(), after.min() if len(after) == lag // 2 else -1)


def _multiple(samples: list[Array], season: int, lags: int) -> int:
    """The multiple of a season that repeats better than its neighbours, as a week does among days.

    It is enough that some series show it clearly. If none does, this is the season itself.
    """
    multiples = season * np.arange(1, min(lags // season, MOST_MULTIPLES) + 1)
    if len(multiples) < 3:
        return season
    scores = np.zeros(len(multiples) - 2)
    for sample in samples:
        misses = np.array([np.abs(sample[lag:] - sample[:-lag]).mean() for lag in multiples]) + 1e-6
        gains = 1 - misses[1:-1] / np.minimum(misses[:-2], misses[2:])
        scores += np.maximum(gains - 4 / np.sqrt(len(sample)), 0) / len(samples)
    return int(multiples[1 + np.argmax(scores >= 0.6 * scores.max())]) if scores.max() > 0.002 else season


def _without(sample: Array, season: int) -> Array:
    phase = np.arange(len(sample)) % season
    return sample - (np.bincount(phase, sample) / np.bincount(phase))[phase]
