"""Adding, retraining and removing members while an ensemble serves."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Path
from pydantic import BaseModel, ConfigDict, Field

from driftline.models.errors import InvalidInput
from driftline.models.kinds import Params, Spec
from driftline.models.spans import Length, Span
from driftline.service.routes.parameters import ENSEMBLE, EngineDep, Name, Wait, example
from driftline.service.web.documents import Reply

router = APIRouter(prefix=f"{ENSEMBLE}/members", tags=["Members"])

MemberId = Annotated[str, Path(description="The member.", openapi_examples=example("m1"))]


class Slice(Params):
    """The part of the kept history to train on. All of it by default."""

    last: Length | None = None
    """The latest rows: a number of them, or a duration such as `7d`."""
    start: str | float | None = Field(None, alias="from")
    """The earliest `ts`, or the first row's number, from 0, where rows have no `ts`."""
    stop: str | float | None = Field(None, alias="to")
    """The latest `ts` or row number, which is included."""

    def span(self) -> Span:
        if self.last is not None and (self.start is not None or self.stop is not None):
            raise InvalidInput("In the body, give either last, or from and to.")
        times: Any = (self.start, self.stop)  # the engine reads them on the ensemble's clock
        return Span(self.last, *times)


class NewMember(Slice, Spec):
    """A member, and the part of the kept history to train it on."""


class Member(BaseModel):
    model_config = ConfigDict(extra="allow", use_attribute_docstrings=True)

    id: str
    kind: str
    params: dict[str, Any]
    origin: str
    """`declared`, or the kind of the policy that made it."""
    status: Literal["training", "active", "failed"]
    weight: float | None
    error: float | None
    """Its recent test-then-train error."""
    trained_rows: int
    """The size of its last fit."""


class Members(BaseModel):
    members: list[Member]


_WHOLE = Slice()
_STARTED: dict[int | str, dict[str, Any]] = {202: {"model": Member, "description": "Training has begun."}}


@router.get("", response_model=Members)
async def list_members(name: Name, engine: EngineDep) -> Reply:
    """Oldest first."""
    return Reply({"members": await engine.members(name)})


@router.post("", response_model=Member, status_code=201, responses=_STARTED)
async def add_member(
    name: Name,
    new: Annotated[NewMember, Body(openapi_examples=example({"kind": "knn", "params": {"k": 5}}))],
    engine: EngineDep,
    wait: Wait = True,
) -> Reply:
    """Train a member on the kept history while serving goes on, and give it once it is live."""
    member = await engine.add_member(name, Spec(kind=new.kind, params=new.params), new.span(), wait=wait)
    return Reply(member, 201 if wait else 202)


@router.get("/{id}", response_model=Member)
async def describe_member(name: Name, id: MemberId, engine: EngineDep) -> Reply:
    """For one that was added with `wait=false`, `status` tells when it is live."""
    return Reply(await engine.member(name, id))


@router.post("/{id}/retrain", response_model=Member, responses=_STARTED)
async def retrain_member(
    name: Name,
    id: MemberId,
    engine: EngineDep,
    part: Annotated[Slice, Body(openapi_examples=example({"last": 1000}))] = _WHOLE,
    wait: Wait = True,
) -> Reply:
    """Train this member alone, afresh. Its old state serves meanwhile."""
    return Reply(await engine.retrain_member(name, id, part.span(), wait=wait), 200 if wait else 202)


@router.delete("/{id}", status_code=204)
async def remove_member(
    name: Name,
    id: Annotated[str, Path(description="The member.", openapi_examples=example("m2"))],
    engine: EngineDep,
) -> None:
    """It has no say in the next prediction. 409 for the last member."""
    await engine.remove_member(name, id)
