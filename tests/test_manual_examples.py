"""The manual's examples run as they stand, and its links lead somewhere."""

import itertools
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.service_process import Service, clean_environment

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
ADDRESS = "http://127.0.0.1:8000"
# Makes each curl of a block report its status. `--fail` would let a redirect pass, and hide the reply.
STRICT_CURL = """
curl() {
    command curl --disable --noproxy '*' -sS --write-out '%{stderr}status %{http_code}\\n' "$@"
}
"""


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def blocks(page, language):
    return [token for token in tokens(page) if token.type == "fence" and token.info == language]


def curls(page):
    return [block for block in blocks(page, "sh") if block.content.startswith("curl")]


def each_of(pages):
    return pytest.mark.parametrize("page", list(pages), ids=lambda page: page.name)


@pytest.fixture
def empty_service(service):
    """The shared service with no ensemble, which is quicker to get than a new one."""
    while ensembles := service.get("/admin/ensembles")["ensembles"]:
        for ensemble in ensembles:
            service.delete(f"/admin/ensembles/{ensemble['name']}")
    return service


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """This module's own, since it is emptied for each page."""
    running = Service(tmp_path_factory.mktemp("manual")).start()
    yield running
    running.crash()


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
@each_of(filter(curls, PAGES))
def test_the_curl_examples_succeed_in_page_order(page, empty_service, tmp_path):
    for block in curls(page):
        place = f"{page.name}, line {block.map[0] + 1}"
        assert set(re.findall(r"https?://[\w.:]+", block.content)) == {ADDRESS}, place
        script = STRICT_CURL + block.content.replace(ADDRESS, empty_service.url)
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
            timeout=300,
        )
        statuses = set(re.findall(r"^status (\d)", done.stderr, re.MULTILINE))
        assert (done.returncode, statuses) == (0, {"2"}), f"{place}:\n{done.stderr}{done.stdout}"


@each_of(page for page in PAGES if blocks(page, "python"))
def test_the_python_examples_run_top_to_bottom(page, empty_service, tmp_path):
    # Each line keeps its number, so that a traceback points into the page.
    lines = [""] * len(page.read_text("utf-8").splitlines())
    for block in blocks(page, "python"):
        lines[block.map[0] + 1 : block.map[1] - 1] = block.content.splitlines()
    script = tmp_path / f"{page.stem}_page.py"
    script.write_text("\n".join(lines).replace(ADDRESS, empty_service.url), "utf-8")
    environment = clean_environment(DRIFTLINE_URL=empty_service.url)
    done = subprocess.run(
        [sys.executable, script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def anchors(page):
    """The headings' ids, as GitHub makes them."""
    found = set()
    for opening, heading in itertools.pairwise(tokens(page)):
        if opening.type == "heading_open":
            text = "".join(part.content for part in heading.children).lower()
            slug = re.sub(r"[^\w\- ]", "", text).replace(" ", "-")
            repeats = (f"{slug}-{number}" for number in itertools.count(1))
            found.add(next(id for id in itertools.chain([slug], repeats) if id not in found))
    return found


@each_of(PAGES)
def test_relative_links_and_anchors_resolve(page):
    parts = [part for token in tokens(page) for part in token.children or []]
    links = [urlsplit(link) for part in parts if (link := part.attrs.get("href") or part.attrs.get("src"))]

    def resolves(link):
        target = page.parent / unquote(link.path) if link.path else page
        return target.exists() and (not link.fragment or unquote(link.fragment) in anchors(target))

    assert [link.geturl() for link in links if not link.scheme and not resolves(link)] == []
