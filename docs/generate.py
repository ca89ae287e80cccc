"""Rewrite the reference part of the pages on members, aggregators and policies: `python -m docs.generate`."""

import inspect
import json
from pathlib import Path
from typing import Any

from driftline.models.kinds import Kind, Task
from driftline.models.registry import AGGREGATORS, MEMBERS, POLICIES

PAGES = {"members.md": MEMBERS, "aggregators.md": AGGREGATORS, "policies.md": POLICIES}
MARK = "<!-- `python -m docs.generate` writes the rest of this page from the code. -->\n"
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def values(field: dict[str, Any]) -> str:
    """What a param may be, from its JSON Schema."""
    if "anyOf" in field:
        return " or ".join(values(option) for option in field["anyOf"] if option.get("type") != "null")
    if "$ref" in field:
        return "`{kind, params}`"
    if "enum" in field:
        return ", ".join(f"`{value}`" for value in field["enum"])
    if field["type"] == "array":
        return f"list of {values(field['items'])}"
    if "pattern" in field:
        return "duration"
    bounds = [f"{sign} {field[key]:,.15g}" for key, sign in BOUNDS.items() if key in field]
    return f"{field['type']} {', '.join(bounds)}".strip()


def section(kind: type[Kind], tasks: list[Task], heading: str) -> str:
    lines = [f"### {heading}", "", inspect.cleandoc(kind.__doc__ or ""), "", f"Tasks: {', '.join(tasks)}."]
    schema = kind.Params.model_json_schema()
    fields = {name: field for name, field in schema["properties"].items() if name != "inputs"}
    if fields:
        lines += ["", "| param | values | default | meaning |", "| --- | --- | --- | --- |"]
    for name, field in fields.items():
        default = "" if field.get("default") is None else f"`{json.dumps(field['default'])}`"
        default = "required" if name in schema.get("required", []) else default.replace(', "params": {}', "")
        lines.append(f"| `{name}` | {values(field)} | {default} | {' '.join(field['description'].split())} |")
    return "\n".join(lines) + "\n"


def page(name: str) -> str:
    """The page as it should be: its own introduction, then every kind that driftline ships."""
    kinds = [(kind, tasks) for kind, tasks in PAGES[name] if kind.__module__.startswith("driftline.")]
    general = {kind.kind for kind, tasks in kinds if tasks != ["forecast"]}
    parts = {
        "Kinds": [section(kind, tasks, f"`{kind.kind}`") for kind, tasks in kinds if tasks != ["forecast"]],
        "Kinds for forecasts only": [
            section(kind, tasks, f"`{kind.kind}`" + " in a forecast" * (kind.kind in general))
            for kind, tasks in kinds
            if tasks == ["forecast"]
        ],
    }
    introduction = Path(__file__).with_name(name).read_text("utf-8").partition(MARK)[0]
    return (
        introduction
        + MARK
        + "".join(f"\n## {title}\n\n" + "\n".join(part) for title, part in parts.items() if part)
    )


def main() -> None:
    for name in PAGES:
        Path(__file__).with_name(name).write_text(page(name), "utf-8")


if __name__ == "__main__":
    main()
