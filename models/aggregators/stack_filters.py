"""The online stack's Kalman filters, for numbers and for classes.

Each starts from a blend of the members by their recent loss, and learns a correction to it
from each member's answer and from the context. Weights are the members', then the context's.
"""

from typing import NamedTuple

import numpy as np

from driftline.models.arrays import Array, kernel
from driftline.models.formulas import dot, has_jumped, kalman_gain, smoothed, softmax, track_size

ROWS, SCALE = 0, 1  # for numbers, the totals are a record of `track_size`
RUN, RUN_LABEL, RUN_SURPRISE, TOTALS = 1, 2, 3, 4


class Tuning(NamedTuple):
    prior: float  # the variance of a new weight
    noise: float  # the variance that a weight gains with each row
    row_weight: float
    loss_rate: float
    sharpness: float  # a member's share in the starting blend is its loss to minus this power
    sureness: float = 1.2  # members that agree on a class are together surer than each
    floor: float = 0.07  # added to a probability before its logarithm, so that no member has a veto


class Filter(NamedTuple):
    """losses: (members, 2) rows and recent loss. classes: (classes, 2) rows and recent share of each."""

    weights: Array
    covariance: Array
    losses: Array
    totals: Array
    classes: Array
    tuning: Tuning


@kernel
def blend_shares(losses: Array, sharpness: float, answers: Array, row: int, shares: Array) -> bool:
    """Each voting member's share in the starting blend. False if none votes."""
    best, worst, total = np.inf, 0.0, 0.0
    for member in range(len(shares)):
        if losses[member, 0] and not np.isnan(answers[member, row, 0]):
            best, worst = min(best, losses[member, 1]), max(worst, losses[member, 1])
    for member in range(len(shares)):
        loss = losses[member, 1] if losses[member, 0] else worst
        share = ((best + 1e-300) / (loss + 1e-300)) ** int(sharpness) if best < np.inf else 1.0
        shares[member] = 0.0 if np.isnan(answers[member, row, 0]) else share
        total += shares[member]
    for member in range(len(shares)):
        shares[member] /= max(total, 1e-300)
    return total > 0


@kernel
def stack_numbers(
    state: Filter,
    answers: Array,
    context: Array,
    y: Array,
    weight: Array,
    chosen: Array,
    out: Array,
) -> None:
    """Answer the `chosen` rows into `out`, each before it is learned if there is a `y`."""
    members, totals, losses = len(answers), state.totals, state.losses
    inputs, gain, shares = np.zeros(len(state.weights)), np.empty(len(state.weights)), np.empty(members)
    for row in range(len(out)):
        if not chosen[row] or not blend_shares(state.losses, state.tuning.sharpness, answers, row, shares):
            continue
        blend, anchor = 0.0, answers[shares.argmax(), row, 0]
        for member in range(members):
            if shares[member] > 0:
                blend += shares[member] * (answers[member, row, 0] - anchor)
        blend += anchor
        for member in range(members):
            inputs[member] = 0.0 if np.isnan(answers[member, row, 0]) else answers[member, row, 0] - blend
        for term in range(context.shape[2]):
            inputs[members + term] = context[row, 0, term]
        out[row, 0] = blend + dot(state.weights, inputs)
        if not len(y) or weight[row] <= 0:
            continue
        for member in range(members):
            if not np.isnan(answers[member, row, 0]):
                miss = abs(y[row] - answers[member, row, 0])
                losses[member, 0] += 1
                losses[member, 1] = smoothed(
                    losses[member, 1], miss, losses[member, 0], state.tuning.loss_rate
                )
        error, largest = y[row] - out[row, 0], 0.0
        track_size(totals, abs(error), 0.005)
        if has_jumped(totals):  # the weights were sure for errors far smaller than these
            for at in range(len(inputs)):
                state.covariance[at, at] += 0.05
        for at in range(len(inputs)):
            largest = max(largest, abs(inputs[at]))
        scale = max(totals[SCALE], largest * 1e-3)
        if scale < 1e-150:
            continue
        for at in range(len(inputs)):
            inputs[at] /= scale
        # Weighing a row by its inverse error turns least squares into least absolute error.
        precision = state.tuning.row_weight * weight[row] / max(abs(error) / scale, 0.3)
        kalman_gain(state.covariance, inputs, precision, state.tuning.noise, gain)
        for at in range(len(inputs)):
            state.weights[at] += gain[at] * precision * error / scale


@kernel
def _is_sorted_run(totals: Array, classes: Array, label: int) -> bool:
    """Count a label, and say whether it is new or in a run that chance would hardly produce."""
    if totals[ROWS] and label == totals[RUN_LABEL]:
        totals[RUN] += 1
    else:
        totals[RUN], totals[RUN_LABEL] = 0, label
        totals[RUN_SURPRISE] = -np.log((classes[label, 0] + 0.5) / (totals[ROWS] + 1))
    totals[ROWS] += 1
    classes[label, 0] += 1
    for other in range(len(classes)):
        classes[other, 1] = smoothed(classes[other, 1], (other == label) + 1e-20, totals[ROWS], 0.002)
    return totals[RUN] * totals[RUN_SURPRISE] >= 6 or classes[label, 0] <= 10


@kernel
def stack_classes(
    state: Filter,
    answers: Array,
    context: Array,
    y: Array,
    weight: Array,
    chosen: Array,
    out: Array,
) -> None:
    """Like `stack_numbers`. With no context there is no `ts`, and rows may just be sorted by class."""
    members, outputs, size = len(answers), out.shape[1], len(state.weights)
    losses, totals, classes = state.losses, state.totals, state.classes
    inputs, shares = np.zeros((outputs, size)), np.empty(members)
    weights, direction, gain = np.empty(size), np.empty(size), np.empty(size)
    for row in range(len(out)):
        if not chosen[row] or not blend_shares(state.losses, state.tuning.sharpness, answers, row, shares):
            continue
        for at in range(size):
            weights[at] = state.weights[at] + (state.tuning.sureness * shares[at] if at < members else 0.0)
        for label in range(outputs):
            # A rare class has a floor to match, or its small chances would all look alike.
            count, recent = (classes[label, 0], classes[label, 1]) if label < len(classes) else (0.0, 0.0)
            floor = min(state.tuning.floor, 3 * max((count + 2) / (totals[ROWS] + 2), recent))
            empty = np.log(np.float32(floor))
            for member in range(members):
                chance = answers[member, row, label]
                if chance > 1e-3 * floor:
                    inputs[label, member] = np.log(np.float32(chance + floor))
                else:
                    inputs[label, member] = 0.0 if np.isnan(chance) else empty
            inputs[label, members] = empty - np.log(np.float32(state.tuning.floor))
            for term in range(context.shape[2]):
                inputs[label, members + 1 + term] = context[row, label, term]
            out[row, label] = dot(inputs[label], weights)
        softmax(out, row)
        if not len(y) or weight[row] <= 0:
            continue
        truth = int(y[row])
        if (_is_sorted_run(totals, classes, truth) and not context.shape[2]) or outputs < 2:
            continue
        for member in range(members):
            if not np.isnan(answers[member, row, 0]):
                losses[member, 0] += 1
                loss = np.log(1 + state.tuning.floor) - inputs[truth, member]
                losses[member, 1] = smoothed(
                    losses[member, 1], max(loss, 0.0), losses[member, 0], state.tuning.loss_rate
                )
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
        pull = state.tuning.row_weight * weight[row] * rest
        kalman_gain(state.covariance, direction, pull * max(out[row, truth], 0.1), state.tuning.noise, gain)
        for at in range(size):
            state.weights[at] += gain[at] * pull


@kernel
def member_weights(state: Filter, answers: Array, chosen: Array, classes: bool, out: Array) -> None:
    """Members' shares in the `chosen` rows, into `out` (members, rows). One that is subtracted has none."""
    shares = np.empty(len(answers))
    for row in range(len(chosen)):
        if not chosen[row] or not blend_shares(state.losses, state.tuning.sharpness, answers, row, shares):
            continue
        left, total = 1.0, 0.0
        for member in range(len(shares)):
            left -= 0.0 if np.isnan(answers[member, row, 0]) else state.weights[member]
        for member in range(len(shares)):
            weight = state.weights[member] + shares[member] * (state.tuning.sureness if classes else left)
            out[member, row] = (
                0.0 if np.isnan(answers[member, row, 0]) else max(weight, 0.0) + 1e-12 * shares[member]
            )
            total += out[member, row]
        for member in range(len(shares)):
            out[member, row] /= total
