"""Learning and predicting: tables of each shape, and files of each format."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.breadth.bench import Bench, Costs, command, cost_table, scratch_name
from benchmarks.breadth.ways import HORIZON, WAYS, Job, posting
from benchmarks.files import FORMATS, sample_table
from benchmarks.report import say
from benchmarks.shapes import Shape
from driftline.service import Client

ASKED = 500
FORECAST_STEPS = 16


def shapes(bench: Bench) -> None:
    (few, many), (_, some) = bench.sizes(20_000), bench.sizes(2000)
    # What varies: its sizes, and the table of each.
    dimensions: dict[str, tuple[list[int], Callable[[int], Shape]]] = {
        "rows": ([few, many], Shape),
        f"features of {some:,} rows": (bench.sizes(2000, 3), lambda size: Shape(some, features=size)),
        f"classes of {some:,} rows": (bench.sizes(200, 2), lambda size: Shape(some, classes=size)),
        f"values of a category, {many:,} rows": (bench.sizes(10_000), lambda size: Shape(many, values=size)),
        f"series of a table, {many:,} rows": (bench.sizes(10_000), lambda size: Shape(many, series=size)),
        "steps of one forecast series": ([few, many], lambda size: Shape(size, features=0)),
        f"forecast series of {FORECAST_STEPS} steps": (
            bench.sizes(10_000, 1),
            lambda size: Shape(FORECAST_STEPS * size, features=0, series=size),
        ),
    }
    routes = {way: (WAYS[way], bench.service) for way in bench.ways}
    if "PostgreSQL" in bench.services:
        routes["HTTP, PostgreSQL"] = WAYS["HTTP"], bench.services["PostgreSQL"]

    def costs(shape: Shape) -> list[float]:
        frame, learning, answering = shape.frame(more=ASKED), [], []
        job = Job(
            shape.task, frame[: shape.rows], frame[shape.rows :].drop(columns="y") if shape.features else None
        )
        for way, service in routes.values():
            with scratch_name(service) as name:
                learn, ask = way(service, name, job)
                learning.append(bench.ms(learn))
                answering.append(bench.ms(ask))
        return learning + answering

    say(
        f"Learning a table and answering for {ASKED} rows, or for {HORIZON} steps of every series, in ms. "
        "HTTP sends JSON, the client a frame and the CLI a CSV file. The CLI's figures include its start."
    )
    costs(Shape(100))  # loads what each way imports on first use
    cost_table(
        [f"{verb}, {route}" for verb in ("learn", "answer") for route in routes],
        (
            (title, size, costs(shape_of(size)))
            for title, (sizes, shape_of) in dimensions.items()
            if bench.wants(title)
            for size in sizes
        ),
    )


def formats(bench: Bench) -> None:
    service, path = bench.service, bench.service.folder / "sample"
    client, ways = Client(service.url), [way for way in bench.ways if way != "library"]  # it takes no files

    def cost(way: str) -> float:
        with scratch_name(service) as name:
            service.create(name, "regression", members=[{"kind": "last_value"}], aggregator={"kind": "mean"})
            calls = {
                "HTTP": posting(
                    service, "/observations", path.read_bytes(), "application/octet-stream", name
                ),
                "client": partial(client.observe, name, path),
                "CLI": command(service, "feed", path, "--ensemble", name),
            }
            return bench.ms(calls[way])

    def measured() -> Iterator[Costs]:
        for title in filter(bench.wants, FORMATS):
            for size in bench.sizes(10_000 if title == "xlsx" else 100_000):
                path.write_bytes(FORMATS[title].write(sample_table(size)))
                yield f"rows of {title}", size, [cost(way) for way in ways]

    say("Learning a shuffled file of each format, in ms, with one trivial member so that the way in shows.")
    cost_table(ways, measured())
