"""The files, the first visit, the key, and the list of ensembles."""

from playwright.sync_api import expect

from tests.dashboard.pages import card, chart, notices, numbers, tile


def test_the_page_is_served_under_a_strict_policy(service):
    page, script = service.http.get("/"), service.http.get("/dashboard/main.js")
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert "unsafe" not in page.headers["content-security-policy"]
    assert script.headers["content-type"].startswith("text/javascript")
    again = service.http.get("/dashboard/main.js", headers={"If-None-Match": script.headers["etag"]})
    assert again.status_code == 304
    for path in ("nothing.js", "%2e%2e/routes.py", "charts", "a%00b"):
        assert service.http.get(f"/dashboard/{path}").status_code == 404


def test_from_the_key_to_the_demo_and_through_a_restart(visit, start_service):
    service = start_service(
        DRIFTLINE_ADMIN_KEY="the-admin-key-of-this-test", DRIFTLINE_API_KEY="the-api-key-of-this-test"
    )
    service.http.headers["Authorization"] = "Bearer the-admin-key-of-this-test"
    page = visit(service)
    key = page.get_by_label("Admin key")
    for wrong, told in [
        ("guess-é€", "The key is wrong."),
        ("the-api-key-of-this-test", "DRIFTLINE_ADMIN_KEY"),
    ]:
        key.fill(wrong)
        key.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(told)
    key.fill("the-admin-key-of-this-test")
    key.press("Enter")
    expect(card(page, "Send a row")).to_contain_text(f"curl {service.url}/observations")

    page.get_by_role("button", name="Start the demo").click()
    expect(page.get_by_role("heading", name="demo", exact=True)).to_be_visible()
    expect(chart(page, "Member weights")).to_be_visible()
    expect(tile(page, "Rows learned")).not_to_have_text(tile(page, "Rows learned").inner_text())
    page.get_by_role("button", name="Stop").click()
    expect(notices(page)).to_be_empty()

    rows = service.get("/admin/ensembles/demo")["rows"]
    page.get_by_role("link", name="Ensembles").click()
    page.get_by_role("button", name="Start a demo").click()
    expect(page.get_by_role("heading", name="demo-2")).to_be_visible()
    page.get_by_role("button", name="Stop").click()
    expect(notices(page)).to_be_empty()
    assert service.get("/admin/ensembles/demo")["rows"] == rows

    service.crash()
    expect(notices(page)).to_contain_text("The service does not answer.")
    service.start()
    expect(notices(page)).to_be_empty()

    page.reload()
    expect(tile(page, "Rows learned")).to_be_visible()
    page.get_by_role("button", name="Forget key").click()
    expect(key).to_be_visible()


def test_one_ensemble_is_found_among_many_by_keyboard(visit, service, name):
    for at in range(120):
        service.create(f"{name}-{at:03}", "regression", members=[{"kind": "last_value"}])
    service.observe(f"{name}-117", numbers(3))
    page = visit(service)
    links = page.get_by_role("table").get_by_role("link")
    page.get_by_label("Search by name").fill(name.upper())
    expect(links).to_have_count(100)
    page.get_by_role("button", name="Show more").click()
    expect(links).to_have_count(120)

    page.get_by_label("Search by name").fill(f"{name}-117")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("heading", name=f"{name}-117")).to_be_focused()
    expect(tile(page, "Rows learned")).to_have_text("3")
    for at in range(120):
        service.delete(f"/admin/ensembles/{name}-{at:03}")
