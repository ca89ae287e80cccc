"""The client against a real service, with faults put in between the two."""

import io
import tempfile

import httpx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from driftline.models.errors import InvalidInput
from driftline.service import Client
from driftline.service.client import Refused, Unreachable, transport
from driftline.service.client.sources import from_file
from driftline.service.files import FileOptions
from driftline.service.progress import quiet
from tests.service_process import free_port

FRAME = pd.DataFrame(
    {
        "when": pd.date_range("2026-03-01", periods=90, freq="h"),
        "y": np.arange(90) % 7 / 2,
        "zip": ["007", "010", "12"] * 30,
    }
).assign(sales=lambda frame: frame.y * 3 + 0.1)
ROLES = {"target": "sales", "time": "when"}
ROWS = [
    {"ts": row.when, "x": {"y": np.float64(row.y), "zip": row.zip}, "y": row.sales}
    for row in FRAME.itertuples()
]


@pytest.fixture
def client(service, monkeypatch):
    monkeypatch.setattr(transport.time, "sleep", lambda _: None)
    with Client(service.url, retries=2) as client:
        yield client


@pytest.fixture
def lose_replies(monkeypatch):
    """The service does the work of the next POSTs, but the client never hears of it."""

    def lose(*which):
        real, posts = httpx.HTTPTransport.handle_request, []

        def handle(self, request):
            reply = real(self, request)
            posts.extend([request] * (request.method == "POST"))
            if request.method == "POST" and len(posts) in which:
                reply.close()
                raise httpx.ReadError("lost")
            return reply

        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle)

    return lose


def test_frames_files_and_rows_teach_the_same(client, name, tmp_path):
    FRAME[::-1].to_csv(file := tmp_path / "sales.csv", index=False)
    sources = {"pandas": FRAME.sample(frac=1, random_state=0), "polars": pl.from_pandas(FRAME), "file": file}
    client.observe(name, ROWS, batch_rows=40)
    expected = client.predict(name, ROWS[:5], level=[80])
    assert list(expected) == ["y", "lower_80", "upper_80"]
    for kind, data in sources.items():
        receipt = client.observe(name + kind, data, batch_rows=25, **ROLES)
        assert (receipt.accepted, receipt.rows, len(receipt.batches), receipt.created) == (90, 90, 4, True)
        pd.testing.assert_frame_equal(client.predict(name + kind, FRAME[:5], level=[80], **ROLES), expected)


def test_predictions_line_up_with_the_frame(client, name):
    shuffled = FRAME.sample(frac=1, random_state=1)
    expected = client.observe(name + "rows", ROWS, predictions=True).predictions
    said = client.observe(name, shuffled, predictions=True, batch_rows=32, **ROLES).predictions
    assert said.index.equals(shuffled.index)
    np.testing.assert_array_equal(said.y.sort_index(), expected.y)
    asked = client.predict(name, shuffled, batch_rows=32, **ROLES)
    np.testing.assert_array_equal(asked.y.sort_index(), client.predict(name, FRAME, **ROLES).y)


def test_classes_come_back_as_they_were_sent(client, name):
    client.observe(name, FRAME[["y"]].assign(big=FRAME.y > 1), target="big")
    with pytest.warns(UserWarning, match="colour"):
        said = client.predict(name, [{"x": {"y": 3, "colour": "red"}}, {"x": {"y": 0}}])
    assert said.y.tolist() == [True, False] and said.y.dtype == bool and said.probability_true[0] > 0.5


@pytest.mark.parametrize("data, options", [(ROWS, {}), (FRAME, ROLES)])
def test_a_retry_learns_no_row_twice(client, name, lose_replies, data, options):
    lose_replies(2)
    receipt = client.observe(name, data, batch_rows=30, **options)
    assert (receipt.rows, receipt.accepted, receipt.duplicates) == (90, 60, 30)
    assert client.observe(name, data, **options).rows == 180  # a second call is new data


def test_what_cannot_be_repeated_safely_is_not(client, name, lose_replies):
    lose_replies(1, 2)
    with pytest.raises(Unreachable, match="may have been taken"):
        client.observe(name, pd.DataFrame({"y": [1.5, 2.5]}))
    with pytest.raises(Unreachable):
        client.add_member(name, "random")
    assert client.describe(name)["rows"] == 2
    assert [member["kind"] for member in client.members(name)].count("random") == 1


def test_a_file_resumes_and_may_grow(client, name, tmp_path, lose_replies):
    FRAME[:70].to_csv(file := tmp_path / "sales.csv", index=False)
    lose_replies(2, 3, 4)
    with pytest.raises(Unreachable):
        client.observe(name, file, target="sales", batch_rows=20)
    FRAME.to_csv(file, index=False)
    receipt = client.observe(name, file, target="sales", batch_rows=33)
    assert (receipt.duplicates, receipt.accepted, receipt.rows) == (40, 50, 90)


def test_another_file_that_starts_alike_loses_no_row(client, name, tmp_path):
    for body in ("a,y\n1,2\n1,2\n3,4\n", "a,y\n1,2\n1,2\n5,6\n"):
        (file := tmp_path / "today.csv").write_text(body)
        assert client.observe(name, file).accepted == 3


def test_a_file_with_its_values_in_other_columns_loses_no_row(client, name, tmp_path):
    for body in ('{"clicked": 1, "y": 2}', '{"viewed": 1, "y": 2}'):
        (file := tmp_path / "today.ndjson").write_text(body)
        assert client.observe(name, file).accepted == 1


def test_rows_that_changed_places_correct_no_label(client, name, tmp_path):
    lines = [f"{at},{at + 0.5}\n" for at in range(20)]
    for body in (lines, [*lines[:-2], lines[-1], lines[-2]]):
        (file := tmp_path / "today.csv").write_text("a,y\n" + "".join(body))
        receipt = client.observe(name, file)
    assert (receipt.duplicates, receipt.accepted, receipt.corrected) == (18, 2, 0)


def test_the_ids_of_a_file_are_those_of_every_release():
    body = b"ts,sky,y\n2026-01-02,,2.5\n2026-01-01,rain,1\n"
    with from_file(io.BytesIO(body), FileOptions(), None, quiet, learning=True) as source:
        assert pl.concat(source.frames)["id"].to_list() == [
            "000000000-2045287462083427446",
            "000000001-15051504836587413359",
        ]


def test_any_open_binary_file_and_any_frame_will_do(client, name):
    with tempfile.NamedTemporaryFile() as file:
        FRAME.to_csv(file, index=False)
        assert client.observe(name, file, **ROLES).accepted == 90
    assert client.observe(name, pa.table(FRAME), **ROLES).accepted == 90
    coded = pl.from_pandas(FRAME).cast({"zip": pl.Categorical})
    pd.testing.assert_frame_equal(client.predict(name, coded, **ROLES), client.predict(name, FRAME, **ROLES))


def test_the_services_refusal_names_the_files_line(client, name, tmp_path):
    (file := tmp_path / "bad.csv").write_text("Title\nts,a,y\n3,inf,1.5\n1,1,2\n2,1,3\n")
    with pytest.raises(Refused, match=r"^Line 3: the feature 'a' .* The 2 rows before") as caught:
        client.observe(name, file, batch_rows=2)
    assert caught.value.status == 422


def test_the_admin_calls(client, name):
    client.create(name, "regression", members=[{"kind": "linear"}])
    receipt = client.observe(
        name, FRAME.assign(shop=["..", "a/b"] * 45), series="shop", batch_rows=60, **ROLES
    )
    added = client.add_member(name, "knn", {"k": np.int64(3)}, last=50)
    assert (added["status"], added["trained_rows"]) == ("active", 50)
    assert client.retrain_member(name, added["id"], start=pd.Timestamp("2026-03-04"))["trained_rows"] == 18
    assert client.member(name, added["id"])["params"] == {"k": 3}
    client.remove_member(name, added["id"])
    assert client.events(name, kind="member_removed")[0]["member"] == added["id"]
    assert client.configure(name, aggregator={"kind": "median"})["aggregator"]["kind"] == "median"
    assert client.metrics(name)["rows"] == len(client.recent(name)) == 90
    assert client.timeline(name)[0]["row"] == 64 and isinstance(client.importances(name), dict)
    client.remove_series(name, "..")
    assert [series["series"] for series in client.series(name)] == ["a/b"]
    assert [batch["batch"] for batch in client.batches(name)] == receipt.batches[::-1]
    client.take_back(name, receipt.batches[-1])
    client.clone(name, name + "-trial", seed=5)
    assert len(client.compare(name)["ensembles"]) == 2
    assert client.promote(name + "-trial")["seed"] == 5
    assert {"name": name, "rows": 60}.items() <= next(
        e for e in client.ensembles() if e["name"] == name
    ).items()
    assert "knn" in [kind["kind"] for kind in client.kinds()["members"]]
    assert client.resume(name)["name"] == name
    client.delete(name)
    with pytest.raises(Refused) as caught:
        client.describe(name)
    assert caught.value.status == 404


def test_a_forecast_is_a_frame_with_times(client, name):
    client.observe(name, FRAME[["when", "sales"]].assign(shop="north"), series="shop", **ROLES)
    said = client.forecast(name, 3, series="north", level=[80])
    assert list(said) == ["series", "step", "ts", "y", "lower_80", "upper_80"]
    assert said.ts[0] == pd.Timestamp("2026-03-04T18:00Z")
    assert [step["y"] for step in client.past(name, "north", 2)] == pytest.approx(FRAME.sales[-2:].tolist())


def test_a_key_that_only_feeds_and_a_small_limit(start_service, name, tmp_path):
    guarded = start_service("--max-rows=25", DRIFTLINE_API_KEY="k" * 24, DRIFTLINE_ADMIN_KEY="a" * 24)
    FRAME.to_csv(file := tmp_path / "sales.csv", index=False)
    with Client(guarded.url, "k" * 24) as client:
        assert client.observe(name, file, **ROLES).accepted == 90
    with Client(guarded.url, "wrong") as client, pytest.raises(Refused) as caught:
        client.observe(name, file, **ROLES)
    assert caught.value.status == 401


def test_mistakes_are_named(client):
    with pytest.raises(InvalidInput, match="no option traget"):
        client.observe("a", FRAME, traget="sales")
    with pytest.raises(InvalidInput, match="In the options, decimal: Input should be 'point' or"):
        client.observe("a", FRAME, decimal=",")
    with pytest.raises(InvalidInput, match="open it with 'rb'"):
        client.observe("a", io.StringIO("a,y\n1,2\n"))
    with pytest.raises(InvalidInput, match="batch_rows is 0"):
        client.observe("a", ROWS, batch_rows=0)
    with Client(f"127.0.0.1:{free_port()}") as nobody, pytest.raises(Unreachable, match="driftline serve"):
        nobody.health()


def test_a_series_by_period_is_forecast(client, name):
    client.observe(name, pd.Series([5, 7, 9], pd.period_range("2026-01", periods=3, freq="M"), name="sold"))
    assert client.forecast(name, 1).ts.tolist() == [pd.Timestamp("2026-04-01", tz="UTC")]


def test_periods_in_a_parquet_file_are_times(service, name):
    frame = pd.DataFrame({"ts": pd.period_range("2026-01", periods=3, freq="M"), "y": [5, 7, 9]})
    headers = {"Content-Type": "application/vnd.apache.parquet"}
    httpx.post(f"{service.url}/observations?ensemble={name}", content=frame.to_parquet(), headers=headers)
    [said] = service.post("/predict", {"ensemble": name, "horizon": 1})["predictions"]
    assert said["ts"] == "2026-04-01T00:00:00Z"


def test_forecast_days_stay_local_across_a_clock_change(client, name):
    client.create(name, "forecast", timezone="Europe/Berlin")
    client.observe(name, pl.LazyFrame({"ts": ["2026-03-26", "2026-03-27", "2026-03-28"], "y": [1, 2, 3]}))
    assert client.forecast(name, 3).ts.dt.strftime("%d %H").tolist() == ["29 00", "30 00", "31 00"]


def test_an_empty_frame_is_no_rows(client, name):
    assert client.observe(name, FRAME[:0], **ROLES).accepted == 0
    assert client.predict(name, FRAME[:0], time="when").y.tolist() == []


def test_rows_with_pandas_gaps_are_learned(client, name):
    rows = [{"id": gap, "x": {"a": pd.NA, "b": 1}, "y": 2.5} for gap in (pd.NA, np.nan, "", "")]
    assert client.observe(name, rows).accepted == 4


@pytest.mark.parametrize(
    "rows, words",
    [
        ([{"y": 2}, {"y": float("inf")}], "In row 2, y is not a finite"),
        ([{"x": {"a": np.float32("-inf")}, "y": 2}], "In row 1, a is not a finite"),
        (np.zeros((3, 2)), "Row 1 must be a dict"),
        ([{"x": np.zeros(2), "y": 2}], "Row 1 must be a dict"),
    ],
)
def test_rows_that_json_would_distort_are_refused(client, name, rows, words):
    with pytest.raises(InvalidInput, match=words):
        client.observe(name, rows)
