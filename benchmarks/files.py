"""CPU time to read a file into rows, for each format at two sizes, beside pandas told how to read it.

With `--feed ROWS`: the time and peak memory to check, sort and batch a shuffled CSV file on disk.
"""

import argparse
import gzip
import io
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.report import say, table
from benchmarks.timing import cpu_ms, peak_memory_mb
from driftline.models.settings import Limits
from driftline.service.files import FileOptions, read_rows
from driftline.service.files.large import LargeFile
from driftline.service.files.reader import Reader

EUROPEAN: dict[str, Any] = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M"}


def sample_table(rows: int, seed: int = 0) -> pd.DataFrame:
    draw = np.random.default_rng(seed)
    times = pd.Timestamp("2020-01-13") + pd.to_timedelta(draw.integers(0, 10**6, rows), unit="min")
    numbers = {f"x{at}": draw.normal(50, 30, rows).round(2) for at in range(6)}
    sky = draw.choice(["clear", "rain", "light snow"], rows)
    return pd.DataFrame({"ts": times, "sky": sky, **numbers, "y": draw.poisson(40, rows)})


def _xlsx(frame: pd.DataFrame) -> bytes:
    frame.to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


class Format(NamedTuple):
    write: Callable[[pd.DataFrame], bytes]
    by_pandas: Callable[[io.BytesIO], pd.DataFrame]


def _csv(frame: pd.DataFrame, **options: Any) -> bytes:
    return frame.to_csv(index=False, **options).encode()


def _read_ndjson(file: io.BytesIO) -> pd.DataFrame:
    frame = pd.read_json(file, lines=True, precise_float=True)
    return frame.assign(ts=pd.to_datetime(frame["ts"], format="ISO8601"))


_read_csv = partial(pd.read_csv, parse_dates=["ts"])
FORMATS = {
    "CSV": Format(_csv, _read_csv),
    "CSV, European": Format(partial(_csv, **EUROPEAN), partial(_read_csv, **EUROPEAN)),
    "CSV, gzip": Format(lambda frame: gzip.compress(_csv(frame), 1), partial(_read_csv, compression="gzip")),
    "NDJSON": Format(
        lambda frame: frame.to_json(orient="records", lines=True, date_format="iso").encode(),
        _read_ndjson,
    ),
    "Parquet": Format(pd.DataFrame.to_parquet, pd.read_parquet),
    "xlsx": Format(_xlsx, partial(pd.read_excel, engine="openpyxl")),
}


def compare(name: str, rows: int) -> list[object]:
    write, peer = FORMATS[name]
    body = write(sample_table(rows))
    ours = cpu_ms(lambda: read_rows(body, None, FileOptions(), Limits(), learning=True), 5)
    theirs = cpu_ms(lambda: peer(io.BytesIO(body)).sort_values("ts", kind="stable"), 5)
    return [name, f"{rows:,}", ours, theirs, theirs / ours]


def _write_shuffled(path: Path, rows: int) -> None:
    import polars as pl

    with path.open("wb") as out:
        for at in range(0, rows, 200_000):
            pl.from_pandas(sample_table(min(200_000, rows - at), at)).write_csv(out, include_header=not at)


def feed(rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        # In another process, so that the peak below is the reader's own.
        writer = multiprocessing.get_context("spawn").Process(target=_write_shuffled, args=(path, rows))
        writer.start()
        writer.join()
        start = time.process_time()
        with path.open("rb") as file:
            large = LargeFile(file, FileOptions(), Path(folder))
        given = sum(map(len, large.frames(Reader(FileOptions(), None, learning=True))))
        size_mb, cpu_s = path.stat().st_size / 2**20, time.process_time() - start
        print(
            f"{given:,} rows, {size_mb:,.0f} MB: {cpu_s:.1f} s of CPU, peak memory {peak_memory_mb():,.0f} MB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000, help="the large size; a tenth of it for xlsx")
    parser.add_argument("--feed", type=int, metavar="ROWS")
    args = parser.parse_args()
    if args.feed:
        feed(args.feed)
        return
    sizes = {name: (200, args.rows // 10 if name == "xlsx" else args.rows) for name in FORMATS}
    say("CPU time to read a shuffled file of nine columns and sort it by time. pandas is told its format.")
    table(
        ["format", "rows", "driftline, ms", "pandas, ms", "times as fast"],
        (compare(name, rows) for name in FORMATS for rows in sizes[name]),
    )


if __name__ == "__main__":
    main()
