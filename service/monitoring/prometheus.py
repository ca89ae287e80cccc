"""What `/metrics` tells Prometheus."""

import os
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from prometheus_client import (
    REGISTRY,
    Counter,
    Histogram,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"

disable_created_metrics()
_REQUESTS = Counter("driftline_requests", "Requests answered.", ["method", "route", "status"])
_LATENCY = Histogram(
    "driftline_request_seconds",
    "Time to answer a call that succeeded for an ensemble.",
    ["route", "ensemble"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 30),
)
# Metric, its description, its key in `Engine.gauges`, and the label of that key's own keys.
_PER_ENSEMBLE = (
    ("driftline_rows", "Rows accepted.", "rows", None),
    ("driftline_error", "Rolling test-then-train error.", "error", None),
    ("driftline_baseline_error", "Rolling error of answering with the last label.", "baseline_error", None),
    ("driftline_pending_fits", "Members whose training has not gone live yet.", "pending_fits", None),
    ("driftline_members", "Members by status.", "members", "status"),
    ("driftline_events_total", "Events by kind, drift among them.", "events", "kind"),
)

_requests = lru_cache(4096)(_REQUESTS.labels)
_latencies: dict[str, dict[str, Histogram]] = {}  # by ensemble and route: `labels` is slow


def count_request(method: str, route: str, status: int, ensemble: str | None, seconds: float) -> None:
    """`route` is a template and `ensemble` one that exists, so clients cannot invent label values."""
    _requests(method, route, status).inc()
    if ensemble:
        if route not in (own := _latencies.setdefault(ensemble, {})):
            own[route] = _LATENCY.labels(route, ensemble)
        own[route].observe(seconds)


def forget(ensemble: str) -> None:
    """Free a deleted ensemble's series. What other processes still hold of it, a scrape leaves out."""
    for route in _latencies.pop(ensemble, ()):
        if not _in_workers():
            _LATENCY.remove(route, ensemble)


def exposition(gauges: list[dict[str, Any]]) -> bytes:
    return generate_latest(_Scrape(gauges))


def _in_workers() -> bool:
    return "PROMETHEUS_MULTIPROC_DIR" in os.environ


class _Scrape(Collector):
    def __init__(self, gauges: list[dict[str, Any]]) -> None:
        self._gauges = gauges

    def collect(self) -> Iterator[Metric]:
        names = {None} | {ensemble["name"] for ensemble in self._gauges}
        for metric in (MultiProcessCollector(None) if _in_workers() else REGISTRY).collect():
            metric.samples = [sample for sample in metric.samples if sample.labels.get("ensemble") in names]
            yield metric
        for name, description, key, label in _PER_ENSEMBLE:
            family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            metric = family(name, description, labels=["ensemble", label] if label else ["ensemble"])
            for ensemble in self._gauges:
                if (value := ensemble.get(key)) is None:
                    continue
                if key == "events":
                    value = {"drift": 0, "member_failed": 0} | value  # else the first one is no increase
                for part, number in value.items() if label else [(None, value)]:
                    metric.add_metric([ensemble["name"], part] if label else [ensemble["name"]], number)
            yield metric
