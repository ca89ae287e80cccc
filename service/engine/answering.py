"""Answering a group of queries from one state. Those that ask alike share one learner call."""

from collections import defaultdict
from collections.abc import Sized
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, cast

from driftline.models.errors import DriftlineError, LimitExceeded
from driftline.models.predictions import Predictions, Query
from driftline.models.rows import Rows
from driftline.models.settings import Limits, Settings
from driftline.models.times import read_time
from driftline.service.engine.admission import as_sent, join_alike, settings_of
from driftline.service.engine.replies import Answer
from driftline.service.engine.state import State, shape
from driftline.service.store.catalog import Log, Record

_NAMED = 10

# A query as admitted, and the answer to it.
Answered = tuple[Query, Answer]


def answer_all(
    state: State, log: Log, record: Record, queries: list[Query], limits: Limits
) -> list[Answered | Exception]:
    if crowd := _as_one(queries):
        [whole] = answer_all(state, log, record, [crowd], limits)
        if not isinstance(whole, Exception):  # else each is admitted alone, and gets its own error
            return [(whole[0], _part(whole[1], at)) for at in range(len(queries))]
    settings, results = settings_of(log), dict[int, Any]()
    if record.settings.timezone != settings.timezone:
        settings = settings.model_copy(update={"timezone": record.settings.timezone})
    admitted, alike = dict[int, Query](), defaultdict[Any, list[int]](list)
    for at, query in enumerate(queries):
        try:
            query = admitted[at] = _admit(state, log, settings, query, limits)
        except DriftlineError as error:
            results[at] = error
            continue
        if query.rows and _rows_alone(query):
            alike[query.levels, query.explain, query.remember, shape(query.rows)].append(at)
        else:
            alike[at].append(at)
    for group in alike.values():
        results.update(zip(group, _ask_together(state, [admitted[at] for at in group]), strict=True))
    relied_on: list[str] | None = None
    for at, query in admitted.items():
        if isinstance(results[at], Predictions):
            warnings, loose = _idle_settings(log, record.settings), queries[at].rows
            if loose and query.rows and (unknown := log.schema.unknown(loose)):
                warnings.append(f"These features were never learned from, and are ignored: {_some(unknown)}.")
            if query.rows and not query.rows.x.keys() >= log.schema.features.keys():
                relied_on = state.ensemble.learner.relied_on() if relied_on is None else relied_on
                if absent := [name for name in relied_on if name not in query.rows.x]:
                    warnings.append(f"The ensemble relies on features that are missing: {_some(absent)}.")
            results[at] = query, Answer(results[at], warnings, log.schema.dated, settings.timezone)
    return [results[at] for at in range(len(queries))]


def _as_one(queries: list[Query]) -> Query | None:
    """Questions of one row each, if they are so alike that they can share their admission and warnings."""
    first = queries[0]
    if len({(query.levels, query.explain) for query in queries}) > 1 or not all(map(_rows_alone, queries)):
        return None
    rows = join_alike([query.rows for query in queries if query.rows is not None])
    if rows is None or rows.id is not None or None in chain.from_iterable(rows.x.values()):
        return None
    return Query(rows, levels=first.levels, explain=first.explain)


def _rows_alone(query: Query) -> bool:
    return query.horizon is query.series is query.start is None and query.rows is not None


def _part(whole: Answer, row: int) -> Answer:
    return Answer(whole.predictions.take(slice(row, row + 1)), [*whole.warnings], whole.dated, whole.timezone)


def _idle_settings(log: Log, settings: Settings) -> list[str]:
    """A misspelled name would otherwise go unnoticed, as a class or feature may yet come."""
    warnings = []
    if settings.threshold or settings.costs:
        named = set(settings.threshold or ()).union(settings.costs or (), *(settings.costs or {}).values())
        if unseen := sorted(named - log.schema.classes.keys()):
            warnings.append(f"The threshold or costs name classes that were never seen: {_some(unseen)}.")
    if unseen := [name for name in settings.categorical if name not in log.schema.features]:
        warnings.append(f"The setting categorical names features that were never seen: {_some(unseen)}.")
    return warnings


def _admit(state: State, log: Log, settings: Settings, query: Query, limits: Limits) -> Query:
    _check_size(state, query, limits)
    if query.start is not None:
        query = replace(query, start=read_time(query.start, log.schema.clock, settings.timezone, "start"))
    if query.rows is None:
        return query
    # A feature that is new here is kept with a waiting row, and learned when its label comes.
    waits = query.rows.id is not None
    _, rows = log.schema.admit(query.rows, settings, limits, learning=False, keep_unknown=waits)
    return replace(query, rows=as_sent(query.rows, rows), remember=rows.id is not None)


def reply_length(state: State, query: Query) -> int:
    """The number of predictions that a query asks for."""
    if query.rows is not None:
        return query.rows.size
    series = len(cast(Sized, state.ensemble.learner.series_names()) if query.series is None else query.series)
    return (query.horizon or 0) * series


def _check_size(state: State, query: Query, limits: Limits) -> None:
    ensemble, size = state.ensemble, reply_length(state, query)
    if query.horizon and size > limits.rows:
        raise LimitExceeded(
            f"A horizon of {query.horizon:,} for {size // query.horizon:,} series makes {size:,} "
            f"predictions; the limit is {limits.rows:,}. Ask for fewer series at a time."
        )
    votes = 4 * len(ensemble.membership.roster) if query.explain else 0
    if (
        values := size * (len(ensemble.learner.classes or ()) + 2 * len(query.levels) + votes)
    ) > limits.cells:
        raise LimitExceeded(
            f"The reply would hold {values:,} values; the limit is {limits.cells:,} cells. "
            "Ask for fewer predictions at a time."
        )


def _ask_together(state: State, queries: list[Query]) -> list[Predictions | Exception]:
    if len(queries) > 1:
        parts = [query.rows for query in queries if query.rows]
        with suppress(Exception):  # then each is asked alone, and gets its own error
            together, start, answers = ask(state, replace(queries[0], rows=Rows.join(parts))), 0, []
            for rows in parts:
                answers.append(together.take(slice(start, start := start + rows.size)))
            return [*answers]
    alone: list[Predictions | Exception] = []
    for query in queries:
        try:
            alone.append(ask(state, query))
        except Exception as error:
            alone.append(error)
    return alone


def ask(state: State, query: Query) -> Predictions:
    rows = None if query.rows is None else state.conformed(query.rows)
    return state.ensemble.predict(replace(query, rows=rows))


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(repr(str(name)[:80]) for name in names[:_NAMED]) + more
