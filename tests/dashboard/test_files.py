"""Dropping a file on the page, to learn from it or to get predictions for it."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.pages import LINEAR, classes, downloaded, drop, notices, numbers, tile


def test_a_file_is_learned_with_the_columns_that_were_picked(visit, service, name):
    lines = [
        f"{row['ts']};{row['x']['temp']};{row['y']};{row['y'] + 1}".replace(".", ",") for row in numbers(90)
    ]
    text = "\n".join(["When;Temp;Load;Billed", *lines])
    page = visit(service)
    dialog = drop(page, f"{name}.csv", text)
    expect(dialog).to_contain_text("90 rows for a new ensemble")
    expect(dialog.get_by_label("Role of When")).to_have_value("time")
    dialog.get_by_label("Role of Billed").select_option("target")
    dialog.get_by_label("Role of Load").select_option("target")
    expect(dialog.get_by_label("Role of Billed")).to_have_value("feature")
    dialog.get_by_label("Role of Billed").select_option("ignore")
    dialog.get_by_role("button", name="Learn from it").dblclick()

    expect(notices(page)).to_contain_text(f"{name} learned 90 rows.")
    expect(tile(page, "Rows learned")).to_have_text("90")
    assert service.get(f"/admin/ensembles/{name}")["features"] == {"Temp": "number"}
    assert service.get(f"/admin/ensembles/{name}/recent")["rows"][-1]["y"] == numbers(90)[-1]["y"]

    again = drop(page, "next week.csv", text)
    expect(again).to_contain_text(f"for {name}, which has learned 90 rows")
    expect(again.get_by_label("Role of Load")).to_have_value("target")
    expect(again.get_by_label("Role of Billed")).to_have_value("ignore")


def test_a_refusal_brings_up_the_option_that_settles_it(visit, service, name, tmp_path):
    (file := tmp_path / f"{name}.csv").write_text(
        "day,temp,y\n03/04/2026,1,5\n07/05/2026,2,7\n01/09/2026,3,9\n"
    )
    page = visit(service)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Open a file").press("Enter")
    chooser.value.set_files(file)
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("button", name="Learn from it").click()
    expect(dialog.get_by_role("alert")).to_contain_text("day_first")
    expect(dialog.get_by_label("day_first")).to_be_focused()
    assert service.http.get(f"/admin/ensembles/{name}").status_code == 404

    dialog.get_by_label("day_first").select_option("true")
    dialog.get_by_role("button", name="Learn from it").click()
    expect(tile(page, "Rows learned")).to_have_text("3")
    assert service.get(f"/admin/ensembles/{name}/recent")["rows"][0]["ts"].startswith("2026-04-03")


def test_predictions_are_saved_beside_the_rows_of_the_file(visit, service, name):
    service.create(name, "regression", members=LINEAR)
    service.observe(name, numbers(200))
    asked = numbers(30, 200)[::-1]
    text = "\n".join(
        ["ts,temp,note", *(f"{row['ts']},{row['x']['temp']},née {at}" for at, row in enumerate(asked))]
    )

    page = visit(service, name)
    saved = downloaded(page, drop(page, "ahead.csv", text).get_by_role("button", name="Get predictions"))
    expected = service.predict(name, [{"ts": row["ts"], "x": row["x"]} for row in asked], level=[80, 95])
    assert [row["note"] for row in saved] == [f"née {at}" for at in range(30)]
    assert [float(row["prediction"]) for row in saved] == [each["y"] for each in expected]
    assert [float(row["upper_95"]) for row in saved] == [each["intervals"]["95"][1] for each in expected]
    expect(notices(page)).to_contain_text("Saved 30 predictions as ahead-predictions.csv.")
    expect(notices(page)).to_contain_text("note")  # the service's warning of an unknown feature


def test_a_download_holds_no_formula(visit, service, name):
    service.create(name, "classification", members=LINEAR)
    service.observe(name, classes(200, ["=1+1", '@a,"b"']))
    page = visit(service, name)
    dialog = drop(page, "cases.csv", "size,+note\n0.1,-2+3\n1.9,-2.5\n")
    first, second = downloaded(page, dialog.get_by_role("button", name="Get predictions"))
    assert (first["prediction"], first["'+note"]) == ("'=1+1", "'-2+3")
    assert (second["prediction"], second["'+note"]) == ('\'@a,"b"', "-2.5")
    assert float(first["probability_=1+1"]) + float(first['probability_@a,"b"']) == pytest.approx(1)
