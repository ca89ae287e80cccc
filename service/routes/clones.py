"""Trying other settings on the same rows before switching to them."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Path
from pydantic import BaseModel, ConfigDict

from driftline.service.routes.ensembles import Ensemble
from driftline.service.routes.parameters import ENSEMBLE, EngineDep, Name, Wait, example
from driftline.service.web.documents import Reply

router = APIRouter(prefix=ENSEMBLE, tags=["Clones"])


class NewClone(BaseModel):
    """The clone's name, and the settings in which it differs."""

    model_config = ConfigDict(extra="allow")

    name: str


@router.post(
    "/clone",
    response_model=Ensemble,
    status_code=201,
    responses={202: {"model": Ensemble, "description": "It has begun to learn the history."}},
)
async def clone_ensemble(
    name: Name,
    new: Annotated[
        NewClone, Body(openapi_examples=example({"name": "bikes-trial", "timezone": "Europe/Oslo"}))
    ],
    engine: EngineDep,
    wait: Wait = True,
) -> Reply:
    """Make an ensemble with other settings that learns the same history and follows the same feed."""
    return Reply(await engine.clone(name, new.name, new.model_extra or {}, wait=wait), 201 if wait else 202)


@router.get("/compare", response_model=dict[str, Any])
async def compare_clones(name: Name, engine: EngineDep) -> Reply:
    """The metrics of an ensemble and of its clones on the same rows, and which is `best`."""
    return Reply(await engine.compare(name))


@router.post("/promote", response_model=Ensemble)
async def promote_clone(
    name: Annotated[str, Path(description="The clone.", openapi_examples=example("bikes-trial"))],
    engine: EngineDep,
) -> Reply:
    """Swap a clone's name with that of the ensemble it follows, with no gap in serving."""
    return Reply(await engine.promote(name))
