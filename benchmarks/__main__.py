"""Run the benchmarks, one process after another, and print Markdown.

Each part also runs alone, with more options: `python -m benchmarks.PART --help`.
"""

import argparse
import os
import platform
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from benchmarks.report import say


@dataclass(frozen=True)
class Part:
    title: str
    quick: str = ""  # its arguments under `--quick`
    takes: tuple[str, ...] = ()  # this command's options that it is passed


NEEDS = ("lightgbm", "openpyxl", "psutil", "statsmodels")
PARTS = {
    "accuracy": Part("Accuracy on classes and numbers", "--rows 1500 --first 2", ("streams", "offline")),
    "forecast_accuracy": Part(
        "Accuracy of forecasts", "--rows 1500 --origins 4 --first 2", ("streams", "offline", "peer_python")
    ),
    "rare_labels": Part("A rare class with late labels", "--rows 5000 --step 100 --first 1", ("offline",)),
    "service": Part("Speed over HTTP", "--rows 4000 --seconds 0.3 --rounds 1", ("streams", "postgres")),
    "forecast_update": Part("Updating a forecast", takes=("peer_python",)),
    "forest_predict": Part("A forest's predictions"),
    "files": Part("Reading files", "--rows 5000"),
    "breadth": Part(
        "Small and large",
        "--scale 0.05 --sections shapes formats ensembles history --ways library HTTP client",
        ("postgres",),
    ),
    "member_costs": Part("Each kind of member", "--kinds linear extra_trees tree"),
    "many_series": Part("Many series", "--steps 4"),
    "long_stream": Part("A long stream", "--rows 40000"),
    "starts": Part("Starting", "--cached"),
}


def arguments(part: Part, args: argparse.Namespace) -> list[str]:
    words = part.quick.split() if args.quick else []
    for option in part.takes:
        flag, value = "--" + option.replace("_", "-"), getattr(args, option)
        if value:
            words.append(flag if value is True else f"{flag}={value}")
    return words


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"all by default: {', '.join(PARTS)}")
    parser.add_argument("--quick", action="store_true", help="small sizes and no downloads; rough figures")
    parser.add_argument("--offline", action="store_true", help="download nothing")
    parser.add_argument(
        "--streams", type=Path, metavar="FOLDER", help="see python -m benchmarks.accuracy --help"
    )
    parser.add_argument("--postgres", metavar="URL", help="a scratch database to measure the service on too")
    parser.add_argument("--peer-python", metavar="PYTHON", help="one that has statsforecast, if this has not")
    args = parser.parse_args()
    if unknown := [name for name in args.parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]}; the parts are {', '.join(PARTS)}")
    if missing := [name for name in NEEDS if not find_spec(name)]:
        parser.error(f'{missing[0]} is not installed: run pip install ".[benchmarks]"')
    if args.streams and not (args.streams / "streams.json").is_file():
        parser.error(f"{args.streams} has no streams.json: see python -m benchmarks.accuracy --help")
    args.offline |= args.quick

    versions = ", ".join(f"{name} {version(name)}" for name in ("numba", "river", "lightgbm"))
    print("# Benchmarks")
    machine = f"{platform.system()} on {os.cpu_count()} {platform.machine()} cores"
    say(f"{machine}; Python {platform.python_version()}, {versions}.")
    if args.quick:
        say("A quick run: short streams cost more a row than long ones, and their errors vary widely.")
    failed = []
    for name in args.parts or PARTS:
        say(f"## {PARTS[name].title}")
        began = time.perf_counter()
        if status := subprocess.call(
            [sys.executable, "-m", f"benchmarks.{name}", *arguments(PARTS[name], args)]
        ):
            say(f"The part `{name}` ended with status {status}.")
            failed.append(name)
        print(f"[{name} took {time.perf_counter() - began:.0f} s]", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    raise SystemExit(main())
