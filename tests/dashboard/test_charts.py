"""What the page of one ensemble shows, held against what the API says."""

import re
from collections import Counter

import pytest
from playwright.sync_api import expect

from tests.dashboard.pages import LINEAR, card, chart, classes, figures, hour, numbers, read, tile

RECENT = "Actual against predicted"


def test_numbers_are_shown_beside_their_predictions_as_they_come(visit, service, name):
    service.create(name, "regression", members=LINEAR)
    page = visit(service, name)
    expect(card(page, RECENT)).to_contain_text("no row yet")

    service.observe(name, numbers(300))
    expect(tile(page, "Rows learned")).to_have_text("300")
    outlier = {"ts": hour(300), "x": {"temp": 5}, "y": 900}
    [said] = service.observe(name, [outlier], predictions=True)["predictions"]
    expect(tile(page, "Rows learned")).to_have_text("301")

    tooltip = read(page, RECENT, "End")
    expect(tooltip).to_contain_text("2026-03-13 12:00")
    expect(tooltip).to_contain_text("Anomaly")
    assert figures(tooltip) == pytest.approx([900, said["y"], 900], rel=1e-3)
    error = service.get(f"/admin/ensembles/{name}/metrics")["ensemble"]["rolling"]
    assert float(tile(page, "Mean absolute error").inner_text()) == pytest.approx(error, rel=1e-3)


def test_error_weights_and_events_share_one_axis(visit, service, name):
    service.create(name, "regression", members=[*LINEAR, {"kind": "last_value"}])
    service.observe(name, numbers(1024) + numbers(512, 1024, slope=-9))
    path = f"/admin/ensembles/{name}"
    drift = service.get(f"{path}/events", kind="drift")["events"][0]
    timeline = service.get(f"{path}/timeline")["timeline"]
    at = [point["row"] for point in timeline].index(drift["row"])
    point, keys = timeline[at], ["Home", *["ArrowRight"] * at]

    page = visit(service, name)
    assert figures(read(page, "Error", *keys)) == pytest.approx([point["baseline"], point["error"]], rel=1e-3)
    weights = read(page, "Member weights", "ArrowLeft", "ArrowRight")  # the cursor has followed
    expect(weights).to_contain_text(re.compile(f"row {drift['row']:,}.*m1 linear.*m2 last_value"))
    assert figures(weights) == pytest.approx([100 * w for w in point["weights"].values()], abs=0.1)
    events = read(page, "Events", "ArrowLeft", "ArrowRight")
    expect(events).to_contain_text(f"Driftat row {drift['row']:,}")
    expect(events).to_contain_text(f"Anomalies{point['anomalies']} row")
    expect(card(page, "Latest events")).to_contain_text("Drift detected")


def test_a_zoom_is_shared_and_outlasts_new_rows(visit, service, name):
    service.create(name, "regression", members=LINEAR)
    service.observe(name, numbers(1280))
    page = visit(service, name)
    read(page, "Error", "Home", "+")
    service.observe(name, numbers(640, 1280))
    expect(tile(page, "Rows learned")).to_have_text("1,920")
    expect(read(page, "Events", "End")).to_contain_text("row 640")
    chart(page, "Events").dblclick()
    page.mouse.move(0, 0)
    expect(read(page, "Error", "End")).to_contain_text("row 1,920")


def test_classes_are_counted_by_what_they_were_taken_for(visit, service, name):
    service.create(name, "classification", members=LINEAR)
    service.observe(name, [*classes(400, ["high", "low", "mid"]), {"x": {"size": 0.01}, "y": "mid"}])
    rows = service.get(f"/admin/ensembles/{name}/recent")["rows"][-250:]
    pairs = Counter((row["y"], row["predicted"]) for row in rows)

    page = visit(service, name)
    for label in ("high", "low", "mid"):
        line = card(page, RECENT).get_by_role("row").filter(has=page.get_by_role("rowheader", name=label))
        counts = [pairs[label, other] for other in ("high", "low", "mid")]
        recall = f"{pairs[label, label] / sum(counts):.1%}"
        expect(line.get_by_role("cell")).to_have_text([*map(str, counts), recall])
    expect(read(page, RECENT, "End")).to_contain_text("mid, predicted high")


def test_many_classes_share_a_last_lane(visit, service, name):
    service.create(name, "classification", members=LINEAR)
    service.observe(name, classes(240, [f"class {at}" for at in range(20)]))
    expect(card(visit(service, name), RECENT).get_by_role("rowheader").last).to_have_text("13 others")


def test_names_and_labels_stay_text(visit, service, name):
    label, feature, series = "<i>a</i>", "<img src=x>", "<b>&amp;</b>"
    rows = [
        {"series": series, "x": {feature: row["x"]["size"]}, "y": row["y"]}
        for row in classes(200, [label, "b"])
    ]
    service.create(name, "classification", members=[{"kind": "tree"}])
    service.observe(name, [*rows, {"series": series, "x": {feature: 0.1}, "y": label}])

    page = visit(service, name)
    expect(card(page, RECENT).get_by_role("rowheader", name=label)).to_be_visible()
    expect(card(page, RECENT)).to_contain_text(f"rows of {series}")
    expect(read(page, RECENT, "End")).to_contain_text(label)
    expect(card(page, "What it relies on")).to_contain_text(feature)
    expect(page.locator("main i, main img")).to_have_count(0)


def test_a_batch_taken_back_takes_its_events_along(visit, service, name):
    service.create(name, "regression", members=LINEAR)
    service.observe(name, numbers(1024))
    batch = service.observe(name, numbers(256, 1024, slope=-9))["batch"]
    page = visit(service, name)
    expect(card(page, "Latest events")).to_contain_text("Drift detected")
    service.delete(f"/admin/ensembles/{name}/batches/{batch}")
    expect(tile(page, "Rows learned")).to_have_text("1,024")
    expect(card(page, "Latest events")).not_to_contain_text("Drift detected")


def test_the_page_follows_a_name_that_is_deleted_and_used_again(visit, service, name):
    service.observe(name, numbers(5))
    page = visit(service, name)
    expect(tile(page, "Rows learned")).to_have_text("5")
    service.delete(f"/admin/ensembles/{name}")
    expect(page.get_by_role("alert")).to_have_text(
        service.http.get(f"/admin/ensembles/{name}").json()["detail"]
    )
    expect(tile(page, "Rows learned")).to_be_hidden()
    service.observe(name, classes(7, ["a", "b"]))
    expect(tile(page, "Error rate")).to_be_visible()


def test_charts_follow_the_colour_scheme_and_a_narrow_screen(visit, service, name):
    service.observe(name, numbers(300))
    page = visit(service, name)
    has_colour = """(canvas, rgb) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return data.some((_, at) => at % 4 === 0 && `${data.slice(at, at + 4)}` === `${rgb},255`);
    }"""
    light, dark = "37,99,235", "110,162,255"
    canvas = chart(page, RECENT).locator("canvas")
    assert canvas.evaluate(has_colour, light) and not canvas.evaluate(has_colour, dark)

    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 700})
    expect(canvas).to_have_attribute("width", re.compile(r"^3\d\d$"))
    assert canvas.evaluate(has_colour, dark) and not canvas.evaluate(has_colour, light)
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_each_point_of_a_long_stream_averages_the_rows_that_the_page_says(visit, service, name):
    service.create(name, "regression", members=LINEAR)
    service.observe(name, numbers(6144))
    *_, before, last = service.get(f"/admin/ensembles/{name}/timeline")["timeline"]
    page = visit(service, name)
    expect(card(page, "The whole stream")).to_contain_text(f"averages {last['row'] - before['row']} rows")
    assert figures(read(page, "Error", "End")) == pytest.approx([last["baseline"], last["error"]], rel=1e-3)
