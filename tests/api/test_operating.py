"""Keys, limits, monitoring, and starting and stopping."""

import gzip
import json
import queue
import socket
import stat
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.service_process import DRIFTLINE, Service, clean_environment, free_port, problem

KEYS = {"api": "api-secret", "admin": "admin-secret", "metrics": "metrics-secret"}
BODY_BYTES = 400_000


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def samples(service):
    families = text_string_to_metric_families(service.http.get("/metrics").text)
    return {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}


@pytest.fixture(scope="module")
def webhook():
    """A receiver that fails its first delivery."""
    events, statuses = queue.Queue(), iter([500])

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            event, status = (
                json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
                next(statuses, 204),
            )
            self.send_response(status)
            self.end_headers()
            events.put((status, event))

    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{receiver.server_port}/hook-secret", events
        receiver.shutdown()


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, webhook):
    """A service with keys and tight limits. Its client holds the admin key."""
    running = Service(
        tmp_path_factory.mktemp("guarded"),
        *("--no-auto-create", f"--max-body-bytes={BODY_BYTES}", "--max-bodies=1", "--log-level=debug"),
        DRIFTLINE_MAX_ROWS="5000",
        DRIFTLINE_MAX_QUEUED="1",
        DRIFTLINE_WEBHOOK=webhook[0],
        NO_PROXY="127.0.0.1",
        **{f"DRIFTLINE_{kind.upper()}_KEY": key for kind, key in KEYS.items()},
    ).start()
    running.http.headers.update(bearer(KEYS["admin"]))
    yield running
    running.crash()


@pytest.mark.parametrize(
    ("method", "path", "statuses"),
    [
        ("POST", "/observations", [401, 401, 415, 403, 415]),
        ("POST", "/predict", [401, 401, 415, 403, 415]),
        ("GET", "/admin/ensembles", [401, 401, 403, 403, 200]),
        ("GET", "/metrics", [401, 401, 403, 200, 200]),
        ("GET", "/health", [200] * 5),
        ("GET", "/health/live", [200] * 5),
    ],
)
def test_each_key_opens_its_own_calls(guarded, method, path, statuses):
    senders = [{}, *map(bearer, ("wrong", KEYS["api"], KEYS["metrics"], KEYS["admin"]))]
    with httpx.Client(base_url=guarded.url, trust_env=False) as client:
        assert [client.request(method, path, headers=headers).status_code for headers in senders] == statuses


def test_with_no_key_only_local_programs_and_its_own_pages_are_served(service):
    for foreign in ({"Host": "localhost.example"}, {"Origin": "http://localhost:3000"}, {"Origin": "null"}):
        assert "Host or Origin" in problem(service.http.get("/admin/ensembles", headers=foreign), 403)
        assert service.http.get("/health", headers=foreign).is_success
    for own in ({"Origin": service.url}, {"Host": "localhost:80"}, {"Host": "[::1]:80"}):
        assert service.http.get("/admin/ensembles", headers=own).is_success


def test_off_loopback_a_key_is_made_and_kept_and_sigterm_ends_it_cleanly(start_service, tmp_path):
    service = start_service("--host=0.0.0.0")
    assert service.http.get("/admin/ensembles").status_code == 401
    key_file = tmp_path / "driftline.key"
    key = key_file.read_text().strip()
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600 and str(key_file) in service.log
    service.http.headers.update(bearer(key))
    service.observe("kept", [{"y": "a"}])
    assert service.stop() == 0
    assert service.start().get("/admin/ensembles/kept")["rows"] == 1
    assert key not in service.log and "Traceback" not in service.log


def test_a_mistyped_name_makes_no_ensemble(guarded, name):
    assert name in problem(guarded.http.post("/observations", json={"ensemble": name, "y": "a"}), 404)


def test_bodies_and_rows_past_the_limits_are_refused(guarded):
    spaces, headers = b" " * (BODY_BYTES + 1), {"Content-Type": "application/json"}
    forms = [(spaces, {}), (iter([spaces]), {}), (gzip.compress(spaces), {"Content-Encoding": "gzip"})]
    for body, more in forms:
        assert "400,000 bytes" in problem(
            guarded.http.post("/predict", content=body, headers=headers | more), 413
        )
    assert "limit is 5,000" in problem(guarded.http.post("/observations", json={"rows": [{}] * 5001}), 422)


def test_a_large_body_is_turned_away_while_others_fill_the_memory(guarded, name):
    def predict(padding):
        return guarded.http.post("/predict", json={"ensemble": name, "x": {"a": "a" * padding}})

    head = f"POST /predict HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {KEYS['api']}\r\n"
    with socket.create_connection(("127.0.0.1", guarded.port)) as slow:
        slow.sendall(f"{head}Content-Length: {BODY_BYTES}\r\n\r\n".encode() + b" " * (BODY_BYTES - 1))
        # A request that held memory while the slow body's end arrived would have that body turned away.
        # These hold none, and each gives the service's event loop a turn in which to read it.
        for _ in range(20):
            guarded.get("/health")
            time.sleep(0.05)
        assert predict(1).status_code == 404
        refused = predict(BODY_BYTES // 2)
        assert "large requests" in problem(refused, 503) and refused.headers["Retry-After"] == "1"
        slow.sendall(b" ")
        assert slow.recv(12) == b"HTTP/1.1 415"
    assert predict(BODY_BYTES // 2).status_code == 404


def test_a_full_queue_turns_requests_away_and_takes_none_of_their_rows(guarded, name):
    guarded.create(name, "regression", members=[{"kind": "linear"}])
    body = {"ensemble": name, "rows": [{"x": {"a": at}, "y": at} for at in range(300)]}
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda _: guarded.http.post("/observations", json=body), range(48)))
    refused = [reply for reply in replies if not reply.is_success]
    assert refused and all(problem(reply, 429) and reply.headers["Retry-After"] for reply in refused)
    assert guarded.get(f"/admin/ensembles/{name}")["rows"] == 300 * (len(replies) - len(refused))


def test_drift_reaches_the_webhook_and_prometheus(guarded, webhook, name):
    points = np.random.default_rng(0).normal(size=(3000, 2)).tolist()
    guarded.create(name, "classification")
    guarded.observe(
        name, [{"x": {"a": a}, "y": (a if at < 2500 else b) > 0} for at, (a, b) in enumerate(points)]
    )
    (first, event), (second, again) = (webhook[1].get(timeout=60) for _ in range(2))
    assert (first, second, event["ensemble"], event["kind"]) == (500, 204, name, "drift") and again == event
    seen = samples(guarded)
    assert seen["driftline_rows", name] == 3000 and 0 < seen["driftline_error", name] < 0.5
    assert (
        seen["driftline_events_total", "drift", name] >= 1 and seen["driftline_members", "active", name] >= 1
    )
    assert seen["driftline_request_seconds_count", "/observations", name] == 1


def test_a_deleted_ensemble_leaves_prometheus_and_its_namesake_starts_afresh(service, name):
    for _ in range(2):
        service.observe(name, [{"y": "a"}])
        assert samples(service)["driftline_request_seconds_count", "/observations", name] == 1
        service.http.delete(f"/admin/ensembles/{name}").raise_for_status()
        assert name not in service.http.get("/metrics").text


def test_the_log_is_json_lines_that_hold_no_secret(guarded):
    guarded.http.get("/admin/ensembles/forged%0A%7B%22level%22:%1B")
    guarded.get("/health")
    records = [json.loads(line) for line in guarded.log.splitlines()]
    assert '/admin/ensembles/forged\n{"level":\x1b' in [record.get("path") for record in records]
    assert "secret" not in guarded.log


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--workers=2"], "needs PostgreSQL"),
        (["--port={taken}"], "already in use"),
        (["--max-rows=many"], "--max-rows (DRIFTLINE_MAX_ROWS)"),
        ([f"--database=postgresql://me:secret@127.0.0.1:{free_port()}/none"], "127.0.0.1"),
    ],
    ids=["workers", "port", "limit", "database"],
)
def test_a_start_that_cannot_work_says_why(service, tmp_path, flags, words):
    ended = subprocess.run(
        [DRIFTLINE, "serve", f"--port={free_port()}", *(flag.format(taken=service.port) for flag in flags)],
        cwd=tmp_path,
        env=clean_environment(),
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert ended.returncode == 1 and words in ended.stderr
    assert "Traceback" not in ended.stderr and "secret" not in ended.stderr


def test_workers_share_a_port_a_database_and_their_counts(postgres_url, start_service, name):
    service = start_service("--workers=2", database=postgres_url)
    service.http.headers["Connection"] = "close"
    assert [service.observe(name, [{"y": "a"}])["rows"] for _ in range(20)] == list(range(1, 21))
    assert samples(service)["driftline_requests_total", "/observations", "200", "POST"] >= 19
    service.http.delete(f"/admin/ensembles/{name}").raise_for_status()
    assert name not in service.http.get("/metrics").text
    assert service.stop() == 0 and service.log.count('"Stopped"') == 2
