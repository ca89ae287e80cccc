"""Trying other settings on the same feed, and switching to them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from driftline.models.errors import Conflict, InvalidInput
from driftline.models.kinds import Spec
from tests.engine.driver import labels, plane

USELESS = {"members": [{"kind": "random"}], "policies": []}
USEFUL = {"members": [{"kind": "linear"}], "policies": []}


@pytest.mark.parametrize("other", [{"seed": 5}, {"categorical": ["code"]}, USEFUL])
def test_a_clone_is_what_its_settings_would_have_learned_from_the_start(engine, other):
    rows = [row | {"x": row["x"] | {"code": at % 3}} for at, row in enumerate(plane(260))]
    engine.create("e")
    engine.observe("e", rows[:130])
    assert engine.clone("e", "trial", other)["follows"] == "e"
    engine.observe("e", rows[130:])
    engine.create("direct", **other)
    engine.observe("direct", rows)
    assert engine.opinion("trial") == engine.opinion("direct") != engine.opinion("e")
    trial, direct = (engine.predict(name, rows[:5]).predictions for name in ("trial", "direct"))
    assert trial.probabilities.tolist() == direct.probabilities.tolist()


def test_a_clone_repeats_earlier_changes_of_members_but_not_later_ones(engine):
    engine.create("e", **USEFUL)
    engine.observe("e", plane(100))
    engine.add_member("e", Spec(kind="extra_trees"))
    engine.clone("e", "trial", {})
    assert engine.opinion("trial") == engine.opinion("e")
    engine.remove_member("e", "m1")
    assert [len(engine.members(name)) for name in ("e", "trial")] == [1, 2]


def test_a_clone_of_the_default_recipe_has_just_the_members_that_it_lists(engine):
    engine.observe("e", plane(3))
    engine.clone("e", "trial", {"members": [{"kind": "linear"}]})
    assert [member["kind"] for member in engine.members("trial")] == ["linear"]


def test_the_better_one_is_found_and_promoted_with_no_gap(engine):
    engine.create("e", **USELESS)
    engine.observe("e", plane(200))
    engine.clone("e", "trial", USEFUL, wait=False)
    compared = engine.compare("e")
    assert (compared["best"], [each["rows"] for each in compared["ensembles"]]) == ("trial", [200, 200])

    def serve(seed):
        engine.observe("e", plane(2, seed))
        return engine.opinion("e")

    with ThreadPoolExecutor(4) as pool:
        serving = pool.map(serve, range(40))
        promoted = engine.promote("trial")
        assert all(serving)
    assert (promoted["name"], promoted["clones"]) == ("e", ["trial"])
    assert [engine.members(name)[0]["kind"] for name in ("e", "trial")] == ["linear", "random"]
    assert [engine.metrics(name)["rows"] for name in ("e", "trial")] == [280, 280]


def test_late_labels_score_a_clone_on_what_it_would_have_served(engine):
    rows = plane(120, 1, ids="r")
    engine.create("e")
    engine.observe("e", plane(5))
    engine.clone("e", "twin", {})
    engine.predict("e", rows)
    engine.observe("e", labels(rows))
    source, twin = (compared := engine.compare("e"))["ensembles"]
    assert (twin["error"], compared["warnings"]) == (source["error"], [])

    engine.clone("e", "latecomer", {})
    [warning] = engine.compare("e")["warnings"]
    assert "'latecomer'" in warning and "flatters" in warning


def test_an_undo_reaches_the_clones(engine):
    engine.create("e")
    engine.observe("e", plane(20))
    engine.clone("e", "trial", USEFUL)
    engine.undo("e", engine.observe("e", [{"x": {"a": 1}, "y": "oops"}]).batch)
    assert "oops" not in engine.describe("trial")["classes"]


def test_a_clone_takes_no_rows_of_its_own_until_its_source_is_deleted(engine):
    engine.create("e")
    engine.observe("e", plane(20))
    with pytest.raises(InvalidInput, match="task"):
        engine.clone("e", "trial", {"task": "regression"})
    with pytest.raises(InvalidInput, match="nonesuch"):
        engine.clone("e", "trial", {"nonesuch": 1})
    with pytest.raises(Conflict, match="already"):
        engine.clone("e", "e", {})
    engine.clone("e", "trial", {})
    with pytest.raises(Conflict, match="follows 'e'"):
        engine.observe("trial", plane(1))
    with pytest.raises(Conflict, match="not a clone"):
        engine.promote("e")
    engine.delete("e")
    assert engine.observe("trial", plane(1)).rows == 21


def test_settings_in_a_unit_that_the_rows_cannot_measure_are_refused(sqlite_url, start):
    engine, steps = start(sqlite_url), [{"ts": at, "y": 2.5} for at in range(3)]
    engine.observe("untimed", plane(3))
    engine.observe("steps", steps)
    engine.create("hourly", "forecast", frequency="1h", members=None, policies=None)
    for call, cause in [
        (lambda: engine.clone("untimed", "trial", {"label_delay": "7d"}), "needs rows with ts"),
        (lambda: engine.clone("steps", "trial", {"frequency": "1h"}), "step counts"),
        (lambda: engine.observe("hourly", steps), "step counts"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            call()
