"""The time until a service is ready, beside importing its libraries, and what first requests cost.

The first start has an empty cache of kernels. A request compiled if it left a new kernel there.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.report import say, table
from benchmarks.serving import serving
from benchmarks.shapes import Shape
from benchmarks.streams import as_rows
from tests.service_process import Service

LIBRARIES = "alembic, fastapi, numba, numpy, pandas, pydantic, scipy.linalg, sqlalchemy, uvicorn"
SHAPES = {
    "2 classes": Shape(700, classes=2),
    "30 classes": Shape(700, classes=30, values=100),
    "numbers": Shape(700),
    "numbers of many series": Shape(700, series=20, values=100),
    "300 features": Shape(200, features=300),
    "a forecast": Shape(700, features=0),
    "a forecast of many series": Shape(2000, features=0, series=20),
}


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def uses(service: Service) -> Iterator[tuple[str, Callable[[str], object]]]:
    """Things that a user does first, each on a new ensemble of a given name."""

    def daily_work(shape: Shape, rows: list[dict], name: str) -> None:
        service.observe(name, rows[:-2], task=shape.task, predictions=True)
        asked = {"rows": [{**rows[-2], "id": "late"}]} if shape.features else {"horizon": 24}
        service.predict(name, **asked, explain=True, level=[] if shape.classes else [80])
        service.observe(name, [{"id": "late", "y": rows[-2]["y"]} if shape.features else rows[-2], rows[-1]])
        for path in ("metrics", "importances", "timeline", "recent", "series"):
            service.get(f"/admin/ensembles/{name}/{path}")

    def from_file(csv: str, name: str) -> None:
        query, headers = {"ensemble": name}, {"Content-Type": "text/csv"}
        service.http.post("/observations", params=query, headers=headers, content=csv).raise_for_status()

    for title, shape in SHAPES.items():
        yield f"learn, predict and inspect {title}", partial(daily_work, shape, as_rows(shape.frame()))
    yield "learn a CSV file", partial(from_file, Shape(100).frame().to_csv(index=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cached", action="store_true", help="skip the first start, and use the usual cache")
    cached = parser.parse_args().cached
    with ExitStack() as stack:
        cache = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        begun = time.perf_counter()
        service = stack.enter_context(serving(**({} if cached else {"NUMBA_CACHE_DIR": str(cache)})))
        times = {} if cached else {"first start": time.perf_counter() - begun}
        service.stop()
        importing = partial(subprocess.check_call, [sys.executable, "-c", f"import {LIBRARIES}"])
        times["second start"] = seconds(service.start)
        times[f"`import {LIBRARIES}`"] = seconds(importing)
        table(["until ready", "seconds"], times.items())

        def row(number: int, title: str, use: Callable[[str], object]) -> list[object]:
            before = set(cache.rglob("*.nbc"))
            first, again = (1000 * seconds(partial(use, f"{turn}-{number}")) for turn in ("first", "again"))
            compiled = sorted({file.name.partition("-")[0] for file in set(cache.rglob("*.nbc")) - before})
            return [title, first, again, "not watched" if cached else ", ".join(compiled) or "nothing"]

        say("The first requests after the second start:")
        rows = (row(number, *use) for number, use in enumerate(uses(service)))
        table(["requests", "first, ms", "again, ms", "compiled"], rows)


if __name__ == "__main__":
    main()
