"""`/observations` and `/predict`, through a real service."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from pytest import approx

from tests.service_process import problem

JSON = {"Content-Type": "application/json"}
CSV = {"Content-Type": "text/csv"}


def line(size):
    return [{"x": {"a": i % 17, "side": "lr"[i % 2]}, "y": 3.0 * (i % 17) + 40} for i in range(size)]


def test_one_row_makes_an_ensemble_that_answers(service, name):
    receipt = service.post("/observations", {"ensemble": name, "x": {"a": 1}, "y": True})
    assert receipt | {"batch": 0} == {
        "ensemble": name,
        "task": "classification",
        "created": True,
        "batch": 0,
        "accepted": 1,
        "duplicates": 0,
        "corrected": 0,
        "replaced": 0,
        "unlabelled": 0,
        "unmatched": [],
        "rows": 1,
        "warnings": [],
    }
    answer = service.post("/predict", {"x": {"a": 2, "typo": 1}}, ensemble=name)
    assert answer["predictions"] == [{"y": True, "probabilities": {"true": approx(1)}}]
    assert "typo" in answer["warnings"][0]


def test_predictions_before_learning_know_only_the_classes_so_far(service, name):
    rows = [{"x": {"a": a}, "y": y} for a, y in enumerate([3, 3, "b", None, 3])]
    said = service.observe(name, rows, predictions=True, task="classification")["predictions"]
    assert said[0] == said[3] == {"y": None}
    assert [list(said[at]["probabilities"]) for at in (1, 2, 4)] == [["3"], ["3"], ["3", "b"]]


def test_labels_and_series_stay_text_in_a_reply(service, name):
    odd = ["100%", "%b%s%(y)s", 'a,b":\\', "null", "y", "\n\u2028é"]
    rows = [{"x": {"a": at}, "y": y} for at, y in enumerate(odd)]
    reported = service.observe(name, rows, predictions=True)["predictions"]
    assert [list(said.get("probabilities", ())) for said in reported] == [odd[:at] for at in range(len(odd))]
    for said in service.predict(name, rows, explain=True):
        assert list(said["probabilities"]) == odd and {said["y"], said["members"][0]["y"]} <= set(odd)
    assert service.predict(name, []) == []
    service.observe(f"{name}-f", [{"series": series, "ts": 1, "y": 2} for series in odd])
    assert sorted(said["series"] for said in service.predict(f"{name}-f", horizon=1)) == sorted(odd)


def test_numbers_come_with_anomaly_flags_intervals_and_votes(service, name):
    reported = service.observe(name, [*line(400), {"x": {"a": 1}, "y": 9000}], predictions=True)[
        "predictions"
    ]
    assert (reported[0], reported[-1]["anomaly"]) == ({"y": None, "anomaly": False}, True)
    [said] = service.predict(name, [{"x": {"a": 5, "side": "l"}}], level=[99.5, 80], explain=True)
    (low, high), (lower, higher) = said["intervals"]["80"], said["intervals"]["99.5"]
    assert lower <= low <= said["y"] <= high <= higher
    assert {key for vote in said["members"] for key in vote} == {"id", "kind", "weight", "y"}


def test_a_forecast_has_series_steps_and_times(service, name):
    service.create(name, "forecast", timezone="Europe/Berlin")
    service.observe(name, [{"series": s, "ts": f"2026-05-0{d}", "y": s} for d in (1, 2, 3) for s in (7, 8)])
    said = service.predict(name, horizon=2, series=7)
    assert [(p["series"], p["step"], p["ts"]) for p in said] == [
        ("7", 1, "2026-05-04T00:00:00+02:00"),
        ("7", 2, "2026-05-05T00:00:00+02:00"),
    ]
    assert [p["ts"][:10] for p in service.predict(name, horizon=1, start="2026-05-09")] == ["2026-05-09"] * 2
    assert "'gone'" in problem(
        service.http.post("/predict", json={"ensemble": name, "horizon": 1, "series": "gone"}), 404
    )


def test_a_large_request_is_answered_as_small_ones_are(service, name):
    service.observe(name, line(200))
    asked = [{"x": row["x"] | {"padding": "p" * 60}} for row in line(12_000)]
    many = service.predict(name, asked, level=80)
    assert len(many) == 12_000 and many[-3:] == service.predict(name, asked[-3:], level=80)


def test_json_gzip_and_csv_teach_the_same(service, name):
    rows = line(100)
    table = "a,side,sales\n" + "".join(f"{r['x']['a']},{r['x']['side']},{r['y']}\n" for r in rows)
    bodies = {
        "gzip": (gzip.compress(json.dumps({"rows": rows}).encode()), JSON | {"Content-Encoding": "gzip"}, {}),
        "bom": (json.dumps({"rows": rows}).encode("utf-8-sig"), JSON, {}),
        "csv": (table, CSV, {"target": "sales"}),
    }
    service.observe(name, rows)
    expected = service.predict(name, [{"x": {"a": 4, "side": "l"}}], level=[50, 80])
    for form, (body, headers, options) in bodies.items():
        twin = {"ensemble": f"{name}-{form}"}
        service.http.post(
            "/observations", content=body, headers=headers, params=twin | options
        ).raise_for_status()
        asked = service.http.post(
            "/predict", content="a,side\n4,l\n", headers=CSV, params=twin | {"level": [50, 80]}
        )
        assert asked.json()["predictions"] == expected


def test_predictions_for_a_file_come_in_the_order_of_its_lines(service, name):
    query, body = {"ensemble": name, "predictions": True}, "ts,y\n2026-01-02,b\n2026-01-01,a\n"
    receipt = service.http.post("/observations", content=body, headers=CSV, params=query).json()
    assert [said["y"] for said in receipt["predictions"]] == ["a", None]


def test_a_fault_in_a_sorted_file_is_named_by_its_line(service, name):
    body = "ts,a,weight,y\n2026-01-03,1,1,5\n2026-01-02,1,1,6\n2026-01-01,1,0,7\n"
    reply = service.http.post(
        "/observations", content=body, headers=CSV, params={"ensemble": name, "weight": "weight"}
    )
    assert problem(reply, 422).startswith("Line 4: weight is 0")


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        (
            "/observations",
            '{"rows": [{"y": 1}, {"x": {"a": NaN}, "y": 1}]}',
            422,
            "row 2 (rows[1]), x.a is not a finite",
        ),
        ("/observations", '{"x": {"a": 1}, "y": 1e999}', 422, "y is not a finite"),
        ("/observations", '{"x": {"a": "high"}, "y": 1}', 422, "'a' is the text 'high'"),
        ("/observations", '{"x": {"a": 1},\n "y": ', 400, "line 2, column 7"),
        ("/observations", '{"x": {"a": "\\ud800"}, "y": 1}', 400, "not valid JSON"),
        ("/observations", b'{"y": "\xff"}', 400, "UTF-8"),
        ("/observations", '{"x": ' + "[" * 50_000 + "]" * 50_000 + "}", 422, "nesting"),
        ("/observations", '[{"y": 1}]', 422, '{"rows": [...]}'),
        ("/observations", '{"features": {"a": 1}, "y": 1}', 422, "Features go inside x"),
        ("/observations", '{"rows": [{"y": 1}], "y": 1}', 422, "both rows and y"),
        ("/observations", '{"rows": {"y": 1}}', 422, "must be a list"),
        ("/observations", '{"ensemble": "other", "y": 1}', 422, "disagree on ensemble"),
        ("/observations", "{}", 422, "no rows"),
        ("/observations?target=y", '{"y": 1}', 422, "target is for files"),
        ("/observations?prediction=true", '{"y": 1}', 422, "'prediction' is not known"),
        ("/predict", '{"x": {}, "level": [100]}', 422, "level"),
        ("/predict", '{"x": {}, "horizon": 1}', 422, "both horizon and x"),
        ("/predict", '{"x": {}, "start": 1}', 422, "start goes with horizon"),
        ("/predict", '{"horizon": 100000000}', 422, "horizon is above the limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_its_cause_and_changes_nothing(service, name, path, body, status, words):
    service.create(name, "regression", members=[{"kind": "last_value"}])
    service.observe(name, line(2))
    reply = service.http.post(
        f"{path}{'&' if '?' in path else '?'}ensemble={name}", content=body, headers=JSON
    )
    assert words in problem(reply, status)
    assert service.get(f"/admin/ensembles/{name}")["rows"] == 2


@pytest.mark.parametrize("path", ["/observations", "/predict", "/admin/ensembles"])
def test_plain_curl_is_told_the_header_to_add(service, path):
    reply = service.http.post(
        path, content="{}", headers={"Content-Type": "application/x-www-form-urlencoded"}
    )
    assert "-H 'Content-Type: application/json'" in problem(reply, 415)


def test_other_slips_of_a_first_try_are_named(service, name):
    as_text = service.http.post("/predict", content="{}", headers={"Content-Type": "text/plain"})
    assert "application/json" in problem(as_text, 415)
    assert "--data-binary" in problem(service.http.post("/observations", content="a,y1,2", headers=CSV), 422)
    service.observe(name, line(2))
    assert "percent" in service.post("/predict", {"ensemble": name, "x": {}, "level": 0.8})["warnings"][-1]


def test_a_broken_or_unknown_compression_is_refused(service):
    for encoding, status in (("gzip", 400), ("br", 415)):
        reply = service.http.post("/predict", content=b"{}", headers=JSON | {"Content-Encoding": encoding})
        assert "gzip" in problem(reply, status)


def test_unknown_calls_and_ensembles_are_problems_too(service, name):
    assert "GET /predictions" in problem(service.http.get("/predictions"), 404)
    assert service.http.get("/predict").headers["allow"] == "POST"
    assert name in problem(service.http.post("/predict", json={"ensemble": name, "x": {}}), 404)
    service.create(name, "regression")
    assert "no row" in problem(service.http.post("/predict", json={"ensemble": name, "x": {}}), 409)


def test_rows_with_empty_or_long_ids_are_all_learned(service, name):
    rows = [row | {"id": id} for row, id in zip(line(4), ["", "", 2**63 + 1, 2**63 + 2], strict=True)]
    assert service.post("/observations", {"ensemble": name, "rows": rows})["accepted"] == 4


def test_bounds_that_overflow_are_still_numbers(service, name):
    rows = [{"x": {"a": i}, "y": 1e308 * (-1) ** i} for i in range(20)]
    service.post("/observations", {"ensemble": name, "rows": rows})
    [said] = service.post("/predict", {"ensemble": name, "x": {"a": 1}, "level": 80})["predictions"]
    assert said["intervals"]["80"][0] <= said["y"] <= said["intervals"]["80"][1]


def test_quoted_numbers_in_a_first_request_are_pointed_out(service, name):
    row = {"ensemble": name, "x": {"temp": "21.5", "zip": "10115"}, "y": "2.5"}
    label, feature = service.post("/observations", row)["warnings"]
    assert "so the task is classification" in label
    assert "'temp' is the text '21.5', so it is a category" in feature


def test_a_mistyped_file_option_is_shown_the_right_ones(service, name):
    reply = service.http.post(f"/observations?ensemble={name}&taget=a", content="a,y\n1,2\n", headers=CSV)
    assert "target" in problem(reply, 422)


def test_questions_that_arrive_together_get_their_own_answers_warnings_and_errors(service, name):
    service.observe(name, [{"x": {"a": a, "b": a % 3}, "y": 2.5 * a} for a in range(40)])
    odd = [{"a": "high", "b": 1}, {"a": None, "b": 1}, {"a": 1, "c": 2}]
    asked = [odd[at // 40 % 3] if at % 40 == 39 else {"a": at % 40, "b": 1} for at in range(240)]

    def ask(x):
        return service.http.post("/predict", json={"ensemble": name, "x": x}).json()

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(ask, asked)) == [ask(x) for x in asked]
