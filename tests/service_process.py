"""`driftline serve` as a real process on loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

DRIFTLINE = str(Path(sys.executable).with_name("driftline"))


def clean_environment(**variables):
    """This process's environment without any setting of the developer's own service."""
    return {
        name: value for name, value in os.environ.items() if not name.startswith("DRIFTLINE_")
    } | variables


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Service:
    """A service that can be stopped, crashed and started again on the same port and database.

    `get`, `post`, `patch` and `delete` expect success and return the JSON; `http` expects nothing.
    """

    def __init__(self, folder, *flags, database=None, **variables):
        self.folder, self.port = Path(folder), free_port()
        self.database = database or f"sqlite:///{self.folder / 'driftline.db'}"
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=300, trust_env=False)
        self.process = None
        self._command = [DRIFTLINE, "serve", f"--port={self.port}", f"--database={self.database}", *flags]
        self._environment = clean_environment(**variables)
        self._log = self.folder / f"service-{self.port}.log"

    @property
    def log(self):
        return self._log.read_text()

    def start(self):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                self._command, env=self._environment, cwd=self.folder, stdout=log, stderr=log, process_group=0
            )
        deadline = time.monotonic() + 600  # a first start compiles every kernel
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(httpx.TransportError):
                if self.http.get("/health").is_success:
                    return self
            time.sleep(0.1)
        self.crash()
        raise RuntimeError(f"The service did not start:\n{self.log}")

    def stop(self):
        """End it as an operator would, and return its exit status."""
        self.process.terminate()
        return self.process.wait(120)

    def crash(self):
        """`kill -9`, for it and for the processes that it started."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def get(self, path, **params):
        return self._json(self.http.get(path, params=params))

    def post(self, path, body=None, **params):
        return self._json(self.http.post(path, json=body, params=params))

    def patch(self, path, body):
        return self._json(self.http.patch(path, json=body))

    def delete(self, path):
        return self._json(self.http.delete(path))

    def create(self, name, task, **settings):
        return self.post("/admin/ensembles", {"name": name, "task": task, **settings})

    def observe(self, name, rows, **params):
        return self.post("/observations", {"ensemble": name, "rows": rows}, **params)

    def predict(self, name, rows=None, **question):
        body = {"ensemble": name, **question} | ({} if rows is None else {"rows": rows})
        return self.post("/predict", body)["predictions"]

    @staticmethod
    def _json(reply):
        assert reply.is_success, f"{reply.request.method} {reply.url}: {reply.status_code} {reply.text[:500]}"
        return json.loads(reply.content or "null")


def problem(reply, status):
    """The `detail` of a reply that must be a problem with this status."""
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json"), (
        reply.text
    )
    return reply.json()["detail"]
