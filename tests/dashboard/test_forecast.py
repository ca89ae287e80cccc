"""The forecast of a chosen series."""

import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.pages import card, downloaded, drop, figures, hour, read, tile
from tests.service_process import problem


def test_a_series_is_picked_among_many_and_forecast_after_its_past(visit, service, name):
    shops = [f"=shop/{at} <b>" for at in range(80)]
    service.observe(
        name,
        [
            {"series": shop, "ts": hour(at), "y": 10 * size + at * 7 % 5}
            for at in range(30)
            for size, shop in enumerate(shops)
        ],
    )
    page = visit(service, name)
    forecast, box = card(page, "Forecast"), page.get_by_label("Series", exact=True)
    expect(box).to_have_value(shops[-1])
    box.focus()
    expect(page.locator("datalist option")).to_have_count(50)
    page.keyboard.type("P/7")
    expect(page.locator("datalist option")).to_have_count(11)
    box.fill(shops[7])
    forecast.get_by_label("Steps ahead").fill("5")
    page.keyboard.press("Enter")
    expect(forecast).to_contain_text(f"The next 5 steps of {shops[7]}.")

    expected = service.predict(name, horizon=5, series=shops[7], level=[80, 95])
    tooltip = read(page, "Forecast", "End")
    expect(tooltip).to_contain_text("2026-03-02 10:00")
    bounds = expected[-1]["intervals"]
    assert figures(tooltip) == pytest.approx([*bounds["95"], *bounds["80"], expected[-1]["y"]], rel=1e-3)
    assert figures(read(page, "Forecast", *["ArrowLeft"] * 5)) == [70 + 29 * 7 % 5]

    saved = downloaded(page, forecast.get_by_role("button", name="Download"))
    assert [(row["series"], row["ts"], float(row["prediction"])) for row in saved] == [
        (f"'{shops[7]}", step["ts"], step["y"]) for step in expected
    ]


def test_a_dropped_file_becomes_a_forecast(visit, service, name):
    page = visit(service)
    lines = [f"2026-03-{day:02},{20 + day % 7}" for day in range(1, 31)]
    drop(page, f"{name}.csv", "\n".join(["Day,Units", *lines])).get_by_role(
        "button", name="Learn from it"
    ).click()
    expect(tile(page, "Rows learned")).to_have_text("30")
    expect(card(page, "Forecast")).to_contain_text(re.compile(r"The next \d+ steps\."))
    expect(page.get_by_label("Series", exact=True)).to_be_hidden()

    dialog = drop(page, "days.csv", "Day\n2026-04-03\n2026-03-31\n")
    saved = downloaded(page, dialog.get_by_role("button", name="Get predictions"))
    expected = service.predict(name, [{"ts": "2026-04-03"}, {"ts": "2026-03-31"}])
    assert [row["Day"] for row in saved] == ["2026-04-03", "2026-03-31"]
    assert [float(row["prediction"]) for row in saved] == [step["y"] for step in expected]

    page.get_by_label("Steps ahead").fill("99999")
    page.keyboard.press("Enter")
    expect(card(page, "Forecast")).to_contain_text("above the limit of 10,000 steps")


def test_the_past_of_a_series_shows_its_gaps(service, name):
    service.observe(name, [{"series": "a", "ts": hour(at), "y": at} for at in (0, 1, 2, 3, 5)])
    path = f"/admin/ensembles/{name}/past"
    assert service.get(path, series="a", steps=3)["rows"] == [
        {"ts": f"{hour(at)}Z", "y": y} for at, y in [(3, 3), (4, None), (5, 5)]
    ]
    assert "b" in problem(service.http.get(path, params={"series": "b"}), 404)
    service.observe(f"{name}-table", [{"y": "a"}])
    assert "forecast" in problem(service.http.get(f"/admin/ensembles/{name}-table/past"), 422)
