"""Ids for the rows of a file or a frame that have none, so that sending them again learns none twice."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

_OPENING = 16  # files are told apart by this many first rows, so that one equal row is no duplicate


def with_ids(frames: Iterator[pl.DataFrame], salt: str) -> Iterator[pl.DataFrame]:
    """A row's id is its place, and a sum of the `hash` of all the rows up to it.

    So a file that is sent again, even with more rows at its end, has the ids that it had. Databases
    hold these ids: any change to them makes users' files be learned again.
    """
    opening: list[pl.DataFrame] = []
    while sum(map(len, opening)) < _OPENING and (frame := next(frames, None)) is not None:
        opening.append(frame)
    first = np.concatenate([frame["hash"].to_numpy() for frame in opening])[:_OPENING]
    total, done = np.uint64(xxh3_64_intdigest(salt.encode() + first.astype("<u8").tobytes())), 0
    for frame in chain(opening, frames):
        places = np.arange(done, done + frame.height, dtype=np.uint64)
        # Weighted by place, or a row that changed places with another would take over that one's id.
        sums = (frame["hash"].to_numpy() * (2 * places + 1)).cumsum() + total
        # The place comes first, so that the database adds these ids in order.
        made = pl.Series(places).cast(pl.String).str.zfill(9) + "-" + pl.Series(sums).cast(pl.String)
        made = made.set(_are_bare(frame), None)
        yield frame.with_columns(id=frame["id"].fill_null(made) if "id" in frame else made)
        total, done = sums[-1], done + frame.height


def _are_bare(frame: pl.DataFrame) -> pl.Series:
    """The rows of nothing but y. With an id, each would be the late label of another row."""
    bare = pl.repeat(True, frame.height, eager=True)
    for name in frame.columns:
        if name not in ("line", "hash", "y", "id", "weight"):
            cells = frame[name]
            bare &= (cells.fill_nan(None) if cells.dtype.is_float() else cells).is_null()
            if not bare.any():
                break
    return bare
