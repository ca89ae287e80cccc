"""Headless Chromium, and pages that fail their test on any script error or breach of the policy."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

WAIT_MS = 120_000  # a bound for a slow machine; each wait ends as soon as it is met
FLAGS = ["--disable-gpu", "--disable-quic"]

expect.set_options(timeout=WAIT_MS)


# Not for the session: Playwright keeps an event loop running, beside which no other test could run its own.
@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("needs Chromium: no `chromium` on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a service's dashboard: `visit(service, "name", color_scheme="dark")`."""
    pages, faults = [], []

    def logged(message):
        # Chromium also logs each refusal by the service, and those are the page's to show.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def requested(request, service):
        if not request.url.startswith((service.url, "blob:")):
            faults.append(f"a request to {request.url}")

    def open_page(service, name="", **options):
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}} | options)
        pages.append(page)
        page.set_default_timeout(WAIT_MS)
        page.on("console", logged)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: requested(request, service))
        page.goto(f"{service.url}/#/{name}")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults
