"""The use cases. Routes and commands call these and nothing below them."""

from collections.abc import Callable
from typing import Any, Self

from driftline.models.kinds import Spec, Task
from driftline.models.predictions import Query
from driftline.models.rows import Rows
from driftline.models.settings import Settings
from driftline.models.spans import Span
from driftline.service.engine.options import Options
from driftline.service.engine.replies import Answer, Receipt

Json = dict[str, Any]


class Engine:
    """All ensembles of one database. Use it as `async with`, on one event loop.

    Making one opens and migrates the database, or raises `CannotOpen`. Entering it loads the kernels.
    Methods raise `models.errors` and `store.errors`. Dicts hold JSON values, with times as users
    spell them. `on_event(name, event)` is called on the loop, once for each new event.
    """

    def __init__(self, options: Options, on_event: Callable[[str, Json], None] | None = None) -> None:
        self.options = options

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        """Finish what was accepted, write checkpoints and let go of the database."""

    async def ping(self) -> None:
        """Raise `Unavailable` unless the database answers."""

    async def observe(
        self, name: str, rows: Rows, *, task: Task | None = None, predictions: bool = False
    ) -> Receipt:
        """Put loose rows on disk, all or none, and learn them."""
        raise NotImplementedError

    async def predict(self, name: str, query: Query) -> Answer:
        """Answer a query whose `rows` and `start` are loose. Rows with an id wait for their label."""
        raise NotImplementedError

    async def lookup(self, name: str) -> tuple[Settings, Any] | None:
        """An ensemble's settings and `Schema`, without loading it; None if there is none."""
        raise NotImplementedError

    async def create(self, name: str, settings: Settings) -> Json:
        """Make an ensemble, and `describe` it."""
        raise NotImplementedError

    async def ensembles(self, offset: int = 0, limit: int = 100) -> Json:
        """`total`, and `ensembles` by name: name, task, rows, created, follows. Loads none."""
        raise NotImplementedError

    async def describe(self, name: str) -> Json:
        """name, task, rows, created, follows, clones, each setting, `features`, `classes` and `inferred`."""
        raise NotImplementedError

    async def configure(self, name: str, settings: Json) -> Json:
        """Change some of `settings.CHANGEABLE`, and `describe` the ensemble."""
        raise NotImplementedError

    async def delete(self, name: str) -> None:
        raise NotImplementedError

    async def members(self, name: str) -> list[Json]:
        raise NotImplementedError

    async def add_member(self, name: str, member: Spec, span: Span = Span(), *, wait: bool = True) -> Json:
        """Train a new member on a span with loose times. Returns it once it is live, or else at once."""
        raise NotImplementedError

    async def retrain_member(self, name: str, id: str, span: Span = Span(), *, wait: bool = True) -> Json:
        raise NotImplementedError

    async def remove_member(self, name: str, id: str) -> None:
        raise NotImplementedError

    async def metrics(self, name: str) -> Json:
        """`LiveEnsemble.metrics`, and `waiting`: the `count` of rows without a label yet, and `oldest_s`."""
        raise NotImplementedError

    async def events(self, name: str, after: int = 0, limit: int = 1000) -> list[Json]:
        """The latest events whose `number` is above `after`, oldest first."""
        raise NotImplementedError

    async def timeline(self, name: str) -> list[Json]:
        raise NotImplementedError

    async def recent(self, name: str, series: str | None = None) -> list[Json]:
        """The latest rows, each with what was predicted for it."""
        raise NotImplementedError

    async def importances(self, name: str, member: str | None = None) -> dict[str, float]:
        raise NotImplementedError

    async def series(self, name: str, offset: int = 0, limit: int = 100) -> Json:
        """`total`, and a page of `series`."""
        raise NotImplementedError

    async def remove_series(self, name: str, series: str) -> None:
        raise NotImplementedError

    async def batches(self, name: str, before: int | None = None, limit: int = 100) -> list[Json]:
        """Batches numbered below `before`, newest first: batch, received, rows, corrected, error, source."""
        raise NotImplementedError

    async def undo(self, name: str, batch: int, *, wait: bool = True) -> None:
        """Take a batch back. The old state serves until the relearned one is ready."""
        raise NotImplementedError

    async def clone(self, name: str, clone: str, settings: Json, *, wait: bool = True) -> Json:
        """Make an ensemble with some other settings that learns the same rows, past and future."""
        raise NotImplementedError

    async def compare(self, name: str) -> Json:
        """The metrics of an ensemble and its clones on the same rows: rows, ensembles, best, warnings."""
        raise NotImplementedError

    async def promote(self, clone: str) -> Json:
        """Swap a clone's name with that of the ensemble it follows, and `describe` it under its new name."""
        raise NotImplementedError

    async def gauges(self) -> list[Json]:
        """For monitoring, every ensemble's `name` and `rows`. Those in memory add `error`,
        `baseline_error`, `members` (counts by status), `events` (counts by kind) and `pending_fits`."""
        raise NotImplementedError
