"""What was said about a row, as bytes that wait with it for its label.

They are stored, so they hold plain numbers behind a version. Bytes of another version are ignored.
"""

from dataclasses import dataclass

import numpy as np
from xxhash import xxh32_intdigest

from driftline.models.aggregators.base import Votes
from driftline.models.arrays import Array

VERSION = 1
HEAD = np.dtype(
    {
        "names": ["version", "near", "root", "members", "outputs", "terms", "gap", "point", "baseline"],
        "formats": ["u1", "?", "?", "<u2", "<u2", "<u2", "<f4", "<f8", "<f8"],
    }
)


def _record(members: int, outputs: int, terms: int) -> np.dtype:
    number = "<f8" if outputs == 1 else "<f4"
    body = [("result", "<f8", (outputs,)), ("answers", number, (members, outputs))]
    return np.dtype(
        [("head", HEAD), ("roles", "<u4", (members,)), *body, ("context", number, (outputs, terms))]
    )


def _role_keys(roles: tuple[str, ...]) -> list[int]:
    return [xxh32_intdigest(role.encode()) for role in roles]


@dataclass(slots=True)
class Said:
    """The votes on some rows and what came of them. `result` is (rows, outputs), in the members' unit."""

    votes: Votes
    result: Array
    point: Array
    baseline: Array
    gap: Array


def pack(said: Said, roles: tuple[str, ...], root: bool) -> list[bytes]:
    votes = said.votes
    _, outputs, terms = votes.context.shape
    records = np.zeros(len(said.point), _record(len(roles), outputs, terms))
    head = records["head"]
    head["version"], head["near"], head["root"], head["gap"] = VERSION, votes.near, root, said.gap
    head["members"], head["outputs"], head["terms"] = len(roles), outputs, terms
    head["point"], head["baseline"] = said.point, said.baseline
    records["roles"], records["result"], records["context"] = _role_keys(roles), said.result, votes.context
    records["answers"] = votes.answers.transpose(1, 0, 2)
    data, size = records.tobytes(), records.itemsize
    return [data[start : start + size] for start in range(0, len(data), size)]


def unpack(served: Array, said: Said, roles: tuple[str, ...], root: bool) -> Array:
    """Overwrite the rows that have bytes with what those say, and return which rows they are."""
    votes, found = said.votes, np.zeros(len(served), bool)
    keys = np.array(_role_keys(roles), np.uint32)
    for rows, records in _grouped(served):
        head = records["head"]
        outputs, terms = records["context"].shape[1:]
        if outputs > said.result.shape[1]:
            continue  # it knew a class that has since been taken back
        found[rows], usable = True, head["root"] == root
        said.point[rows], said.baseline[rows] = head["point"], head["baseline"]
        said.gap[rows], votes.near[rows] = head["gap"], head["near"]
        said.result[rows], votes.context[rows], votes.answers[:, rows] = 0, 0, np.nan
        said.result[rows, :outputs] = np.where(usable[:, None], records["result"], np.nan)
        if terms == votes.context.shape[2]:
            votes.context[rows, :outputs] = records["context"]
        at, then, now = np.nonzero((records["roles"][:, :, None] == keys) & usable[:, None, None])
        answers = records["answers"][at, then]
        votes.answers[now, rows[at]] = 0 * answers[:, :1]
        votes.answers[now, rows[at], :outputs] = answers
    return found


def _grouped(served: Array) -> list[tuple[Array, Array]]:
    """The rows whose records have each shape, with those records."""
    groups: dict[tuple[bytes, int], list[int]] = {}
    for row, data in enumerate(served.tolist()):
        if data and data[0] == VERSION and len(data) > HEAD.itemsize:
            groups.setdefault((data[3:9], len(data)), []).append(row)
    found = []
    for (shape, size), rows in groups.items():
        members, outputs, terms = np.frombuffer(shape, "<u2").tolist()
        if (
            outputs * (members + terms) < size
            and (record := _record(members, outputs, terms)).itemsize == size
        ):
            found.append((np.array(rows), np.frombuffer(b"".join(served[rows]), record)))
    return found
