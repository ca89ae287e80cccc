"""Several engines on one PostgreSQL database act as one."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from driftline.models.errors import Conflict, NotFound
from driftline.models.kinds import Spec
from driftline.service.engine import upkeep
from tests.engine.driver import eventually, labels, plane


@pytest.fixture
def replicas(postgres_url, start, monkeypatch):
    monkeypatch.setattr(upkeep, "TICK_S", 3600)  # so that only a request makes a replica catch up
    return start(postgres_url), start(postgres_url)


def test_racing_writers_lose_nothing_repeat_nothing_and_agree(replicas):
    a, b = replicas
    rows = plane(200, ids="r")

    def send(at):  # each part goes to both replicas
        return replicas[at % 2].observe("e", rows[at // 2 * 10 :][:10])

    with ThreadPoolExecutor(6) as pool:
        receipts = list(pool.map(send, range(40)))
    assert [sum(getattr(each, count) for each in receipts) for count in ("created", "accepted")] == [1, 200]
    assert a.opinion("e") == b.opinion("e")
    numbers = [event["number"] for _, event in a.announced + b.announced]
    assert sorted(numbers) == [event["number"] for event in a.events("e")]


def test_a_client_reads_its_own_writes_on_the_other_replica(replicas):
    a, b = replicas
    a.create("e")
    batch = b.observe("e", plane(50)).batch
    a.predict("e", rows := plane(20, 1, ids="r"))
    assert b.observe("e", labels(rows)).accepted == 20
    added = a.add_member("e", Spec(kind="extra_trees"))
    assert b.members("e")[-1] == added
    b.undo("e", batch)
    assert a.metrics("e")["rows"] == 20 and a.opinion("e") == b.opinion("e")

    a.clone("e", "trial", {"members": [{"kind": "random"}], "policies": []})
    b.promote("trial")
    assert [member["kind"] for member in a.members("e")] == ["random"]
    for name in ("trial", "e"):
        b.delete(name)
    with pytest.raises(NotFound):
        a.opinion("e")
    b.observe("e", [{"x": {"a": 1}, "y": 2.5}])
    assert a.describe("e")["task"] == "regression"


def test_two_admins_cannot_each_remove_the_last_member_but_one(replicas):
    a, b = replicas
    for name in map(str, range(5)):
        a.create(name, policies=[])
        b.observe(name, plane(5))
        with ThreadPoolExecutor() as pool:
            removals = [pool.submit(a.remove_member, name, "m1"), pool.submit(b.remove_member, name, "m2")]
        assert sorted(isinstance(removal.exception(), Conflict) for removal in removals) == [False, True]


def test_a_replica_that_retention_has_left_behind_loads_the_checkpoint(postgres_url, start, monkeypatch):
    a = start(postgres_url)
    a.create("e", retention=20)
    a.observe("e", plane(20))
    with monkeypatch.context() as patch:
        patch.setattr(upkeep.Upkeep, "run", lambda _: asyncio.sleep(0))
        b = start(postgres_url)
    b.opinion("e")
    for seed in range(3):
        a.observe("e", plane(20, seed))
    eventually(lambda: a.describe("e")["kept_rows"] == 20)
    assert b.metrics("e")["rows"] == 80 and b.opinion("e") == a.opinion("e")
