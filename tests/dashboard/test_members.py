"""Adding, retraining and removing members from the page."""

from playwright.sync_api import expect

from tests.dashboard.pages import LINEAR, card, numbers, tile
from tests.service_process import problem


def member(page, id):
    return card(page, "Members").get_by_role("row").filter(has=page.get_by_text(id, exact=True))


def test_a_member_is_added_retrained_and_removed_by_keyboard(visit, service, name):
    service.create(name, "regression", members=LINEAR)
    service.observe(name, numbers(200))
    page = visit(service, name)
    dialog = page.get_by_role("dialog")

    page.get_by_role("button", name="Add a member").press("Enter")
    expect(dialog.get_by_label("Kind")).to_be_focused()
    expect(dialog.get_by_role("option", name="naive_bayes")).to_have_count(0)  # it serves classes only
    page.keyboard.type("mlp")
    dialog.get_by_label("hidden", exact=True).fill("[8, 4]")
    dialog.get_by_label("epochs", exact=True).fill("3")
    dialog.get_by_label("inputs", exact=True).select_option("recent")
    dialog.get_by_label("epochs", exact=True).press("Enter")
    expect(member(page, "m2")).to_contain_text("active")
    added = service.get(f"/admin/ensembles/{name}/members/m2")
    assert (added["kind"], added["params"]) == ("mlp", {"hidden": [8, 4], "epochs": 3, "inputs": "recent"})

    page.get_by_role("button", name="Retrain m2").press("Enter")
    page.keyboard.type("2d\n")
    expect(card(page, "Latest events")).to_contain_text("m2 mlp retrained on 4")
    assert service.get(f"/admin/ensembles/{name}/members/m2")["trained_rows"] in (47, 48, 49)

    # The focus is back on the button, and stays there while the table is updated.
    service.observe(name, numbers(100, 200))
    expect(tile(page, "Rows learned")).to_have_text("300")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Remove m2")).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(member(page, "m2")).to_have_count(0)
    assert [each["id"] for each in service.get(f"/admin/ensembles/{name}/members")["members"]] == ["m1"]


def test_a_refusal_is_shown_in_the_words_of_the_service(visit, service, name):
    service.create(name, "regression", members=LINEAR)
    service.observe(name, numbers(20))
    path, page = f"/admin/ensembles/{name}/members", visit(service, name)
    dialog = page.get_by_role("dialog")

    page.get_by_role("button", name="Add a member").click()
    dialog.get_by_label("Kind").select_option("knn")
    dialog.get_by_label("k", exact=True).fill("0")
    dialog.get_by_role("button", name="Add").click()
    refusal = service.http.post(path, json={"kind": "knn", "params": {"k": 0}})
    expect(dialog.get_by_role("alert")).to_have_text(problem(refusal, 422))
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Remove m1").click()
    dialog.get_by_role("button", name="Remove").click()
    expect(dialog.get_by_role("alert")).to_have_text(problem(service.http.delete(f"{path}/m1"), 409))
