"""Streams to measure on, and the folder that `--streams` names.

The folder has a `NAME.csv.gz` for each stream, with its rows in time order. The column `y` is the
target, `ts` an ISO 8601 time, `series` a series' name, and any other a feature. Beside them,
`streams.json` lists the streams:

    {"churn": {"task": "classification"},
     "rentals": {"task": "regression"},
     "load": {"task": "forecast", "frequency": "1h", "season": 24, "horizon": 48},
     "shops": {"task": "panel", "season": 7, "horizon": 14}}

A forecast is one series, and needs `ts`. A panel is many, and needs `series` and rows without gaps.
`frequency` is a pandas offset; `season` and `horizon` count steps. driftline is told neither
the frequency nor the season.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

KEYS = ["y", "ts", "series"]


@dataclass(frozen=True)
class Stream:
    name: str
    task: str
    frame: pd.DataFrame
    frequency: str | None = None
    season: int = 1
    horizon: int = 1

    def head(self, rows: int | None) -> "Stream":
        """Its first rows; of a panel, the first series that have about so many."""
        frame = self.frame
        if rows and self.task == "panel":
            sizes = frame.groupby("series", sort=False).size()
            frame = frame[frame["series"].isin(sizes.index[sizes.cumsum() - sizes < rows])]
        elif rows:
            frame = frame.head(rows)
        return replace(self, frame=frame.reset_index(drop=True))

    def timed(self) -> pd.DataFrame:
        """The frame with a `ts`: if it has none, each row's place in its panel's series, or in the stream."""
        frame = self.frame
        if "ts" in frame:
            return frame
        return frame.assign(ts=frame.groupby("series").cumcount() if self.task == "panel" else frame.index)


def as_rows(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows as the API takes them."""

    def records(part: pd.DataFrame) -> list[dict[str, Any]]:
        return json.loads(part.to_json(orient="records", date_format="iso")) or [{}] * len(frame)

    keys, features = records(frame.filter(KEYS)), records(frame.drop(columns=KEYS, errors="ignore"))
    return [{**key, "x": x} for key, x in zip(keys, features, strict=True)]


def in_folder(folder: Path, tasks: tuple[str, ...], only: list[str] | None = None) -> Iterator[Stream]:
    for name, about in json.loads((folder / "streams.json").read_text("utf-8")).items():
        if about["task"] in tasks and name in (only or [name]):
            text = {"series": str, "y": str if about["task"] == "classification" else float}
            frame = pd.read_csv(folder / f"{name}.csv.gz", dtype=text).dropna(subset="y", ignore_index=True)
            if "ts" in frame:
                frame["ts"] = pd.to_datetime(frame["ts"], utc=True, format="ISO8601")
            yield Stream(name, frame=frame, **about)


def parser_with_streams(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, epilog=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--streams", type=Path, metavar="FOLDER", help="measure on these streams")
    return parser
