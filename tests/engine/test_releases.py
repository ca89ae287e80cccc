"""What users stored with any release opens, whole, in this one. `releases.py` makes the files."""

import gzip
import json

import numpy as np
import pytest

from driftline.service.engine.transfer import import_ensemble
from driftline.service.store.backup import back_up
from driftline.service.store.database import Database
from tests.engine.driver import labels, without
from tests.engine.releases import FOLDER, classes, facts, numbers, sales

QUESTIONS = {
    "classes": classes(50, 170),
    "trial": classes(50, 170),
    "numbers": numbers(50, 300),
    "sales": sales(6, 120),
}


def within(now, then):
    """`now`, less the keys that later releases have added."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: within(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(within, now, then))
    return now


@pytest.mark.parametrize("folder", sorted(FOLDER.iterdir()), ids=lambda path: path.name)
def test_a_database_and_exports_of_each_release_open_whole_and_go_on(folder, database_url, start, tmp_path):
    (old := tmp_path / "old.db").write_bytes(gzip.decompress((folder / "database.sqlite.gz").read_bytes()))
    with Database(str(old)) as database:
        back_up(database, database_url)
    with Database(database_url) as database:
        for name in QUESTIONS:
            with (folder / f"{name}.jsonl.gz").open("rb") as file:
                import_ensemble(database, file, f"imported-{name}")
    engine = start(database_url)

    for name, then in json.loads((folder / "facts.json").read_text()).items():
        assert within(facts(engine, name), then) == then
        for key in ("name", "created", "follows", "clones"):
            del then["description"][key]
        assert within(facts(engine, f"imported-{name}"), then) == then
        assert engine.metrics(name)["rows"] == then["description"]["kept_rows"]

        asked, truth = [without(row, "id") for row in QUESTIONS[name]], [row["y"] for row in QUESTIONS[name]]
        said, imported = (engine.predict(each, asked).predictions for each in (name, f"imported-{name}"))
        assert said.values() == imported.values()
        if said.classes:
            assert np.mean(np.array(said.values()) == truth) > 0.8
        else:
            assert np.abs(said.point - truth).mean() < 4

    for name in ("classes", "imported-classes"):
        receipt = engine.observe(name, [*classes(150)[1:], *labels(classes(20, 150))])
        assert (receipt.duplicates, receipt.accepted, receipt.corrected) == (159, 10, 0)
        engine.undo(name, 1)
        assert engine.describe(name)["rows"] == 21  # the correction of r0 is now a row
