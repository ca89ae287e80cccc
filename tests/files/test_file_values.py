"""Numbers, text, labels and times: nothing is retyped, and what is ambiguous is asked."""

import datetime as dt
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftline.models.schema import Schema
from tests.files.reading import columns, read, refusal, workbook


def one_column(cells, name="a", separator=","):
    return f"{name}{separator}n\n" + "".join(f'"{cell}"{separator}1\n' for cell in cells)


@pytest.mark.parametrize(
    "cells, expected",
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1\u00a0234,5", "-0,25"], [1234.5, -0.25]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["1,234", "987"], [1234, 987]),
        (["(12.5)", "3-", "\u22124", "+5", "-.19"], [-12.5, -3, -4, 5, -0.19]),
        (["$1,200.50", "-$3"], [1200.5, -3]),
        (["7%", "12.5 %"], [0.07, 0.125]),
        (["1", "NA", "n/a", "-", "***", "#N/A", "None", ""], [1] + [None] * 7),
        (["007", "12"], ["007", "12"]),
        (["9007199254740993", "1"], ["9007199254740993", "1"]),
        (["NA", "DE", "US"], ["NA", "DE", "US"]),
        (["NA", "rain", "null", "None"], [None, "rain", None, "None"]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["yes", "no"], ["yes", "no"]),
        (["A1", "B2", "3"], ["A1", "B2", "3"]),
    ],
)
def test_cells_keep_their_meaning(cells, expected):
    found = columns(one_column(cells), target="n")["a"]
    assert found == expected
    assert [type(value) is bool for value in found] == [type(value) is bool for value in expected]


@pytest.mark.parametrize(
    "cells, words",
    [
        (
            ["1,234", "5,678"],
            "Line 2, column 'a': '1,234' may have a decimal or a thousands mark: set `decimal=",
        ),
        (["1", "2", "about 3"], "Line 4, column 'a': 'about 3' is not a number"),
        (["x"] * 30 + [f"{n}.5" for n in range(20)], "`missing=x`"),
        (["1.5", "2.5", "3,5"], "'3,5' is not a number with a decimal point"),
        (["$1", "€2"], "'€2' is not in $"),
        (["5%", "7"], "'7' is not in %"),
    ],
)
def test_doubtful_numbers_are_refused(cells, words):
    assert words in refusal(one_column(cells), target="n")


def test_an_option_or_another_column_settles_the_decimal_mark():
    assert "decimal=" in refusal("a;y\n1.234;1\n")
    assert columns("a;y\n1.234;1\n", decimal="point")["a"] == [1.234]
    assert columns("a;y\n1.234;1\n", decimal="comma")["a"] == [1234]
    assert columns("a;y\n1.234;1,5\n")["a"] == columns("a\ty\n1.234\t1,5\n")["a"] == [1234]
    assert columns(workbook(s=[["a", "b", "y"], ["1.234", 1.234, "1,5"]])) == {
        "a": [1234],
        "b": [1.234],
        "y": [1.5],
    }


def test_a_files_own_mark_is_missing_in_every_spelling():
    assert columns("a;y\n-200;-200,0\n1,5;2\n", missing="-200") == {"a": [None, 1.5], "y": [None, 2]}
    assert columns('{"y": -200}\n{"y": 1}', missing="-200") == {"y": [None, 1]}


def test_text_is_kept_on_request():
    assert columns("a,y\n1.10,1\nNA,2\n", text="a")["a"] == ["1.10", "NA"]


def test_a_category_in_two_spellings_is_mentioned():
    assert "'Rain' and 'rain' count as different" in read("sky,y\nrain,1\nRain,2\n").warnings[0]


def test_a_series_in_two_spellings_is_mentioned():
    [warning] = read("series,y\nnorth,1\nNorth,2\n").warnings
    assert "'North' and 'north' count as different" in warning


def test_numbers_that_stay_text_are_mentioned():
    assert "'0 kg'" in read(one_column(f"{n} kg" for n in range(20)), target="n").warnings[0]


def test_ids_and_series_are_taken_as_written():
    found = columns("id,shop,item,y\n007,NA,a/b,1\n7,NA/a,b,2\n", series="shop,item")
    assert found["id"] == ["007", "7"] and found["series"] == ["NA/a\\/b", "NA\\/a/b"]


def test_an_id_column_that_repeats_is_not_taken_unasked():
    body = "id,y\n1,5\n2,6\n1,7\n"
    assert "Line 4, column 'id': '1' came before" in refusal(body)
    assert columns(body, series="id") == {"series": ["1", "2", "1"], "y": [5, 6, 7]}
    assert read(body, id="").rows.id is None and read(body, id="id").rows.id == ["1", "2", "1"]


def test_a_column_called_weight_is_a_feature_unless_named():
    assert read("weight,y\n2,1\n").rows.weight is None
    assert read("weight,y\n2,1\n", weight="weight").rows.weight.tolist() == [2]


def test_a_doubtful_label_makes_no_class():
    assert "'Stay' would be another class than 'stay'" in refusal("y\nstay\nleave\nStay\n")
    assert "may be a class or no label" in refusal("y\nUP\nDOWN\nNA\n")
    assert columns("y\na\nA\n", text="y")["y"] == ["a", "A"]
    assert columns("y\nDE\nNA\n")["y"] == ["DE", "NA"]


def test_a_file_fits_the_ensemble():
    features = {"Zip Code": "category", "hour": "number", "series": "category"}
    schema = Schema("classification", features, {"3": "3", "null": "null", "true": True, "1": 1})
    found = columns(
        "zip  code,HOUR,series,y\n1234,08,s,3\n5678,09,s,null\n1,1,s,TRUE\n1,1,s,1\n", schema=schema
    )
    assert found["Zip Code"][:2] == ["1234", "5678"] and found["hour"][:2] == [8, 9]
    assert json.dumps(found["y"]) == '["3", "null", true, 1]'
    assert read("series,y\ns,3\n", schema=schema).rows.series is None
    assert "'noon' is not a number" in refusal("hour,y\nnoon,3\n", schema=schema)


def test_questions_keep_their_order_and_need_no_target():
    body = "ts,a\n2026-01-02,1\n2026-01-01,2\n"
    assert columns(body, learning=False, target="sales", ignore="leak")["a"] == [1, 2]


def test_equal_times_keep_their_order():
    found = read("ts,y\n2026-01-02,1\n2026-01-01,2\n2026-01-02,3\n2026-01-01,4\n")
    assert found.rows.y.tolist() == [2, 4, 1, 3] and found.locate(0) == "Line 3"


@pytest.mark.parametrize(
    "cell, expected",
    [
        ("2026/3/14 6:05", "2026-03-14T06:05:00"),
        ("14.03.2026 18.00.00", "2026-03-14T18:00:00"),
        ("3/14/26 12:30 AM", "2026-03-14T00:30:00"),
        ("14-Mar-26", "2026-03-14T00:00:00"),
        ("Saturday, March 14th, 2026 6 PM", "2026-03-14T18:00:00"),
        ("2026-03-14 24:00", "2026-03-15T00:00:00"),
        ("2026-03-14T01:02:03.25", "2026-03-14T01:02:03.250000"),
        ("20260314 0:15", "2026-03-14T00:15:00"),
        ("Mar 2026", "2026-03-01T00:00:00"),
        ("Mar-26", "2026-03-01T00:00:00"),
        ("2026-03", "2026-03-01T00:00:00"),
        ("2026M03", "2026-03-01T00:00:00"),
        ("2026 Q2", "2026-04-01T00:00:00"),
        ("2026-W02", "2026-01-05T00:00:00"),
        ("46095.75", "2026-03-14T18:00:00"),
        ("20260314", 20260314),
        ("17", 17),
    ],
)
def test_time_spellings(cell, expected):
    assert columns(one_column([cell], "ts"), target="n")["ts"] == [expected]


def test_offsets_give_one_instant():
    spellings = [
        "2026-03-14T12:00:00Z",
        "2026-03-14 13:00+01:00",
        "14 Mar 2026 07:00 -0500",
        "2026-03-14 12:00 UTC",
    ]
    rows = read(one_column(spellings, "ts"), target="n").rows
    assert rows.dated and set(rows.ts) == {dt.datetime(2026, 3, 14, 12, tzinfo=dt.UTC).timestamp()}


@pytest.mark.parametrize(
    "names, cells, expected",
    [
        ("Date,Time", "14/03/2026,18.30.00", "2026-03-14T18:30:00"),
        ("Time,Date", "18:30,14.03.26", "2026-03-14T18:30:00"),
        ("dteday,hr", "2026-03-14,7", "2026-03-14T07:00:00"),
        ("date,hour,minute", "20260314,7,5", "2026-03-14T07:05:00"),
        ("day,month,year,hour", "14,3,2026,24", "2026-03-15T00:00:00"),
        ("Year,Month", "2026,March", "2026-03-01T00:00:00"),
        ("year,quarter", "2026,Q3", "2026-07-01T00:00:00"),
        ("year,week", "2026,2", "2026-01-05T00:00:00"),
        ("p,q,r", "2026,3,14", "2026-03-14T00:00:00"),
    ],
)
def test_times_over_several_columns(names, cells, expected):
    assert columns(f"{names},y\n{cells},1\n", time=names) == {"ts": [expected], "y": [1]}


def test_a_workbooks_date_and_time_of_day():
    body = workbook(s=[["d", "t", "y"], [dt.date(2026, 3, 4), dt.time(6, 30), 1]])
    assert columns(body, time="d,t")["ts"] == ["2026-03-04T06:30:00"]


@pytest.mark.parametrize(
    "cells, words",
    [
        (["03/04/2026", "04/05/2026"], "'03/04/2026' may have the day or the month first: set `day_first="),
        (
            ["13/04/2026", "14/04/2026", "04/15/2026"],
            "Line 4, column 'ts': '04/15/2026' is not a date with the day",
        ),
        (["2026-02-30"], "'2026-02-30' is not a date"),
        (["2026-01-01", ""], "Line 3, column 'ts': the empty cell"),
        (["2026-01-01 10:00Z", "2026-01-01 11:00"], "has no UTC offset"),
        (["2026-01-01 10:00 EST"], "time_format="),
        (["46095", "46096"], "`time_format=excel` or `time_format=number`"),
    ],
)
def test_doubtful_times_are_refused(cells, words):
    assert words in refusal(one_column(cells, "ts"), target="n")


def test_options_and_later_rows_settle_times():
    assert columns("ts,y\n03/04/2026,1\n", day_first=False)["ts"] == ["2026-03-04T00:00:00"]
    assert columns("ts,y\n03/04/2026,1\n13/04/2026,2\n")["ts"][0] == "2026-04-03T00:00:00"
    assert columns("ts,y\n03042026 0615,1\n", time_format="%d%m%Y %H%M")["ts"] == ["2026-04-03T06:15:00"]
    assert columns("date,y\n46095,1\n", time="date")["ts"] == ["2026-03-14T00:00:00"]
    assert columns("ts,y\n46095,1\n", schema=Schema("forecast", clock="steps"))["ts"] == [46095]


def test_dates_that_became_a_category_are_mentioned():
    assert "`time=day`" in read("day,y\n2026-01-01,1\n").warnings[0]


@settings(max_examples=40)
@given(
    st.lists(st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2099, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(
        ["%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H.%M.%S", "%m/%d/%Y %I:%M:%S %p", "%a %d %b %Y, %H:%M:%S"]
    ),
)
def test_any_time_comes_back_in_order(moments, form):
    body = one_column([moment.strftime(form) for moment in moments], "ts")
    found = columns(body, target="n", day_first=form.startswith("%d"))["ts"]
    assert found == sorted(moment.isoformat(timespec="seconds") for moment in moments)


@settings(max_examples=40)
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_any_amount_comes_back_exactly(cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert columns(one_column(cells, separator=";"), target="n")["a"] == [amount / 100 for amount in cents]


@pytest.mark.parametrize(
    "cells, options, expected",
    [
        (["13/01/69", "13/01/70", "13/01/26"], {}, ["1969-01-13T00", "1970-01-13T00", "2026-01-13T00"]),
        (["Jan-49", "Jan-44"], {}, ["1949-01-01T00", "2044-01-01T00"]),
        (["690113", "700113"], {"time_format": "%y%m%d"}, ["1969-01-13T00", "1970-01-13T00"]),
        (["20260105T080000"], {}, ["2026-01-05T08"]),
        (["2026010523", "2026010600"], {"time_format": "%Y%m%d%H"}, ["2026-01-05T23", "2026-01-06T00"]),
    ],
)
def test_short_and_compact_dates(cells, options, expected):
    found = columns(one_column(cells, "ts"), target="n", **options)["ts"]
    assert [time[:13] for time in found] == expected


def test_dates_with_their_hour_are_not_taken_for_unix_seconds():
    hours = one_column([2026010522, 2026010523, 2026010600], "ts")
    assert "set `time_format=%Y%m%d%H`" in refusal(hours, target="n")
    seconds = [2026010522, 2026010582, 2026010642]
    assert columns(one_column(seconds, "ts"), target="n")["ts"] == seconds
