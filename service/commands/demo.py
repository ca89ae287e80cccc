"""`driftline demo`."""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from typing import TYPE_CHECKING, Any

from driftline.models.errors import DriftlineError, InvalidInput
from driftline.service import demo_stream
from driftline.service.commands import flags, terminal

if TYPE_CHECKING:
    from driftline.service.client import Client

STEP_ROWS = 500
TRAINING_ROWS = 1500
MOST_ROWS = 1_000_000
_BLOCK = "\u2588"
_EVENTS = {"drift": "drift detected", "member_added": "added", "member_removed": "removed"}
_EVENTS |= {"member_retrained": "retrained", "member_failed": "failed"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "If no service is running, a temporary one is started."
    parser.add_argument("--rows", type=flags.count, default=10_000, metavar="N", help="default: 10000")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for another stream")
    flags.add_service(parser)


def run(args: argparse.Namespace) -> None:
    from driftline.service.client import Client, Unreachable

    if not TRAINING_ROWS < args.rows <= MOST_ROWS:
        raise InvalidInput(f"Set --rows above {TRAINING_ROWS:,} and to at most {MOST_ROWS:,}.")
    with ExitStack() as stack:
        client, temporary = stack.enter_context(flags.client(args)), False
        try:
            taken = {ensemble["name"] for ensemble in client.ensembles()}
        except Unreachable:
            if args.url or os.environ.get("DRIFTLINE_URL"):
                raise
            terminal.note(
                "Starting a temporary service. A first start compiles its kernels, which takes a while."
            )
            client = stack.enter_context(Client(stack.enter_context(temporary_service())))
            taken, temporary = set(), True
        name = next(name for n in count(1) if (name := f"demo-{n}".removesuffix("-1")) not in taken)
        client.create(name, "regression")
        steps = _stream(client, name, demo_stream.rows(args.rows, args.seed))
        if args.json:
            terminal.print_json({"ensemble": name, "steps": list(steps)})
            return
        _narrate(steps)
        if not temporary:
            print(f"See it at {client.url}/, or with: driftline members {name}")
        elif sys.stdin.isatty() and sys.stdout.isatty():
            with suppress(EOFError):
                input(f"See it at {client.url}/. Press Enter to end the temporary service. ")


def _stream(client: "Client", name: str, rows: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Send the rows, and give each step's errors and events."""
    import numpy as np

    from driftline.models.records import rows_from
    from driftline.models.schema import Schema
    from driftline.models.settings import Limits, Settings
    from driftline.service.analysis.baselines import trained_once

    settings, limits = Settings(task="regression"), Limits()
    _, admitted = Schema(settings.task).admit(rows_from(rows, limits), settings, limits, learning=True)
    truth, seen = np.asarray(admitted.y), 0
    stale = np.abs(trained_once(admitted, truth, np.arange(len(rows)), TRAINING_ROWS, classes=False) - truth)
    for at in range(0, len(rows), STEP_ROWS):
        part = slice(at, at + STEP_ROWS)
        receipt = client.observe(name, rows[part], predictions=True)
        assert receipt.predictions is not None
        events = client.events(name, after=seen)
        seen = events[-1]["number"] if events else seen
        yield {
            "rows": receipt.rows,
            "error": float((receipt.predictions["y"] - truth[part]).abs().mean()),
            "trained_once": float(stale[part].mean()) if at >= TRAINING_ROWS else None,
            "members": sum(member["status"] == "active" for member in client.members(name)),
            "events": dict(Counter(event["kind"] for event in events)),
        }


def _narrate(steps: Iterator[dict[str, Any]]) -> None:
    print(
        f"Hourly orders at a drinks stand whose customers change every {demo_stream.ERA_ROWS:,} rows.\n"
        "Each row is predicted before it is learned.\n"
        f"The other model is trained once, on the first {TRAINING_ROWS:,} rows.\n\n"
        f"{'':8}mean absolute error\n{'rows':>6}  {'live ensemble':18}{'trained once':24}members"
    )

    def bar(error: float | None) -> str:
        return "   -" if error is None else f"{error:4.1f} {_BLOCK * min(round(error / 2.5), 18)}"

    compared = []
    for step in steps:
        if (before := step["rows"] - STEP_ROWS) and before % demo_stream.ERA_ROWS == 0:
            print(f"{'':8}--- the customers change ---")
        events = step["events"]
        news = [
            word if kind == "drift" else f"{events[kind]} {word}"
            for kind, word in _EVENTS.items()
            if kind in events
        ]
        line = (
            f"{step['rows']:>6,}  {bar(step['error']):18}{bar(step['trained_once']):24}{step['members']:>2}"
        )
        print(f"{line}  {', '.join(news)}".rstrip(), flush=True)
        if step["trained_once"] is not None:
            compared.append((step["error"], step["trained_once"]))
    live, stale = (sum(errors) / len(errors) for errors in zip(*compared, strict=True))
    print(
        f"\nFrom row {TRAINING_ROWS:,} on, the ensemble was off by {live:.1f}, and the other by {stale:.1f}."
    )


@contextmanager
def temporary_service() -> Iterator[str]:
    """The URL of a service on a free loopback port, whose database goes when it does."""
    from driftline.service.client import Client, ServiceError

    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    # The user's own settings could point it at a real database, or open it to the network.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("DRIFTLINE_")}
    with tempfile.TemporaryDirectory(prefix="driftline-") as folder, open(f"{folder}/log", "w+") as log:
        command = [sys.executable, "-m", "driftline.service.cli", "serve", f"--port={port}"]
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        try:
            with Client(f"http://127.0.0.1:{port}", retries=0) as client:
                while process.poll() is None:
                    with suppress(ServiceError):
                        client.health()
                        break
                    time.sleep(0.2)
                else:
                    log.seek(0)
                    raise DriftlineError(f"The temporary service did not start: {log.read()[-500:]}")
            yield client.url
        finally:
            process.terminate()
            process.wait()
