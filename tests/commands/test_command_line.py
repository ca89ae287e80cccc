"""The commands as a user runs them."""

import csv
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from driftline.service.cli import COMMANDS, main
from driftline.service.client import Client, Unreachable
from driftline.service.commands.demo import temporary_service
from tests.service_process import DRIFTLINE, clean_environment

WEEK = np.array([10, 12, 14, 16, 30, 50, 20])
DAYS = pd.date_range("2025-01-06", periods=210)


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs a command in this process, in an empty folder, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        assert main([*map(str, words)]) == status, capsys.readouterr().err
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out) if "--json" in words else printed.out

    return run


@pytest.fixture
def served(service, monkeypatch):
    monkeypatch.setenv("DRIFTLINE_URL", service.url)


def write_sales(**more):
    sales = np.tile(WEEK, 30) + np.random.default_rng(0).normal(0, 0.3, 210).round(2)
    frame = pd.DataFrame({"Day": DAYS, "Units": sales, **more})
    frame.to_csv("sales.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    return frame


def write_drift(rows=1500):
    draw = np.random.default_rng(0)
    a = draw.normal(size=rows)
    y = np.where(np.arange(rows) < rows / 2, 5, -5) * a + draw.normal(0, 0.2, rows)
    pd.DataFrame({"a": a, "y": y}).to_csv("drift.csv", index=False)
    return y


def test_help_loads_none_of_the_learning_stack():
    script = (
        "import sys; from driftline.service.cli import build_parser; build_parser().format_help();"
        "print(sorted({'numpy', 'pandas', 'numba', 'polars', 'sklearn', 'fastapi'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command, capsys):
    with pytest.raises(SystemExit) as ended:
        main([command, "--help"])
    assert ended.value.code == 0 and f"driftline {command}" in capsys.readouterr().out


def test_a_spreadsheet_export_becomes_a_forecast_and_a_picture(run, tmp_path):
    write_sales()
    said = pd.read_csv(io.StringIO(run("forecast", "sales.csv", "--horizon", 14, "--plot", "out.png")))
    assert said.ts[0] == "2025-08-04T00:00:00Z"
    assert said.y.tolist() == pytest.approx(np.tile(WEEK, 2), abs=1.5)
    assert (said.lower_95 <= said.lower_80).all() and (said.upper_80 >= said.y).all()
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_a_forecasts_picture_does_not_load_what_only_a_backtest_needs():
    script = "import sys, driftline.service.analysis.forecast_plot; sys.exit('sklearn' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", script]) == 0


def test_series_are_found_and_their_names_stay_text(run, tmp_path):
    names = ["=1+1", "@home", "$a^$", "Zürich"]
    rows = [(day, shop, (at + 1) * 10) for day in DAYS[:20] for at, shop in enumerate(names)]
    pd.DataFrame(rows, columns=["date", "shop", "n"]).to_csv("shops.csv", index=False)
    said = run("forecast", "shops.csv", "--horizon", 1, "-o", "out.csv", "--plot", "out.svg", "--json")
    assert {p["series"]: round(p["y"]) for p in said["predictions"]} == dict(
        zip(names, [10, 20, 30, 40], strict=True)
    )
    written = csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig")))
    assert {row["series"] for row in written} == {"'=1+1", "'@home", "$a^$", "Zürich"}


def test_what_is_known_ahead_is_used(run):
    promo = np.random.default_rng(1).random(210) < 0.3
    promo[-2:] = True, False
    sales = np.r_[20 + 30.0 * promo[:-2], np.nan, np.nan]
    pd.DataFrame({"day": DAYS, "promo": promo, "sales": sales, "note": "x"}).to_csv("promo.csv", index=False)
    on, off = run("forecast", "promo.csv", "--known", "promo", "--json")["predictions"]
    assert on["y"] - off["y"] > 15


def test_a_backtest_shows_a_model_going_stale(run, tmp_path):
    y = write_drift()
    (tmp_path / "useless.json").write_text('{"members": [{"kind": "random"}]}')
    recipes = ["--recipe", "default", "--recipe", "useless.json"]
    found = run("backtest", "drift.csv", *recipes, "--plot", "out.png", "--json")
    scores = {model["name"]: model for model in found["models"]}
    assert found["scored"] == 1200
    assert scores["last value"]["error"] == pytest.approx(np.abs(np.diff(y))[299:].mean())
    stale, live = scores["trained once"]["by_period"], scores["default"]["by_period"]
    assert stale[0] < 1 and stale[-1] > 5 and live[-1] < stale[-1] / 3
    assert scores["useless.json"]["error"] > 2 and any(m["role"] == "member" for m in found["models"])


@pytest.mark.parametrize("flags, lag", [(["--label-delay", 100], 101), (["--label-delay", "100 steps"], 100)])
def test_late_labels_reach_no_model_early(run, flags, lag):
    y = np.random.default_rng(0).normal(size=900).cumsum()
    pd.DataFrame({"ts": range(900), "a": 1, "y": y}).to_csv("walk.csv", index=False)
    errors = {m["name"]: m["error"] for m in run("backtest", "walk.csv", *flags, "--json")["models"]}
    assert errors["last value"] == pytest.approx(np.abs(y[lag:] - y[:-lag])[180 - lag :].mean())
    assert min(errors["ensemble"], errors["trained once"]) > 3  # a step of the walk is under 1


def test_a_backtest_of_a_forecast_over_a_horizon(run):
    write_sales()
    found = run("backtest", "sales.csv", "--horizon", 7, "--json")
    errors = {model["name"]: model["error"] for model in found["models"]}
    assert (found["task"], found["scored"]) == ("forecast", 168)
    assert 0.2 < errors["ensemble"] < 1 < errors["last value"]


@pytest.mark.parametrize("horizon", [[], ["--horizon", 7]])
def test_receipts_are_scored_as_daily_totals(run, horizon):
    draw = np.random.default_rng(0)
    days = DAYS[:70].repeat(np.tile(WEEK, 10))
    times = days + pd.to_timedelta(draw.integers(8 * 60, 20 * 60, len(days)), unit="min")
    pd.DataFrame({"at": times, "paid": 2.0}).to_csv("till.csv", index=False)
    flags = ["till.csv", "--on-repeat", "sum", "--frequency", "1D", "--json"]
    found = run("backtest", *flags, *horizon)
    errors = {model["name"]: model["error"] for model in found["models"]}
    assert found["scored"] == 56 and errors["ensemble"] < 4 < 15 < errors["last value"]
    assert "--horizon" in run("backtest", *flags, "--label-delay", 3, status=1)


def test_a_backtest_of_classes_as_a_table(run):
    a = np.random.default_rng(0).normal(size=400)
    pd.DataFrame({"a": a, "label": np.where(a > 0, "up", "down")}).to_csv("signs.csv", index=False)
    lines = run("backtest", "signs.csv", "--plot", "out.pdf").splitlines()
    assert lines[0].startswith("Error rate on 320 rows")
    assert lines[3].endswith("ensemble") and float(lines[3].split()[0]) < 0.1


@pytest.mark.parametrize(
    "body, words, message",
    [
        (None, [], "f.csv: No such file or directory."),
        ("day,n\n03/04/2026,1\n04/04/2026,2\n", [], "set --day-first true or --day-first false"),
        ("day,a,b\n2026-01-01,1,2\n", [], "Set --target to one of"),
        ("a,y\n1,2\n", [], "Set --time to one of: 'a'"),
        ("ts,y\n1,1\n2,2\n3,\x1b[2J\n", [], "Line 4, column 'y': '\\x1b[2J' is not a number"),
        ("ts,y\n" + "1,1\n" * 30, [], "--on-repeat"),
        ("ts,y\n1,1\n", ["--timezone", "Mars"], "timezone"),
        ("ts,y\n1,1\n", ["--horizon", "99999"], "limit"),
    ],
)
def test_an_error_is_one_sentence_that_names_the_flag(run, tmp_path, body, words, message):
    if body:
        (tmp_path / "f.csv").write_text(body)
    printed = run("forecast", "f.csv", *words, status=1)
    assert message in printed and printed.count("\n") == 1 and "\x1b" not in printed
    assert message in json.loads(run("forecast", "f.csv", *words, "--json", status=1))["error"]


def test_feed_from_a_pipe_then_predict(run, served, service, name, tmp_path):
    frame = write_sales(Weekend=DAYS.day_of_week > 4)
    feed = [DRIFTLINE, "feed", "-", "-e", name, "--target", "units", "--url", service.url]
    piped = subprocess.run(
        feed, input=(tmp_path / "sales.csv").read_bytes(), capture_output=True, env=clean_environment()
    )
    assert piped.stdout.startswith(b"210 rows learned."), piped.stderr
    assert run("feed", "sales.csv", "-e", name, "--target", "units").startswith(
        "0 rows learned, 210 learned before"
    )

    (tmp_path / "ask.csv").write_text("id,day,WEEKEND\n-b,2025-08-09,true\n007,2025-08-04,false\n")
    said = list(csv.DictReader(io.StringIO(run("predict", "ask.csv", "-e", name, "--level", 80))))
    assert [(row["id"], row["ts"][:10]) for row in said] == [("'-b", "2025-08-09"), ("007", "2025-08-04")]
    rows = [{"ts": "2025-08-09", "x": {"Weekend": True}}, {"ts": "2025-08-04", "x": {"Weekend": False}}]
    assert [float(row["y"]) for row in said] == [p["y"] for p in service.predict(name, rows)]
    assert service.get(f"/admin/ensembles/{name}")["rows"] == len(frame)


@pytest.mark.parametrize("times", [DAYS[:30], range(30)])
def test_a_served_forecast_is_written_as_a_local_one_is(run, served, name, times):
    pd.DataFrame({"ts": times, "y": np.tile(WEEK, 5)[:30]}).to_csv("f.csv", index=False)
    run("feed", "f.csv", "-e", name, "--retries", 0)
    served, local = (
        [(row["step"], row["ts"]) for row in csv.DictReader(io.StringIO(run(*words, "--horizon", 2)))]
        for words in (["predict", "-e", name], ["forecast", "f.csv"])
    )
    assert served == local and len(local) == 2
    assert "--horizon" in run("predict", "f.csv", "-e", name, "--start", 40, status=1)


def test_a_feed_that_is_ended_leaves_no_copy_of_the_data(service, name, tmp_path):
    feed = [DRIFTLINE, "feed", "-", "-e", name, "--url", service.url]
    with subprocess.Popen(
        feed, stdin=subprocess.PIPE, env=clean_environment(TMPDIR=str(tmp_path))
    ) as process:
        process.stdin.write(b"a,y\n" + b"1,2\n" * 500_000)  # more than a pipe holds, so it is being copied
        assert list(tmp_path.iterdir())
        process.terminate()
        assert process.wait() == 143
    assert not list(tmp_path.iterdir())


def test_an_ensemble_from_creation_to_deletion(run, served, name):
    write_sales()
    made = run(
        "ensembles",
        "create",
        name,
        "--task",
        "forecast",
        "--seasons",
        "7",
        "--timezone",
        "Europe/Oslo",
        "--json",
    )
    assert made["seasons"] == [7]
    run("feed", "sales.csv", "-e", name, "--target", "Units")
    [first, _] = run("predict", "-e", name, "--horizon", 2, "--json")["predictions"]
    assert first["ts"] == "2025-08-04T00:00:00+02:00" and first["y"] == pytest.approx(10, abs=1.5)
    shown = run("ensembles", "show", name)
    assert name in run("ensembles") and "Europe/Oslo" in shown and "ensemble error, rolling" in shown
    assert "goes with create" in run("ensembles", "show", name, "--timezone", "UTC", status=1)
    assert "knn" in run("members", name, "kinds")
    added = run("members", name, "add", "knn", "--params", '{"k": 3}', "--json")
    assert "active" in run("members", name, "retrain", added["id"], "--last", 100)
    assert '{"k": 3}' in run("members", name)
    run("members", name, "remove", added["id"])
    assert added["id"] not in [member["id"] for member in run("members", name, "--json")["members"]]
    assert "--yes" in run("ensembles", "delete", name, status=1)
    run("ensembles", "delete", name, "--yes")
    assert name in run("members", name, status=1)


def test_the_demo_beats_a_stale_model_and_overwrites_nothing(run, served):
    shown = run("demo", "--rows", 4000, "--json")
    last = shown["steps"][-1]
    assert last["rows"] == 4000 and last["error"] < last["trained_once"] / 2
    assert {"member_added", "member_removed"} <= {kind for step in shown["steps"] for kind in step["events"]}
    assert "driftline members demo-" in run("demo", "--rows", 1600)


def test_a_temporary_service_ignores_the_users_database_and_goes_away(monkeypatch, tmp_path):
    monkeypatch.setenv("DRIFTLINE_DATABASE", f"sqlite:///{tmp_path}/mine.db")
    with temporary_service() as url, Client(url) as client:
        assert client.ensembles() == []
    assert not list(tmp_path.iterdir())
    with Client(url, retries=0) as client, pytest.raises(Unreachable):
        client.health()


def test_a_bare_list_of_values_is_forecast_by_steps(run, tmp_path):
    (tmp_path / "list.csv").write_text("weight\n5\n5\n\n5\n5\n")
    said = run("forecast", "list.csv", "--horizon", 2, "--json")["predictions"]
    assert [(row["ts"], row["y"]) for row in said] == [(6, pytest.approx(5)), (7, pytest.approx(5))]
