"""Runs a script beside statsforecast, which may need an older pandas and so another environment."""

import json
import subprocess
from pathlib import Path
from typing import Any

from benchmarks.report import say


def python_with_it(python: str) -> str | None:
    """This Python if it has statsforecast. Otherwise says that the peer is skipped."""
    probe = "import importlib.util as u; raise SystemExit(not u.find_spec('statsforecast'))"
    if subprocess.call([python, "-P", "-c", probe]) == 0:
        return python
    say("statsforecast is skipped: name a Python that has it with `--peer-python`.")
    return None


def ask(python: str | None, script: str, **question: Any) -> dict[str, Any]:
    """The script's answer by model; empty with no Python."""
    if python is None:
        return {}
    command = [python, "-P", str(Path(__file__).with_name(script))]
    return json.loads(subprocess.check_output(command, input=json.dumps(question), text=True))
