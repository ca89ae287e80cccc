"""Sorting on disk, and guessing a file's columns."""

import io
import json
import random

import polars as pl
import pytest

from driftline.models.errors import InvalidInput
from driftline.models.settings import Limits
from driftline.service.files import FileOptions, delimited, large, ndjson, runs
from driftline.service.files.preview import preview
from driftline.service.files.reader import Reader
from tests.files.reading import columns


@pytest.fixture
def in_parts(tmp_path, monkeypatch):
    """Reads a small file as a large one is read: in many parts, pages and merges."""
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 3000)
    monkeypatch.setattr(ndjson, "BLOCK_CHARACTERS", 1000)
    monkeypatch.setattr(runs, "_PAGE_CELLS", 1)
    monkeypatch.setattr(large, "_SAMPLE_CELLS", 400)

    def frames(body, learning=True):
        file = large.LargeFile(io.BytesIO(body.encode()), FileOptions(), tmp_path)
        return file.frames(Reader(FileOptions(), None, learning=learning))

    return frames


@pytest.mark.parametrize("order", ["shuffled", "sorted", "reversed", "all equal"])
def test_sorting_on_disk_gives_the_order_of_one_request(in_parts, order):
    draw = random.Random(0)
    times = [draw.randrange(1 if order == "all equal" else 300) for _ in range(3000)]
    times = times if order == "shuffled" else sorted(times, reverse=order == "reversed")
    body = "ts,y\n" + "".join(f"{time},{row}\n" for row, time in enumerate(times))
    frames = list(in_parts(body))
    assert pl.concat(frames)["y"].to_list() == columns(body)["y"]
    assert max(map(len, frames)) < 1000
    assert pl.concat(in_parts(body, learning=False))["line"].to_list() == list(range(2, 3002))


def test_the_end_of_a_file_settles_its_start(in_parts):
    body = "ts;code;y\n" + "03/04/2026;12;1.234\n" * 600 + "13/04/2026;007;1,5\n" * 100
    first = pl.concat(in_parts(body)).row(0, named=True)
    assert (str(first["ts"].date()), first["x.code"], first["y"]) == ("2026-04-03", "12", 1234)


def test_keys_may_come_and_go_between_parts(in_parts):
    records = [
        {"y": row, **({"a": "on"} if row < 20 else {"b": 1.5} if row > 280 else {})} for row in range(300)
    ]
    frame = pl.concat(in_parts("\n".join(map(json.dumps, records))), how="vertical_relaxed")
    assert (frame["x.a"].count(), frame["x.b"].count(), frame.height) == (20, 19, 300)


def test_a_late_fault_is_raised_before_any_row_is_given(in_parts):
    with pytest.raises(InvalidInput, match="Line 2002, column 'y': 'oops'"):
        in_parts("ts,y\n" + "1,2\n" * 2000 + "1,oops\n")


def look(body, **options):
    return preview(body.encode(), "text/csv", FileOptions(**options), Limits())


DAYS = [f"2026-01-{day:02}" for day in range(1, 11)]


@pytest.mark.parametrize(
    "header, rows, time, series, target",
    [
        ("Month,Passengers", [f"2026-{n:02},{n}" for n in range(1, 9)], ["Month"], [], ["Passengers"]),
        ("Date,Time,MW", [f"{DAYS[0]},{n}:00,{n}" for n in range(9)], ["Date", "Time"], [], ["MW"]),
        ("day,hr,a,b", [f"{DAYS[0]},{n},{n},1" for n in range(9)], ["day", "hr"], [], []),
        ("month,year,level", [f"{n},2026,{n}" for n in range(1, 9)], ["year", "month"], [], ["level"]),
        (
            "date,store,price,sales",
            [f"{d},{s},2,3" for d in DAYS for s in (1, 2)],
            ["date"],
            ["store"],
            ["sales"],
        ),
        (
            "d,shop,item,n",
            [f"{d},{s},{i},1" for d in DAYS for s in "ab" for i in "cd"],
            ["d"],
            ["shop", "item"],
            ["n"],
        ),
        ("id,day,n", [f"{s},{d},1" for d in DAYS for s in "ab"], ["day"], ["id"], ["n"]),
        ("year,km,price", [f"{2000 + n * 7 % 11},{n},{n}" for n in range(20)], [], [], []),
        ("start,end,n", [f"{d},{d},1" for d in DAYS], [], [], []),
    ],
)
def test_only_plain_roles_are_guessed(header, rows, time, series, target):
    assert look("\n".join([header, *rows]))["guess"] == {
        "time": time,
        "series": series,
        "target": target,
        "id": [],
    }


def test_a_preview_shows_cells_as_written_and_what_would_be_refused():
    body = "Report\nday;sky;sales\n03/04/2026;rain;1,5\n04/04/2026;;2\n"
    seen = look(body)
    assert [column["type"] for column in seen["columns"]] == ["time", "text", "number"]
    assert seen["first_rows"] == [["03/04/2026", "rain", "1,5"], ["04/04/2026", None, "2"]]
    assert seen["rows"] == 2 and "day_first" in seen["problem"]
    assert look(body, day_first=True)["problem"] is None
