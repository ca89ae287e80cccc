"""What `/observations` and `/predict` share: rows that come as JSON or as a file."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import BaseModel, Field, SkipValidation, ValidationError
from starlette.datastructures import QueryParams
from starlette.requests import Request

from driftline.models.columns import BadRow
from driftline.models.errors import InvalidInput
from driftline.models.kinds import Params, Task
from driftline.models.records import ROW_KEYS, rows_from
from driftline.models.rows import Rows
from driftline.models.schema import Schema
from driftline.models.settings import Limits
from driftline.service import files
from driftline.service.files import MEDIA_TYPES, FileOptions
from driftline.service.routes.parameters import engine_of
from driftline.service.web import documents
from driftline.service.web.alike_rows import decode_alike
from driftline.service.web.bodies import off_loop, wrong_media_type
from driftline.service.web.problems import invalid, unknown_key

if TYPE_CHECKING:
    from driftline.service.files import FileRows

Model = TypeVar("Model", bound=BaseModel)
Body = TypeVar("Body", bound="RowsBody")

DEFAULT_ENSEMBLE = "default"
_ONE_LINE = re.compile(rb"[^\r\n\0]++")


# Admission checks these values a column at a time, so here they are only described.
class Row(Params):
    """One observation, or one case to predict."""

    x: SkipValidation[dict[str, float | bool | str | None] | None] = None
    """Features by name. Text is a category and null is missing. Names may come and go."""
    y: SkipValidation[float | bool | str | None] = None
    """The label or the number."""
    ts: SkipValidation[str | float | None] = None
    """ISO 8601, a date such as 20260501, Unix seconds or milliseconds, or a step count."""
    series: SkipValidation[str | int | None] = None
    """Which shop, sensor or meter the row belongs to."""
    id: SkipValidation[str | int | None] = None
    """Makes a retry safe, and joins a late label to its prediction."""
    weight: SkipValidation[Annotated[float, Field(gt=0)] | None] = None
    """How much the row counts. 1 by default."""


class RowsBody(Row):
    ensemble: str = DEFAULT_ENSEMBLE
    """The ensemble's name."""
    rows: SkipValidation[list[Row] | None] = None
    """The rows. One row's own keys may stand in their place."""

    def loose_rows(self, limits: Limits) -> Rows:
        inline = {key: getattr(self, key) for key in sorted(ROW_KEYS & self.model_fields_set)}
        if self.rows is None:
            if not inline:
                raise InvalidInput(
                    'The body has no rows. Send one as {"x": {...}, ...}, or several as {"rows": [...]}.'
                    + (" For a forecast, send horizon." if hasattr(self, "horizon") else "")
                )
            return rows_from([inline], limits)
        if inline:
            raise InvalidInput(f"The body has both rows and {next(iter(inline))}: put that into each row.")
        if isinstance(self.rows, Rows):
            return self.rows
        if not isinstance(self.rows, list):
            raise InvalidInput("In the body, rows must be a list.")
        return rows_from(self.rows, limits)


def validated(model: type[Model], values: dict[str, Any], part: str) -> Model:
    try:
        return model.__pydantic_validator__.validate_python(values, strict=part == "body")
    except ValidationError as error:
        raise invalid(error.errors(), part, model) from None


def is_json(request: Request) -> bool:
    """False for a file. Any other Content-Type is refused."""
    given, body = request.scope["received"].media_type, request.scope["received"].body
    # text/plain is what a browser's `fetch` calls any text, JSON included.
    unlabelled_json = given == "text/plain" and body.startswith(b"{")
    if unlabelled_json or (given != documents.MEDIA_TYPE and given not in MEDIA_TYPES):
        raise wrong_media_type(given, " For a CSV file, use -H 'Content-Type: text/csv' --data-binary @FILE.")
    return given == documents.MEDIA_TYPE


def json_body(model: type[Body], body: bytes, query: Params, limits: Limits) -> Body:
    """The body, with those of its keys that were given in the query."""
    document = decode_alike(body, limits) or documents.decode(body, limits)
    for key in query.model_fields_set & model.__pydantic_fields__.keys():
        if document.setdefault(key, getattr(query, key)) != getattr(query, key):
            raise InvalidInput(f"The query and the body disagree on {key}: give it once.")
    return validated(model, document, "body")


def split_query(model: type[Model], request: Request, as_json: bool) -> tuple[Model, dict[str, str]]:
    """The route's own parameters, and those that say how to read a file. Neither may be changed."""
    return _split_query(model, request.scope["query_string"], as_json)


@lru_cache(64)  # a client sends the same query again and again
def _split_query(model: Any, text: bytes, as_json: bool) -> tuple[Any, dict[str, str]]:
    given = QueryParams(text)
    query = {key: ",".join(given.getlist(key)) for key in given}  # a repeated key reads as a list
    for_file = {key: query.pop(key) for key in list(query) if key in FileOptions.model_fields}
    if for_file and as_json:
        raise InvalidInput(f"In the query, {next(iter(for_file))} is for files, but the body is JSON.")
    if not as_json and (unknown := query.keys() - model.model_fields.keys()):
        raise unknown_key(min(unknown), "query", [*model.model_fields, *FileOptions.model_fields])
    return validated(model, query, "query"), for_file


async def file_rows(
    request: Request, name: str, options: dict[str, str], *, learning: bool, task: Task | None = None
) -> "FileRows":
    """The body's rows, read so that they fit the ensemble, or a new one with this task."""
    engine = engine_of(request)
    received, reading = request.scope["received"], validated(FileOptions, options, "query")
    if received.media_type == "text/csv" and _ONE_LINE.fullmatch(received.body):
        raise InvalidInput("The file is a single line. curl's -d drops line breaks: use --data-binary.")
    settings, schema = await engine.lookup(name) or (None, Schema(task) if task else None)

    def read() -> "FileRows":
        return files.read_rows(  # loads the reader's libraries on first use
            *(received.body, received.media_type, reading, engine.options.limits),
            learning=learning,
            schema=schema,
            categorical=settings.categorical if settings else (),
        )

    return await off_loop(True, read)


def by_line(error: BadRow, file: "FileRows | None") -> InvalidInput:
    """A fault in a file's row is restated by its line, since the rows may have been sorted."""
    return error if file is None else InvalidInput(f"{file.locate(error.row)}: {error.fault}.")
