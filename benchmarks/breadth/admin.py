"""Many ensembles, and the dashboard and admin changes on a long history."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from benchmarks.breadth.bench import Bench, Costs, by_job, command, cost_table, scratch_name
from benchmarks.breadth.ways import HORIZON
from benchmarks.report import say
from benchmarks.shapes import Shape
from benchmarks.streams import as_rows
from driftline.models import Ensemble
from driftline.service import Client
from tests.service_process import Service

HISTORIES = {"classification": partial(Shape, classes=2), "forecast": partial(Shape, features=0)}
PATIENCE_MS = 1500
PRETRAINED = {"chronos"}  # its first use downloads a model
# What one refresh of the dashboard asks for.
DASHBOARD = [
    "",
    "/metrics",
    "/members",
    "/events?limit=10000",
    "/timeline",
    "/recent",
    "/series",
    "/importances",
]


def ensembles(bench: Bench) -> None:
    frame = Shape(2).frame()
    rows, asked = as_rows(frame), as_rows(frame.tail(1).drop(columns="y"))

    def costs(service: Service, count: int) -> dict[str, float]:
        with ExitStack() as stack:
            names = [stack.enter_context(scratch_name(service)) for _ in range(count)]

            def each(call: Callable[..., object], *arguments: object) -> float:
                return bench.ms(lambda: [call(name, *arguments) for name in names])

            found = {
                "create each with two rows": each(service.observe, rows),
                "predict a row with each": each(service.predict, asked),
                "learn a row with each": each(service.observe, rows[-1:]),
                "list them, client": bench.ms(Client(service.url).ensembles),
                "scrape `/metrics`": bench.ms(lambda: service.http.get("/metrics").raise_for_status()),
            }
            if "CLI" in bench.ways:
                found["list them, CLI"] = bench.ms(command(service, "ensembles"))
            return found | {"delete each": bench.ms(stack.close)}

    say("So many ensembles, in ms for them all. Past `--max-loaded-bytes`, each call has to load one.")
    _by_database(bench, bench.sizes(1000, 1), costs)


def history(bench: Bench) -> None:
    def refresh(service: Service, task: str, name: str) -> None:
        for path in DASHBOARD + ["/past"] * (task == "forecast"):
            service.http.get(f"/admin/ensembles/{name}{path}").raise_for_status()
        if task == "forecast":
            service.predict(name, horizon=HORIZON, level=[80, 95])

    def costs(service: Service, size: int) -> dict[str, float]:
        client, found = Client(service.url), {}
        for task in filter(bench.wants, HISTORIES):
            with _taught(service, task, size) as name:
                found[f"refresh the dashboard, {task}"] = bench.ms(partial(refresh, service, task, name), 5)
                found[f"take back the first batch, {task}"] = bench.ms(partial(client.take_back, name, 1))
                found[f"add a member, {task}"] = bench.ms(partial(client.add_member, name, "knn"))
        return found

    say("The default recipe on a history of so many rows, in ms.")
    _by_database(bench, bench.sizes(100_000), costs)


def members(bench: Bench) -> None:
    service, client = bench.service, Client(bench.service.url)
    # The client's call is one request, so it stands for HTTP too.
    ways = list(dict.fromkeys("client" if way == "HTTP" else way for way in bench.ways))

    def by_client(name: str, kind: str) -> None:
        if (member := client.add_member(name, kind))["status"] != "active":
            raise RuntimeError(f"The member {kind} failed: {member['failure']}")

    def costs(kind: str, name: str, own: Ensemble, ways: list[str]) -> list[float | None]:
        calls = {
            "library": partial(own.add_member, kind),
            "client": partial(by_client, name, kind),
            "CLI": command(service, "members", name, "add", kind),
        }
        first = bench.ms(calls[ways[0]])
        found = [first, *(None if first > PATIENCE_MS else bench.ms(calls[way]) for way in ways[1:])]
        for member in client.members(name)[1:]:
            client.remove_member(name, member["id"])
        for member in own.members()[1:]:
            own.remove_member(member["id"])
        return found

    def measured(task: str) -> Iterator[Costs]:
        with ExitStack() as stack:
            settings, taught = {"members": [{"kind": "last_value"}]}, {}
            for size in [50, *bench.sizes(30_000)]:
                own = Ensemble(task, **settings).fit(HISTORIES[task](size).frame(), "y", ts="ts")
                taught[size] = stack.enter_context(_taught(service, task, size, **settings)), own
            warm = taught.pop(50)
            for kind in filter(bench.wants, _kinds(client, task)):
                found = costs(kind, *warm, ["library"]) + costs(
                    kind, *warm, ["client"]
                )  # loads its libraries
                for at, (size, pair) in enumerate(taught.items()):
                    slow = at > 0 and (found[0] or 0) > PATIENCE_MS
                    found = [None] * len(ways) if slow else costs(kind, *pair, ways)
                    yield f"add `{kind}`, {task}", size, found

    say(
        "Adding a member of each kind to a history of so many rows, in ms. "
        f"One that takes over {PATIENCE_MS:,} ms is not added again, by another way or to the longer history."
    )
    cost_table(ways, (found for task in HISTORIES for found in measured(task)))


def _by_database(bench: Bench, sizes: list[int], costs: Callable[[Service, int], dict[str, float]]) -> None:
    by_size = {size: [costs(service, size) for service in bench.services.values()] for size in sizes}
    cost_table(list(bench.services), by_job(by_size))


def _kinds(client: Client, task: str) -> list[str]:
    listed = [kind for kind in client.kinds()["members"] if task in kind["tasks"]]
    return [k["kind"] for k in listed if not k["params"].get("required") and k["kind"] not in PRETRAINED]


@contextmanager
def _taught(service: Service, task: str, size: int, **settings: object) -> Iterator[str]:
    """The name of an ensemble that has learned so many rows, in ten batches."""
    with scratch_name(service) as name, Client(service.url) as client:
        client.create(name, task, **settings)
        client.observe(name, HISTORIES[task](size).frame(), batch_rows=max(size // 10, 1))
        yield name
