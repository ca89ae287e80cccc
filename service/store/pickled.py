"""An object as pages of bytes that are named by their digest, so that only what changed is written.

Large arrays stay out of the pickle (protocol 5) and are cut at fixed offsets. A learner that
keeps its series in a few such arrays thus needs no bookkeeping of its own for cheap checkpoints.
"""

import io
import pickle
from collections.abc import Container, Iterable, Iterator
from typing import Any

import msgspec
import numpy as np
from xxhash import xxh3_128_digest

PAGE = 32_768
_DIGEST = 16
_OUT_OF_BAND = 8192

# By name, each part's pickle and then its large arrays.
Pickled = dict[str, list[memoryview]]


class Refused(Exception):
    """Stored pages are missing, are not what their digests say, or hold objects of a changed library."""


class _Unpickler(pickle.Unpickler):
    changed: Container[str] = ()

    def find_class(self, module: str, name: str) -> Any:
        if (library := module.partition(".")[0]) in self.changed:
            raise Refused(f"it was written with another release of {library}")
        return super().find_class(module, name)


def dump(parts: dict[str, Any]) -> Pickled:
    """The views are of the live arrays, not copies. Objects that parts share stay shared."""
    stream, arrays, pickled = io.BytesIO(), list[memoryview](), Pickled()

    def in_band(buffer: pickle.PickleBuffer) -> bool:
        if (view := buffer.raw()).nbytes >= _OUT_OF_BAND:
            arrays.append(view)
        return view.nbytes < _OUT_OF_BAND

    pickler = pickle.Pickler(stream, 5, buffer_callback=in_band)
    for name, part in parts.items():
        pickler.dump(part)
        pickled[name] = [memoryview(stream.getvalue()), *arrays]
        arrays.clear()
        stream.seek(0)
        stream.truncate()
    return pickled


def size(pickled: Pickled) -> int:
    return sum(buffer.nbytes for buffers in pickled.values() for buffer in buffers)


def copied(value: Any, most_bytes: int) -> Any:
    """A deep copy; None if it would take more than so many bytes."""
    if size(whole := dump({"": value})) > most_bytes:
        return None
    stream, *arrays = whole[""]
    return pickle.loads(stream, buffers=[np.array(array) for array in arrays])


def cut(pickled: Pickled, stored: Iterable[bytes], lists: dict[str, bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Copies of the pages that are not stored yet, with their digests. Fills in each part's list of pages."""
    seen = set(stored)
    for name, buffers in pickled.items():
        listed = []
        for buffer in buffers:
            digests = []
            for at in range(0, buffer.nbytes, PAGE):
                if (digest := xxh3_128_digest(buffer[at : at + PAGE])) not in seen:
                    # Named after the copy: a prediction may be using an array as scratch space.
                    page = bytes(buffer[at : at + PAGE])
                    seen.add(digest := xxh3_128_digest(page))
                    yield digest, page
                digests.append(digest)
            listed.append((buffer.nbytes, b"".join(digests)))
        lists[name] = msgspec.msgpack.encode(listed)


def digests_of(lists: Iterable[bytes]) -> set[bytes]:
    return {digest for part in lists for _, digests in _buffers(part) for digest in digests}


def load(lists: list[bytes], pages: Iterable[tuple[bytes, bytes]], changed: Container[str] = ()) -> Any:
    """The last part. Nothing is unpickled unless every page is sound, and nothing of a `changed` library."""
    streams, arrays, places = [], [], dict[bytes, list[memoryview]]()
    for part in lists:
        buffers = []
        for size, digests in _buffers(part):
            buffers.append(memoryview(np.empty(size, np.uint8).data))
            for at, digest in zip(range(0, size, PAGE), digests, strict=True):
                places.setdefault(digest, []).append(buffers[-1][at : at + PAGE])
        streams.append(buffers[0])
        arrays += buffers[1:]
    for digest, page in pages:
        if xxh3_128_digest(page) == digest:
            for place in places.pop(digest, ()):
                place[:] = page
    if places:
        raise Refused(f"{len(places)} of its pages are missing or damaged")
    unpickler = _Unpickler(io.BytesIO(b"".join(streams)), buffers=iter(arrays))
    unpickler.changed = changed
    return [unpickler.load() for _ in lists][-1]


def _buffers(part: bytes) -> list[tuple[int, list[bytes]]]:
    return [
        (size, [joined[at : at + _DIGEST] for at in range(0, len(joined), _DIGEST)])
        for size, joined in msgspec.msgpack.decode(part)
    ]
