"""Fits in child processes, for members that may hold the GIL, hang or crash.

Run as a module, this is the child: it reads pickled jobs and writes their outcomes. It is a plain
subprocess, since a Dask worker may not start `multiprocessing` children.
"""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING

from driftline.models.fits import describe

if TYPE_CHECKING:
    from driftline.models.learner import Fitted

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_ATTEMPTS = 2  # the first crash may be the system's doing


class Mishap(str):
    """Why a fit failed, where another run might not. What a member raises, it raises every time."""


class FitProcesses:
    """Children are started as they are needed and kept. The caller's threads bound their number."""

    def __init__(self) -> None:
        self._idle: list[subprocess.Popen] = []
        self._busy: dict[subprocess.Popen, Future] = {}
        self._lock = threading.Lock()
        self._closed = False

    def run(self, job: bytes, timeout_s: float, future: Future) -> "Fitted | str":
        """The result of a pickled job, or why it failed. Cancelling the future kills the child."""
        future.add_done_callback(self._kill_cancelled)
        status = None
        for _ in range(_ATTEMPTS):
            if (child := self._take(future)) is None:
                break
            assert child.stdin and child.stdout
            began = time.monotonic()
            try:
                pickle.dump((job, timeout_s), child.stdin)
                child.stdin.flush()
                outcome = pickle.load(child.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                self._give_back(child, usable=False)
                status = child.returncode
                if status == 1 and time.monotonic() - began >= timeout_s:
                    return Mishap(f"Its training took longer than the limit of {timeout_s:g} seconds.")
            else:
                self._give_back(child, usable=True)
                return outcome if isinstance(outcome, str) else pickle.loads(outcome)
        return Mishap(f"Its training crashed the process that ran it (exit status {status}).")

    def close(self) -> None:
        with self._lock:
            self._closed, idle, self._idle = True, self._idle, []
            for child in self._busy:
                child.kill()
        for child in idle:
            _end(child)

    def _take(self, future: Future) -> subprocess.Popen | None:
        with self._lock:
            if self._closed or future.cancelled():
                return None
            while self._idle and self._idle[-1].poll() is not None:
                _end(self._idle.pop())
            child = self._idle.pop() if self._idle else _start()
            self._busy[child] = future
            return child

    def _give_back(self, child: subprocess.Popen, *, usable: bool) -> None:
        with self._lock:
            if not self._busy.pop(child).cancelled() and usable and not self._closed:
                self._idle.append(child)
                return
        _end(child)

    def _kill_cancelled(self, future: Future) -> None:
        with self._lock:
            for child, served in self._busy.items():
                if served is future:
                    child.kill()


def _start() -> subprocess.Popen:
    environment = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-P", "-m", __name__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def _end(child: subprocess.Popen) -> None:
    with suppress(OSError), child:
        child.kill()


def _serve() -> None:
    # A signal to the whole group is for the parent, which ends its children by closing their input.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a member prints must not end up in a reply
    with suppress(EOFError, BrokenPipeError):
        while True:
            pickled, timeout_s = pickle.load(sys.stdin.buffer)
            outcome: bytes | str
            try:
                job = pickle.loads(pickled)
                # This watchdog needs no GIL and outlives the parent. It logs where the fit hung.
                faulthandler.dump_traceback_later(timeout_s, exit=True)
                outcome = pickle.dumps(job(), 5)
            except MemoryError:
                raise  # like the kernel's own answer to a lack of memory
            except Exception as error:
                outcome = describe(error)
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(outcome, replies)
            replies.flush()


if __name__ == "__main__":
    _serve()
