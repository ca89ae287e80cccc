"""Cutting each feature into a few ranges, so that trees grow on bytes."""

import numpy as np

from driftline.models.arrays import Array, kernel

BINS = 32


@kernel
def _edges_of_sorted(columns: Array) -> Array:
    edges = np.full((len(columns), BINS), np.inf)
    for at, column in enumerate(columns):
        known, distinct = len(column), 0
        while known and np.isnan(column[known - 1]):
            known -= 1
        for place in range(1, known):
            distinct += column[place] != column[place - 1]
        count, due = int(known < len(column)), 0.0
        edges[at, 0] = -np.inf if count else np.inf
        stride = known / (BINS - 1) if distinct > BINS - 2 else 0.0
        for place in range(1, known):
            if column[place] != column[place - 1] and place >= due + stride and count < BINS - 1:
                edges[at, count], count, due = column[place - 1] / 2 + column[place] / 2, count + 1, place
    return edges


def bin_edges(sample: Array) -> Array:
    """(columns, BINS) thresholds at quantiles, or between all the values where those are few."""
    return _edges_of_sorted(np.sort(np.ascontiguousarray(sample.T), axis=1))


@kernel
def binned(x: Array, columns: Array, edges: Array) -> Array:
    """(rows, columns) uint8: how many of a column's sorted `edges` each value exceeds; 0 for NaN."""
    bins = np.empty((len(x), len(columns)), np.uint8)
    for row in range(len(x)):
        for at in range(len(columns)):
            value, bin = x[row, columns[at]], 0
            for step in (16, 8, 4, 2, 1):
                bin += step * (value > edges[at, bin + step - 1])
            bins[row, at] = bin
    return bins
