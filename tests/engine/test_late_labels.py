"""Labels that come late, are corrected, or never come."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from driftline.models.errors import InvalidInput
from driftline.models.live import LiveEnsemble
from driftline.service.engine import state, upkeep
from tests.engine.driver import eventually, labels, plane, sql

DAY = 86_400


def waiting(engine, name="e"):
    return engine.metrics(name)["waiting"]["count"]


def test_a_label_joins_its_prediction_also_after_a_restart(database_url, start):
    rows, first = plane(200, 1, ids="r"), start(database_url)
    first.create("e")
    first.observe("e", plane(2))
    first.predict("e", rows)
    first.close()

    engine = start(database_url)
    assert waiting(engine) == 200 and engine.metrics("e")["waiting"]["oldest_s"] > 0
    receipt = engine.observe("e", [*labels(rows), {"id": "never", "y": "up"}])
    assert (receipt.accepted, receipt.unmatched, waiting(engine)) == (200, ["never"], 0)
    test = plane(200, 2)
    said = engine.predict("e", test).predictions.values()
    assert sum(y == row["y"] for y, row in zip(said, test, strict=True)) > 170


def test_a_late_label_is_scored_against_what_was_served(engine):
    rows = plane(100, 1, ids="r")
    engine.create("e")
    engine.observe("e", plane(3))
    served = engine.predict("e", rows).predictions.values()
    engine.observe("e", plane(300, 2))
    engine.observe("e", labels(rows))
    assert [row["predicted"] for row in engine.recent("e")[-100:]] == served


def test_a_feature_first_seen_in_a_prediction_is_learned_with_its_label(engine):
    engine.create("e")
    engine.observe("e", plane(2))
    engine.predict("e", [{"id": "r", "x": {"shade": "red", "later": "text"}}])
    engine.observe("e", [{"x": {"later": 1}, "y": "up"}])
    assert engine.observe("e", [{"id": "r", "y": "up"}]).accepted == 1
    features = engine.describe("e")["features"]
    assert (features["shade"], features["later"]) == ("category", "number")


def test_a_row_observed_without_its_label_waits_for_it(engine):
    engine.create("e")
    assert engine.observe("e", [{"id": "r", "x": {"a": 1}}]).unlabelled == 1
    assert engine.observe("e", [{"id": "r", "y": "up"}]).accepted == 1


def test_a_row_that_has_its_label_does_not_wait_again(engine):
    rows = plane(5, ids="r")
    engine.create("e")
    engine.observe("e", rows)
    engine.predict("e", rows)
    assert waiting(engine) == 0


def test_rows_that_wait_too_long_are_dropped(engine, monkeypatch):
    rows = plane(4, ids="r")
    engine.create("e", label_wait="1h")
    engine.observe("e", plane(2))
    engine.predict("e", rows[:3])
    sql(engine.url, "UPDATE driftline_waiting SET since = since - 3601")
    engine.predict("e", rows[3:])
    assert waiting(engine) == 1
    assert engine.observe("e", labels(rows[:1])).unmatched == ["r0"]
    monkeypatch.setattr(upkeep, "SWEEP_S", 0)
    eventually(lambda: sql(engine.url, "SELECT count(*) FROM driftline_waiting") == [(1,)])


def test_what_nobody_objects_to_gets_the_default_label(engine):
    def at(day, **more):
        return {"ts": 1_700_000_000 + day * DAY, "x": {"a": day}, **more}

    engine.create("e", default_label="fine", label_after="3d")
    engine.observe("e", [at(0, y="fine")])
    engine.predict("e", [at(1, id="quiet"), at(1, id="reported"), at(2, id="young")])
    engine.observe("e", [{"id": "reported", "y": "fraud"}])
    engine.predict("e", [at(40_000, id="mistyped year")])
    assert engine.describe("e")["rows"] == 2

    engine.predict("e", [at(4, id="new")])
    eventually(lambda: [row["y"] for row in engine.recent("e")] == ["fine", "fraud", "fine"])
    assert (engine.batches("e")[0]["source"], waiting(engine)) == ("default_label", 3)
    assert engine.observe("e", [{"id": "quiet", "y": "fraud"}]).corrected == 1
    engine.observe("e", [at(5, y="fine")])
    assert waiting(engine) == 2


def test_rows_without_a_time_get_the_default_label_by_the_wall_clock(engine):
    engine.create("e", default_label="down", label_after="1h")
    engine.observe("e", plane(2))
    engine.predict("e", plane(3, ids="r"))
    sql(engine.url, "UPDATE driftline_waiting SET since = since - 3601")
    eventually(lambda: engine.describe("e")["rows"] == 5)


def test_a_default_label_must_suit_the_task(engine):
    with pytest.raises(InvalidInput, match=r"default_label is .*must be a number"):
        engine.create("e", "regression", default_label="fine", label_after="1d")


def test_a_correction_amends_the_history_once(engine):
    engine.create("e", "regression")
    engine.observe("e", [{"id": "r", "x": {"a": 1}, "y": 100}])
    amended = [{"id": "r", "y": 1}]
    assert [engine.observe("e", amended).corrected for _ in range(2)] == [1, 0]
    assert (engine.describe("e")["rows"], engine.recent("e")[0]["y"]) == (1, 1)


ROWS = st.fixed_dictionaries(
    {"id": st.sampled_from([None, *"pqrstu"]), "y": st.sampled_from([None, "up", "down", True, 1])},
    optional={"x": st.fixed_dictionaries({"a": st.integers(0, 3)}, optional={"c": st.sampled_from("xy")})},
)


def test_many_corrections_are_made_in_steps_to_the_same_effect(sqlite_url, start, monkeypatch):
    engine, rows, sizes, correct = start(sqlite_url), plane(150, ids="r"), [], LiveEnsemble.correct
    monkeypatch.setattr(
        LiveEnsemble, "correct", lambda self, rows: sizes.append(rows.size) or correct(self, rows)
    )
    for name, most in (("whole", 150), ("stepwise", 64)):
        monkeypatch.setattr(state, "CORRECTED_ROWS", most)
        engine.create(name)
        engine.observe(name, [row | {"y": "up"} for row in rows[:-1]] + [rows[-1] | {"y": "down"}])
        engine.observe(name, [row | {"y": "down"} for row in rows[:-1]] + [rows[-1] | {"y": "up"}])
        engine.observe(name, plane(150, 1))
    assert sizes == [150, 64, 64, 22] and engine.opinion("whole") == engine.opinion("stepwise")


def test_how_rows_with_ids_are_cut_into_requests_does_not_matter(sqlite_url, start):
    engine = start(sqlite_url)

    @settings(max_examples=25, suppress_health_check=list(HealthCheck))
    @given(st.lists(ROWS, min_size=1, max_size=14))
    def check(rows):
        outcomes = []
        for cut in ([rows], [[row] for row in rows]):
            engine.create("e", members=[{"kind": "linear"}], policies=[])
            engine.observe("e", plane(2))
            engine.predict("e", [{"id": "p", "x": {"a": 5}}])
            receipts = [engine.observe("e", part) for part in cut]
            counts = [
                sum(getattr(receipt, count) for receipt in receipts)
                for count in ("accepted", "duplicates", "corrected", "unlabelled")
            ]
            outcomes.append((counts, waiting(engine), engine.recent("e"), engine.opinion("e")))
            engine.delete("e")
        assert outcomes[0] == outcomes[1]

    check()


def test_a_label_joins_its_row_alike_whatever_else_its_request_holds(sqlite_url, start):
    engine, rows = start(sqlite_url), [row | {"ts": at} for at, row in enumerate(plane(4, ids="r"))]
    verdicts = [row | {"ts": 90} for row in labels(rows[2:])]
    verdicts[1]["weight"] = 2
    for name, requests in (("together", [verdicts]), ("apart", [verdicts[:1], verdicts[1:]])):
        engine.create(name)
        engine.observe(name, rows[:2])
        engine.predict(name, rows[2:])
        for request in requests:
            engine.observe(name, request)
        assert [row["ts"] for row in engine.recent(name)] == [0, 1, 2, 3]


def test_a_row_with_a_series_is_more_than_a_label(sqlite_url, start):
    engine, rows = start(sqlite_url), [{"id": f"r{at}", "series": "north", "y": 5 + at} for at in range(3)]
    first, again = (engine.observe("e", rows) for _ in range(2))
    assert (first.accepted, first.unmatched, again.duplicates) == (3, [], 3)
