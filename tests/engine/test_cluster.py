"""Training on a real Dask cluster."""

import os
import signal
from pathlib import Path

import pytest

from driftline.models.kinds import Spec
from tests.engine.driver import eventually, plane
from tests.engine.unruly import fits_begun

distributed = pytest.importorskip("distributed", reason="needs the cluster extra")


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), os.pathsep)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as running:
        yield running


def test_a_cluster_gives_the_same_predictions_though_it_loses_workers(cluster, tmp_path, start, gate, caplog):
    local = start(str(tmp_path / "local.db"))
    remote = start(str(tmp_path / "remote.db"), cluster=cluster.scheduler_address)
    for engine in (local, remote):
        engine.create("e", members=[Spec(kind="unruly")])
    remote.observe("e", plane(250))

    slow = Spec(kind="unruly_kernel", params={"gate": str(gate)})
    remote.add_member("e", slow, wait=False)
    [worker] = eventually(lambda: fits_begun(gate))
    assert worker in [nanny.pid for nanny in cluster.workers.values()]
    os.kill(worker, signal.SIGKILL)
    eventually(lambda: len(fits_begun(gate)) == 2)
    gate.unlink()
    eventually(lambda: remote.members("e")[-1]["status"] == "active")
    assert os.getpid() not in fits_begun(gate) and "not on the cluster" not in caplog.text

    local.observe("e", plane(250))
    local.add_member("e", slow)
    assert remote.opinion("e") == local.opinion("e")

    cluster.close()  # then fits run here
    for engine in (local, remote):
        engine.observe("e", plane(150, 1))
    assert remote.opinion("e") == local.opinion("e")
