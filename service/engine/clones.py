"""Clones: ensembles with other settings that read the same log, so nothing is copied or sent twice."""

import time
from contextlib import AsyncExitStack

from driftline.models.errors import Conflict, InvalidInput, LimitExceeded
from driftline.models.live import check_settings, revised
from driftline.models.settings import Limits, Settings
from driftline.service.engine.changing import check_default_label
from driftline.service.engine.residents import Residents
from driftline.service.engine.runtime import Json, Runtime
from driftline.service.engine.state import State
from driftline.service.store import verdicts
from driftline.service.store.catalog import Log, Record, Transaction, new_id

MOST_CLONES = 8
_RECIPE = ("members", "policies")


def add(transaction: Transaction, source_id: int, name: str, values: Json, limits: Limits) -> Record:
    log = transaction.log
    if len(log.records) > MOST_CLONES:
        raise LimitExceeded(f"An ensemble can have {MOST_CLONES} clones: delete one first.")
    source = log.record(source_id)
    settings = check_settings(revised(_base(source.settings, values), values, starting=True), limits)
    check_default_label(log, settings, limits)
    if settings.task != source.settings.task:
        raise InvalidInput(f"A clone learns the same rows, so its task must be {source.settings.task} too.")
    if log.rows:
        log.schema.check_clock(settings)
    if lost := sorted(set(log.categorical) - set(settings.categorical)):
        raise InvalidInput(f"The log holds {lost[0][:80]!r} as a category, so it must stay in categorical.")
    same_members = settings.members == source.settings.members
    lineage = source.lineage | {source.id: log.head} if same_members else {}
    record = Record(new_id(), name, False, time.time(), settings, settings, lineage, log.epoch)
    State(record)  # so that what it refuses is never stored
    transaction.add(record)
    if same_members:  # a fit of theirs that hung is not waited for again
        failures = verdicts.failures(transaction.connection, source.id)
        declared = [each for each in failures if each.fit.startswith("m")]  # its policies may differ
        verdicts.add(transaction.connection, record.id, declared)
    return record


def swap(transaction: Transaction, clone_id: int) -> None:
    clone, leader = transaction.log.record(clone_id), transaction.log.leader
    if clone.leads:
        raise Conflict(f"{clone.name!r} is not a clone, so there is no name for it to take over.")
    transaction.update(leader.id, name=f"/{leader.id}", leads=False)  # no real name, and names are unique
    transaction.update(clone.id, name=leader.name, leads=True)
    transaction.update(leader.id, name=clone.name)


async def compare(runtime: Runtime, residents: Residents, log: Log) -> Json:
    family = [residents.use(log, record) for record in log.records]
    for resident in family:
        await resident.ready(log, relearned=True)
        await resident.current(log)
    async with AsyncExitStack() as turns:  # none learns on until all have reached one position
        for resident in family:
            await turns.enter_async_context(resident.turn)
        log = await runtime.refreshed(log)
        states = [await resident.caught_up(log, log.head) for resident in family]
        standings = [await loaded.read(_standing) for loaded in states]
    return _comparison([log.record(resident.id) for resident in family], standings)


def _standing(state: State) -> Json:
    return {"excused_until": state.excused_until, "metrics": state.ensemble.metrics()}


def _comparison(records: list[Record], standings: list[Json]) -> Json:
    first, warnings, ensembles = standings[0]["metrics"], [], []
    for record, each in zip(records, standings, strict=True):
        metrics = each["metrics"]
        figures = {key: metrics[key] for key in ("log_loss", "bias", "classes") if key in metrics}
        ensembles.append(
            {
                "name": record.name,
                "leads": record.leads,
                "rows": metrics["rows"],
                "error": metrics["ensemble"],
            }
            | figures
        )
        if each["excused_until"]:
            spared = "overall" if metrics["rows"] - each["excused_until"] >= metrics["window"] else "rolling"
            warnings.append(
                f"Up to row {each['excused_until']:,}, {record.name!r} made no prediction for some rows "
                "whose labels came late. It was scored on them with fresher knowledge, "
                f"which flatters its {spared} error."
            )
    scored = [each for each in ensembles if each["error"]["rolling"] is not None]
    best = min(scored, key=lambda each: each["error"]["rolling"])["name"] if scored else None
    shared = {key: first[key] for key in ("rows", "metric", "window", "baseline")}
    return shared | {"ensembles": ensembles, "best": best, "warnings": warnings}


def _base(settings: Settings, values: Json) -> Settings:
    """What a clone's settings start from. If it names a recipe of its own, what the preset gave goes."""
    if not values.keys() & {"preset", *_RECIPE}:
        return settings
    preset = check_settings(bare := Settings(task=settings.task, preset=settings.preset))
    unset = {name: value for name, value in bare if getattr(settings, name) == getattr(preset, name)}
    return settings.model_copy(update=unset | (dict.fromkeys(_RECIPE) if "preset" in values else {}))
