"""What members that are made of other members have in common."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from driftline.models.arrays import Array, grown
from driftline.models.kinds import Setup, Spec
from driftline.models.members.base import Member, Table


def build(spec: Spec, setup: Setup, name: str) -> Member:
    """An untrained part, with a seed of its own."""
    from driftline.models.registry import MEMBERS  # the registry lists the kinds that call this

    return MEMBERS.build(spec, setup.child(name))


def trained(specs: list[Spec], setup: Setup, table: Table) -> list[Member]:
    parts = [build(spec, setup, str(at)) for at, spec in enumerate(specs)]
    for part in parts:
        part.fit(table)
    return parts


def question(table: Table) -> Table:
    """The rows without their labels."""
    return replace(table, y=np.empty(0), weight=np.empty(0))


def answer(part: Member, table: Table) -> Array:
    """(rows, outputs), also from a part that knows fewer classes."""
    return grown(part.predict(table), table.outputs, axis=1)


def answers(parts: list[Member], table: Table) -> Array:
    """(parts, rows, outputs)"""
    return np.array([answer(part, table) for part in parts])


def mean_of_voters(said: Iterable[Array]) -> Array:
    """The mean of the answers that do not abstain; NaN where all do."""
    total = count = np.zeros(1)
    for answer in said:
        voted = answer == answer
        total, count = total + np.where(voted, answer, 0), count + voted
    return total / np.where(count > 0, count, np.nan)


def out_of_fold(specs: list[Spec], setup: Setup, table: Table, folds: int) -> Array:
    """(parts, rows, outputs) answers for each row by parts that never saw it; NaN for a lone row."""
    said = np.full((len(specs), len(table), table.outputs), np.nan)
    for held in _folds(table, setup, folds):
        said[:, held] = answers(trained(specs, setup, table.take(~held)), question(table.take(held)))
    return said


def as_features(said: Array, outputs: int, y: Array, weight: Array) -> Table:
    """Answers, (parts, rows, outputs), as the table that a meta-learner sees."""
    x = np.ascontiguousarray(np.hstack(list(said)))
    return Table(x, np.arange(x.shape[1]), np.zeros(x.shape[1], bool), outputs, y, weight)


def shuffled(table: Table, setup: Setup) -> Array:
    """The rows' positions in a random order, class by class, so that any stride is a fair sample."""
    order = np.random.default_rng(setup.seed).permutation(len(table))
    return order[np.argsort(table.y[order], kind="stable")] if setup.task == "classification" else order


def shared_importances(parts: list[Member], columns: list[Array], own: Array) -> Array | None:
    """The sum of the parts' shares, each over its `columns`, by position in `own`."""
    total = np.zeros(own.max(initial=0) + 1)
    for part, used in zip(parts, columns, strict=True):
        shares = part.importances()
        if shares is not None and shares.sum() > 0:
            total[used] += shares / shares.sum()
    return total[own] if total.any() else None


def _folds(table: Table, setup: Setup, folds: int) -> Iterator[Array]:
    fold = np.empty(len(table), np.intp)
    fold[shuffled(table, setup)] = np.arange(len(table)) % folds
    if len(table) > 1:
        yield from (fold == at for at in range(min(folds, len(table))))
