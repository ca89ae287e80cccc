"""A file of any size as batches in time order. It is checked whole and sorted on disk, in bounded memory."""

import pickle
import sys
from collections.abc import Collection, Iterator
from dataclasses import replace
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
from driftline.service.files.runs import Run, merged
from driftline.service.files.table import Table, as_text, frame_of, name_key, named
from driftline.service.progress import Progress, quiet

# Limits guard a server's memory. A local file may be as long as it likes.
LOCAL = Limits(body_bytes=sys.maxsize, rows=sys.maxsize, cells=sys.maxsize)

_SAMPLE_CELLS = 1_000_000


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
            for part in filter(len, read_parts(content, None, options, LOCAL, known)):
                progress("Reading", content.tell(), size)
                self._parts.append(folder / f"part-{len(self._parts)}")
                self._parts[-1].write_bytes(_packed(part))
                self.rows += len(part)
                samples.append(_thinned(part, stride))
                while len(samples) > 1 and self.rows * len(part.columns) > _SAMPLE_CELLS * stride:
                    samples, stride = [_thinned(sample, 2) for sample in samples], 2 * stride
        if not samples:
            raise InvalidInput("The file has no rows.")
        self.sample = Table.join(samples)

    def frames(self, reader: Reader) -> Iterator[pl.DataFrame]:
        """The reader's frames, in the order of sending. Any fault is raised before the first.

        Rows that are to be learned have a `hash` of their cells.
        """
        if len(self._parts) == 1:
            return iter([_checked(self.sample, reader)[0]])
        reader.frame(self.sample)  # settles types and date order for all the parts alike
        runs: list[Run] = []
        for path in self._parts:
            self._progress("Checking", len(runs), len(self._parts))
            frame, keys = _checked(_unpacked(path.read_bytes()).padded(self.sample), reader)
            runs.append(Run.write(frame, keys, path))
        self._progress("Checking", len(runs), len(runs))
        return merged(runs, keys)


def _packed(table: Table) -> bytes:
    return pickle.dumps((replace(table, columns={}), list(table.columns), frame_of(table.columns.values())))


def _unpacked(packed: bytes) -> Table:
    table, names, frame = pickle.loads(packed)
    return replace(table, columns=named(names, frame))


def _thinned(table: Table, stride: int) -> Table:
    """Every `stride`th row, in memory of its own: a plain selection would keep all the text alive."""
    return table if stride == 1 else _unpacked(_packed(table.take(slice(None, None, stride))))


def _checked(part: Table, reader: Reader) -> tuple[pl.DataFrame, list[str]]:
    """A part's frame, and the columns by which it is sorted."""
    frame = reader.frame(part)
    if not reader.learning:
        return frame, ["line"]
    # A line of years by months gives several rows.
    frame = frame.with_columns(hash=_hashes(part)[part.lines.search_sorted(frame["line"])])
    return reader.in_order(frame), ["ts", "line"] if "ts" in frame else ["line"]


def _hashes(table: Table) -> pl.Series:
    """Of the names and cells as written, so that they do not depend on what the ensemble has learned since.

    Empty cells have no part in it, as later rows may bring new columns.
    """
    names = sorted(table.columns, key=name_key)
    cells = frame_of(as_text(table.columns[name]) for name in names)
    rows = cells.select(pl.concat_str(pl.all(), separator="\x1f", ignore_nulls=True).cast(pl.Binary))
    hashes = np.fromiter(map(xxh3_64_intdigest, rows.to_series().to_list()), np.uint64, len(table))
    for name, column in zip(names, cells.get_columns(), strict=True):
        filled = column.is_not_null().to_numpy() if column.has_nulls() else True
        hashes += np.uint64(xxh3_64_intdigest(name_key(name).encode())) * filled
    return pl.Series(hashes)
