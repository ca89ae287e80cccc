import math
from datetime import UTC, date, datetime

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftline.models.errors import InvalidInput, LimitExceeded
from driftline.models.records import rows_from
from driftline.models.rows import Rows
from driftline.models.schema import Schema, check_series, infer_task
from driftline.models.settings import Limits, Settings
from driftline.models.times import read_times, spell_times

MAY = datetime(2026, 5, 1, tzinfo=UTC).timestamp()


def admit(records, task="regression", schema=None, limits=None, learning=True, **options):
    limits = limits or Limits()
    rows = rows_from(records, limits)
    return (schema or Schema(task)).admit(rows, Settings(task=task, **options), limits, learning=learning)


def as_lists(rows):
    def listed(column):
        return None if column is None else [None if value != value else value for value in column]

    return repr([{name: listed(rows.x[name]) for name in sorted(rows.x)}, listed(rows.y), listed(rows.ts)])


def test_the_first_value_settles_a_feature_and_codes_become_text():
    records = [{"x": {"n": None, "c": "a", "zip": 1000.0, "on": True}}, {"x": {"n": 2, "c": 3.0, "zip": 7}}]
    schema, rows = admit(records, categorical=["zip"])
    assert schema.features == {"c": "category", "n": "number", "on": "number", "zip": "category"}
    assert (rows.x["c"], rows.x["zip"]) == (["a", "3"], ["1000", "7"])
    np.testing.assert_array_equal(rows.x["n"], [np.nan, 2])


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ({"x": {"a": "high"}}, "'a' is the text 'high'"),
        ({"x": {"a": math.inf}}, "'a' is not a finite"),
        ({"x": {"a": 10**400}}, "'a' is not a finite"),
        ({"x": {"new": [1]}}, "'new' is a list"),
        ({"x": [1]}, "x is a list"),
        ({"y": "high"}, "y is the text 'high'"),
        ({"y": True}, "y is true"),
        ({"ts": "soon"}, "ts is 'soon'"),
        ({"ts": 1.8e18}, "ts lies outside"),
        ({"weight": 0}, "weight is 0"),
        ({"id": "i" * 600}, "id is longer"),
        ({"features": {}}, "'features' is not known"),
        (7, "the row is 7"),
    ],
)
def test_a_refusal_names_the_row_the_field_and_the_cause(bad, words):
    with pytest.raises(InvalidInput, match=rf"row 2 \(rows\[1\]\).*{words}"):
        admit([{"x": {"a": 1}, "y": 1}, bad])


def test_labels_keep_their_type_and_must_not_share_a_spelling():
    schema, rows = admit([{"y": y} for y in (True, 1, 3.0, "up", None, 2.5)], "classification")
    assert repr(rows.y) == repr([True, 1, 3, "up", None, 2.5])
    assert repr(msgspec.json.decode(msgspec.json.encode(schema), type=Schema)) == repr(schema)
    for clash in ("3", "true"):
        with pytest.raises(InvalidInput, match="spell it one way"):
            admit([{"y": clash}], "classification", schema)


def test_predicting_drops_unknown_features_and_keeps_the_schema():
    schema, _ = admit([{"x": {"a": 1}, "y": 1}])
    asked = [{"x": {"a": 2, "other": "new", "empty": None}, "y": "ignored"}]
    after, rows = admit(asked, schema=schema, learning=False)
    assert after is schema and list(rows.x) == ["a"] and rows.y is None
    assert schema.unknown(rows_from(asked, Limits())) == ["other"]


@pytest.mark.parametrize(
    ("records", "limit", "word"),
    [
        ([{"y": 1}] * 3, {"rows": 2}, "rows"),
        ([{"x": {f"f{i}": 1}} for i in range(3)], {"features": 2}, "features"),
        ([{"x": {f"f{i}": 1}} for i in range(3)], {"cells": 8}, "cells"),
        ([{"y": i} for i in range(3)], {"classes": 2}, "classes"),
        ([{"y": 1, "series": i} for i in range(3)], {"series": 2}, "series"),
    ],
)
def test_limits_hold(records, limit, word):
    admit(records[:2], "classification", limits=Limits(**limit))
    with pytest.raises(LimitExceeded, match=word):
        admit(records, "classification", limits=Limits(**limit))


def test_a_full_ensemble_still_takes_the_series_it_has():
    check_series(Rows(1, series=["a"]), 2, {"a", "b"}.__contains__, Limits(series=2))
    with pytest.raises(LimitExceeded):
        check_series(Rows(1, series=["c"]), 2, {"a", "b"}.__contains__, Limits(series=2))


@pytest.mark.parametrize(
    ("record", "task"),
    [
        ({"y": "up"}, "classification"),
        ({"x": {"a": 1}, "y": False}, "classification"),
        ({"ts": 1, "y": 1}, "forecast"),
        ({"ts": 1, "x": {"a": 1}, "y": 2}, "regression"),
    ],
)
def test_the_task_is_inferred(record, task):
    assert infer_task(rows_from([{"y": None}, record], Limits())) == task


def test_zeros_and_ones_ask_for_the_task():
    with pytest.raises(InvalidInput, match="set task"):
        infer_task(rows_from([{"x": {"a": 1}, "y": y} for y in (0, 1.0, None)], Limits()))


def test_receipts_ask_for_series_or_on_repeat():
    receipts = [{"ts": i // 3, "y": 1} for i in range(30)]
    with pytest.raises(InvalidInput, match=r"series.*on_repeat"):
        admit(receipts, "forecast")
    admit(receipts, "forecast", on_repeat="sum")
    admit([row | {"series": i % 3} for i, row in enumerate(receipts)], "forecast")


def test_a_forecast_row_needs_a_time_unless_it_is_a_late_label():
    admit([{"id": "a", "y": 1}], "forecast")
    with pytest.raises(InvalidInput, match="ts is missing"):
        admit([{"ts": 1, "y": 1}, {"y": 1}], "forecast")


@pytest.mark.parametrize(
    "ts",
    [
        *("2026-05-01", "2026-05", "2026-05-01 02:00+02:00", "20260501T000000Z", "20260501"),
        *(20260501, 202605, 20260501000000, MAY, MAY * 1000, str(int(MAY * 1000))),
        *(date(2026, 5, 1), datetime(2026, 5, 1), np.datetime64("2026-05-01")),
    ],
)
def test_spellings_of_one_time_agree(ts):
    assert read_times([ts], None, None)[0][0] == read_times([None, ts], "iso", None)[0][1] == MAY


def test_times_with_no_offset_are_local():
    for column in (["2026-05-01T02:00"], np.array(["2026-05-01T02:00"], "datetime64[s]")):
        times, _ = read_times(column, None, "Europe/Berlin")
        assert times.tolist() == [MAY]
    assert spell_times(times, True, "Europe/Berlin") == ["2026-05-01T02:00:00+02:00"]
    assert spell_times(np.array([MAY, np.nan]), True) == ["2026-05-01T00:00:00Z", None]


def test_the_first_time_settles_what_numbers_mean():
    assert read_times([5, 20260501], None, None)[0].tolist() == [5, 20260501]
    for column in ([5, "2026-05-01"], ["2026-05-01", 5], [MAY, MAY * 1000], [MAY * 1000, MAY], [20260501, 7]):
        with pytest.raises(InvalidInput, match="this ensemble's times are"):
            read_times(column, None, None)


VALUES = st.sampled_from([None, 1, 1.0, 2.5, True, "1", "a"])
RECORDS = st.fixed_dictionaries(
    {"x": st.dictionaries(st.sampled_from("abc"), VALUES), "y": VALUES},
    optional={"ts": st.sampled_from([3, MAY, 20260501, "2026-05-01"])},
)


@settings(max_examples=300)
@given(st.lists(RECORDS, min_size=1, max_size=4))
def test_cuts_and_key_order_change_nothing(records):
    def outcome(parts):
        schema, admitted = Schema("classification"), []
        try:
            for part in parts:
                schema, rows = admit(part, "classification", schema)
                assert as_lists(
                    schema.admit(rows, Settings(task=schema.task), Limits(), learning=True)[1]
                ) == (as_lists(rows))
                admitted.append(rows)
        except InvalidInput:
            return "refused"
        return repr(schema), as_lists(Rows.join(admitted))

    singly = [[row | {"x": dict(reversed(row["x"].items()))}] for row in records]
    assert outcome([records]) == outcome(singly)


def test_long_numbers_that_name_things_keep_every_digit():
    long = [2**63 + 1, 2**63 + 2, 10**30 + 1]
    _, rows = admit([{"id": n, "series": n, "y": 1} for n in long])
    assert rows.id == rows.series == list(map(str, long))
    with pytest.raises(InvalidInput, match=r"row 2.*send it as text"):
        admit([{"y": 1}, {"y": long[0]}], "classification")


def test_empty_text_is_no_id_and_no_series():
    _, rows = admit([{"id": "", "series": "", "y": 1}, {"id": "a", "series": "", "y": 2}])
    assert (rows.id, rows.series) == ([None, "a"], None)


def test_iso_times_may_be_in_lower_case():
    assert read_times(["2026-05-01t00:00:00z"], None, None)[0].tolist() == [MAY]
