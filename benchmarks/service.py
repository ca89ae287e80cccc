"""Speed over HTTP, beside river's forest behind FastAPI, on the same requests and in one run.

driftline runs on its defaults, so it writes every row to its database; the peer keeps nothing. The rows
are those of the first stream of classes and the first of numbers in `--streams`, or else come from two
of river's generators of drifting streams. Each figure is the median of `--rounds`. Use an idle machine.
"""

import asyncio
import sys
import uuid
from itertools import cycle, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from river.datasets import synth

from benchmarks.load import for_at_most, latencies, per_second, posts
from benchmarks.public_streams import from_river
from benchmarks.report import say, table
from benchmarks.serving import serving
from benchmarks.streams import Stream, as_rows, in_folder, parser_with_streams
from tests.service_process import Service

TASKS = ("classification", "regression")
BATCH, CONNECTIONS = 1000, 16
P99 = "p99 of a prediction while learning in bulk, ms"
RowsByTask = dict[str, list[dict[str, Any]]]


class RiverService(Service):
    def __init__(self, folder: str) -> None:
        super().__init__(folder)
        self._command = [
            *(sys.executable, "-m", "uvicorn", "benchmarks.river_service:app", "--log-level=warning"),
            *(f"--port={self.port}", f"--app-dir={Path(__file__).parents[1]}"),
        ]


def generated(task: str, rows: int) -> Stream:
    if task == "classification":
        return Stream("RandomRBFDrift", task, from_river(synth.RandomRBFDrift(0, 0, change_speed=1e-4), rows))
    friedman = synth.FriedmanDrift("gra", position=(rows // 3, rows * 2 // 3), seed=0)
    return Stream("FriedmanDrift", task, from_river(friedman, rows))


async def measure(service: Service, data: RowsByTask, seconds: float) -> dict[str, float]:
    """Of each stream, a batch warms up and the rest of the first half is learned in bulk."""
    port, names, figures = service.port, {task: f"benchmark-{uuid.uuid4().hex}" for task in data}, {}
    for task, rows in data.items():
        service.create(names[task], task)
        first, *bulk = posts("/observations", names[task], rows[: len(rows) // 2], BATCH)
        await latencies(port, [first])
        figures[f"learn in bulk, {task}, rows/s"] = BATCH * await per_second(port, bulk)

    name, rows = names["classification"], data["classification"]
    next_rows, last_rows = rows[len(rows) // 2 : len(rows) * 3 // 4], rows[len(rows) * 3 // 4 :]
    unlabelled = [{key: value for key, value in row.items() if key != "y"} for row in next_rows[:BATCH]]
    many, single = (cycle(posts("/predict", name, unlabelled, size)) for size in (BATCH, 1))
    figures["predict in bulk, rows/s"] = BATCH * await per_second(port, for_at_most(seconds, many))
    for connections, share in (
        (1, next_rows[: len(next_rows) // 2]),
        (CONNECTIONS, next_rows[len(next_rows) // 2 :]),
    ):
        clients = f"{connections} {'client' if connections == 1 else 'clients'}, rows/s"
        for job, requests in (("predict", single), ("learn", posts("/observations", name, share, 1))):
            rate = await per_second(port, for_at_most(seconds, requests), connections)
            figures[f"{job} single rows, {clients}"] = rate

    learning = asyncio.create_task(latencies(port, posts("/observations", name, last_rows, BATCH)))
    waits = await latencies(port, takewhile(lambda _: not learning.done(), single), pause_s=0.002)
    await learning
    for name in names.values():
        service.delete(f"/admin/ensembles/{name}")
    return figures | {P99: 1000 * float(np.quantile(waits, 0.99))}


def main() -> None:
    parser = parser_with_streams(__doc__)
    parser.add_argument("--postgres", metavar="URL", help="a scratch database to measure on as well")
    parser.add_argument("--rows", type=int, default=40_000, help="the most to use of each stream")
    parser.add_argument("--seconds", type=float, default=2, help="of each load that could go on for ever")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    streams = [
        next(in_folder(args.streams, (t,)), None) if args.streams else generated(t, args.rows) for t in TASKS
    ]
    data = {stream.task: as_rows(stream.head(args.rows).timed()) for stream in streams if stream}
    if len(data) < len(TASKS) or min(map(len, data.values())) < 4 * BATCH:
        parser.error(f"this needs a stream of classes and one of numbers, of {4 * BATCH:,} rows or more")
    say(f"On {' and '.join(s.name for s in streams if s)}; bulk is {BATCH:,} rows a request.")

    services: dict[str, dict[str, Any]] = {"river": {"kind": RiverService}, "SQLite": {}}
    if args.postgres:
        services["PostgreSQL"] = {"database": args.postgres}
    runs: dict[str, list[dict[str, float]]] = {name: [] for name in services}
    for _ in range(args.rounds):
        for name, options in services.items():
            with serving(**options) as service:
                runs[name].append(asyncio.run(measure(service, data, args.seconds)))

    def row(job: str) -> list[object]:
        theirs, *ours = (float(np.median([run[job] for run in each])) for each in runs.values())
        return [
            job,
            theirs,
            *(c for our in ours for c in (our, theirs / our if job == P99 else our / theirs)),
        ]

    titles = [title for name in list(services)[1:] for title in (f"driftline, {name}", "times as fast")]
    table(["job", "river", *titles], map(row, runs["river"][0]))


if __name__ == "__main__":
    main()
