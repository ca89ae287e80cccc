"""Amending labels in the history that later fits use."""

import numpy as np

from driftline.models.table.encoder import Batch
from driftline.models.table.pipeline import Pipeline


def amend(pipeline: Pipeline, batch: Batch, labels: dict[int, float]) -> None:
    """Give the rows with these id keys these labels. `batch` holds the rows themselves."""
    history, facts, keys = pipeline.history, pipeline.history.facts, np.array(list(labels), np.uint64)
    history.widen(pipeline.layout.width)
    slots = np.flatnonzero(np.isin(facts["key"][: len(history)], keys))
    kept_keys = facts["key"][slots].tolist()
    facts["raw"][slots] = [labels[key] for key in kept_keys]
    facts["y"][slots] = pipeline.target.within(facts["raw"][slots])
    facts["change"][slots] = pipeline.change(history.x[slots], facts["y"][slots])
    for entry in pipeline.jury.ledger:
        numbers = np.arange(entry.first, entry.first + len(entry.fresh.y))
        there = numbers >= history.rows - len(history)
        for votes in (entry.fresh, entry.late):
            if votes:
                votes.y[there] = facts["y"][history.slots(numbers[there])]
    if not pipeline.classes or not labels:
        return
    # A row that has left the history may still be a rare example. It counts as older than any there.
    x, numbers = pipeline.features.describe(batch), np.full(len(batch), -1)
    places = {key: row for row, key in enumerate(batch.key.tolist())}
    kept, final = [places[key] for key in kept_keys], [places[key] for key in labels]
    x[kept] = history.x[slots, : x.shape[1]]
    numbers[kept] = history.rows - 1 - (history.rows - 1 - slots) % history.capacity
    pipeline.rare.drop(keys)
    pipeline.rare.offer(numbers[final], keys, x[final], batch.y[final], batch.weight[final])
