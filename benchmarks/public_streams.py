"""Public data that river and statsmodels ship, or that river downloads into ~/river_data."""

import argparse
import socket
from collections.abc import Callable, Iterator
from http.client import HTTPException
from importlib import import_module
from itertools import islice
from typing import Any

import pandas as pd
from river import datasets
from river.datasets.base import RemoteDataset

from benchmarks.report import say
from benchmarks.streams import Stream, in_folder

DOWNLOAD_TIMEOUT_S = 20
ROWS = 50_000


def at_hand(name: str, dataset: Any, offline: bool) -> bool:
    """Download one of river's data sets if need be, or say why it is skipped."""
    if not isinstance(dataset, RemoteDataset) or dataset.is_downloaded:
        return True
    if offline:
        say(f"{name} is skipped: it has not been downloaded.")
        return False
    socket.setdefaulttimeout(DOWNLOAD_TIMEOUT_S)  # river sets none
    try:
        dataset.download(verbose=False)
    except (OSError, HTTPException) as error:
        say(f"{name} is skipped: its download failed ({error}).")
        return False
    finally:
        socket.setdefaulttimeout(None)
    return True


def from_river(dataset: Any, rows: int | None = ROWS, **roles: str) -> pd.DataFrame:
    """`roles` name the columns that are `ts` and `series`."""
    frame = pd.DataFrame({**x, "y": y} for x, y in islice(dataset, rows))
    frame = frame.rename(columns={column: role for role, column in roles.items()}).rename(columns=str)
    if "ts" in frame:
        frame["ts"] = pd.to_datetime(frame["ts"], utc=True)
    return frame if dataset.task == datasets.base.REG else frame.astype({"y": str})


def _tables() -> dict[str, tuple[Any, dict[str, str]]]:
    return {
        "phishing": (datasets.Phishing(), {}),
        "bananas": (datasets.Bananas(), {}),
        "image_segments": (datasets.ImageSegments(), {}),
        "elec2": (datasets.Elec2(), {}),
        "insects": (datasets.Insects("gradual_balanced"), {}),
        "approval": (datasets.TrumpApproval(), {}),
        "sp500": (datasets.SP500Stocks(), {"ts": "date"}),
        "water_flow": (datasets.WaterFlow(), {"ts": "Time"}),
        "bikes": (datasets.Bikes(), {"ts": "moment", "series": "station"}),
    }


def _statsmodels(name: str) -> pd.DataFrame:
    return import_module(f"statsmodels.datasets.{name}").load().data


def _series(values: Any, start: str, frequency: str) -> pd.DataFrame:
    times = pd.date_range(start, periods=len(values), freq=frequency, tz="UTC")
    return pd.DataFrame({"ts": times, "y": list(values)}).dropna(ignore_index=True)


def _panel(wide: pd.DataFrame, start: str, frequency: str) -> pd.DataFrame:
    parts = (_series(wide[name], start, frequency).assign(series=name) for name in wide)
    return pd.concat(parts).sort_values("ts", kind="stable", ignore_index=True)


def _fertility() -> pd.DataFrame:
    by_country = _statsmodels("fertility").set_index("Country Code").loc[:, "1960":"2011"]
    return _panel(by_country.dropna().T, "1960", "YS")


# The task, how to read it, and the frequency, season and horizon.
_FORECASTS: dict[str, tuple[str, Callable[[], pd.DataFrame], str, int, int]] = {
    "airline": ("forecast", lambda: from_river(datasets.AirlinePassengers(), ts="month"), "MS", 12, 12),
    "water_flow": ("forecast", lambda: from_river(datasets.WaterFlow(), ts="Time"), "1h", 24, 24),
    "co2": ("forecast", lambda: _series(_statsmodels("co2")["co2"], "1958-03-29", "7D"), "7D", 52, 26),
    "electrical_equipment": (
        "forecast",
        lambda: _series(_statsmodels("elec_equip").iloc[:, 0], "1995", "MS"),
        *("MS", 12, 12),
    ),
    "el_nino": (
        "forecast",
        lambda: _series(_statsmodels("elnino").drop(columns="YEAR").to_numpy().ravel(), "1950", "MS"),
        *("MS", 12, 12),
    ),
    "us_economy": ("panel", lambda: _panel(_statsmodels("macrodata").iloc[:, 2:], "1959", "QS"), "QS", 4, 8),
    "fertility": ("panel", _fertility, "YS", 1, 6),
}


def public(wanted: str, only: list[str] | None, offline: bool) -> Iterator[Stream]:
    for name, (dataset, roles) in _tables().items():
        task = "regression" if dataset.task == datasets.base.REG else "classification"
        if task == wanted and name in (only or [name]) and at_hand(name, dataset, offline):
            yield Stream(name, task, from_river(dataset, ROWS, **roles))
    for name, (task, read, *about) in _FORECASTS.items():
        if task == wanted and name in (only or [name]):
            yield Stream(name, task, read(), *about)


def add_choices(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", metavar="NAME", help="measure on these streams alone")
    parser.add_argument("--first", type=int, metavar="N", help="use only so many streams of each task")
    parser.add_argument("--rows", type=int, help="use only so many rows of each stream")
    parser.add_argument("--offline", action="store_true", help="download nothing")


def chosen(args: argparse.Namespace, *tasks: str) -> list[Stream]:
    """The streams that `--streams` and the flags of `add_choices` ask for."""

    def of(task: str) -> Iterator[Stream]:
        return (
            in_folder(args.streams, (task,), args.only)
            if args.streams
            else public(task, args.only, args.offline)
        )

    return [stream.head(args.rows) for task in tasks for stream in islice(of(task), args.first)]
