"""The operator's settings. Each is a `DRIFTLINE_*` variable and, but for the keys, a flag of `serve`."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, HttpUrl, SecretStr, ValidationError
from pydantic.fields import FieldInfo

from driftline.models.errors import InvalidInput
from driftline.models.kinds import Params
from driftline.models.settings import Limits
from driftline.service.engine.options import Options

KEYS = ("api_key", "admin_key", "metrics_key")  # never flags, which any user of the machine can list
_ENGINE = Options()


class Config(Params):
    host: str = "127.0.0.1"
    """The address to listen on. Off loopback, requests always need a key."""
    port: int = Field(8000, ge=1, le=65_535)
    """The port to listen on."""
    database: str = Field(_ENGINE.database, repr=False)
    """A sqlite:/// or postgresql:// URL."""
    workers: int = Field(1, ge=1, le=256)
    """Processes that share the port. More than one needs PostgreSQL."""
    cluster: str | None = None
    """The address of a Dask scheduler to train members on."""
    auto_create: bool = _ENGINE.auto_create
    """Whether an observation for an unknown name creates an ensemble."""
    fit_timeout_s: float = Field(_ENGINE.fit_timeout_s, gt=0)
    """How long one fit of a member may take."""
    idle_s: float = Field(_ENGINE.idle_s, gt=0)
    """How long an unused ensemble stays in memory."""
    webhook: HttpUrl | None = Field(None, repr=False)
    """A URL that is sent each drift and each failed member."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """At info, admin changes and faults are logged; at debug, every request."""
    log_format: Literal["auto", "json", "text"] = "auto"
    """Auto is text on a terminal and JSON elsewhere."""
    key_file: Path = Path("driftline.key")
    """Where an admin key is made and kept if the address is not loopback and no key is set."""

    api_key: SecretStr | None = None
    """Opens /observations and /predict."""
    admin_key: SecretStr | None = None
    """Opens everything."""
    metrics_key: SecretStr | None = None
    """Opens /metrics."""

    max_loaded_bytes: int = Field(_ENGINE.max_loaded_bytes, ge=1)
    """The memory for ensembles. Past it, those that were used longest ago leave."""
    max_queued: int = Field(_ENGINE.max_queued, ge=1)
    """Requests that may wait for one ensemble."""
    max_bodies: int = Field(4, ge=1)
    """The memory for all request bodies at once, in bodies of the largest size."""
    limits: Limits = Limits()

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> "Config":
        """The settings that these variables give. An empty variable is not set."""
        given = {name: environment.get(variable(name), "").strip() for name in settings()}
        values: dict[str, Any] = {name: value for name, value in given.items() if value}
        limits = {name: values.pop(f"max_{name}") for name in Limits.model_fields if f"max_{name}" in values}
        try:
            return cls.model_validate(values | {"limits": limits})
        except ValidationError as error:
            fault = error.errors()[0]
            name = "_".join(map(str, fault["loc"])).replace("limits_", "max_")
            raise InvalidInput(f"{flag(name)} ({variable(name)}): {fault['msg']}.") from None

    @property
    def url(self) -> str:
        return f"http://[{self.host}]:{self.port}" if ":" in self.host else f"http://{self.host}:{self.port}"

    def engine_options(self) -> Options:
        shared = (field.name for field in fields(Options) if field.name in type(self).model_fields)
        return Options(**{name: getattr(self, name) for name in shared})


def settings() -> dict[str, FieldInfo]:
    """Every setting by name, with each of the limits as `max_*`."""
    own = {name: field for name, field in Config.model_fields.items() if name != "limits"}
    return own | {f"max_{name}": field for name, field in Limits.model_fields.items()}


def variable(name: str) -> str:
    return f"DRIFTLINE_{name.upper()}"


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
