"""Serves the dashboard's files, and the rows of its demo."""

import mimetypes
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

from driftline.service import demo_stream
from driftline.service.web.documents import Reply

router = APIRouter(include_in_schema=False)

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # else a browser could mix the modules of two releases
}

_FILES = StaticFiles(directory=Path(__file__).with_name("static"))
mimetypes.add_type("text/javascript", ".js")  # the registry of Windows may say otherwise


@router.api_route("/", methods=["GET", "HEAD"])
async def dashboard_page(request: Request) -> Response:
    return await dashboard_file("index.html", request)


@router.get("/dashboard/{path:path}")
async def dashboard_file(path: str, request: Request) -> Response:
    reply = await _FILES.get_response(path, request.scope)
    reply.headers.update(HEADERS)
    return reply


@router.get("/admin/demo")
def demo_rows() -> Reply:
    """The page sends these to `/observations` itself, so the demo stops when its tab closes."""
    return Reply({"task": "regression", "rows": demo_stream.rows(4 * demo_stream.ERA_ROWS)})
