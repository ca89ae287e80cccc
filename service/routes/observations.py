"""`POST /observations`."""

import re
from typing import Any

from fastapi import APIRouter, Request
from msgspec.structs import asdict
from pydantic import BaseModel, ConfigDict

from driftline.models.columns import BadRow, first, shown
from driftline.models.kinds import Params, Task
from driftline.models.rows import Rows
from driftline.service.engine.engine import Engine
from driftline.service.routes import row_bodies
from driftline.service.routes.parameters import engine_of
from driftline.service.routes.prediction_lists import Prediction, encoded
from driftline.service.web.bodies import QUICK_BYTES, off_loop
from driftline.service.web.documents import Reply
from driftline.service.web.openapi import row_operation

router = APIRouter(tags=["Learn and predict"])


class Observations(row_bodies.RowsBody):
    """Labelled rows."""

    task: Task | None = None
    """The task of an ensemble that this request creates. Inferred from the rows by default."""


class ObserveQuery(Params):
    ensemble: str = row_bodies.DEFAULT_ENSEMBLE
    """The ensemble, if the body does not name it."""
    task: Task | None = None
    """The task of a new ensemble, if the body does not name it."""
    predictions: bool = False
    """Also give what was predicted for each row just before it was learned."""


class Receipt(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    ensemble: str
    task: Task
    created: bool
    """Whether this request created the ensemble."""
    batch: int | None
    """The number by which this request can be taken back; null if it changed nothing."""
    accepted: int
    """Rows that were learned."""
    duplicates: int
    """Rows whose id was observed before, with the same y."""
    corrected: int
    """Rows whose id was observed before, with another y."""
    replaced: int
    """A forecast's rows that replaced an earlier value at their time."""
    unlabelled: int
    """Rows with no y."""
    unmatched: list[str]
    """The ids of labels for which no prediction was waiting."""
    rows: int
    """The ensemble's total of accepted rows."""
    warnings: list[str]
    predictions: list[Prediction] | None = None


_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+")
EXAMPLES = {
    "Numbers": {
        "ensemble": "bikes",
        "rows": [
            {"ts": "2026-05-01T07:00:00Z", "x": {"temp": 18.0, "sky": "rain"}, "y": 61},
            {"ts": "2026-05-01T08:00:00Z", "x": {"temp": 21.5, "sky": "clear"}, "y": 143},
        ],
    },
    "One more row": {"ensemble": "bikes", "ts": "2026-05-01T09:00:00Z", "x": {"temp": 220.0}, "y": 150},
    "A class": {"ensemble": "mail", "x": {"links": 14, "known_sender": False}, "y": "spam"},
    "Series to forecast": {
        "ensemble": "sales",
        "rows": [
            {"series": series, "ts": f"2026-05-0{day}", "y": level + day}
            for day in (1, 2, 3)
            for series, level in (("north", 40), ("south", 7))
        ],
    },
}


@router.post(
    "/observations",
    response_model=Receipt,
    openapi_extra=row_operation(ObserveQuery, "links,y\n0,ham\n9,spam\n", Observations, EXAMPLES),
)
async def observe(request: Request) -> Reply:
    """Learn from labelled rows. The first request for a name creates the ensemble.

    200 means that the rows are on disk and that every later prediction reflects them. A request is
    taken whole or not at all. A row with only `id` and `y` labels the row predicted under that id.
    """
    engine = engine_of(request)
    as_json, file = row_bodies.is_json(request), None
    query, for_file = row_bodies.split_query(ObserveQuery, request, as_json)
    if as_json:
        body = request.scope["received"].body
        name, task, rows = await off_loop(len(body) > QUICK_BYTES, _from_json, body, query, engine)
    else:
        file = await row_bodies.file_rows(request, query.ensemble, for_file, learning=True, task=query.task)
        name, task, rows = query.ensemble, query.task, file.rows
    try:
        receipt = await engine.observe(name, rows, task=task, predictions=query.predictions)
    except BadRow as error:
        raise row_bodies.by_line(error, file) from None
    request.scope["ensemble"] = name
    reply = asdict(receipt)
    if file:
        reply["warnings"] = file.warnings + receipt.warnings
    elif receipt.created:
        reply["warnings"] = _quoted_numbers(rows, task) + receipt.warnings
    if (predictions := reply.pop("predictions")) is not None:
        as_sent: Any = file.lines.arg_sort().to_numpy() if file else slice(None)  # a file is learned by time
        reply["predictions"] = await encoded(predictions.take(as_sent))
    return Reply(reply)


def _from_json(body: bytes, query: ObserveQuery, engine: Engine) -> tuple[str, Task | None, Rows]:
    sent = row_bodies.json_body(Observations, body, query, engine.options.limits)
    return sent.ensemble, sent.task, sent.loose_rows(engine.options.limits)


def _quoted_numbers(rows: Rows, task: Task | None) -> list[str]:
    """Numbers that were sent as text settle a type for good, and are seldom meant as names."""
    meanings = [] if task else [("y", rows.y, "the task is classification")]
    meanings += [(f"The feature {shown(name)}", x, "it is a category") for name, x in rows.x.items()]
    return [
        f"{subject} is the text {shown(value)}, so {meaning}. "
        "If it is a quantity, delete the ensemble and send numbers without quotes."
        for subject, column, meaning in meanings
        if column is not None and isinstance(value := first(column), str) and _DECIMAL.fullmatch(value)
    ][:5]
