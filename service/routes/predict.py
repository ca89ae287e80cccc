"""`POST /predict`."""

from typing import Annotated, Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, BeforeValidator, Field, SkipValidation

from driftline.models.columns import BadRow, names, plain
from driftline.models.errors import InvalidInput, LimitExceeded
from driftline.models.kinds import Params
from driftline.models.predictions import Query
from driftline.models.records import ROW_KEYS
from driftline.models.settings import Limits
from driftline.service.engine.engine import Engine
from driftline.service.routes import row_bodies
from driftline.service.routes.parameters import engine_of
from driftline.service.routes.prediction_lists import Prediction, encoded
from driftline.service.web.bodies import QUICK_BYTES, off_loop
from driftline.service.web.documents import Reply
from driftline.service.web.openapi import row_operation

router = APIRouter(tags=["Learn and predict"])

MAX_LEVELS = 99


def _as_list(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value if isinstance(value, list) else [value]


Levels = Annotated[
    list[Annotated[float, Field(gt=0, lt=100)]], Field(max_length=MAX_LEVELS), BeforeValidator(_as_list)
]


class Question(row_bodies.RowsBody):
    """Rows to predict, or a forecast's horizon."""

    series: SkipValidation[str | int | list[str | int] | None] = None  # type: ignore[assignment]
    """With `horizon`, one or more series; all when left out. Otherwise that of the one row."""
    horizon: Annotated[int, Field(ge=1), BeforeValidator(plain)] | None = None
    """How many steps to forecast."""
    start: str | float | None = None
    """With `horizon`, the time of the first step. By default each series goes on from its last row."""
    level: Levels | None = None
    """Intervals to give, in percent."""
    explain: bool = False
    """Also give each member's answer and weight."""

    def query(self, limits: Limits) -> Query:
        levels = _distinct(self.level)
        if self.horizon is None:
            if self.start is not None:
                raise InvalidInput("In the body, start goes with horizon: rows have their own ts.")
            return Query(self.loose_rows(limits), levels=levels, explain=self.explain)
        if given := [
            key for key in ("rows", *sorted(ROW_KEYS - {"series"})) if getattr(self, key) is not None
        ]:
            raise InvalidInput(
                f"The body has both horizon and {given[0]}. Send horizon alone, or else rows with future ts."
            )
        if self.horizon > limits.horizon:
            raise LimitExceeded(f"The horizon is above the limit of {limits.horizon:,} steps.")
        start: Any = self.start  # the engine reads it on the ensemble's clock
        return Query(None, self.horizon, self._series(), start, levels, self.explain)

    def _series(self) -> list[Any] | None:
        if self.series is None:
            return None
        try:
            return list(
                dict.fromkeys(
                    names(self.series if isinstance(self.series, list) else [self.series], "a series")
                )
            )
        except BadRow as error:
            raise InvalidInput(f"In the body, {error.fault}.") from None


class PredictQuery(Params):
    ensemble: str = row_bodies.DEFAULT_ENSEMBLE
    """The ensemble, if the body does not name it."""
    level: Levels | None = None
    """Intervals to give, in percent, if the body does not name them."""
    explain: bool = False
    """Also give each member's answer and weight."""


class Answer(BaseModel):
    ensemble: str
    predictions: list[Prediction]
    warnings: list[str]
    timezone: str | None = Field(None, description="Of a forecast's times, if the ensemble has one.")


EXAMPLES = {
    "A number with an interval": {
        "ensemble": "bikes",
        "rows": [{"ts": "2026-05-01T10:00:00Z", "x": {"temp": 22.0, "sky": "clear"}}],
        "level": [80],
    },
    "A class, to be labelled later": {"ensemble": "mail", "id": "m-1", "x": {"links": 3}, "explain": True},
    "A forecast": {"ensemble": "sales", "horizon": 7, "level": [80, 95]},
}


@router.post(
    "/predict",
    response_model=Answer,
    openapi_extra=row_operation(PredictQuery, "links\n2\n11\n", Question, EXAMPLES),
)
async def predict(request: Request) -> Reply:
    """Predict rows, or forecast a horizon. This changes no model.

    A row with an `id` waits in the database for its label.
    """
    engine = engine_of(request)
    as_json, file = row_bodies.is_json(request), None
    asked, for_file = row_bodies.split_query(PredictQuery, request, as_json)
    if as_json:
        body = request.scope["received"].body
        name, query = await off_loop(len(body) > QUICK_BYTES, _from_json, body, asked, engine)
    else:
        file = await row_bodies.file_rows(request, asked.ensemble, for_file, learning=False)
        name, query = asked.ensemble, Query(file.rows, levels=_distinct(asked.level), explain=asked.explain)
    try:
        answer = await engine.predict(name, query)
    except BadRow as error:
        raise row_bodies.by_line(error, file) from None
    request.scope["ensemble"] = name
    predictions = await encoded(answer.predictions, answer.dated, answer.timezone)
    warnings = file.warnings + answer.warnings if file else answer.warnings
    if query.levels and query.levels[-1] < 1:
        warnings.append(
            "The level is in percent: 80 asks for an 80% interval, and 0.8 for a very narrow one."
        )
    reply = {"ensemble": name, "predictions": predictions, "warnings": warnings}
    if answer.timezone and answer.predictions.ts is not None:
        reply["timezone"] = answer.timezone
    return Reply(reply)


def _from_json(body: bytes, asked: PredictQuery, engine: Engine) -> tuple[str, Query]:
    question = row_bodies.json_body(Question, body, asked, engine.options.limits)
    return question.ensemble, question.query(engine.options.limits)


def _distinct(levels: list[float] | None) -> tuple[float, ...]:
    return tuple(sorted(set(levels or ())))
