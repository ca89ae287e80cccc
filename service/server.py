"""Runs the app in one process or several."""

import gc
import logging
import os
import signal
import socket
import sys
from tempfile import TemporaryDirectory

import uvicorn
from starlette.types import ASGIApp

from driftline.models.errors import InvalidInput
from driftline.service.config import Config, variable
from driftline.service.monitoring.logs import configure_logs
from driftline.service.web.access import is_loopback, kept_key
from driftline.service.web.protocol import OneWriteProtocol

log = logging.getLogger("driftline")

# How long a learning thread may keep the interpreter from the event loop. Python's own is 5 ms.
SWITCH_INTERVAL_S = 0.0002


def serve(config: Config) -> None:
    """Serve until SIGTERM or SIGINT. `config` must be what the environment says."""
    configure_logs(config)
    if config.workers > 1 and not config.database.startswith("postgres"):
        raise InvalidInput("More than one worker needs PostgreSQL, since one process owns a SQLite file.")
    local = is_loopback(config.host)
    _check_port(config)
    if not (local or config.api_key or config.admin_key):
        os.environ[variable("admin_key")] = kept_key(config.key_file)
        log.warning(
            "This address is not loopback and no key is set, so requests need the admin key in the key file.",
            extra={"key_file": str(config.key_file.resolve())},
        )
    # uvicorn raises the signal again once it has shut down, which would end the process with 143.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    if config.workers == 1:
        _run(worker, config)
        return

    from driftline.service.store.database import Database

    Database(config.database).close()  # a database that cannot be used is reported once, not by each worker
    with TemporaryDirectory(prefix="driftline-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        _run(f"{__name__}:{worker.__name__}", config)


def worker() -> ASGIApp:
    """The app of one process."""
    gc.disable()  # importing makes many objects and no garbage
    from driftline.service.app import create_app

    gc.freeze()
    gc.enable()
    config = Config.read(os.environ)
    configure_logs(config)
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    gc.set_threshold(20_000)  # a bulk request makes thousands of dicts, and no cycles
    return create_app(config)


def _check_port(config: Config) -> None:
    """uvicorn binds only once the app has started, which is late to learn that the port is taken."""
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        socket.create_server((config.host, config.port), family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InvalidInput(
            f"Cannot listen on {config.url}: {cause}. Choose another --port or --host."
        ) from None


def _run(factory: object, config: Config) -> None:
    uvicorn.run(
        factory,  # type: ignore[arg-type]
        factory=True,
        host=config.host,
        port=config.port,
        workers=config.workers,
        lifespan="on",
        http=OneWriteProtocol,
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than clients and proxies keep theirs, so that they close first
        timeout_graceful_shutdown=30,
        timeout_worker_healthcheck=120,
    )
