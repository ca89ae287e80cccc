"""What the known-ahead columns add to a series. Members forecast the series without it.

Each column has a slope and a bend at its mean. They are fitted to seasonal changes of the column
and of y, so that trend and season are not taken for an effect. A series' own fit is drawn toward
the fit of all series, in proportion to its level.
"""

from typing import NamedTuple

import numpy as np

from driftline.models.arrays import Array, grown, kernel
from driftline.models.forecast.by_series import BySeries
from driftline.models.forecast.order import median
from driftline.models.forecast.ridge import accumulate, fade, solve
from driftline.models.forecast.rings import Rings, weight_of
from driftline.models.formulas import smoothed

CENTRE, SLOPE, BEND, LOW, HIGH, GRADED = range(6)  # what a series knows of each column
CARRY = 0.5  # the share of the previous step's seasonal change that is expected to persist
MEMORY = 4096
DOUBT = 5.0  # an effect counts from this squared t value on


class State(NamedTuple):
    """fits: (series, columns, 6). sums: (series, terms + 1, terms + 1), the Gram matrix of y and the
    terms. levels: (series, 2), steps seen and mean size. `shared` is `sums` for all, with y over its
    level, and `moves` counts the steps at which each term changed."""

    fits: Array
    sums: Array
    levels: Array
    shared: Array
    moves: Array


class Effects(BySeries):
    by_series = ("fits", "sums", "levels")

    def __init__(self) -> None:
        self.fits = np.zeros((0, 0, 6))
        self.sums = np.zeros((0, 1, 1))
        self.levels = np.zeros((0, 2))
        self.shared = np.zeros((1, 1))
        self.moves = np.zeros(1)

    def add_column(self) -> None:
        size = len(self.moves) + 2
        self.fits = grown(self.fits, size // 2, 1)
        self.sums = grown(grown(self.sums, size, 1), size, 2)
        self.shared, self.moves = grown(grown(self.shared, size), size, 1), grown(self.moves, size)

    def learn(
        self, rings: Rings, ticks: Array, season: int, zero_gaps: bool, crowd: float, least: float
    ) -> Array:
        """(ticks, columns, 6) the fit before each tick. Fills in the columns that a tick's cell lacks.

        A series of whole numbers whose level is below `least` gets no effects.
        """
        fits = np.empty((len(ticks), *self.fits.shape[1:]))
        if fits.size:
            state = State(self.fits, self.sums, self.levels, self.shared, self.moves)
            _learn(state, rings, ticks, season, zero_gaps, crowd, least, fits)
        return fits

    def ahead(
        self, rings: Rings, series: Array, origins: Array, cells: Array, known: Array, season: int
    ) -> Array:
        """The effect at future cells, where `known` has NaN for what was not given."""
        effects = np.zeros(len(series))
        if known.size:
            _ahead(self.fits, rings, series.copy(), origins.copy(), cells, known, season, effects)
        return effects

    def sizes(self) -> Array:
        """(columns,) each column's typical effect, as a share of the typical change in y."""
        weights = np.zeros((1, len(self.moves) - 1))
        gram = np.ascontiguousarray(self.shared[1:, 1:])
        solve(gram, gram.diagonal() / np.maximum(self.moves[1:], 1), self.shared[:1, 1:].copy(), weights)
        shares = np.abs(weights[0]) * np.sqrt(gram.diagonal() / (self.shared[0, 0] or 1))
        return shares.reshape(-1, 2).sum(axis=1)


@kernel
def effect(fit: Array, known: Array) -> float:
    total = 0.0
    for column in range(len(known)):
        if not np.isnan(known[column]):
            distance = known[column] - fit[column, CENTRE]
            total += fit[column, SLOPE] * distance + fit[column, BEND] * abs(distance)
    return total


@kernel
def has_effect(fit: Array) -> bool:
    moving = 0
    for column in range(len(fit)):
        moving += fit[column, SLOPE] != 0 or fit[column, BEND] != 0
    return moving > 0


@kernel
def _fill_usual(rings: Rings, series: int, origin: int, cell: int, season: int, known: Array) -> None:
    """Give missing columns their median at this phase of the last five seasons."""
    recent, mask = np.empty(5), rings.values.shape[1] - 1
    latest = cell - season * ((cell - origin + season - 1) // season)
    for column in range(len(known)):
        if np.isnan(known[column]):
            count = 0
            for past in range(latest, max(latest - 5 * season, rings.series[series].first - 1), -season):
                recent[count] = rings.known[series, past & mask, column]
                count += not np.isnan(recent[count])
            if count:
                known[column] = median(recent, count)


@kernel
def _ahead(
    fits: Array,
    rings: Rings,
    series: Array,
    origins: Array,
    cells: Array,
    known: Array,
    season: int,
    out: Array,
) -> None:
    for at in range(len(series)):
        _fill_usual(rings, series[at], origins[at], cells[at], season, known[at])
        out[at] = effect(fits[series[at]], known[at])


@kernel
def _describe(fit: Array, known: Array, count: float) -> None:
    for column in range(len(known)):
        value, about = known[column], fit[column]
        if not np.isnan(value):
            about[CENTRE] = smoothed(about[CENTRE], value, count, 1 / MEMORY)
            # A column with two values has no bend.
            about[GRADED] = max(about[GRADED], 1.0 if about[LOW] < value < about[HIGH] else 0.0)
            about[LOW], about[HIGH] = min(about[LOW], value), max(about[HIGH], value)


@kernel
def _changes(
    rings: Rings, series: int, cell: int, season: int, zero_gaps: bool, fit: Array, out: Array
) -> bool:
    """y and each term less their values a season back, less the share that was carried over."""
    mask = rings.values.shape[1] - 1
    out[:] = 0.0
    carry = CARRY if season > 1 else 0.0
    for lag, factor in ((0, 1.0), (season, -1.0), (1, -carry), (season + 1, carry)):
        if factor == 0:
            continue
        y = rings.values[series, (cell - lag) & mask]
        if cell - lag < rings.series[series].first or (np.isnan(y) and not zero_gaps):
            return False
        out[0] += 0.0 if np.isnan(y) else factor * y
        for column in range(len(fit)):
            distance = rings.known[series, (cell - lag) & mask, column] - fit[column, CENTRE]
            out[1 + 2 * column] += factor * distance
            out[2 + 2 * column] += factor * abs(distance) * fit[column, GRADED]
    for term in range(1, len(out)):
        out[term] = (
            0.0
            if np.isnan(out[term]) or abs(out[term]) < 1e-12 * abs(fit[(term - 1) // 2, CENTRE])
            else out[term]
        )
    return abs(out[0]) < 1e100


@kernel
def _least_weight(rings: Rings, series: int, cell: int, season: int) -> float:
    """A change counts as much as the lightest of the steps that it is taken from."""
    weight = weight_of(rings, series, cell)
    for lag in (1, season, season + (season > 1)):
        weight = min(weight, weight_of(rings, series, cell - lag))
    return weight


@kernel
def _move_from_prior(sums: Array, count: float, penalty: Array, weights: Array) -> None:
    """Replace the prior in `weights` by the fit, but only as far as the evidence beats the noise."""
    terms = len(penalty)
    gram, moments, moves = np.empty((terms, terms)), np.empty((1, terms)), np.empty((1, terms))
    noise = sums[0, 0]
    for term in range(terms):
        moments[0, term] = sums[0, term + 1]
        for other in range(terms):
            gram[term, other] = sums[term + 1, other + 1]
            moments[0, term] -= gram[term, other] * weights[other]
    solve(gram, penalty, moments, moves)
    for term in range(terms):
        noise -= (weights[term] + moves[0, term]) * sums[0, term + 1]
    for term in range(terms):
        evidence = moves[0, term] ** 2 * gram[term, term] * count
        if 0 < evidence < np.inf:
            weights[term] += moves[0, term] * max(1 - DOUBT * max(noise, 0.0) / evidence, 0.0)


@kernel
def _refit(state: State, series: int) -> None:
    terms = len(state.moves) - 1
    penalty, weights = np.empty(terms), np.zeros(terms)
    for term in range(terms):
        penalty[term] = state.shared[term + 1, term + 1] / max(state.moves[term + 1], 1.0)
    _move_from_prior(state.shared, state.moves[0], penalty, weights)
    for term in range(terms):
        weights[term] *= state.levels[series, 1]
    _move_from_prior(state.sums[series], min(state.levels[series, 0], MEMORY), penalty, weights)
    for term in range(terms):
        state.fits[series, term // 2, SLOPE + term % 2] = weights[term]


@kernel
def _learn(
    state: State,
    rings: Rings,
    ticks: Array,
    season: int,
    zero_gaps: bool,
    crowd: float,
    least: float,
    fits: Array,
) -> None:
    changes, mask = np.empty(len(state.moves)), rings.values.shape[1] - 1
    for at in range(len(ticks)):
        series, origin, cell = ticks[at].series, ticks[at].origin, ticks[at].cell
        fit, levels = state.fits[series], state.levels[series]
        for column in range(fit.shape[0]):
            for part in range(fit.shape[1]):
                fits[at, column, part] = fit[column, part]
        _fill_usual(rings, series, origin, cell, season, rings.known[series, cell & mask])
        y = rings.values[series, origin & mask]
        levels[0] += 1
        levels[1] = smoothed(levels[1], 0.0 if np.isnan(y) else abs(y), levels[0], 0.01)
        _describe(fit, rings.known[series, origin & mask], levels[0])
        if levels[1] < least and not ticks[at].fractional:
            fit[:, SLOPE : BEND + 1] = 0
            continue
        if levels[1] > 0 and _changes(rings, series, origin, season, zero_gaps, fit, changes):
            weight = _least_weight(rings, series, origin, season)
            fade(state.sums[series], 1 - 1 / MEMORY)
            accumulate(state.sums[series], changes, weight)
            changes[0] = min(max(changes[0] / levels[1], -10.0), 10.0)
            fade(state.shared, 1 - 1 / (MEMORY * crowd))
            accumulate(state.shared, changes, weight)
            for term in range(len(changes)):
                state.moves[term] += (changes[term] != 0) - state.moves[term] / (MEMORY * crowd)
        _refit(state, series)
