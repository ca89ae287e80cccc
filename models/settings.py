"""An ensemble's settings, and the limits that an operator puts on all ensembles."""

import re
from contextlib import suppress
from functools import cache
from typing import Annotated, Literal
from zoneinfo import available_timezones

from pydantic import Field, field_validator

from driftline.models.kinds import Params, Spec, Task
from driftline.models.spans import Duration, Length

# The rest shape what has been learned, so changing one takes a clone.
CHANGEABLE = frozenset(
    {"aggregator", "policies", "threshold", "costs", "point", "retention", "default_label", "label_after"}
    | {"label_wait"}
)

_zones = cache(available_timezones)


class Settings(Params):
    """How one ensemble learns. Only `task` is needed."""

    task: Task
    """What `y` is: a class, a number, or the next values of a series."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds every random choice."""
    preset: str = "default"
    """The recipe that applies when neither `members` nor `policies` is given."""
    members: list[Spec] | None = None
    """The members to start with."""
    aggregator: Spec | None = None
    """How the members' answers are combined. By default the preset's, which is `stack`."""
    policies: list[Spec] | None = Field(None, max_length=16)
    """When members are added, retrained and removed."""
    history: int = Field(32_768, ge=64, le=2_000_000)
    """How many recent rows are kept in memory for training."""
    transform: Literal["auto", "none"] | None = None
    """With `auto`, the default recipe's choice, members may learn the root or logarithm of `y`."""
    categorical: list[str] = Field(default_factory=list)
    """Features whose numbers are codes, not quantities."""
    timezone: str | None = None
    """The IANA zone of times that have no offset, and of the calendar. UTC by default."""
    country: str | None = None
    """An ISO 3166 code such as `DE` or `US-CA`, whose public holidays are taken into account."""

    frequency: str | None = None
    """A forecast's step, as a pandas offset such as `1h`, `B` or `MS`. Found from the data by default."""
    seasons: list[Annotated[int, Field(ge=2, le=100_000)]] | None = Field(None, max_length=3)
    """A forecast's seasons, in steps. Found from the data by default."""
    point: Literal["median", "mean"] = "median"
    """What a forecast's `y` is. Means add up across steps and series."""
    on_repeat: Literal["last", "sum", "mean"] | None = None
    """What a forecast does with several rows at one time. By default it keeps the last."""
    gaps: Literal["missing", "zero"] = "missing"
    """What a step with no row means in a forecast."""

    threshold: dict[str, Annotated[float, Field(gt=0, lt=1)]] | None = None
    """Answer a class once its probability reaches this: `{"fraud": 0.1}`."""
    costs: dict[str, dict[str, Annotated[float, Field(ge=0)]]] | None = None
    """The cost of each mistake, by true class and then by answer. Mistakes left out cost 1."""
    label_delay: Length | None = None
    """Hold back the label of a row that was not predicted by `id` for this many rows, or this long."""
    default_label: str | bool | int | float | None = None
    """The label of a predicted row that has waited for `label_after`."""
    label_after: Duration | None = None
    """How long, in the stream's own time, a row waits before it gets `default_label`."""
    label_wait: Duration = "90d"
    """How long, by the wall clock, a predicted row waits for its label before it is dropped."""
    retention: Length | None = None
    """How much of the log is kept, in rows or as a duration. All of it by default."""

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in _zones():
            raise ValueError("must be an IANA name such as Europe/Berlin")
        return zone

    @field_validator("frequency")
    @classmethod
    def _known_step(cls, frequency: str | None) -> str | None:
        from driftline.models.forecast.grids import parse_grid

        try:
            if frequency is not None:
                parse_grid(frequency, True, None, False)
        except (ValueError, OverflowError):
            raise ValueError("must be a step such as 15min, 1h, 1D, B, W, MS, ME, QS or YS") from None
        return frequency

    @field_validator("country")
    @classmethod
    def _known_country(cls, country: str | None) -> str | None:
        from driftline.models.calendar import holidays_of

        if country is None:
            return None
        if re.fullmatch(r"[A-Z]{2,3}(-[\w ]{1,40})?", country):
            with suppress(NotImplementedError):  # how `holidays` says that it does not know one
                holidays_of(country, 2000)
                return country
        raise ValueError("must be an ISO 3166 code whose holidays are known, such as DE or US-CA")


class Limits(Params):
    """The most that one request or ensemble may hold."""

    body_bytes: int = Field(128 * 2**20, ge=1)
    """The size of a request's body, also once it is decompressed."""
    rows: int = Field(1_000_000, ge=1)
    """Rows in one request, or predictions in one reply."""
    cells: int = Field(50_000_000, ge=1)
    """Rows times features in one request."""
    features: int = Field(5_000, ge=1)
    """Features in one ensemble."""
    classes: int = Field(1_000, ge=2)
    """Classes in one ensemble."""
    series: int = Field(100_000, ge=1)
    """Series in one ensemble."""
    members: int = Field(200, ge=1)
    """Members of one ensemble, those of its policies included."""
    horizon: int = Field(10_000, ge=1)
    """Steps in one forecast."""
