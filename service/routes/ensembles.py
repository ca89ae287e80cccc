"""Making, reading, changing and deleting ensembles, and the kinds that they are made of."""

from typing import Annotated, Any

from fastapi import APIRouter, Body
from pydantic import BaseModel, ConfigDict

from driftline.models.kinds import Task
from driftline.models.registry import AGGREGATORS, MEMBERS, POLICIES
from driftline.models.settings import CHANGEABLE, Settings
from driftline.service.monitoring import prometheus
from driftline.service.routes.parameters import ENSEMBLE, EngineDep, Limit, Name, Offset, example
from driftline.service.web.bodies import off_loop
from driftline.service.web.documents import Reply

router = APIRouter(tags=["Ensembles"])


class NewEnsemble(Settings):
    """With neither `members` nor `policies` the preset applies; with either, exactly what is listed."""

    name: str
    """Up to 100 letters, digits, `_`, `.` and `-`."""


class Ensemble(BaseModel):
    """One that is asked for by name also has each of its settings, and what it inferred."""

    model_config = ConfigDict(extra="allow")

    name: str
    task: Task
    rows: int


class Ensembles(BaseModel):
    total: int
    ensembles: list[Ensemble]


class Kind(BaseModel):
    kind: str
    description: str
    tasks: list[Task]
    params: dict[str, Any]


class Kinds(BaseModel):
    members: list[Kind]
    aggregators: list[Kind]
    policies: list[Kind]


EXAMPLE = {
    "name": "churn",
    "task": "classification",
    "members": [{"kind": "knn", "params": {"k": 5}}, {"kind": "naive_bayes"}],
    "aggregator": {"kind": "mode"},
    "policies": [
        {
            "kind": "add_per_chunk",
            "params": {"member": {"kind": "tree"}, "chunk_size": 500, "max_members": 8},
        },
        {"kind": "retrain", "params": {"every": 2000}},
    ],
}


@router.get("/admin/kinds", response_model=Kinds)
async def list_kinds() -> Reply:
    """Every member, aggregator and policy, with its tasks and the JSON Schema of its `params`."""
    families = {"members": MEMBERS, "aggregators": AGGREGATORS, "policies": POLICIES}
    return Reply({family: await off_loop(True, kinds.describe) for family, kinds in families.items()})


@router.post("/admin/ensembles", response_model=Ensemble, status_code=201)
async def create_ensemble(
    new: Annotated[NewEnsemble, Body(openapi_examples=example(EXAMPLE))], engine: EngineDep
) -> Reply:
    """Only `name` and `task` are needed. 409 if the name is taken."""
    settings = Settings.model_validate({key: getattr(new, key) for key in new.model_fields_set - {"name"}})
    return Reply(await engine.create(new.name, settings), 201)


@router.get("/admin/ensembles", response_model=Ensembles)
async def list_ensembles(engine: EngineDep, offset: Offset = 0, limit: Limit = 100) -> Reply:
    """In the order of their names."""
    return Reply(await engine.ensembles(offset, limit))


@router.get(ENSEMBLE, response_model=Ensemble)
async def describe_ensemble(name: Name, engine: EngineDep) -> Reply:
    """Its settings, and what it inferred: feature types, classes, and a forecast's frequency and seasons."""
    return Reply(await engine.describe(name))


@router.patch(
    ENSEMBLE,
    response_model=Ensemble,
    description=f"Change settings while it serves. These can change: {', '.join(sorted(CHANGEABLE))}.",
)
async def configure_ensemble(
    name: Name,
    settings: Annotated[dict[str, Any], Body(openapi_examples=example({"aggregator": {"kind": "median"}}))],
    engine: EngineDep,
) -> Reply:
    return Reply(await engine.configure(name, settings))


@router.post(f"{ENSEMBLE}/resume", response_model=Ensemble)
async def resume_ensemble(name: Name, engine: EngineDep) -> Reply:
    """Try again to load an ensemble that was set aside because an entry of its log could not be learned."""
    return Reply(await engine.resume(name))


@router.delete(ENSEMBLE, status_code=204)
async def delete_ensemble(name: Name, engine: EngineDep) -> None:
    """Delete it with all its rows. This cannot be undone."""
    await engine.delete(name)
    prometheus.forget(name)
