"""Finding seasons by autocorrelation, pooled over series."""

import numpy as np

from driftline.models.arrays import Array

LONGEST = 1100


def find_seasons(samples: list[Array], calendar: tuple[int, ...]) -> tuple[int, ...]:
    """At most two seasons, shortest first. The calendar's stand unless the data clearly has another.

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
    second = _strongest(rest, noise)
    if second in (0, first):
        second = _multiple(correlation, first, noise)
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
    clear = [
        lag for lag in peaks if correlation[lag] - correlation[lag // 2 : lag].min() > max(0.1, 4 * noise)
    ]
    if not clear:
        return 0
    return int(next(lag for lag in clear if correlation[lag] >= 0.8 * correlation[clear].max()))


def _multiple(correlation: Array, season: int, noise: float) -> int:
    """The multiple of a season that stands above its neighbours, as a week does among days; else the
    season.
    """
    peaks = correlation[season::season]
    margins = peaks[1:-1] - (peaks[:-2] + peaks[2:]) / 2
    # The stronger the season, the less of its correlation is left to chance.
    if not len(margins) or margins.max() < max(0.012, 4 * noise * (1 - peaks[0])):
        return season
    return season * (2 + int(np.argmax(margins >= 0.7 * margins.max())))


def _without(sample: Array, season: int) -> Array:
    phase = np.arange(len(sample)) % season
    return sample - (np.bincount(phase, sample) / np.bincount(phase))[phase]
