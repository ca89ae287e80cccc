"""One table, saved in every way, gives the same rows. A damaged or swollen file gives a refusal."""

import csv
import gzip
import io
import random
import zipfile
from contextlib import suppress
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftline.models.errors import InvalidInput, LimitExceeded
from driftline.models.settings import Limits
from driftline.service.files import delimited
from tests.files.reading import columns, read, refusal, workbook

FRAME = pd.DataFrame(
    {
        "ts": pd.date_range("2026-03-11", periods=6, freq="15h"),
        "city": ["Zürich", "São Paulo, SP", "Málaga"] * 2,
        "temp": [0.1, -2.5, None, 1234.5, 7.0, 1e-7],
        "open": [True, False] * 3,
        "y": [1.5, 2.0, 3.25, 4.0, 5.0, 6.0],
    }
)
EXPECTED = FRAME.astype(object).where(FRAME.notna(), None).to_dict("list") | {
    "ts": [t.isoformat() for t in FRAME.ts]
}
CSV = FRAME.to_csv(index=False)
CELLS = [list(FRAME), *FRAME.astype(object).where(FRAME.notna(), None).values.tolist()]
NDJSON = FRAME.to_json(orient="records", lines=True, date_format="iso")

FORMS = {
    "plain": CSV,
    "excel": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CSV.replace("\n", "\r").encode("cp1252"),
    "unicode text": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "european": FRAME.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"),
    "american": FRAME.to_csv(index=False, date_format="%m/%d/%y %I:%M %p"),
    "pipes": FRAME.to_csv(index=False, sep="|"),
    "all quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "spaced": FRAME.to_csv(index=False, sep=";", quoting=csv.QUOTE_ALL).replace(";", "; "),
    "padded": CSV.replace(",True,", ", True\t,"),
    "titled": 'Sales, "March"\nExported:,2026-04-01\n\n' + CSV + ",,,,\n\n",
    "sep line": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "trailing separators": CSV.replace("\n", ",,\n"),
    "with an index": FRAME.to_csv(),
    "row names": FRAME.to_csv(index_label=False, na_rep="NA"),
    "totals": CSV + "Total,,1239.1,,21.75\n",
    "shouting": CSV.replace("ts,", " TS ,").replace(",y\n", ",Y\n"),
    "decomposed accents": CSV.replace("ü", "u\u0308"),
    "newest first": FRAME[::-1].to_csv(index=False),
    "gzip": gzip.compress(CSV.encode()),
    "ndjson": NDJSON + "\n \n",
    "parquet": FRAME.to_parquet(),
    "parquet with a time index": FRAME.set_index("ts").rename_axis(None).to_parquet(),
    "parquet with categories": FRAME.astype({"city": "category"}).to_parquet(),
    "xlsx": workbook(data=CELLS),
    "xlsx with notes": workbook(notes=[["Read me"]], data=[["Sales"], [], *([None, *row] for row in CELLS)]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(form):
    assert columns(FORMS[form]) == EXPECTED


def test_what_is_left_out_is_reported():
    assert "Line 8 is headed 'Total'" in read(FORMS["totals"]).warnings[0]
    assert "numbers the rows" in read(FORMS["row names"]).warnings[0]
    assert "no saved value" in read(workbook(s=[["a", "y"], ["=1/0", 1]])).warnings[0]
    assert read(CSV).warnings == []


def test_a_series_called_total_is_data():
    assert columns("series,y\nTotal,1\na,2\nTotal,3\n")["y"] == [1, 2, 3]


def test_short_rows_are_filled_and_long_ones_refused():
    assert columns("y,a,b\n1,2\n3\n4,5,6\n") == {"y": [1, 3, 4], "a": [2, None, 5], "b": [None, None, 6]}
    assert "Line 3 has 4 fields where the header has 2, ending in '9'" in refusal("a,y\n1,2\n3,4,,9\n5,6\n")


def test_lines_are_counted_past_titles_gaps_and_cells_that_span_lines():
    body = 'Title\n\nnote,y\n"two\nlines",1\n\n5" pipe,2\nlast,3\n'
    assert [read(body).locate(row) for row in range(3)] == ["Line 4", "Line 7", "Line 8"]
    assert columns(body)["note"] == ["two\nlines", '5" pipe', "last"]


def test_a_row_of_units_is_refused_until_it_is_skipped():
    body = "mass,y\nkg,m\n1,2\n3,4\n"
    assert "skip_lines=2" in refusal(body)
    assert columns(body, skip_lines="2") == {"mass": [1, 3], "y": [2, 4]}


def test_a_table_of_years_by_months_is_a_monthly_series():
    header = "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec,Mean\n"
    body = header + "2025," + "1,2,3,4,5,6,7,8,9,10,11,12,6.5\n2026,.5" + ",***" * 12
    found = columns(body)
    assert found["y"] == [*range(1, 13), 0.5] + [None] * 11
    assert found["ts"][11:13] == ["2025-12-01T00:00:00", "2026-01-01T00:00:00"]
    assert columns(body, target="mean", time="year")["y"] == [6.5, None]


def test_other_encodings_and_separators_are_named():
    assert columns("a,y\nМосква,1\n".encode("cp1251"), encoding="windows-1251")["a"] == ["Москва"]  # noqa: RUF001
    assert columns("a  y\n1   2\n", separator="space") == {"a": [1], "y": [2]}


@given(st.text("aé€ü°", min_size=1, max_size=4), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
def test_the_usual_encodings_need_no_option(word, encoding):
    assert columns(f"w{word},y\n{word},1\n".encode(encoding)) == {f"w{word}": [word], "y": [1]}


def test_parquet_keeps_its_own_types():
    table = pa.table(
        {"code": ["007", "NA"], "price": [Decimal("0.1"), None], "id": [2**60 + 1, 5], "y": ["3", "4"]}
    )
    pq.write_table(table, file := io.BytesIO())
    ids = [str(2**60 + 1), "5"]
    assert columns(file.getvalue()) == {
        "code": ["007", "NA"],
        "price": [0.1, None],
        "id": ids,
        "y": ["3", "4"],
    }


def test_one_of_several_sheets_must_be_chosen():
    body = workbook(Jan=[["a", "y"], [1, 2]], Feb=[["a", "y"], [3, 4]])
    assert "'Jan', 'Feb'" in refusal(body) and "sheet=" in refusal(body)
    assert columns(body, sheet="feb") == {"a": [3], "y": [4]}


@pytest.mark.parametrize(
    "body, options, words",
    [
        ("", {}, "empty"),
        ("a,y\n", {}, "no rows"),
        ("1,2\n3,4\n", {}, "Line 1 starts with '1' where a header is expected"),
        ("a,a,y\n1,2,3\n", {}, "more than one column 'a'"),
        ("day,sales\n1,2\n", {}, "`target=` to one of its columns: 'day', 'sales'"),
        ("a,y\n1,2\n", {"ignore": "b"}, "no column 'b'"),
        ('a,y\n1,2\n"open,3\n4,5\n', {}, "Line 3 has a quote"),
        ('{"y": 1}\n{"y": 2,}\n', {}, "Line 2"),
        ('[{"y": 1}]', {}, "one whole object on each line"),
        ('{"y": 1}\n{"x": {"a": 1}, "y": 1}', {}, "Line 2, column 'x': the value is nested"),
        ("a,y\n1,2\n".encode("utf-16-le"), {}, "encoding=utf-16-le"),
        ("a,y\n1,2\n", {"encoding": "zlib"}, "not text in 'zlib'"),
        (gzip.compress(b"a,y\n1,2\n")[:-6], {}, "gzip"),
        ("a,y\n1,2\n", {"media_type": "application/vnd.apache.parquet"}, "Parquet"),
        (b"\xd0\xcf\x11\xe0", {}, "save it as plain xlsx"),
    ],
)
def test_a_refusal_names_its_cause(body, options, words):
    assert words in refusal(body, **options)


def far_cell():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ZZ1000000"] = "y", 1
    book.save(file := io.BytesIO())
    return file.getvalue()


def shared_text():
    """One long text that every cell refers to."""
    source, file = zipfile.ZipFile(io.BytesIO(workbook(s=[["y"]]))), io.BytesIO()
    cells = "".join(f'<row r="{n}"><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(1, 200))
    swapped = {
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>",
        "xl/sharedStrings.xml": f"<sst><si><t>{'a' * 9000}</t></si></sst>",
    }
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in ({name: source.read(name) for name in source.namelist()} | swapped).items():
            archive.writestr(name, content)
    return file.getvalue()


SWOLLEN = {
    "gzip": lambda: gzip.compress(b"y\n" + b"1" * 2_000_000),
    "rows": lambda: "y\n" + "1\n" * 1001,
    "short rows": lambda: ",".join(f"c{n}" for n in range(500)) + ",y\n" + "1\n" * 900,
    "sparse records": lambda: "".join(f'{{"k{n}": 1, "y": 1}}\n' for n in range(900)),
    "parquet rows": lambda: pd.DataFrame({"y": [1] * 5000}).to_parquet(),
    "parquet dictionary": lambda: pd.DataFrame({"y": ["a" * 9000] * 200}).to_parquet(),
    "xlsx area": far_cell,
    "xlsx shared text": shared_text,
}


@pytest.mark.parametrize("kind", SWOLLEN)
def test_a_small_file_cannot_expand_past_the_limits(kind):
    with pytest.raises(LimitExceeded, match="limit"):
        read(SWOLLEN[kind](), limits=Limits(body_bytes=1_000_000, rows=1000, cells=100_000))


@pytest.mark.parametrize("form", ["european", "titled", "unicode text", "ndjson", "parquet", "xlsx", "gzip"])
def test_a_damaged_file_is_read_or_refused(form):
    whole, draw, refused = FORMS[form], random.Random(form), 0
    for _ in range(60):
        body = bytearray(whole.encode() if isinstance(whole, str) else whole)
        for _ in range(2):
            body[draw.randrange(len(body))] = draw.choice([*b'",;\n\0-{', draw.randrange(256)])
        refused += 1
        with suppress(InvalidInput):
            read(bytes(body))
            refused -= 1
    assert refused


WORDS = st.text('ab,;"\n é€💡', max_size=5).map(lambda text: f"w{text}z")


@settings(max_examples=60)
@given(
    st.lists(st.tuples(WORDS, st.floats(allow_nan=False, allow_infinity=False)), min_size=1, max_size=8),
    st.sampled_from(",\t|"),
    st.sampled_from([3, 10**6]),
)
def test_text_and_floats_come_back_exactly_wherever_blocks_end(rows, separator, block):
    csv.writer(file := io.StringIO(), delimiter=separator).writerows([("a", "y"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARACTERS", block)
        patch.setattr(delimited, "HEAD", 100 if block > 3 else 2)
        found = columns(
            file.getvalue(),
            separator=None if block > 3 else {",": "comma", "\t": "tab", "|": "pipe"}[separator],
        )
    assert list(zip(found["a"], found["y"], strict=True)) == rows


def test_the_headers_of_joined_exports_are_not_rows():
    body = "\ufeffsky,y\nrain,in\n" * 2 + "sky,out\n"
    assert columns(body) == {"sky": ["rain", "rain", "sky"], "y": ["in", "in", "out"]}
    assert read(body).warnings == ["Rows that repeat the header were left out."]
    assert columns("y\nn\ny\n")["y"] == ["n", "y"]


@pytest.mark.parametrize("block", [1990, 2000, 2010])
def test_row_numbers_and_totals_are_left_out_wherever_blocks_end(monkeypatch, block):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    # Some blocks have only row numbers that could be years, and some files end just past a block.
    rows = "".join(f"{1000 + at},a,1.5\n" for at in range(1200))
    assert columns(f",shop,y\n{rows}") == {"shop": ["a"] * 1200, "y": [1.5] * 1200}
    assert columns("shop,y\n" + "a,1.5\n" * 433 + "Total,649.5\n")["y"] == [1.5] * 433


@given(
    st.lists(st.text("a \t", max_size=4), min_size=2, max_size=2), st.sampled_from([",", ";"]), st.booleans()
)
def test_spaces_at_the_edge_of_a_cell_do_not_count(cells, separator, ended):
    body = f"a,y,b\nw,1,w\n{cells[0]},2,{cells[1]}".replace(",", separator) + "\n" * ended
    found = columns(body)
    assert [found["a"][1], found["b"][1]] == [cell.strip() or None for cell in cells]
