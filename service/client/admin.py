"""The admin calls, one method each."""

from datetime import date
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from driftline.service.client.replies import Json, Member
from driftline.service.client.transport import Transport

if TYPE_CHECKING:
    from driftline.models.kinds import Task

RETRIES = 5
_PAGE = 1000
Time = str | float | date


class Admin:
    """`url` and `key` default to DRIFTLINE_URL, and to DRIFTLINE_ADMIN_KEY or DRIFTLINE_API_KEY."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout_s: float = 600,
        retries: int = RETRIES,
    ) -> None:
        self._transport = Transport(url, key, timeout_s, retries)
        self._call = self._transport.call
        self.url = self._transport.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.http.close()

    def health(self) -> Json:
        return self._call("GET", "/health")

    def kinds(self) -> dict[str, list[Json]]:
        """The members, aggregators and policies that there are."""
        return self._call("GET", "/admin/kinds")

    def ensembles(self) -> list[Json]:
        return self._pages("/admin/ensembles", "ensembles")

    def create(self, ensemble: str, task: "Task", **settings: Any) -> Json:
        return self._call("POST", "/admin/ensembles", json={"name": ensemble, "task": task, **settings})

    def describe(self, ensemble: str) -> Json:
        return self._call("GET", _path(ensemble))

    def configure(self, ensemble: str, **settings: Any) -> Json:
        return self._call("PATCH", _path(ensemble), json=settings, repeatable=True)

    def delete(self, ensemble: str) -> None:
        self._call("DELETE", _path(ensemble))

    def resume(self, ensemble: str) -> Json:
        """Try again to load an ensemble that was set aside."""
        return self._call("POST", _path(ensemble, "resume"), repeatable=True)

    def members(self, ensemble: str) -> list[Member]:
        return self._call("GET", _path(ensemble, "members"))["members"]

    def member(self, ensemble: str, id: str) -> Member:
        return self._call("GET", _path(ensemble, "members", id))

    def add_member(
        self,
        ensemble: str,
        kind: str,
        params: Json | None = None,
        *,
        last: int | str | None = None,
        start: Time | None = None,
        stop: Time | None = None,
        wait: bool = True,
    ) -> Member:
        """Train a member on the kept history, on its `last` rows, or from `start` to `stop`."""
        body = {"kind": kind, "params": params or {}, "last": last, "from": start, "to": stop}
        return self._call("POST", _path(ensemble, "members"), json=body, params={"wait": wait})

    def retrain_member(
        self,
        ensemble: str,
        id: str,
        *,
        last: int | str | None = None,
        start: Time | None = None,
        stop: Time | None = None,
        wait: bool = True,
    ) -> Member:
        body = {"last": last, "from": start, "to": stop}
        return self._call("POST", _path(ensemble, "members", id, "retrain"), json=body, params={"wait": wait})

    def remove_member(self, ensemble: str, id: str) -> None:
        self._call("DELETE", _path(ensemble, "members", id))

    def metrics(self, ensemble: str) -> Json:
        return self._call("GET", _path(ensemble, "metrics"))

    def events(
        self, ensemble: str, *, after: int = 0, kind: str | None = None, limit: int = 1000
    ) -> list[Json]:
        """The latest events whose `number` is above `after`, oldest first."""
        params = {"after": after, "kind": kind, "limit": limit}
        return self._call("GET", _path(ensemble, "events"), params=params)["events"]

    def timeline(self, ensemble: str) -> list[Json]:
        return self._call("GET", _path(ensemble, "timeline"))["timeline"]

    def recent(self, ensemble: str, series: str | None = None) -> list[Json]:
        return self._call("GET", _path(ensemble, "recent"), params={"series": series})["rows"]

    def importances(self, ensemble: str, member: str | None = None) -> dict[str, float]:
        params = {"member": member}
        return self._call("GET", _path(ensemble, "importances"), params=params)["importances"]

    def series(self, ensemble: str) -> list[Json]:
        return self._pages(_path(ensemble, "series"), "series")

    def past(self, ensemble: str, series: str | None = None, steps: int = 100) -> list[Json]:
        """A forecast series' latest steps, each with `ts` and `y`."""
        params = {"series": series, "steps": steps}
        return self._call("GET", _path(ensemble, "past"), params=params)["rows"]

    def remove_series(self, ensemble: str, series: str) -> None:
        self._call("DELETE", _path(ensemble, "series", series))

    def batches(self, ensemble: str, *, before: int | None = None, limit: int = 100) -> list[Json]:
        """The requests that were learned, newest first."""
        params = {"before": before, "limit": limit}
        return self._call("GET", _path(ensemble, "batches"), params=params)["batches"]

    def take_back(self, ensemble: str, batch: int, *, wait: bool = True) -> None:
        """Relearn as if this batch had never come."""
        self._call("DELETE", _path(ensemble, "batches", str(batch)), params={"wait": wait})

    def clone(self, ensemble: str, name: str, *, wait: bool = True, **settings: Any) -> Json:
        """Make an ensemble called `name`, with other settings, that learns the same rows."""
        return self._call(
            "POST", _path(ensemble, "clone"), json={"name": name, **settings}, params={"wait": wait}
        )

    def compare(self, ensemble: str) -> Json:
        return self._call("GET", _path(ensemble, "compare"))

    def promote(self, clone: str) -> Json:
        """Give a clone the name of the ensemble that it follows."""
        return self._call("POST", _path(clone, "promote"))

    def _pages(self, path: str, key: str) -> list[Json]:
        items: list[Json] = []
        while True:
            page = self._call("GET", path, params={"offset": len(items), "limit": _PAGE})
            items += page[key]
            if not page[key] or len(items) >= page["total"]:
                return items


def _path(*names: str) -> str:
    """Names stay names: a bare `..` would turn a call on a series into one on its ensemble."""
    return "/admin/ensembles/" + "/".join(quote(name or " ", safe="").replace(".", "%2E") for name in names)
