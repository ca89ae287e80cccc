"""The online stack's Kalman filters, for numbers and for classes.

Each starts from a blend of the members by their recent loss, and learns a correction to it
from each member's answer and from the context. Weights are the members', then the context's.
"""

from typing import NamedTuple

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.formulas import dot, has_jumped, kalman_gain, smoothed, softmax, track_size

SURENESS = 1.2  # members that agree on a class are together surer than each
CONTEXT_SHARE = 0.6  # a correction to a number is believed more slowly than a member's answer
FLOOR = 0.025  # added to a probability before its logarithm, so that no member has a veto
# The totals begin with a record of `track_size` for numbers, and with the run of one label for classes.
# LIKENESS is how much more than chance a row resembles the one before: by its error's sign, or its class.
ROWS, SCALE, LIKENESS, PREVIOUS, TOTALS = 0, 1, 4, 5, 6
RUN, RUN_SURPRISE = 1, 2


class Tuning(NamedTuple):
    prior: float  # the variance of a new weight
    noise: float  # the variance that a weight gains with each row
    sharpness: int  # a member's share in the starting blend is its loss to minus this power
    timed: bool = True  # whether its rows have `ts`, and so a context
    stale: bool = False  # whether it learns from stale answers, whose errors come in runs


class Filter(NamedTuple):
    """losses: (members, 3) records of `track_size`. classes: (classes, 2) rows and recent share of each."""

    weights: Array
    covariance: Array
    losses: Array
    totals: Array
    classes: Array
    tuning: Tuning


@kernel
def _sharpness(state: Filter) -> int:
    """Where classes come in runs in time so do mistakes, and recent loss says little about a member."""
    if not len(state.classes) or not state.tuning.timed:
        return state.tuning.sharpness
    return round(state.tuning.sharpness * min(max(1 - 2 * state.totals[LIKENESS], 0.0), 1.0))


@kernel
def _blend_shares(losses: Array, sharpness: int, answers: Array, row: int, shares: Array) -> bool:
    """Each voting member's share in the starting blend. False if none votes."""
    best, worst, total = np.inf, 0.0, 0.0
    for member in range(len(shares)):
        if losses[member, 0] and not np.isnan(answers[member, row, 0]):
            best, worst = min(best, losses[member, 1]), max(worst, losses[member, 1])
    for member in range(len(shares)):
        loss = losses[member, 1] if losses[member, 0] else worst
        share = ((best + 1e-300) / (loss + 1e-300)) ** sharpness if best < np.inf else 1.0
        shares[member] = 0.0 if np.isnan(answers[member, row, 0]) else share
        total += shares[member]
    for member in range(len(shares)):
        shares[member] /= max(total, 1e-300)
    return total > 0


@kernel
def stack_numbers(
    state: Filter, answers: Array, context: Array, y: Array, weight: Array, chosen: Array, out: Array
) -> None:
    """Answer the `chosen` rows into `out`, each before it is learned if there is a `y`."""
    weights, covariance, losses, totals, _, tuning = state
    members = len(answers)
    inputs, gain, shares = np.zeros(len(weights)), np.empty(len(weights)), np.empty(members)
    for row in range(len(out)):
        if not chosen[row] or not _blend_shares(losses, tuning.sharpness, answers, row, shares):
            continue
        blend, anchor = 0.0, answers[shares.argmax(), row, 0]
        for member in range(members):
            if shares[member] > 0:
                blend += shares[member] * (answers[member, row, 0] - anchor)
        blend += anchor
        for member in range(members):
            inputs[member] = 0.0 if np.isnan(answers[member, row, 0]) else answers[member, row, 0] - blend
        for term in range(context.shape[2]):
            inputs[members + term] = CONTEXT_SHARE * context[row, 0, term]
        out[row, 0] = blend + dot(weights, inputs)
        if not len(y) or weight[row] <= 0:
            continue
        for member in range(members):
            if not np.isnan(answers[member, row, 0]):
                track_size(losses[member], abs(y[row] - answers[member, row, 0]), 0.004)
        error, largest = y[row] - out[row, 0], 0.0
        track_size(totals, abs(error), 0.005)
        totals[LIKENESS] = smoothed(totals[LIKENESS], np.sign(error) * totals[PREVIOUS], totals[ROWS], 0.002)
        totals[PREVIOUS] = np.sign(error)
        if has_jumped(totals):  # the weights were sure for errors far smaller than these
            for at in range(len(inputs)):
                covariance[at, at] += tuning.prior
        for at in range(len(inputs)):
            largest = max(largest, abs(inputs[at]))
        scale = max(totals[SCALE], largest * 1e-3)
        if scale < 1e-150:
            continue
        for at in range(len(inputs)):
            inputs[at] /= scale
        # Weighing a row by its inverse error gives least absolute error. A wild one counts for less still.
        size = abs(error) / scale
        precision = weight[row] / max(size, 0.5) / (1 + (size / 20) ** 4)
        if tuning.stale:
            precision *= min(max((1 - totals[LIKENESS]) ** 2, 0.003), 1.0)
        kalman_gain(covariance, inputs, precision, tuning.noise, gain)
        for at in range(len(inputs)):
            weights[at] += gain[at] * precision * error / scale
        # Errors that come in runs are too few to tell that a member should be subtracted.
        for member in range(members if tuning.stale else 0):
            weights[member] = max(weights[member], -shares[member])


@kernel
def _count_label(totals: Array, classes: Array, label: int) -> bool:
    """Count a label, and say whether it is new or in a run that chance would hardly produce."""
    again = totals[ROWS] > 0 and label == totals[PREVIOUS]
    if again:
        totals[RUN] += 1
    else:
        totals[RUN], totals[RUN_SURPRISE] = 0, -np.log((classes[label, 0] + 0.5) / (totals[ROWS] + 1))
    totals[ROWS], totals[PREVIOUS] = totals[ROWS] + 1, label
    classes[label, 0] += 1
    chance = 0.0
    for other in range(len(classes)):
        classes[other, 1] = smoothed(classes[other, 1], (other == label) + 1e-20, totals[ROWS], 0.002)
        chance += (classes[other, 0] / totals[ROWS]) ** 2
    totals[LIKENESS] = smoothed(totals[LIKENESS], (again - chance) / (1.05 - chance), totals[ROWS], 0.0005)
    return totals[RUN] * totals[RUN_SURPRISE] >= 6 or classes[label, 0] <= 10


@kernel
def stack_classes(
    state: Filter, answers: Array, context: Array, y: Array, weight: Array, chosen: Array, out: Array
) -> None:
    """Like `stack_numbers`. With no `ts`, rows may just be sorted by class."""
    learned, covariance, losses, totals, classes, tuning = state
    members, outputs, size = len(answers), out.shape[1], len(learned)
    inputs, shares = np.zeros((outputs, size)), np.empty(members)
    weights, direction, gain = np.empty(size), np.empty(size), np.empty(size)
    for row in range(len(out)):
        if not chosen[row] or not _blend_shares(losses, _sharpness(state), answers, row, shares):
            continue
        for at in range(size):
            weights[at] = learned[at] + (SURENESS * shares[at] if at < members else 0.0)
        for label in range(outputs):
            # A rare class has a floor to match, or its small chances would all look alike.
            floor = min(FLOOR, 3 * max((classes[label, 0] + 2) / (totals[ROWS] + 2), classes[label, 1]))
            empty = np.log(np.float32(floor))
            for member in range(members):
                chance = answers[member, row, label]
                if chance > 1e-3 * floor:
                    inputs[label, member] = np.log(np.float32(chance + floor))
                else:
                    inputs[label, member] = 0.0 if np.isnan(chance) else empty
            inputs[label, members] = empty - np.log(np.float32(FLOOR))
            for term in range(context.shape[2]):
                inputs[label, members + 1 + term] = context[row, label, term]
            out[row, label] = dot(weights, inputs[label])
        softmax(out, row)
        if not len(y) or weight[row] <= 0:
            continue
        truth = int(y[row])
        if (_count_label(totals, classes, truth) and not tuning.timed) or outputs < 2:
            continue
        for member in range(members):
            if not np.isnan(answers[member, row, 0]):
                losses[member, 0] += 1
                loss = max(np.log(1 + FLOOR) - inputs[truth, member], 0.0)
                losses[member, 1] = smoothed(losses[member, 1], loss, losses[member, 0], 0.002)
        # One update a row: the true class against the others, each by its chance.
        rest = 0.0
        for at in range(size):
            direction[at] = 0
        for label in range(outputs):
            if label != truth:
                rest += out[row, label]
                for at in range(size):
                    direction[at] += out[row, label] * (inputs[truth, at] - inputs[label, at])
        for at in range(size):
            direction[at] /= rest
        pull = weight[row] * rest * (min(max(1 - totals[LIKENESS], 0.3), 1.0) if tuning.stale else 1.0)
        kalman_gain(covariance, direction, pull * max(out[row, truth], 0.1), tuning.noise, gain)
        for at in range(size):
            learned[at] += gain[at] * pull


@kernel
def member_weights(state: Filter, answers: Array, chosen: Array, out: Array) -> None:
    """Members' shares in the `chosen` rows, into `out` (members, rows). One that is subtracted has none."""
    shares = np.empty(len(answers))
    for row in range(len(chosen)):
        if not chosen[row] or not _blend_shares(state.losses, _sharpness(state), answers, row, shares):
            continue
        left, total = 1.0, 0.0
        for member in range(len(shares)):
            left -= 0.0 if np.isnan(answers[member, row, 0]) else state.weights[member]
        for member in range(len(shares)):
            weight = state.weights[member] + shares[member] * (SURENESS if len(state.classes) else left)
            voted = not np.isnan(answers[member, row, 0])
            out[member, row] = voted * max(weight, 0.0) + 1e-12 * shares[member]
            total += out[member, row]
        for member in range(len(shares)):
            out[member, row] /= total
