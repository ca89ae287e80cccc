"""What each release stored, for every later one to open: `python -m tests.engine.releases` adds this one's.

Run it once, just before a release, and never change the folder of a release that is out. A folder has
a database, an export of each ensemble, and the facts that users could see, none of them a prediction.
"""

import gzip
import json
import math
import sqlite3
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

from driftline.models.kinds import Spec
from driftline.models.spans import Span
from driftline.service.engine.transfer import export_ensemble
from driftline.service.store.database import Database
from tests.engine.driver import Driver, eventually, labels, plane

FOLDER = Path(__file__).with_name("stored")
START, HOUR = 1_777_593_600, 3600
PRESET = {"members": None, "policies": None, "label_wait": "36500d"}


def classes(count, first=0):
    """Rows whose label is the sign of a + b."""
    return [
        row | {"id": f"r{at}", "ts": START + HOUR * at, "x": row["x"] | {"sky": "é%" if at % 3 else None}}
        for at, row in enumerate(plane(count, first), first)
    ]


def numbers(count, first=0):
    return [
        {
            "x": row["x"] | {"code": at % 3},
            "y": 40 + 10 * row["x"]["a"],
            "series": at % 2,
            "weight": 1 + at % 2,
        }
        for at, row in enumerate(plane(count, first), first)
    ]


def sales(count, first=0, shops=("north", "south")):
    return [
        {"series": shop, "ts": START + HOUR * at, "y": round(50 + 20 * math.sin(at * math.pi / 12), 1)}
        for at in range(first, first + count)
        for shop in shops
    ]


def facts(engine, name):
    """What an ensemble shows that does not depend on how its members learn."""

    def only(items, *keys):
        return [{key: item[key] for key in keys} for item in items]

    description = engine.describe(name)
    return {
        "description": {key: description[key] for key in description if key != "inferred"},
        "members": only(
            [m for m in engine.members(name) if m["origin"] == "declared"], "id", "kind", "params"
        ),
        "failed": sorted({event["member"] for event in engine.events(name, kind="member_failed")}),
        "batches": only(engine.batches(name), "batch", "received", "ts", "rows", "corrected", "source"),
        "recent": only(engine.recent(name)[-20:], "ts", "series", "y"),
        "waiting": engine.metrics(name)["waiting"]["count"],
    }


def _fill(engine):
    """Each task's default recipe, and between them every kind of entry."""
    engine.create("classes", **PRESET)
    engine.observe("classes", classes(150))
    engine.undo("classes", engine.observe("classes", [{"x": {"a": 1}, "y": "oops"}]).batch)
    engine.retrain_member("classes", engine.add_member("classes", Spec(kind="linear"))["id"], Span(last=100))
    engine.remove_member("classes", engine.add_member("classes", Spec(kind="random"))["id"])
    assert engine.add_member("classes", Spec(kind="random_forest"))["status"] == "failed"  # too slow
    engine.configure("classes", {"threshold": {"up": 0.45}})
    engine.clone("classes", "trial", {"seed": 1})
    engine.predict("classes", classes(20, 150))
    engine.observe("classes", [*labels(classes(20, 150)[:10]), {"id": "r0", "y": "up"}])

    engine.create("numbers", "regression", categorical=["code"], retention=150, **PRESET)
    for first in range(0, 300, 75):
        engine.observe("numbers", numbers(75, first))
    eventually(lambda: engine.describe("numbers")["kept_rows"] == 150)

    engine.create("sales", "forecast", timezone="Europe/Oslo", **PRESET)
    engine.observe("sales", sales(10, shops=["closed"]))
    engine.remove_series("sales", "closed")
    engine.observe("sales", sales(120))


def main():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    (folder := FOLDER / project["version"]).mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "driftline.db")
        with closing(Driver(str(path), fit_timeout_s=1e-6)) as engine:
            _fill(engine)
            shown = {each["name"]: facts(engine, each["name"]) for each in engine.ensembles()["ensembles"]}
        (folder / "facts.json").write_text(json.dumps(shown, separators=(",", ":")) + "\n")
        with Database(str(path)) as database:
            for name in shown:
                with (folder / f"{name}.jsonl.gz").open("wb") as file:
                    export_ensemble(database, name, file)
        with closing(
            sqlite3.connect(path)
        ) as connection:  # no later release could use these, and they are large
            connection.executescript(
                "UPDATE driftline_checkpoints SET release = 'old'; DELETE FROM driftline_pages; VACUUM"
            )
        (folder / "database.sqlite.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))


if __name__ == "__main__":
    main()
