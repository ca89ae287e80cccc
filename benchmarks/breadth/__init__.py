"""Each feature's cost, small and large, by each way in. It should grow no faster than the job."""

import argparse
import time
from contextlib import ExitStack

from benchmarks.breadth import admin, commands, rows
from benchmarks.breadth.bench import Bench
from benchmarks.breadth.ways import WAYS
from benchmarks.serving import serving
from benchmarks.timing import family_cpu_s
from driftline.service.engine.warm_up import warm_up

SECTIONS = {
    "shapes": rows.shapes,
    "formats": rows.formats,
    "ensembles": admin.ensembles,
    "history": admin.history,
    "members": admin.members,
    "commands": commands.commands,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.breadth", description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="WORD",
        help="only the shapes, formats, tasks, kinds or commands so named",
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes")
    parser.add_argument("--postgres", metavar="URL", help="a scratch database to measure on as well")
    parser.add_argument(
        "--cpu", action="store_true", help="count CPU time, which leaves out PostgreSQL's own"
    )
    args = parser.parse_args()
    warm_up()
    with ExitStack() as stack:
        services = {"SQLite": stack.enter_context(serving())}
        if args.postgres:
            services["PostgreSQL"] = stack.enter_context(serving(database=args.postgres))
        bench = Bench(
            services, family_cpu_s if args.cpu else time.perf_counter, args.scale, args.ways, args.only
        )
        for section in args.sections:
            SECTIONS[section](bench)
