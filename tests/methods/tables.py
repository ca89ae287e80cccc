"""Small seeded tables for the tests of members and aggregators."""

import numpy as np

from driftline.models.aggregators.base import Votes
from driftline.models.kinds import Setup, Spec
from driftline.models.members.base import Table
from driftline.models.registry import AGGREGATORS, MEMBERS


def table_of(x, y=(), outputs=1, weight=None, categorical=()):
    x, y = np.ascontiguousarray(x, float), np.asarray(y, float)
    width = np.arange(x.shape[1])
    weight = np.ones(len(y)) if weight is None else np.asarray(weight, float)
    return Table(x, width, np.isin(width, categorical), outputs, y, weight)


def problem(task, size, seed=0):
    """The label follows columns 0 and 1. Column 2 is noise, with gaps, and column 3 an idle category."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(size, 4))
    x[random.random(size) < 0.1, 2] = np.nan
    x[:, 3] = random.integers(3, size=size)
    signal = 2 * x[:, 0] + x[:, 1]
    if task == "classification":
        return table_of(x, np.digitize(signal, [-1, 1]), 3, categorical=[3])
    return table_of(x, signal + random.normal(0, 0.1, size), categorical=[3])


def untrained(kind, task, seed=0, **params):
    return MEMBERS.build(Spec(kind=kind, params=params), Setup(task, seed))


def fitted(kind, task, table, seed=0, **params):
    member = untrained(kind, task, seed, **params)
    member.fit(table)
    return member


def error(said, table):
    """The share of wrong classes, or the mean absolute error."""
    if table.outputs > 1:
        return np.mean(said.argmax(axis=1) != table.y)
    return np.mean(np.abs(said[:, 0] - table.y))


def votes_on(table, answers):
    near, context = np.ones(len(table), bool), np.zeros((len(table), table.outputs, 0))
    answers = np.ascontiguousarray(answers, float).reshape(-1, len(table), table.outputs)
    return Votes(answers, table.x, table.columns, table.categorical, near, context, table.y, table.weight)


def seated(kind, task, members, **params):
    aggregator = AGGREGATORS.build(Spec(kind=kind, params=params), Setup(task, 0))
    aggregator.seat(tuple(f"m{at + 1}" for at in range(members)))
    return aggregator
