"""The four ways in. Each prepares its input, and gives the calls that learn it and that predict."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pandas as pd

from benchmarks.breadth.bench import command
from benchmarks.streams import as_rows
from benchmarks.timing import Call
from driftline.models import Ensemble
from driftline.service import Client
from tests.service_process import Service

HORIZON = 24


@dataclass(frozen=True)
class Job:
    """`asked` are the rows to predict, or None for a forecast of every series."""

    task: str
    past: pd.DataFrame
    asked: pd.DataFrame | None


def library(service: Service, name: str, job: Job) -> tuple[Call, Call]:
    ensemble, roles = Ensemble(job.task), {role: role for role in ("ts", "series") if role in job.past}
    ask = (
        partial(ensemble.forecast, HORIZON)
        if job.asked is None
        else partial(ensemble.predict, job.asked, **roles)
    )
    return partial(ensemble.learn, job.past, "y", **roles), ask


def http(service: Service, name: str, job: Job) -> tuple[Call, Call]:
    def post(path: str, **body: object) -> Call:
        return posting(service, path, json.dumps(body).encode(), "application/json", name)

    question = {"horizon": HORIZON} if job.asked is None else {"rows": as_rows(job.asked)}
    return post("/observations", task=job.task, rows=as_rows(job.past)), post("/predict", **question)


def client(service: Service, name: str, job: Job) -> tuple[Call, Call]:
    to = Client(service.url)
    ask = partial(to.forecast, name, HORIZON) if job.asked is None else partial(to.predict, name, job.asked)
    return partial(to.observe, name, job.past, task=job.task), ask


def cli(service: Service, name: str, job: Job) -> tuple[Call, Call]:
    job.past.to_csv(service.folder / "past.csv", index=False)
    if job.asked is not None:
        job.asked.to_csv(service.folder / "asked.csv", index=False)
    question = f"--horizon={HORIZON}" if job.asked is None else "asked.csv"
    learn = command(service, "feed", "past.csv", "--task", job.task, "--ensemble", name)
    return learn, command(service, "predict", question, "--ensemble", name)


def posting(service: Service, path: str, body: bytes, media_type: str, name: str) -> Call:
    request = {"content": body, "headers": {"Content-Type": media_type}, "params": {"ensemble": name}}
    return lambda: service.http.post(path, **request).raise_for_status()


WAYS: dict[str, Callable[[Service, str, Job], tuple[Call, Call]]] = {
    "library": library,
    "HTTP": http,
    "client": client,
    "CLI": cli,
}
