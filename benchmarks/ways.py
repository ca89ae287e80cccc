"""The four ways in. Each prepares its input, and gives the calls that learn it and that predict."""

import json
import subprocess
import uuid
from collections.abc import Callable
from functools import partial

import pandas as pd

from benchmarks.streams import as_rows
from driftline.models import Ensemble
from driftline.service import Client
from tests.service_process import DRIFTLINE, Service, clean_environment

HORIZON = 24
Call = Callable[[], object]
# `asked` are the rows to predict, or None for a forecast of every series.
Way = Callable[[Service, str, pd.DataFrame, pd.DataFrame | None], tuple[Call, Call]]


def library(service: Service, task: str, past: pd.DataFrame, asked: pd.DataFrame | None) -> tuple[Call, Call]:
    ensemble, roles = Ensemble(task), {role: role for role in ("ts", "series") if role in past}  # type: ignore[arg-type]
    ask = partial(ensemble.forecast, HORIZON) if asked is None else partial(ensemble.predict, asked, **roles)
    return partial(ensemble.learn, past, "y", **roles), ask


def http(service: Service, task: str, past: pd.DataFrame, asked: pd.DataFrame | None) -> tuple[Call, Call]:
    name = uuid.uuid4().hex

    def post(path: str, **body: object) -> Call:
        content, headers = json.dumps({"ensemble": name, **body}), {"Content-Type": "application/json"}
        return lambda: service.http.post(path, content=content, headers=headers).raise_for_status()

    ask = post("/predict", horizon=HORIZON) if asked is None else post("/predict", rows=as_rows(asked))
    return post("/observations", task=task, rows=as_rows(past)), ask


def client(service: Service, task: str, past: pd.DataFrame, asked: pd.DataFrame | None) -> tuple[Call, Call]:
    name, to = uuid.uuid4().hex, Client(service.url)
    ask = partial(to.forecast, name, HORIZON) if asked is None else partial(to.predict, name, asked)
    return partial(to.observe, name, past, task=task), ask


def cli(service: Service, task: str, past: pd.DataFrame, asked: pd.DataFrame | None) -> tuple[Call, Call]:
    name = uuid.uuid4().hex

    def command(*words: str) -> Call:
        line = [DRIFTLINE, *words, "--ensemble", name, "--url", service.url]
        return partial(subprocess.check_output, line, cwd=service.folder, env=clean_environment())

    past.to_csv(service.folder / "past.csv", index=False)
    if asked is not None:
        asked.to_csv(service.folder / "asked.csv", index=False)
    ask = command("predict", f"--horizon={HORIZON}" if asked is None else "asked.csv")
    return command("feed", "past.csv", "--task", task), ask


WAYS: dict[str, Way] = {"library": library, "HTTP": http, "client": client, "CLI": cli}
