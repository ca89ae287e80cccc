"""The file that `Ensemble.save` writes: a zip archive.

manifest.json     the format's number, the settings, the schema and the journal's calls
rows/N.json, .npy the rows of call N: a column is a list, or the number of a row of the array
objects.pickle    what the user handed over as objects, if anything; the manifest has their places
state.pickle      a cache, which only the code that wrote it reads

All but the cache is free of driftline's classes, and enough to learn the ensemble again.
"""

import json
import os
import pickle
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import msgspec
import numpy as np

from driftline.models.errors import InvalidInput
from driftline.models.library import objects
from driftline.models.library.journal import Entry, Journal
from driftline.models.library.session import Session
from driftline.models.release import code_version
from driftline.models.rows import Rows
from driftline.models.schema import Schema

FORMAT = 1
ROW_KEYS = ("y", "ts", "series", "weight")

File = str | os.PathLike[str]


def write(path: File, params: dict[str, Any], session: Session) -> None:
    """Written aside and renamed, so that a failure leaves the file from before."""
    with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
        with ZipFile(aside := Path(folder, "ensemble"), "w") as archive:
            _write(archive, params, session)
        aside.replace(path)


def read(path: File, trust: bool) -> tuple[dict[str, Any], Session]:
    """The ensemble's params, and its session."""
    try:
        with ZipFile(path) as archive:
            manifest = _read_manifest(archive, trust)
            journal = Journal(manifest["start"], _read_entries(archive, manifest["calls"]), manifest["whole"])
            if trust and manifest["code"] == code_version():
                return manifest["params"], pickle.loads(archive.read("state.pickle")).with_journal(journal)
    except (BadZipFile, KeyError) as error:
        raise InvalidInput(f"{os.fspath(path)} is not a saved ensemble, or is damaged: {error}.") from None
    if not journal.whole:
        warnings.warn(
            f"The ensemble learns again from the {journal.streamed:,} rows that its retention kept.",
            stacklevel=3,
        )
    session = Session(journal, manifest["features"], msgspec.convert(manifest["schema"], Schema))
    return manifest["params"], session


def _write(archive: ZipFile, params: dict[str, Any], session: Session) -> None:
    journal, calls = session.journal, []
    for at, entry in enumerate(journal):
        calls.append({"action": entry.action, "arguments": entry.arguments, "rows": len(entry.rows or ())})
        if entry.rows:
            _write_rows(archive, f"rows/{at}", entry.rows)
    text, pickled = objects.dumps(
        {
            "format": FORMAT,
            "code": code_version(),
            "params": params,
            "start": journal.start,
            "features": session.names,
            "schema": msgspec.to_builtins(session.schema),
            "whole": journal.whole,
            "calls": calls,
        }
    )
    archive.writestr("manifest.json", text)
    if pickled:
        archive.writestr("objects.pickle", pickled)
    archive.writestr("state.pickle", pickle.dumps(session.with_journal(Journal({}))))


def _write_rows(archive: ZipFile, name: str, rows: Rows) -> None:
    numbers = []

    def placed(column: np.ndarray) -> int:
        numbers.append(column)
        return len(numbers) - 1

    table = {"dated": rows.dated, "x": rows.x, **{key: getattr(rows, key) for key in ROW_KEYS}}
    archive.writestr(f"{name}.json", json.dumps(table, default=placed))
    with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
        np.save(file, np.array(numbers, np.float64))


def _read_manifest(archive: ZipFile, trust: bool) -> dict[str, Any]:
    manifest = json.loads(text := archive.read("manifest.json"))
    if manifest["format"] > FORMAT:
        raise InvalidInput(
            f"The file has format {manifest['format']}, from a later release: upgrade driftline."
        )
    if "objects.pickle" not in archive.namelist():
        return manifest
    if not trust:
        raise InvalidInput(
            "This ensemble holds Python objects, so loading it must unpickle, which can run any code. "
            "If you trust the file, pass trust=True."
        )
    return objects.loads(text, archive.read("objects.pickle"))


def _read_entries(archive: ZipFile, calls: list[dict[str, Any]]) -> Iterator[Entry]:
    for at, call in enumerate(calls):
        rows = _read_rows(archive, f"rows/{at}", call["rows"]) if call["rows"] else None
        yield Entry(call["action"], call["arguments"], rows)


def _read_rows(archive: ZipFile, name: str, size: int) -> Rows:
    table = json.loads(archive.read(f"{name}.json"))
    with archive.open(f"{name}.npy") as file:
        numbers = np.load(file)

    def column(stored: Any) -> Any:
        return numbers[stored] if isinstance(stored, int) else stored

    x = {feature: column(stored) for feature, stored in table["x"].items()}
    return Rows(size, x, **{key: column(table[key]) for key in ROW_KEYS}, dated=table["dated"])
