"""What was said about a row, as bytes that wait with it for its label.

They are stored, so they hold plain numbers behind a version. Bytes of another version are ignored.
"""

from dataclasses import dataclass

import numpy as np
from xxhash import xxh32_intdigest

from driftline.models.aggregators.base import Votes
from driftline.models.arrays import Array
from driftline.models.rows import Label, id_keys, label_name

VERSION = 1
HEAD = np.dtype(
    {
        "names": ["version", "near", "members", "outputs", "terms", "gap", "point", "baseline", "unit"],
        "formats": ["u1", "?", "<u2", "<u2", "<u2", "<f4", "<f8", "<f8", "<f8"],
    }
)


def _record(members: int, outputs: int, terms: int) -> np.dtype:
    number = "<f8" if outputs == 1 else "<f4"
    names = [("head", HEAD), ("roles", "<u4", (members,)), ("classes", "<u8", (outputs,))]
    body = [("result", "<f8", (outputs,)), ("answers", number, (members, outputs))]
    return np.dtype([*names, *body, ("context", number, (outputs, terms))])


@dataclass(frozen=True, slots=True)
class Names:
    """What the votes' axes stand for. Bytes name roles and classes, since a relearning may renumber them."""

    roles: tuple[str, ...]
    classes: list[Label] | None
    unit: float

    def role_keys(self) -> Array:
        return np.array([xxh32_intdigest(role.encode()) for role in self.roles], np.uint32)

    def class_keys(self, outputs: int) -> Array:
        names: list[str | None] = [label_name(label) for label in (self.classes or [])[:outputs]]
        return id_keys(names or [None])


@dataclass(slots=True)
class Said:
    """The votes on some rows and what came of them. `result` is (rows, outputs), in the members' unit."""

    votes: Votes
    result: Array
    point: Array
    baseline: Array
    gap: Array


def pack(said: Said, names: Names) -> list[bytes]:
    votes = said.votes
    _, outputs, terms = votes.context.shape
    records = np.zeros(len(said.point), _record(len(names.roles), outputs, terms))
    head = records["head"]
    head["version"], head["near"], head["unit"], head["gap"] = VERSION, votes.near, names.unit, said.gap
    head["members"], head["outputs"], head["terms"] = len(names.roles), outputs, terms
    head["point"], head["baseline"] = said.point, said.baseline
    records["roles"], records["classes"] = names.role_keys(), names.class_keys(outputs)
    records["result"], records["context"] = said.result, votes.context
    records["answers"] = votes.answers.transpose(1, 0, 2)
    data, size = records.tobytes(), records.itemsize
    return [data[start : start + size] for start in range(0, len(data), size)]


def unpack(served: Array, said: Said, names: Names) -> Array:
    """Overwrite the rows that have usable bytes with what those say, and return which rows they are."""
    found, keys = np.zeros(len(served), bool), names.class_keys(said.result.shape[1])
    order = np.argsort(keys)
    for rows, records in _grouped(served):
        places = order[np.searchsorted(keys[order], records["classes"]) % len(keys)]
        sound = (keys[places] == records["classes"]).all(axis=1)  # or a class has since been taken back
        points = np.stack([records["head"]["point"], records["head"]["baseline"]], axis=1)
        if names.classes is not None:
            sound &= ~((points < 0) | (points >= places.shape[1])).any(axis=1)
            known = np.nan_to_num(points[sound]).astype(np.int64)
            points[sound] = np.take_along_axis(places[sound], known, axis=1) + 0 * points[sound]
        rows = rows[sound]
        found[rows], (said.point[rows], said.baseline[rows]) = True, points[sound].T
        _restore(said, rows, records[sound], places[sound], names)
    return found


def _restore(said: Said, rows: Array, records: Array, places: Array, names: Names) -> None:
    """places: (rows, outputs) where each of a record's outputs is now."""
    votes, head = said.votes, records["head"]
    usable = head["unit"] == names.unit
    said.gap[rows], votes.near[rows] = head["gap"], head["near"]
    said.result[rows], votes.context[rows], votes.answers[:, rows] = 0, 0, np.nan
    said.result[rows[:, None], places] = np.where(usable[:, None], records["result"], np.nan)
    if records["context"].shape[2] == votes.context.shape[2]:
        votes.context[rows[:, None], places] = records["context"] * usable[:, None, None]
    at, then, now = np.nonzero((records["roles"][:, :, None] == names.role_keys()) & usable[:, None, None])
    answers = records["answers"][at, then]
    votes.answers[now, rows[at]] = 0 * answers[:, :1]
    votes.answers[now[:, None], rows[at, None], places[at]] = answers


def _grouped(served: Array) -> list[tuple[Array, Array]]:
    """The rows whose records have each shape, with those records."""
    groups: dict[tuple[bytes, int], list[int]] = {}
    for row, data in enumerate(served.tolist()):
        if data and data[0] == VERSION and len(data) > HEAD.itemsize:
            groups.setdefault((data[2:8], len(data)), []).append(row)
    found = []
    for (shape, size), rows in groups.items():
        members, outputs, terms = np.frombuffer(shape, "<u2").tolist()
        if (
            0 < outputs * (1 + members + terms) < size
            and (record := _record(members, outputs, terms)).itemsize == size
        ):
            found.append((np.array(rows), np.frombuffer(b"".join(served[rows]), record)))
    return found
