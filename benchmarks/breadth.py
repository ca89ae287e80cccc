"""Each feature's cost at a small and a large size. It should grow no faster than the job."""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import psutil

from benchmarks.report import say, table
from benchmarks.serving import serving
from benchmarks.shapes import Shape
from benchmarks.streams import as_rows
from benchmarks.ways import HORIZON, WAYS, Call
from driftline.service import Client
from driftline.service.engine.warm_up import warm_up
from tests.service_process import Service

ASKED = 500
PATIENCE_MS = 1000
DASHBOARD_CALLS = ("", "/metrics", "/members", "/timeline", "/recent", "/events", "/importances", "/batches")


def family_cpu_s() -> float:
    """The CPU time of this process and all that it started."""
    me = psutil.Process()
    total = time.process_time() + sum(me.cpu_times()[2:4])
    for child in me.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:4])
    return total


class Breadth:
    def __init__(self, service: Service, clock: Callable[[], float], scale: float, ways: list[str]) -> None:
        self.service, self.clock, self.scale, self.ways = service, clock, scale, ways

    def large(self, size: int) -> int:
        return max(round(size * self.scale), 4)

    def ms(self, call: Call, times: int = 1) -> float:
        start = self.clock()
        for _ in range(times):
            call()
        return 1000 * (self.clock() - start) / times

    def shapes(self) -> None:
        large = self.large
        rows, long = large(2000), large(20_000)
        shapes = {
            "3 features": Shape(rows),
            "3 features, ten times the rows": Shape(long),
            f"{large(2000):,} features": Shape(rows, features=large(2000)),
            "2 classes": Shape(rows, classes=2),
            f"{large(200)} classes": Shape(rows, classes=large(200)),
            f"a category of {large(10_000):,} values": Shape(long, values=large(10_000)),
            f"a table of {large(10_000):,} series": Shape(long, series=large(10_000)),
            "a forecast of 1 series": Shape(rows, features=0),
            f"a forecast of {large(10_000):,} series": Shape(4 * long, features=0, series=large(10_000)),
        }

        def row(title: str, shape: Shape) -> list[object]:
            frame, learning, answering = shape.frame(more=ASKED), [], []
            asked = frame[shape.rows :].drop(columns="y") if shape.features else None
            for way in self.ways:
                learn, ask = WAYS[way](self.service, shape.task, frame[: shape.rows], asked)
                learning.append(1000 * self.ms(learn) / shape.rows)
                answering.append(self.ms(ask))
            return [title, f"{shape.rows:,}", *learning, *answering]

        say(
            f"Learning in µs a row, and answering in ms: {ASKED} rows, or {HORIZON} steps of every series. "
            "HTTP sends JSON, the client a frame and the CLI a CSV file. The CLI's figures include its start."
        )
        header = ["shape", "rows", *(f"{job}, {way}" for job in ("learn", "answer") for way in self.ways)]
        table(header, (row(title, shape) for title, shape in shapes.items()))

    def ensembles(self) -> None:
        service, frame = self.service, Shape(2).frame()
        rows, last = as_rows(frame), as_rows(frame.tail(1).drop(columns="y"))

        def column(count: int) -> dict[str, float]:
            names = [f"one-of-{count}-{number}" for number in range(count)]

            def each(call: Callable[..., Any], *arguments: Any) -> float:
                return self.ms(lambda: [call(name, *arguments) for name in names]) / count

            return {
                f"create with {len(rows)} rows, each": each(service.observe, rows),
                "predict a row, each in turn": each(service.predict, last),
                "learn a row, each in turn": each(service.observe, rows[-1:]),
                "list all": self.ms(Client(service.url).ensembles),
                "scrape `/metrics`": self.ms(lambda: service.http.get("/metrics").raise_for_status()),
                "delete, each": each(lambda name: service.delete(f"/admin/ensembles/{name}")),
            }

        say("Many ensembles, in ms. Those past `--max-loaded` are loaded from the database for each call.")
        one, many = column(1), column(self.large(1000))
        table(["ensembles", "1", f"{self.large(1000):,}"], ([job, one[job], many[job]] for job in one))

    def history(self) -> None:
        client = Client(self.service.url)
        kinds = [
            listed["kind"]
            for listed in client.kinds()["members"]
            if "classification" in listed["tasks"] and not listed["params"].get("required")
        ]

        def add_and_remove(kind: str, name: str) -> None:
            member = client.add_member(name, kind)
            if member["status"] != "active":
                raise RuntimeError(f"The member {kind} failed: {member['failure']}")
            client.remove_member(name, member["id"])

        def row(title: str, call: Callable[[str], object], times: int = 1) -> list[object]:
            call("warm")
            costs: list[float] = []
            for name in names:
                if not costs or costs[-1] < PATIENCE_MS:
                    costs.append(self.ms(partial(call, name), times))
            return [title, *costs, *["not run"] * (len(names) - len(costs))]

        def get(path: str, name: str) -> None:
            self.service.get(f"/admin/ensembles/{name}{path}")

        def rows() -> Iterator[list[object]]:
            yield from (row(f"`GET …{path}`", partial(get, path), 10) for path in DASHBOARD_CALLS)
            # Before any member is added, since relearning would train each of them again.
            yield row("take back the first batch", lambda name: client.take_back(name, 1))
            yield from (row(f"add `{kind}`", partial(add_and_remove, kind)) for kind in kinds)

        sizes = [self.large(size) for size in (500, 5000, 50_000)]
        names = [f"history-{number}" for number in range(len(sizes))]
        for name, size in zip(["warm", *names], [20, *sizes], strict=True):
            client.observe(name, Shape(size, classes=2).frame(), batch_rows=max(size // 10, 1))
        say(
            "The dashboard's calls and admin changes on a history of two classes, in ms. "
            f"One that takes over {PATIENCE_MS:,} ms is not run on a longer history."
        )
        table(["rows", *(f"{size:,}" for size in sizes)], rows())


SECTIONS = {"ensembles": Breadth.ensembles, "shapes": Breadth.shapes, "history": Breadth.history}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, as on a busy machine")
    args = parser.parse_args()
    warm_up()
    with serving() as service:
        breadth = Breadth(service, family_cpu_s if args.cpu else time.perf_counter, args.scale, args.ways)
        for section in args.sections:
            SECTIONS[section](breadth)


if __name__ == "__main__":
    main()
