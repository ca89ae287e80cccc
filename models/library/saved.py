"""The file that `Ensemble.save` writes: a NumPy `.npz` archive.

`manifest` is JSON: the format's number, the journal, and the columns that are not arrays. Arrays of
rows stand beside it. That much is data, and enough to learn the ensemble again. Two parts are pickles:
`objects`, the estimators that the user handed over, and `state`, a cache for the code that wrote it.
"""

import json
import os
import pickle
import sys
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from driftline.models.errors import InvalidInput
from driftline.models.library.journal import Entry, Journal
from driftline.models.release import code_version
from driftline.models.rows import Rows

FORMAT = 1
OBJECT = "$object"
ROW_KEYS = ("y", "ts", "series", "weight")


@dataclass(frozen=True)
class Saved:
    """`state` is None where it must be learned again from the journal. `about` is JSON, or objects."""

    journal: Journal
    about: dict[str, Any]
    state: Any


def write(path: str | os.PathLike[str], saved: Saved) -> None:
    arrays: dict[str, Any] = {}
    objects: list[Any] = []

    def stored(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        objects.append(value)
        return {OBJECT: len(objects) - 1}

    def column(values: Any) -> Any:
        if not isinstance(values, np.ndarray):
            return values
        arrays[name := f"column{len(arrays)}"] = values
        return name

    def table(rows: Rows) -> dict[str, Any]:
        x = {name: column(values) for name, values in rows.x.items()}
        keys = {key: column(getattr(rows, key)) for key in ROW_KEYS}
        return {"size": rows.size, "dated": rows.dated, "x": x, **keys}

    journal = saved.journal
    entries = [
        {
            "action": entry.action,
            "arguments": entry.arguments,
            "rows": table(entry.rows) if entry.rows else None,
        }
        for entry in journal.settle()
    ]
    manifest = {"format": FORMAT, "code": code_version(), "about": saved.about, "whole": journal.whole}
    manifest |= {"start": journal.start, "entries": entries}
    parts = {"manifest": json.dumps(manifest, default=stored).encode(), "state": pickle.dumps(saved.state)}
    if objects:
        parts["objects"] = pickle.dumps(objects)
    arrays |= {name: np.frombuffer(content, np.uint8) for name, content in parts.items()}
    # Written aside and renamed, so that a failure leaves the file from before.
    with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
        np.savez(aside := Path(folder, "ensemble.npz"), **arrays)
        aside.replace(path)


def read(path: str | os.PathLike[str], trust: bool) -> Saved:
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
            return _read(archive, trust)
    except (zipfile.BadZipFile, zlib.error, KeyError, json.JSONDecodeError) as error:
        raise InvalidInput(f"{os.fspath(path)} is not a saved ensemble, or is damaged: {error}.") from None


def _read(archive: Any, trust: bool) -> Saved:
    text = archive["manifest"].tobytes()
    manifest = json.loads(text)
    if manifest["format"] > FORMAT:
        raise InvalidInput(
            f"The file has format {manifest['format']}, from a later release: upgrade driftline."
        )
    if not trust and ("objects" in archive or not manifest["whole"]):
        cause = "holds Python objects" if "objects" in archive else "has outgrown the rows that it keeps"
        raise InvalidInput(
            f"This ensemble {cause}, so loading it must unpickle, which can run any code. "
            "If you trust the file, pass trust=True."
        )
    if "objects" in archive:
        objects = pickle.loads(archive["objects"].tobytes())
        manifest = json.loads(
            text, object_hook=lambda value: objects[value[OBJECT]] if OBJECT in value else value
        )

    def column(values: Any) -> Any:
        return archive[values] if isinstance(values, str) else values

    def table(rows: dict[str, Any]) -> Rows:
        x = {name: column(values) for name, values in rows["x"].items()}
        return Rows(rows["size"], x, **{key: column(rows[key]) for key in ROW_KEYS}, dated=rows["dated"])

    journal = Journal(manifest["start"], manifest["whole"])
    for entry in manifest["entries"]:
        journal.record(
            Entry(entry["action"], entry["arguments"], entry["rows"] and table(entry["rows"])), sys.maxsize
        )
    usable = trust and manifest["code"] == code_version()
    return Saved(journal, manifest["about"], pickle.loads(archive["state"].tobytes()) if usable else None)
