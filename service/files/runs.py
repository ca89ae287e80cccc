"""Sorted frames on disk, merged in bounded memory."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import polars as pl

_PAGE_CELLS = 16_384  # a merge holds about one page of each run


@dataclass(frozen=True, order=True)
class Run:
    """A sorted frame in a file, with the keys of its first and last row. No two rows have one key."""

    first: tuple
    last: tuple
    path: Path

    @classmethod
    def write(cls, frame: pl.DataFrame, keys: list[str], path: Path) -> "Run":
        path.write_bytes(pickle.dumps(frame))
        return cls(frame[keys].row(0), frame[keys].row(-1), path)

    def read(self) -> pl.DataFrame:
        return pickle.loads(self.path.read_bytes())


def merged(runs: Sequence[Run], keys: list[str]) -> Iterator[pl.DataFrame]:
    """All their rows in order. The runs of a file that was in order already need no merging."""
    runs = sorted(runs)
    if all(one.last < other.first for one, other in pairwise(runs)):
        return map(Run.read, runs)
    return _by_pages(runs, keys)


def _by_pages(runs: Sequence[Run], keys: list[str]) -> Iterator[pl.DataFrame]:
    """Load the pages of all runs by their first key. What comes before the next page's is then final."""
    queue = sorted(page for run in runs for page in _paged(run, keys))
    held: list[pl.DataFrame] = []
    step = max(32, len(runs))
    for done in range(0, len(queue), step):
        # The page after these is loaded too, and its first row marks the cut.
        for _, path, start in queue[done + bool(done) : done + step + 1]:
            with path.open("rb") as pages:
                pages.seek(start)
                held.append(pickle.load(pages))
        frame = pl.concat(held, how="vertical_relaxed").sort(keys)
        if done + step >= len(queue):
            yield frame
            return
        limit = zip(keys, queue[done + step][0], strict=True)
        cut = frame.select(pl.all_horizontal(pl.col(key) == value for key, value in limit).arg_max()).item()
        yield frame[:cut]
        held = [pickle.loads(pickle.dumps(frame[cut:]))]  # a copy, so that the rows before it are freed


def _paged(run: Run, keys: list[str]) -> Iterator[tuple[tuple, Path, int]]:
    """Rewrites a run as pages, and gives each one's first key, its file and where it starts."""
    frame = run.read()
    with run.path.open("wb") as out:
        for page in frame.iter_slices(max(_PAGE_CELLS // frame.width, 16)):
            yield page[keys].row(0), run.path, out.tell()
            pickle.dump(page, out)
