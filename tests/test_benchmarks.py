"""The benchmarks are fair to the peers, and each runs at a tiny size and prints sane figures."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("lightgbm")

from river import datasets

from benchmarks import accuracy, peers, public_streams, report
from benchmarks.breadth.bench import cost_table
from benchmarks.shapes import Shape
from benchmarks.streams import Stream


def tables(output):
    """Each Markdown table, as its rows by their first cell and then by column."""
    found = []
    for block in output.split("\n\n"):
        if block.startswith("|"):
            header, _, *rows = (line.strip("| ").split(" | ") for line in block.splitlines())
            found.append({row[0]: dict(zip(header[1:], map(number, row[1:]), strict=True)) for row in rows})
    return found


def number(cell):
    digits = cell.strip("*").replace(",", "")
    return float(digits) if digits[0].isdigit() else cell


def all_positive(table):
    return bool(table) and all(cell > 0 for row in table.values() for cell in row.values())


@pytest.fixture
def run(monkeypatch, capsys):
    def run(part, *arguments):
        monkeypatch.setattr(sys, "argv", [part, *map(str, arguments)])
        importlib.import_module(f"benchmarks.{part}").main()
        return tables(capsys.readouterr().out)

    return run


@pytest.fixture
def folder(tmp_path):
    shapes = {
        "classes": (Shape(4000, classes=3, values=3), {}),
        "numbers": (Shape(4000, series=2), {}),
        "hours": (Shape(300, features=0), {"frequency": "1h", "season": 24, "horizon": 12}),
        "shops": (Shape(600, features=0, series=3), {"task": "panel", "season": 24, "horizon": 12}),
    }
    for name, (shape, _) in shapes.items():
        shape.frame().to_csv(tmp_path / f"{name}.csv.gz", index=False)
    listed = {name: {"task": shape.task, **about} for name, (shape, about) in shapes.items()}
    (tmp_path / "streams.json").write_text(json.dumps(listed))
    return tmp_path


@pytest.mark.parametrize("peer", accuracy.PEERS)
def test_a_peer_uses_the_labels_that_have_come_and_no_others(peer):
    frame, known = Shape(400, series=2).frame(), peers.labels_known(400, step=50, delay=100)
    changed = frame.assign(y=frame["y"].where(frame.index < 150, 99.0))
    before, after = (accuracy.PEERS[peer](Stream("", "regression", f), known) for f in (frame, changed))
    assert np.flatnonzero(before != after)[0] == 300


def test_a_loss_is_named(capsys):
    report.contest({"won": {"driftline": 1.0, "peer": 8.0}, "lost": {"driftline": 4.0, "peer": 2.0}})
    output = capsys.readouterr().out
    assert "| lost | 4.000 | **2.000** | 2.000 |" in output
    assert "ratios is 0.500. driftline loses on 1 of 2: lost." in output


def test_a_failed_download_is_skipped_with_a_sentence(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("RIVER_DATA", str(tmp_path))
    dataset = datasets.SMTP()
    dataset.url = (tmp_path / "absent.zip").as_uri()
    assert not public_streams.at_hand("smtp", dataset, offline=False)
    assert "smtp is skipped: its download failed" in capsys.readouterr().out


def test_accuracy(run, folder):
    prompt, late = run("accuracy", "--streams", folder, "--rows", 600)
    assert prompt.keys() == late.keys() == {"classes", "numbers"}
    for errors in (*prompt.values(), *late.values()):
        assert all(0 < errors[model] < errors["last label"] for model in ("driftline", "LightGBM"))


def test_forecast_accuracy(run, folder):
    single, panel = run("forecast_accuracy", "--streams", folder, "--origins", 2)
    for errors in (single["hours"], panel["shops"]):
        assert all(0 < errors[model] < errors["naive"] for model in ("driftline", "seasonal naive"))


def test_rare_labels(run):
    [areas] = run("rare_labels", "--only", "shuttle", "--rows", 3000, "--step", 250)
    assert all(0.8 < areas["shuttle"][model] <= 1 for model in ("driftline", "river's forest", "LightGBM"))


def test_service(run, folder):
    [rates] = run("service", "--streams", folder, "--seconds", 0.1, "--rounds", 1)
    assert len(rates) == 8 and all_positive(rates)


def test_breadth(run):
    jobs = ["gzip", "steps of one", "classification", "last_value", "backup"]
    found = run("breadth", "--scale", 0.005, "--only", *jobs, "--ways", "library", "HTTP", "client")
    assert len(found) == 6 and all(map(all_positive, found))


def test_the_steepest_growth_is_named(capsys):
    cost_table(["HTTP"], [("a", 10, [100.0]), ("a", 100, [900.0]), ("b", 10, [10.0]), ("b", 100, [400.0])])
    assert "grew most: 40 times for b (HTTP); 9.0 times for a (HTTP)." in capsys.readouterr().out


def test_the_one_command_runs_a_part():
    command = [sys.executable, "-m", "benchmarks", "--quick", "starts"]
    starts, requests = tables(subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True))
    assert all_positive(starts) and all(row["first, ms"] > 0 for row in requests.values())
