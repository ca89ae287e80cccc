"""A file of any size as batches in time order. It is checked whole and sorted on disk, in bounded memory."""

import pickle
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from driftline.models.errors import InvalidInput
from driftline.models.settings import Limits
from driftline.service.files.formats import read_parts, unzipped
from driftline.service.files.options import FileOptions
from driftline.service.files.reader import Reader
from driftline.service.files.table import Table, as_text

# Limits guard a server's memory. A local file may be as long as it likes.
LOCAL = Limits(body_bytes=sys.maxsize, rows=sys.maxsize, cells=sys.maxsize)
Progress = Callable[[str, int, int | None], None]  # the stage, how much of it is done, and out of how much

_SAMPLE_CELLS = 1_000_000
_PAGE_CELLS = 16_384  # a merge holds about one page of each run


def quiet(stage: str, done: int, total: int | None) -> None:
    """The progress report of a caller who wants none."""


@dataclass(frozen=True)
class _Run:
    """One part of the file, sorted, as pickled pages."""

    path: Path
    pages: list[tuple[tuple, int]]  # each page's first key, and where it starts


class LargeFile:
    """Spills a file's parts into `folder`, which the caller owns. `sample` is spread evenly over them."""

    def __init__(
        self,
        file: BinaryIO,
        options: FileOptions,
        folder: Path,
        known: Collection[str] = (),
        progress: Progress = quiet,
    ) -> None:
        self.rows, self._progress = 0, progress
        self._parts: list[Path] = []
        samples, stride = [], 1
        with (folder / "unzipped").open("w+b") as scratch:
            content = unzipped(file, scratch, LOCAL)
            size = content.seek(0, 2)
            for part in read_parts(content, None, options, LOCAL, known):
                progress("Reading", content.tell(), size)
                if not len(part):
                    continue
                self._parts.append(folder / f"part-{len(self._parts)}")
                self._parts[-1].write_bytes(pickle.dumps(part))
                self.rows += len(part)
                samples.append(_thinned(part, stride))
                while len(samples) > 1 and self.rows * len(part.columns) > _SAMPLE_CELLS * stride:
                    samples, stride = [_thinned(sample, 2) for sample in samples], 2 * stride
        if not samples:
            raise InvalidInput("The file has no rows.")
        self.sample = Table.join(samples)

    def frames(self, reader: Reader, *, in_time_order: bool) -> Iterator[pl.DataFrame]:
        """The reader's frames, each row with a `hash` of its cells. Any fault is raised before the first."""
        if len(self._parts) > 1:
            reader.frame(self.sample)  # settles types and date order for all the parts alike
        runs: list[_Run] = []
        for path in self._parts:
            self._progress("Checking", len(runs), len(self._parts))
            part = pickle.loads(path.read_bytes()).padded(self.sample)
            frame = reader.frame(part)
            hashes = pl.DataFrame({"line": part.lines, "hash": _hashes(part)})
            frame = frame.join(hashes, on="line", maintain_order="left")
            keys = ["ts", "line"] if in_time_order and "ts" in frame else ["line"]
            runs.append(_write_run(frame.sort(keys), keys, path))
        self._progress("Checking", len(runs), len(runs))
        return _merged(runs, keys)


def _thinned(table: Table, stride: int) -> Table:
    """Every `stride`th row, in memory of its own: a plain selection would keep all the text alive."""
    return table if stride == 1 else pickle.loads(pickle.dumps(table.take(slice(None, None, stride))))


def _hashes(table: Table) -> pl.Series:
    """Of the cells as written, so that they do not depend on what the ensemble has learned since."""
    cells = [as_text(table.columns[name]) for name in sorted(table.columns)]
    rows = pl.select(pl.concat_str(cells, separator="\x1f", ignore_nulls=True)).to_series().cast(pl.Binary)
    return pl.Series(np.fromiter(map(xxh3_64_intdigest, rows.to_list()), np.uint64, len(rows)))


def _write_run(frame: pl.DataFrame, keys: list[str], path: Path) -> _Run:
    pages = []
    with path.open("wb") as out:
        for page in frame.iter_slices(max(_PAGE_CELLS // frame.width, 16)):
            pages.append((page.select(keys).row(0), out.tell()))
            pickle.dump(page, out)
    return _Run(path, pages)


def _merged(runs: list[_Run], keys: list[str]) -> Iterator[pl.DataFrame]:
    """Load the pages of all runs by their first key. What comes before the next page's is then final."""
    queue = sorted((key, at, start) for at, run in enumerate(runs) for key, start in run.pages)
    held: list[pl.DataFrame] = []
    step = max(32, len(runs))
    for done in range(0, len(queue), step):
        # The page after these is loaded too, and its first row marks the cut.
        for _, at, start in queue[done + bool(done) : done + step + 1]:
            with runs[at].path.open("rb") as run:
                run.seek(start)
                held.append(pickle.load(run))
        frame = pl.concat(held, how="vertical_relaxed").sort(keys)
        if done + step >= len(queue):
            yield frame
            return
        limit = zip(keys, queue[done + step][0], strict=True)
        cut = frame.select(pl.all_horizontal(pl.col(key) == value for key, value in limit).arg_max()).item()
        yield frame[:cut]
        held = [pickle.loads(pickle.dumps(frame[cut:]))]
