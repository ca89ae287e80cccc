"""What the sections share: the services, the clock, the sizes, and the table of costs."""

import subprocess
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from benchmarks.report import figure, say, table
from benchmarks.timing import Call, Clock, seconds
from tests.service_process import DRIFTLINE, Service, clean_environment

# A job's name and size, and its cost in ms for each column; None where it was not run.
Costs = tuple[str, int, Sequence[float | None]]
_NOTICEABLE_MS = 50  # below this, a ratio of two timings is mostly noise


@dataclass(frozen=True)
class Bench:
    services: dict[str, Service]  # by the kind of their database
    clock: Clock
    scale: float
    ways: list[str]
    only: list[str] | None

    @property
    def service(self) -> Service:
        return self.services["SQLite"]

    def sizes(self, large: int, small: int | None = None) -> list[int]:
        """A small size if one is given, a tenth of the large one, and the large one."""
        tenth = max(round(large * self.scale / 10), 1)
        return [size for size in sorted({small or tenth, tenth, 10 * tenth}) if size >= (small or 0)]

    def wants(self, job: str) -> bool:
        return any(word in job for word in self.only or [job])

    def ms(self, call: Call, times: int = 1) -> float:
        return 1000 * seconds(call, self.clock, times)


@contextmanager
def scratch_name(service: Service) -> Iterator[str]:
    """The name for an ensemble that is deleted afterwards, if it was made."""
    name = f"benchmark-{uuid.uuid4().hex}"
    try:
        yield name
    finally:
        service.http.delete(f"/admin/ensembles/{name}")


def command(service: Service, *words: object) -> Call:
    """`driftline`, in the service's folder and with its address and database."""
    environment = clean_environment(DRIFTLINE_URL=service.url, DRIFTLINE_DATABASE=service.database)
    line = [DRIFTLINE, *map(str, words)]
    return partial(_run, line, cwd=service.folder, env=environment)


def _run(line: list[str], **options: object) -> None:
    ended = subprocess.run(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)
    if ended.returncode:
        raise RuntimeError(f"{' '.join(line)} failed: {ended.stderr}")


def by_job(by_size: Mapping[int, Sequence[Mapping[str, float]]]) -> Iterator[Costs]:
    """From each size's costs by column and job."""
    for job in by_size[min(by_size)][0]:
        yield from ((job, size, [costs[job] for costs in columns]) for size, columns in by_size.items())


def cost_table(columns: Sequence[str], measured: Iterable[Costs]) -> None:
    """The costs as they are measured, each job by rising size, and then where they grew most."""
    earlier: dict[tuple[str, int], Sequence[float | None]] = {}
    growth: dict[str, float] = {}

    def rows() -> Iterator[list[object]]:
        for job, size, costs in measured:
            earlier[job, 10 * size] = costs
            for column, tenth, cost in zip(columns, earlier.get((job, size), ()), costs, strict=False):
                if tenth and cost and cost > _NOTICEABLE_MS:
                    growth[f"{job} ({column})"] = cost / tenth
            yield [f"{job}: {size:,}", *("not run" if cost is None else cost for cost in costs)]

    table(["job and size", *columns], rows())
    if worst := sorted(growth, key=growth.__getitem__, reverse=True)[:3]:
        listed = "; ".join(f"{figure(growth[job], 2)} times for {job}" for job in worst)
        say(f"At ten times the size, cost grew most: {listed}.")
