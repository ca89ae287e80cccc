"""The admin calls, one method each."""

from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from driftline.service.client.replies import Json, Member
from driftline.service.client.transport import Transport

if TYPE_CHECKING:
    from driftline.models.kinds import Task

_PAGE = 1000
Time = str | float


class Admin:
    """`url` and `key` default to DRIFTLINE_URL, and to DRIFTLINE_ADMIN_KEY or DRIFTLINE_API_KEY."""

    def __init__(
        self, url: str | None = None, key: str | None = None, *, timeout_s: float = 600, retries: int = 5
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

    def create(self, name: str, task: "Task", **settings: Any) -> Json:
        return self._call("POST", "/admin/ensembles", json={"name": name, "task": task, **settings})

    def describe(self, name: str) -> Json:
        return self._call("GET", ensemble_path(name))

    def configure(self, name: str, **settings: Any) -> Json:
        return self._call("PATCH", ensemble_path(name), json=settings, repeatable=True)

    def delete(self, name: str) -> None:
        self._call("DELETE", ensemble_path(name))

    def resume(self, name: str) -> Json:
        """Try again to load an ensemble that was set aside."""
        return self._call("POST", ensemble_path(name, "resume"), repeatable=True)

    def members(self, name: str) -> list[Member]:
        return self._call("GET", ensemble_path(name, "members"))["members"]

    def member(self, name: str, id: str) -> Member:
        return self._call("GET", ensemble_path(name, "members", id))

    def add_member(
        self,
        name: str,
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
        return self._call("POST", ensemble_path(name, "members"), json=body, params={"wait": wait})

    def retrain_member(
        self,
        name: str,
        id: str,
        *,
        last: int | str | None = None,
        start: Time | None = None,
        stop: Time | None = None,
        wait: bool = True,
    ) -> Member:
        body = {"last": last, "from": start, "to": stop}
        return self._call(
            "POST", ensemble_path(name, "members", id, "retrain"), json=body, params={"wait": wait}
        )

    def remove_member(self, name: str, id: str) -> None:
        self._call("DELETE", ensemble_path(name, "members", id))

    def metrics(self, name: str) -> Json:
        return self._call("GET", ensemble_path(name, "metrics"))

    def events(self, name: str, *, after: int = 0, kind: str | None = None, limit: int = 1000) -> list[Json]:
        """The latest events whose `number` is above `after`, oldest first."""
        params = {"after": after, "kind": kind, "limit": limit}
        return self._call("GET", ensemble_path(name, "events"), params=params)["events"]

    def timeline(self, name: str) -> list[Json]:
        return self._call("GET", ensemble_path(name, "timeline"))["timeline"]

    def recent(self, name: str, series: str | None = None) -> list[Json]:
        return self._call("GET", ensemble_path(name, "recent"), params={"series": series})["rows"]

    def importances(self, name: str, member: str | None = None) -> dict[str, float]:
        return self._call("GET", ensemble_path(name, "importances"), params={"member": member})["importances"]

    def series(self, name: str) -> list[Json]:
        return self._pages(ensemble_path(name, "series"), "series")

    def past(self, name: str, series: str | None = None, steps: int = 100) -> list[Json]:
        """A forecast series' latest steps, each with `ts` and `y`."""
        return self._call("GET", ensemble_path(name, "past"), params={"series": series, "steps": steps})[
            "rows"
        ]

    def remove_series(self, name: str, series: str) -> None:
        self._call("DELETE", ensemble_path(name, "series", series))

    def batches(self, name: str, *, before: int | None = None, limit: int = 100) -> list[Json]:
        """The requests that were learned, newest first."""
        return self._call("GET", ensemble_path(name, "batches"), params={"before": before, "limit": limit})[
            "batches"
        ]

    def take_back(self, name: str, batch: int, *, wait: bool = True) -> None:
        """Relearn as if this batch had never come."""
        self._call("DELETE", ensemble_path(name, "batches", str(batch)), params={"wait": wait})

    def clone(self, name: str, clone: str, *, wait: bool = True, **settings: Any) -> Json:
        """Make an ensemble with other settings that learns the same rows."""
        return self._call(
            "POST", ensemble_path(name, "clone"), json={"name": clone, **settings}, params={"wait": wait}
        )

    def compare(self, name: str) -> Json:
        return self._call("GET", ensemble_path(name, "compare"))

    def promote(self, clone: str) -> Json:
        """Give a clone the name of the ensemble that it follows."""
        return self._call("POST", ensemble_path(clone, "promote"))

    def _pages(self, path: str, key: str) -> list[Json]:
        items: list[Json] = []
        while True:
            page = self._call("GET", path, params={"offset": len(items), "limit": _PAGE})
            items += page[key]
            if not page[key] or len(items) >= page["total"]:
                return items


def ensemble_path(*names: str) -> str:
    """Names stay names: a bare `..` would turn a call on a series into one on its ensemble."""
    return "/admin/ensembles/" + "/".join(quote(name or " ", safe="").replace(".", "%2E") for name in names)
