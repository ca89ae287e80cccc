"""What an operator decides about an engine."""

from dataclasses import dataclass, field

from driftline.models.settings import Limits


@dataclass(frozen=True)
class Options:
    database: str = "sqlite:///driftline.db"
    limits: Limits = field(default_factory=Limits)
    auto_create: bool = True  # whether an observation for an unknown name makes an ensemble
    cluster: str | None = None  # a Dask scheduler's address
    fit_timeout_s: float = 600  # for one fit of a member that is not compiled
    idle_s: float = 900  # an ensemble that is not used for this long leaves memory
    max_loaded_bytes: int = 2**31  # past this, the ensembles that were used longest ago leave memory
    max_queued: int = 1024  # requests that may wait for one ensemble, to learn and again to predict
