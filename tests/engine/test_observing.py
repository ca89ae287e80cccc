"""Rows go to disk whole or not at all, once, and in order."""

import numpy as np
import pytest

from driftline.models.errors import Conflict, InvalidInput, LimitExceeded, NotFound
from driftline.models.kinds import Spec
from driftline.models.live import LiveEnsemble
from driftline.models.predictions import Query
from driftline.models.records import rows_from
from driftline.models.schema import Schema
from driftline.models.settings import Limits, Settings
from driftline.service.engine import state
from driftline.service.store.errors import Overloaded
from tests.engine.driver import SMALL, plane, sql


def test_the_first_rows_create_an_ensemble_and_refused_ones_do_not(engine):
    with pytest.raises(InvalidInput, match="row 2"):
        engine.observe("e", [{"x": {"a": 1}, "y": "cat"}, {"x": {"a": "high"}, "y": "dog"}])
    with pytest.raises(NotFound):
        engine.observe("e", [{"id": "never predicted", "y": "cat"}])
    assert engine.ensembles()["total"] == 0

    first, second = (engine.observe("e", [{"x": {"a": 1}, "y": "cat"}, {"x": {"a": 2}}]) for _ in range(2))
    assert (first.created, first.task, first.accepted, first.unlabelled) == (True, "classification", 1, 1)
    assert (second.created, second.rows, second.batch) == (False, 2, first.batch + 1)
    assert engine.predict("e", [{"x": {"a": 1}}]).predictions.values() == ["cat"]


def test_a_mistyped_name_makes_nothing_without_auto_create(sqlite_url, start):
    engine = start(sqlite_url, auto_create=False)
    with pytest.raises(NotFound, match="POST /admin/ensembles"):
        engine.observe("typo", plane(1))


def test_names_and_tasks_are_checked(engine):
    engine.create("e")
    with pytest.raises(Conflict, match="already"):
        engine.create("e")
    with pytest.raises(Conflict, match="no row"):
        engine.predict("e", plane(1))
    with pytest.raises(InvalidInput, match="task is regression"):
        engine.observe("e", plane(1), task="regression")
    with pytest.raises(InvalidInput, match="letters"):
        engine.observe("a\0b", plane(1))
    with pytest.raises(NotFound):
        engine.predict("a\0b", plane(1))


def test_the_engine_predicts_as_the_models_do_alone(engine):
    settings, limits = Settings(task="classification", **SMALL), Limits()
    schema, rows = Schema("classification").admit(
        rows_from(plane(350), limits), settings, limits, learning=True
    )
    alone = LiveEnsemble(settings)
    expected = alone.learn(rows).predictions

    engine.create("e")
    said = [engine.observe("e", plane(350)[at : at + 70], predictions=True) for at in range(0, 350, 70)]
    assert [y for receipt in said for y in receipt.predictions.values()] == expected.values()
    _, asked = schema.admit(rows_from(plane(20, 99), limits), settings, limits, learning=False)
    np.testing.assert_allclose(engine.opinion("e"), alone.predict(Query(asked)).probabilities, atol=1e-8)


def test_requests_that_arrive_together_share_a_commit_and_keep_their_own_replies(engine):
    rows, bad = plane(60, ids="r"), [{"x": {"a": "text", "new": 1}, "y": "odd"}]
    for name in ("together", "apart"):
        engine.create(name)
        engine.observe(name, rows[:20])
    requests = [[row] for row in rows[20:]] + [bad, [rows[30]]]
    *receipts, refusal, retry = engine.together(
        *(engine.observing("together", request, predictions=True) for request in requests)
    )
    apart = engine.observe("apart", rows[20:], predictions=True)

    assert isinstance(refusal, InvalidInput) and (retry.duplicates, retry.batch) == (1, None)
    assert [receipt.rows for receipt in receipts] == list(range(21, 61))
    assert [receipt.predictions.values()[0] for receipt in receipts] == apart.predictions.values()
    assert engine.opinion("together") == engine.opinion("apart")
    assert engine.describe("together")["features"] == {"a": "number", "b": "number"}
    assert len({batch["received"] for batch in engine.batches("together")}) == 2


def test_a_trickle_of_rows_is_learned_before_anyone_looks(database_url, start):
    engine, rows = start(database_url), plane(1400)
    for name in ("trickle", "bulk"):
        engine.create(name, members=[Spec(kind="linear")], policies=[])
        engine.observe(name, rows[:1100])
    for start_at in range(1100, 1400, 150):
        for at in range(start_at, start_at + 150, 5):
            engine.together(*(engine.observing("trickle", [row]) for row in rows[at : at + 5]))
        engine.observe("bulk", rows[start_at : start_at + 150])
        assert engine.opinion("trickle") == engine.opinion("bulk")
    assert engine.observe("trickle", rows[:1], predictions=True).predictions.values() == [rows[0]["y"]]
    assert all(batch["error"] is not None for batch in engine.batches("trickle"))


def test_questions_that_arrive_together_get_their_own_answers(engine):
    engine.create("e")
    engine.observe("e", plane(200))
    questions = [[row] for row in plane(10, 1)] + [plane(3, 2), [{"x": {"a": 1}}], [{"x": {"a": "text"}}]]
    *answers, refusal = engine.together(*(engine.predicting("e", rows) for rows in questions))
    assert isinstance(refusal, InvalidInput)
    for rows, answer in zip(questions, answers, strict=False):
        np.testing.assert_allclose(
            answer.predictions.probabilities, engine.predict("e", rows).predictions.probabilities
        )


def test_warnings_name_unknown_and_missing_features(engine):
    engine.create("e")
    engine.observe("e", plane(300))
    assert engine.predict("e", plane(1)).warnings == []
    unknown, missing = engine.predict("e", [{"x": {"a": 1, "B": 2}}]).warnings
    assert "'B'" in unknown and "'b'" in missing


def test_predictions_line_up_with_a_request_of_which_only_some_rows_are_learned(engine):
    rows = plane(104, ids="r")
    engine.create("e")
    engine.observe("e", rows[:100])
    mixed = [rows[0], rows[100], {"x": {"a": 1}}, rows[1] | {"y": "other"}, rows[101], {"id": "?", "y": "up"}]
    receipt = engine.observe("e", mixed, predictions=True)
    assert [y is not None for y in receipt.predictions.values()] == [False, True, False, False, True, False]
    assert (receipt.accepted, receipt.duplicates, receipt.corrected, receipt.unmatched) == (2, 1, 1, ["?"])


def test_odd_text_is_stored_as_it_is(database_url, start):
    odd = ["nul\0inside", "x" * 500, "x" * 499 + "y", "小", "'; DROP TABLE driftline_logs; --", ""]
    rows = [{"id": text or "-", "series": text, "x": {text: text}, "y": text} for text in odd]
    first = start(database_url)
    first.create("e", categorical=odd)
    first.observe("e", rows)
    first.close()
    sql(database_url, "DELETE FROM driftline_checkpoints")
    second = start(database_url)
    assert second.observe("e", rows).duplicates == len(odd)
    described = second.describe("e")
    assert described["classes"] == described["categorical"] == odd and set(described["features"]) == set(odd)


def test_a_full_queue_refuses_at_once_and_takes_nothing(sqlite_url, start):
    engine = start(sqlite_url, max_queued=5)
    engine.create("e")
    results = engine.together(*(engine.observing("e", [row]) for row in plane(8)))
    assert [isinstance(result, Overloaded) for result in results] == [False] * 5 + [True] * 3
    assert engine.observe("e", plane(1)).rows == 6


def test_the_number_of_series_is_limited_across_requests(sqlite_url, start):
    engine = start(sqlite_url, limits=Limits(series=3))
    engine.create("e")
    rows = [row | {"ts": 1, "series": f"s{at}"} for at, row in enumerate(plane(4))]
    engine.observe("e", rows[:2])
    taken, refused = engine.together(engine.observing("e", rows[2:3]), engine.observing("e", rows[3:]))
    assert taken.rows == 3 and isinstance(refused, LimitExceeded)
    assert engine.observe("e", rows[:3]).rows == 6


def test_a_forecast_goes_the_same_way_through_log_and_replay(database_url, start):
    engine = start(database_url, limits=Limits(rows=100))
    rows = [{"ts": at // 2, "series": "ab"[at % 2], "y": 5 + at % 7} for at in range(80)]
    assert engine.observe("e", rows).task == "forecast"
    assert engine.observe("e", [rows[-1] | {"y": 9}]).replaced == 1
    with pytest.raises(LimitExceeded, match="120 predictions"):
        engine.run(engine.engine.predict("e", Query(horizon=60)))
    engine.remove_series("e", "a")
    before = engine.run(engine.engine.predict("e", Query(horizon=3, start=45))).predictions
    assert (before.series, before.ts.tolist()) == (["b"] * 3, [45, 46, 47])
    engine.close()

    sql(database_url, "DELETE FROM driftline_checkpoints")
    engine = start(database_url)
    assert (
        engine.run(engine.engine.predict("e", Query(horizon=3, start=45))).predictions.values()
        == before.values()
    )


def test_a_batch_too_large_for_one_learner_call_teaches_and_tells_the_same(sqlite_url, start, monkeypatch):
    engine, rows, told = start(sqlite_url), plane(250), []
    for name, cells in (("whole", 10_000), ("cut", 5 * 70)):
        monkeypatch.setattr(state, "CALL_CELLS", cells)
        engine.create(name)
        receipts = engine.together(
            *(engine.observing(name, part, predictions=True) for part in (rows[:100], rows[100:]))
        )
        said = np.concatenate([receipt.predictions.probabilities for receipt in receipts])
        errors = [round(batch["error"], 9) for batch in engine.batches(name)]
        told.append((np.nan_to_num(said).tolist(), errors, engine.opinion(name)))
    assert told[0] == told[1]


def test_rows_whose_predictions_would_pass_the_limit_are_refused(sqlite_url, start):
    engine, rows = start(sqlite_url, limits=Limits(cells=50)), [{"y": f"c{at}"} for at in range(10)]
    with pytest.raises(LimitExceeded, match="100 probabilities"):
        engine.observe("e", rows, predictions=True)
    assert engine.ensembles()["total"] == 0
    assert engine.observe("e", rows).accepted == 10
    with pytest.raises(LimitExceeded, match="100 probabilities"):
        engine.observe("e", rows, predictions=True)


def test_a_prediction_warns_of_names_in_the_settings_that_were_never_seen(sqlite_url, start):
    engine = start(sqlite_url)
    engine.create("e", costs={"up": {"Down": 5}}, categorical=["Zip"])
    engine.observe("e", plane(10))
    classes, features = engine.predict("e", plane(1)).warnings
    assert classes.endswith("seen: 'Down'.") and features.endswith("seen: 'Zip'.")
