"""One line for each record. Values are written as JSON, so users' text cannot forge a line."""

import json
import logging
import sys
from datetime import UTC, datetime
from typing import Any

from driftline.service.config import Config

_BUILT_IN = frozenset(vars(logging.makeLogRecord({}))) | {"message", "color_message"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **_fields(record),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = (f"{name}={json.dumps(value, default=str)}" for name, value in _fields(record).items())
        lines = [
            " ".join([self.formatTime(record, "%X"), f"{record.levelname:7}", record.getMessage(), *fields])
        ]
        if record.exc_info:
            lines += [f"    {line}" for line in self.formatException(record.exc_info).splitlines()]
        return "\n".join("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines)


def configure_logs(config: Config) -> None:
    as_text = config.log_format == "text" or (config.log_format == "auto" and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(TextFormatter() if as_text else JsonFormatter())
    # Other libraries stay at warning: at info, httpx logs the webhook's URL, which is often a secret.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("driftline").setLevel(config.log_level.upper())


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    return {
        name: value for name, value in vars(record).items() if name not in _BUILT_IN and value is not None
    }
