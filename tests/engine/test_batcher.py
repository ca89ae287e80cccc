"""How requests fall into groups."""

import asyncio
from types import SimpleNamespace

import pytest

from driftline.models.settings import Limits
from driftline.service.engine import batcher
from driftline.service.engine.options import Options


def groups(clients, patient):
    """The sizes of the groups, when each client sends again a moment after it is answered."""
    sizes = []

    async def handle(_, requests):
        sizes.append(len(requests))
        await turns(30)
        return requests

    async def client(queues, number):
        await turns(20 * (number % 2))
        for _ in range(6):
            assert await queues.submit("e", number, 1) == number
            await turns(8)

    async def turns(count):
        for _ in range(count):
            await asyncio.sleep(0)

    async def main():
        runtime = SimpleNamespace(spawn=asyncio.ensure_future, options=Options(), limits=Limits())
        queues = batcher.Batcher(runtime, handle, patient=patient)
        await asyncio.wait_for(asyncio.gather(*(client(queues, number) for number in range(clients))), 60)

    asyncio.run(main())
    return sizes


@pytest.fixture(autouse=True)
def no_deadline(monkeypatch):
    for name in ("GATHER_S", "ABSENT_S"):
        monkeypatch.setattr(batcher, name, 600)


def test_clients_that_take_turns_come_to_share_a_group_if_it_is_patient(monkeypatch):
    assert groups(4, patient=False) == [2] * 12
    monkeypatch.setattr(batcher, "ABSENT_S", 0.5)  # at the end, two of them do not come again
    assert groups(4, patient=True) == [2, 4, 4, 4, 4, 4, 2]


def test_a_lone_client_waits_for_nobody():
    assert groups(1, patient=True) == [1] * 6
