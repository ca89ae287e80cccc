"""The peer of `service`: river's forest behind FastAPI, with driftline's two calls. It keeps nothing."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks.peers import new_forest, river_features

app = FastAPI()
forests: dict[str, Any] = {}


class Declaration(BaseModel):
    name: str
    task: str


class Observation(BaseModel):
    x: dict[str, Any]
    y: Any = None


class Request(BaseModel):
    ensemble: str
    rows: list[Observation]


@app.get("/health")
async def ready() -> bool:
    return True


@app.post("/admin/ensembles")
async def create(declared: Declaration) -> None:
    forests[declared.name] = new_forest(declared.task)


@app.delete("/admin/ensembles/{name}")
async def delete(name: str) -> None:
    del forests[name]


# Both run on the event loop: a forest is not thread-safe, and a thread hop would only slow it.
@app.post("/observations")
async def learn(request: Request) -> None:
    forest = forests[request.ensemble]
    for row in request.rows:
        forest.learn_one(river_features(row.x), row.y)


@app.post("/predict")
async def answer(request: Request) -> list[Any]:
    forest = forests[request.ensemble]
    return [forest.predict_one(river_features(row.x)) for row in request.rows]
