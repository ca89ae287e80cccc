"""Every call, setting, limit and metric has its line in the manual."""

import re
from pathlib import Path

from driftline.models.settings import CHANGEABLE, Settings
from driftline.service.config import KEYS, flag, settings, variable
from driftline.service.routes.observations import Receipt
from driftline.service.routes.predict import Question
from driftline.service.routes.prediction_lists import Prediction

DOCS = Path(__file__).parents[2] / "docs"
API, OPERATIONS = ((DOCS / page).read_text(encoding="utf-8") for page in ("api.md", "operations.md"))


def table_rows(page):
    """Each table row, by the names in its first cell."""
    rows = [line.split(" | ") for line in page.splitlines() if line.startswith("| ")]
    return {name: row for row in rows for name in re.findall("`(.+?)`", row[0])}


def test_every_call_is_documented(service):
    manual = (API + OPERATIONS).replace("…", "/admin/ensembles/{name}")
    paths = service.get("/openapi.json")["paths"]
    calls = [f"{method.upper()} {path}" for path, operations in paths.items() for method in operations]
    assert [call for call in calls if f"`{call}`" not in manual] == []


def test_every_key_of_a_request_or_reply_is_documented():
    keys = {key for model in (Question, Receipt, Prediction) for key in model.model_fields}
    assert [key for key in keys if f"`{key}`" not in API] == []


def test_every_setting_is_documented_and_the_live_ones_are_marked():
    rows = table_rows(API.partition("## Settings")[2].partition("## Errors")[0])
    assert rows.keys() == Settings.model_fields.keys()
    assert {name for name, row in rows.items() if "*live*" in row[-1]} == CHANGEABLE


def test_every_flag_and_limit_is_documented_with_its_default():
    rows = table_rows(OPERATIONS)
    for name, field in settings().items():
        row = rows[variable(name) if name in KEYS else flag(name)]
        if type(field.default) in (int, float):
            assert float(row[1].replace(",", "")) == field.default, name


def test_every_metric_is_documented(service, name):
    service.observe(name, [{"y": "a"}])
    exported = re.findall(r"# TYPE (driftline_\w+)", service.http.get("/metrics").text)
    assert set(exported) == {name for name in table_rows(OPERATIONS) if name.startswith("driftline_")}
