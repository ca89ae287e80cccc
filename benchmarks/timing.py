"""Clocks, the time that a call takes by one, and memory."""

import resource
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from statistics import median

import psutil

Call = Callable[[], object]
Clock = Callable[[], float]


def seconds(call: Call, clock: Clock = time.perf_counter, times: int = 1) -> float:
    """The median of so many calls."""
    spans = []
    for _ in range(times):
        start = clock()
        call()
        spans.append(clock() - start)
    return median(spans)


def cpu_ms(call: Call, times: int = 1) -> float:
    """In this process alone."""
    return 1000 * seconds(call, time.process_time, times)


def family_cpu_s() -> float:
    """The CPU time of this process and all that it started. Theirs comes in ticks of about 10 ms."""
    me = psutil.Process()
    total = time.process_time() + sum(me.cpu_times()[2:4])
    for child in me.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:4])
    return total


def peak_memory_mb() -> float:
    """Of this process. macOS counts it in bytes, and Linux in KB."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
